#include "supervise/skeleton.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tagged.h"
#include "base/text.h"
#include "isolation/kind.h"
#include "sandbox/layout.h"
#include "sandbox/parts.h"

static const char *const folders[] = {
	"/dev", "/dev/pts", "/dev/shm",  "/proc",        "/run",
	"/tmp", "/var/tmp", LAYOUT_HOME, LAYOUT_WORKDIR, "/sys/fs/cgroup",
};

static const struct {
	const char *path, *target;
} links[] = {
	{ "dev/fd", "/proc/self/fd" },
	{ "dev/stdin", "/proc/self/fd/0" },
	{ "dev/stdout", "/proc/self/fd/1" },
	{ "dev/stderr", "/proc/self/fd/2" },
	{ "dev/ptmx", "pts/ptmx" },
	{ "etc/mtab", "/proc/self/mounts" },
	{ "etc/localtime", "/usr/share/zoneinfo/UTC" },
	{ "var/run", "/run" },
};

static const char *const devices[] = { LAYOUT_DEVICES };

static const char *const system_trees[] = {
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
};

static int add_own_files(int base, bool preloads, struct error *err) {
	for (const struct builtin_file *file = builtin_skeleton; file->path; file++)
		if ((preloads || !text_starts_with(file->path, &LAYOUT_PRELOADER[1])) &&
		    file_create(base, file->path, file->text, strlen(file->text)) < 0)
			return error_host(err, "write the sandbox's /%s", file->path);
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (file_make_folder(base, folders[i] + 1) < 0)
			return error_host(err, "make the sandbox's %s", folders[i]);
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlinkat(links[i].target, base, links[i].path) < 0)
			return error_host(err, "link the sandbox's /%s", links[i].path);
	return 0;
}

static int add_mount_point(int base, const char *path, enum part_kind kind, struct buffer *parts,
                           struct error *err) {
	struct stat info;
	if (stat(path, &info) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : error_host(err, "look at %s", path);
	if (S_ISSOCK(info.st_mode) || S_ISFIFO(info.st_mode)) /* These would lead out. */
		return 0;
	const int made = S_ISDIR(info.st_mode) ? file_make_folder(base, path + 1)
	                                       : file_create(base, path + 1, "", 0);
	if (made < 0)
		return error_host(err, "make a mount point for %s", path);
	tagged_add(parts, (char)kind, path);
	return 0;
}

static int add_system_tree(int base, const char *path, enum part_kind kind, struct buffer *parts,
                           struct error *err) {
	char target[PATH_MAX] = "";
	if (readlink(path, target, sizeof target - 1) < 0)
		return add_mount_point(base, path, kind, parts, err);
	return symlinkat(target, base, path + 1) < 0 ? error_host(err, "link %s", path) : 0;
}

static int add_matches(int base, const char *pattern, struct buffer *parts, struct error *err) {
	if (!strpbrk(pattern, "*?["))
		return add_mount_point(base, pattern, PART_BIND, parts, err);
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		return error_host(err, "expand %s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (add_mount_point(base, found.gl_pathv[i], PART_BIND, parts, err) < 0)
			return -1;
	return 0;
}

static int fill_base(int base, const struct request *request, struct buffer *parts,
                     struct error *err) {
	auto_strlist struct strlist shown = { 0 };
	if (!request->base)
		policy_collect(&request->policy, "base", "show", &shown);
	if (add_own_files(base, request->is_warm && request_preloads(request), err) < 0)
		return -1;
	/* These would hide an image's links of the same names. */
	if (!request->base && (mkdirat(base, "mnt", 0755) < 0 || mkdirat(base, "opt", 0755) < 0))
		return error_host(err, "make the sandbox's /mnt and /opt");
	for (size_t i = 0; i < COUNT_OF(system_trees) && !request->base; i++)
		if (add_system_tree(base, system_trees[i], PART_TREE, parts, err) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (add_mount_point(base, devices[i], request->runtime ? PART_RUNTIME_BIND : PART_BIND,
		                    parts, err) < 0)
			return -1;
	for (size_t i = 0; i < shown.count; i++)
		if (add_matches(base, shown.items[i], parts, err) < 0)
			return -1;
	return 0;
}

/* Its devices were listed with the guest's, for which they are only mount points. */
static int fill_runtime_root(int stage, const struct request *request, const struct limits *limits,
                             struct buffer *parts, struct error *err) {
	static const char *const own_folders[] = { "/proc", "/tmp", RUNTIME_GUEST_ROOT,
		                                       RUNTIME_WORKDIR };
	auto_close int top = mkdirat(stage, RUNTIME_ROOT, 0755) < 0
	                         ? -1
	                         : openat(stage, RUNTIME_ROOT, O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < COUNT_OF(own_folders); i++)
		if (file_make_folder(top, own_folders[i] + 1) < 0)
			return error_host(err, "make the runtime's root");
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (file_create(top, devices[i] + 1, "", 0) < 0)
			return error_host(err, "make the runtime's %s", devices[i]);
	for (size_t i = 0; i < COUNT_OF(system_trees); i++)
		if (add_system_tree(top, system_trees[i], PART_RUNTIME_TREE, parts, err) < 0)
			return -1;
	if (add_mount_point(top, "/etc/ld.so.cache", PART_RUNTIME_BIND, parts, err) < 0 ||
	    (request->accelerator == ACCELERATOR_KVM &&
	     add_mount_point(top, LAYOUT_KVM, PART_RUNTIME_BIND, parts, err) < 0))
		return -1;
	return isolation_of(request)->lay_out(request, limits, stage, parts, err);
}

int skeleton_build(int stage, const struct request *request, const struct budget *budget,
                   struct error *err) {
	auto_buffer struct buffer parts = { 0 };
	auto_close int base =
		mkdirat(stage, "base", 0755) < 0 ? -1 : openat(stage, "base", O_PATH | O_CLOEXEC);
	if (base < 0)
		return error_host(err, "make the sandbox's base");
	if (fill_base(base, request, &parts, err) < 0 ||
	    budget_describe(budget, stage, &parts, err) < 0 ||
	    (request->runtime && fill_runtime_root(stage, request, &budget->limits, &parts, err) < 0))
		return -1;
	if (file_create(stage, PARTS_FILE, parts.data, parts.size) < 0)
		return error_host(err, "list the sandbox's mounts");
	return 0;
}
