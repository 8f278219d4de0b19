#include "sandbox/root/skeleton.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "spec/layout.h"
#include "spec/wire.h"

static const char *const folders[] = {
	"/dev",  "/dev/pts", "/dev/shm",     "/etc",           "/etc/agentrun", "/home", LAYOUT_HOME,
	"/proc", "/run",     LAYOUT_WORKDIR, "/sys/fs/cgroup", "/tmp",          "/var",  "/var/tmp",
};
/* An image has its own, which may be symlinks. */
static const char *const folders_without_image[] = { "/mnt", "/opt" };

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

static int refuse_place(const char *path, struct error *err) {
	error_host(err, "make a mount point for %s", path);
	return err->errnum == EEXIST
	           ? error_hint(err, "the sandbox has its own; take it out of the policy's base.show")
	           : -1;
}

static bool is_planned(const struct buffer *plan, const char *path) {
	auto_strlist struct strlist binds = wire_list(plan, PLAN_BIND),
								runtimes = wire_list(plan, PLAN_RUNTIME_BIND);
	return strlist_has(&binds, path) || strlist_has(&runtimes, path);
}

int skeleton_add_mount(int top, const char *path, enum plan_entry kind, struct buffer *plan,
                       struct error *err) {
	struct stat info;
	if (stat(path, &info) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : error_host(err, "look at %s", path);
	if (S_ISSOCK(info.st_mode) || S_ISFIFO(info.st_mode)) /* These would connect to the host. */
		return 0;
	if ((S_ISDIR(info.st_mode) ? file_make_folder : file_make_empty)(top, path + 1) < 0)
		return errno == EEXIST && is_planned(plan, path) ? 0 : refuse_place(path, err);
	wire_add(plan, (char)kind, path);
	return 0;
}

int skeleton_add_system(int top, enum plan_entry kind, struct buffer *plan, struct error *err) {
	static const char *const trees[] = { LAYOUT_SYSTEM_TREES };
	for (size_t i = 0; i < COUNT_OF(trees); i++) {
		char target[PATH_MAX] = "";
		if (readlink(trees[i], target, sizeof target - 1) < 0) {
			if (skeleton_add_mount(top, trees[i], kind, plan, err) < 0)
				return -1;
		} else if (symlinkat(target, top, trees[i] + 1) < 0) {
			return error_host(err, "link %s", trees[i]);
		}
	}
	return 0;
}

int skeleton_add_devices(int top, struct error *err) {
	static const char *const devices[] = { LAYOUT_DEVICES };
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (file_make_empty(top, devices[i] + 1) < 0)
			return refuse_place(devices[i], err);
	return 0;
}

int skeleton_expand(const char *pattern, struct strlist *paths, struct error *err) {
	if (!strpbrk(pattern, "*?[")) {
		strlist_add(paths, pattern);
		return 0;
	}
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		return error_host(err, "expand %s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		strlist_add(paths, found.gl_pathv[i]);
	return 0;
}

static int add_folders(int top, const char *const *paths, size_t count, struct error *err) {
	for (size_t i = 0; i < count; i++)
		if (file_make_folder(top, paths[i] + 1) < 0)
			return error_host(err, "make the sandbox's %s", paths[i]);
	return 0;
}

static bool is_needed(const struct sandbox_spec *spec, const char *path) {
	return (spec->is_prestarted || spec->template ||
	        !text_starts_with(path, &LAYOUT_PRELOADER[1])) &&
	       (spec->store || !text_starts_with(path, &LAYOUT_REPL[1]));
}

static int add_own_files(int top, const struct sandbox_spec *spec, bool is_shared,
                         struct error *err) {
	for (const struct builtin_file *file = spec->skeleton; file->path; file++)
		if ((is_shared || is_needed(spec, file->path)) &&
		    file_create(top, file->path, file->text, strlen(file->text)) < 0)
			return error_host(err, "write the sandbox's /%s", file->path);
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlinkat(links[i].target, top, links[i].path) < 0)
			return error_host(err, "link the sandbox's /%s", links[i].path);
	return 0;
}

int skeleton_write(int top, const struct sandbox_spec *spec, bool is_shared, struct buffer *plan,
                   struct error *err) {
	if (add_folders(top, folders, COUNT_OF(folders), err) < 0 ||
	    add_own_files(top, spec, is_shared, err) < 0 || skeleton_add_devices(top, err) < 0)
		return -1;
	if (spec->base)
		return 0;
	if (add_folders(top, folders_without_image, COUNT_OF(folders_without_image), err) < 0)
		return -1;
	return skeleton_add_system(top, PLAN_TREE, plan, err);
}

void skeleton_list_own(const struct sandbox_spec *spec, int image, struct strlist *paths) {
	struct stat info;
	strlist_split(paths, "dev proc sys etc/agentrun", " ");
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (beneath_stat(image, folders[i] + 1, &info) < 0 || !S_ISDIR(info.st_mode))
			strlist_add(paths, folders[i] + 1);
	for (size_t i = 0; i < COUNT_OF(links); i++)
		strlist_add(paths, links[i].path);
	for (const struct builtin_file *file = spec->skeleton; file->path; file++)
		strlist_add(paths, file->path);
}
