#include "sandbox/skeleton.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/backend.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/settings.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static const char *const folders[] = { "/dev", "/etc", "/etc/agentrun", "/run", "/var" };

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

static const char *const system_trees[] = { LAYOUT_SYSTEM_TREES };

static int plan_mount(struct outline *root, const char *path, enum plan_entry kind,
                      struct buffer *plan, struct error *err) {
	struct stat info;
	if (stat(path, &info) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : error_host(err, "look at %s", path);
	if (S_ISSOCK(info.st_mode) || S_ISFIFO(info.st_mode)) /* These would connect to the host. */
		return 0;
	struct strlist *places = S_ISDIR(info.st_mode) ? &root->folders : &root->files;
	if (!S_ISDIR(info.st_mode) && strlist_has(places, path))
		return 0;
	strlist_add(places, path);
	wire_add(plan, (char)kind, path);
	return 0;
}

static int plan_system(struct outline *root, enum plan_entry kind, struct buffer *plan,
                       struct error *err) {
	for (size_t i = 0; i < COUNT_OF(system_trees); i++) {
		char target[PATH_MAX] = "";
		if (readlink(system_trees[i], target, sizeof target - 1) >= 0) {
			strlist_add(&root->links, system_trees[i]);
			strlist_add(&root->link_targets, target);
		} else if (plan_mount(root, system_trees[i], kind, plan, err) < 0) {
			return -1;
		}
	}
	return 0;
}

static int plan_matches(struct skeleton *skeleton, const char *pattern, struct error *err) {
	if (!strpbrk(pattern, "*?["))
		return plan_mount(&skeleton->base, pattern, PLAN_BIND, &skeleton->plan, err);
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		return error_host(err, "expand %s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (plan_mount(&skeleton->base, found.gl_pathv[i], PLAN_BIND, &skeleton->plan, err) < 0)
			return -1;
	return 0;
}

/* Only for a run without an image. An image has its own system folders, and its /mnt and /opt may
 * be symlinks. */
static int plan_hosts_base(struct skeleton *skeleton, const struct strlist *shown,
                           struct error *err) {
	strlist_split(&skeleton->base.folders, "/mnt /opt", " ");
	if (plan_system(&skeleton->base, PLAN_TREE, &skeleton->plan, err) < 0)
		return -1;
	for (size_t i = 0; i < shown->count; i++)
		if (plan_matches(skeleton, shown->items[i], err) < 0)
			return -1;
	return 0;
}

/* Plans the runtime's root. skeleton_plan has already added its device mounts; the guest's root
 * gets only mount points for those. */
static int plan_runtime_root(struct skeleton *skeleton, const struct sandbox_spec *spec,
                             struct error *err) {
	struct outline *root = &skeleton->runtime;
	strlist_split(&root->folders, "/proc /tmp " RUNTIME_GUEST_ROOT " " RUNTIME_WORKDIR, " ");
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		strlist_add(&root->files, devices[i]);
	if (plan_system(root, PLAN_RUNTIME_TREE, &skeleton->plan, err) < 0 ||
	    plan_mount(root, "/etc/ld.so.cache", PLAN_RUNTIME_BIND, &skeleton->plan, err) < 0)
		return -1;
	return spec->runtime.uses_kvm
	           ? plan_mount(root, LAYOUT_KVM, PLAN_RUNTIME_BIND, &skeleton->plan, err)
	           : 0;
}

int skeleton_plan(struct skeleton *skeleton, const struct sandbox_spec *spec, struct error *err) {
	const enum plan_entry device = spec->runtime.path ? PLAN_RUNTIME_BIND : PLAN_BIND;
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (plan_mount(&skeleton->base, devices[i], device, &skeleton->plan, err) < 0)
			return -1;
	if (!spec->base && plan_hosts_base(skeleton, &spec->base_shown, err) < 0)
		return -1;
	return spec->runtime.path ? plan_runtime_root(skeleton, spec, err) : 0;
}

static int add_own_files(int base, const struct sandbox_spec *spec, struct error *err) {
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (file_make_folder(base, folders[i] + 1) < 0)
			return error_host(err, "make the sandbox's %s", folders[i]);
	for (const struct builtin_file *file = spec->skeleton; file->path; file++)
		if ((spec->has_preloader || !text_starts_with(file->path, &LAYOUT_PRELOADER[1])) &&
		    (spec->store || !text_starts_with(file->path, &LAYOUT_REPL[1])) &&
		    file_create(base, file->path, file->text, strlen(file->text)) < 0)
			return error_host(err, "write the sandbox's /%s", file->path);
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlinkat(links[i].target, base, links[i].path) < 0)
			return error_host(err, "link the sandbox's /%s", links[i].path);
	return 0;
}

static int add_git_settings(int base, const struct git_settings *git, struct error *err) {
	const struct {
		const char *path;
		const struct buffer *text;
	} files[] = {
		{ "/etc/gitconfig", &git->config },
		{ GIT_SETTINGS_IGNORE, &git->ignore },
		{ GIT_SETTINGS_ATTRIBUTES, &git->attributes },
	};
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		if (files[i].text->size == 0)
			continue;
		auto_close int fd =
			openat(base, files[i].path + 1, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
		if (fd < 0 || file_write_all(fd, files[i].text->data, files[i].text->size) < 0)
			return error_host(err, "write the sandbox's %s", files[i].path);
	}
	return 0;
}

static int refuse_place(const char *path, struct error *err) {
	error_host(err, "make a mount point for %s", path);
	return err->errnum == EEXIST
	           ? error_hint(err, "the sandbox has its own; take it out of the policy's base.show")
	           : -1;
}

static int add_outline(int top, const struct outline *root, struct error *err) {
	for (size_t i = 0; i < root->links.count; i++)
		if (symlinkat(root->link_targets.items[i], top, root->links.items[i] + 1) < 0)
			return error_host(err, "link %s", root->links.items[i]);
	for (size_t i = 0; i < root->folders.count; i++)
		if (file_make_folder(top, root->folders.items[i] + 1) < 0)
			return refuse_place(root->folders.items[i], err);
	for (size_t i = 0; i < root->files.count; i++)
		if (file_make_empty(top, root->files.items[i] + 1) < 0)
			return refuse_place(root->files.items[i], err);
	return 0;
}

static int add_runtime_root(struct skeleton *skeleton, int stage, const struct sandbox_spec *spec,
                            const struct limits *limits, struct error *err) {
	auto_close int top = mkdirat(stage, RUNTIME_ROOT, 0755) < 0
	                         ? -1
	                         : openat(stage, RUNTIME_ROOT, O_PATH | O_CLOEXEC);
	if (top < 0)
		return error_host(err, "make the runtime's root");
	if (add_outline(top, &skeleton->runtime, err) < 0)
		return -1;
	return spec->runtime.backend->lay_out(spec, limits, stage, &skeleton->plan, err);
}

int skeleton_build(struct skeleton *skeleton, int stage, const struct sandbox_spec *spec,
                   const struct limits *limits, struct error *err) {
	auto_close int base = openat(stage, "base", O_PATH | O_CLOEXEC);
	if (base < 0)
		return error_host(err, "open the sandbox's base");
	if (add_own_files(base, spec, err) < 0 || add_git_settings(base, spec->git, err) < 0 ||
	    add_outline(base, &skeleton->base, err) < 0 ||
	    (spec->runtime.path && add_runtime_root(skeleton, stage, spec, limits, err) < 0))
		return -1;
	if (file_create(stage, MOUNT_PLAN_FILE, skeleton->plan.data, skeleton->plan.size) < 0)
		return error_host(err, "list the sandbox's mounts");
	return 0;
}

static void outline_free(struct outline *root) {
	strlist_free(&root->folders);
	strlist_free(&root->files);
	strlist_free(&root->links);
	strlist_free(&root->link_targets);
}

void skeleton_free(struct skeleton *skeleton) {
	outline_free(&skeleton->base);
	outline_free(&skeleton->runtime);
	buffer_free(&skeleton->plan);
}
