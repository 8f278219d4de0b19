#include "init/mount/shares.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "init/mount/mount_api.h"

struct share_folder shares_folder(const struct grants *grants, size_t index) {
	struct share_folder folder = { "sandbox" };
	if (grants->items[index].kind == GRANT_GIT)
		folder = (struct share_folder){ "git" };
	else if (grants->items[index].kind != GRANT_WORKSPACE)
		snprintf(folder.name, sizeof folder.name, "share%u", (unsigned char)index);
	return folder;
}

struct share_folder shares_mask_folder(const struct grants *grants, size_t index) {
	struct share_folder folder = { "" };
	if (grants->items[index].kind == GRANT_WORKSPACE || grants->items[index].masks.count > 0)
		snprintf(folder.name, sizeof folder.name, "masks%u", (unsigned char)index);
	return folder;
}

struct share_folder shares_overlay_folder(size_t index) {
	struct share_folder folder;
	snprintf(folder.name, sizeof folder.name, "share%u", (unsigned char)index);
	return folder;
}

static bool is_writable(const struct grant *grant) {
	return grant->kind == GRANT_WORKSPACE || grant->kind == GRANT_GIT;
}

int shares_open(struct init_state *init, struct error *err) {
	const struct grants *grants = &init->spec->grants;
	for (size_t i = 0; i < grants->count; i++) {
		if (init->trees[i] >= 0 ||
		    (init->methods[i] != SHARE_OVERLAY && init->methods[i] != SHARE_BIND))
			continue;
		init->trees[i] = mount_api_clone(grants->items[i].source);
		if (init->trees[i] < 0 && errno == EINVAL) /* It has mounts beneath it. */
			init->methods[i] = SHARE_COPY;
		else if (init->trees[i] < 0)
			return error_host(err, "open %s", grants->items[i].source);
	}
	return 0;
}

static int try_overlay(const struct init_state *init, size_t index, const char *staged,
                       struct error *err) {
	const struct grants *grants = &init->spec->grants;
	const bool writable = is_writable(&grants->items[index]);
	auto_free char *lower = xasprintf("lower%zu", index),
				   *work = xasprintf("scratch/work%zu", index);
	const struct share_folder mask_folder = shares_mask_folder(grants, index);
	const bool has_masks = *mask_folder.name != '\0';
	auto_free char *masks = xasprintf("scratch/%s", mask_folder.name);
	auto_free char *lowers = has_masks ? xasprintf("%s:%s", masks, lower) : xstrdup(lower);
	auto_free char *layers = writable
	                             ? xasprintf("userxattr,lowerdir=%s,upperdir=scratch/%s,workdir=%s",
	                                         lowers, shares_folder(grants, index).name, work)
	                             : xasprintf("userxattr,lowerdir=%s:empty", lowers);
	if (mkdir(lower, 0755) < 0 || (writable && mkdir(work, 0755) < 0) ||
	    (has_masks && mkdir(masks, 0755) < 0) ||
	    mount_api_attach(init->trees[index], AT_FDCWD, lower) < 0)
		return error_host(err, "stage %s", grants->items[index].source);
	if (mount("overlay", staged, "overlay", INERT | (writable ? 0 : MS_RDONLY), layers) == 0)
		return 1;
	return errno == EINVAL || errno == EACCES
	           ? 0
	           : error_host(err, "overlay %s", grants->items[index].source);
}

/* Stages the --rootfs folder, which becomes a lower layer of the root's overlay. */
static int stage_base(struct init_state *init, size_t index, struct error *err) {
	auto_close int tree = take_fd(&init->trees[index]);
	if (init->spec->copies_base)
		return 0;
	if (init->methods[index] != SHARE_OVERLAY) {
		error_set(err, ERROR_HOST, "%.400s cannot be a layer of an overlay", init->spec->base);
		return error_hint(err, "keep it on a local disk, with nothing mounted in it");
	}
	if (mkdir(SHARES_BASE, 0755) < 0 || mount_api_attach(tree, AT_FDCWD, SHARES_BASE) < 0)
		return error_host(err, "stage %s", init->spec->base);
	return 0;
}

static int stage_one(struct init_state *init, size_t index, struct error *err) {
	const struct grants *grants = &init->spec->grants;
	const struct share_folder overlay = shares_overlay_folder(index);
	const char *staged = overlay.name;
	auto_free char *data = xasprintf("scratch/%s", shares_folder(grants, index).name);
	const enum share_method method = init->methods[index];
	if (method != SHARE_OVERLAY && method != SHARE_COPY && method != SHARE_FILE_COPY)
		return 0;
	if (mkdir(staged, 0755) < 0 || file_make_folder(AT_FDCWD, data) < 0)
		return error_host(err, "stage %s", grants->items[index].source);
	if (method != SHARE_OVERLAY)
		return 0;
	const int is_overlay = try_overlay(init, index, staged, err);
	drop_fd(&init->trees[index]);
	init->methods[index] = is_overlay > 0 ? SHARE_OVERLAY : SHARE_COPY;
	init->readiness.needs_rebuilds |= is_overlay > 0 && is_writable(&grants->items[index]);
	return is_overlay < 0 ? -1 : 0;
}

int shares_stage(struct init_state *init, struct error *err) {
	for (size_t i = 0; i < init->spec->grants.count; i++)
		if ((init->spec->grants.items[i].kind == GRANT_BASE ? stage_base : stage_one)(init, i,
		                                                                              err) < 0)
			return -1;
	return 0;
}

static int find_or_make(int root, const char *path, mode_t type);

static int make_inside(int root, const char *path, mode_t type, const char *link) {
	const char *name = basename(path);
	auto_free char *folder = xcheck(strndup(path, (size_t)(name - path) - 1));
	auto_close int parent = find_or_make(root, folder, S_IFDIR);
	if (parent < 0)
		return -1;
	if (link)
		return symlinkat(link, parent, name);
	return S_ISDIR(type) ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0);
}

/* Resolves `path` with `root` as its root. Init has not pivoted yet, so a symlink in the workspace
 * could otherwise lead into the host's tree. */
static int find_or_make(int root, const char *path, mode_t type) {
	const int fd = beneath_open_as_root(root, path, O_PATH);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	return make_inside(root, path, type, NULL) < 0 ? -1 : beneath_open_as_root(root, path, O_PATH);
}

static int place_one(const struct init_state *init, int root, size_t index) {
	const struct grant *grant = &init->spec->grants.items[index];
	const enum share_method method = init->methods[index];
	if (method == SHARE_LINK)
		return make_inside(root, grant->target, S_IFLNK, grant->source) < 0 && errno != EEXIST ? -1
		                                                                                       : 0;
	if (method == SHARE_NONE || grant->kind == GRANT_BASE)
		return 0;
	const struct mount_attr flags = {
		.attr_set =
			MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | (is_writable(grant) ? 0 : MOUNT_ATTR_RDONLY),
	};
	const bool is_file = method == SHARE_BIND || method == SHARE_FILE_COPY;
	auto_free char *staged =
		method == SHARE_OVERLAY
			? xstrdup(shares_overlay_folder(index).name)
			: xasprintf("scratch/%s%s", shares_folder(&init->spec->grants, index).name,
	                    is_file ? "/" SHARES_FILE : "");
	auto_close int tree = method == SHARE_BIND ? init->trees[index] : mount_api_clone(staged);
	auto_close int place =
		tree < 0 ? -1 : find_or_make(root, grant->target, is_file ? S_IFREG : S_IFDIR);
	if (place < 0 || mount_api_set(tree, "", AT_EMPTY_PATH, flags) < 0)
		return -1;
	return mount_api_attach(tree, place, "");
}

int shares_place(const struct init_state *init, struct error *err) {
	const struct grants *grants = &init->spec->grants;
	auto_close int root = grants->count > 0 ? open("root", O_PATH | O_CLOEXEC) : -1;
	for (size_t i = 0; i < grants->count; i++) {
		if (place_one(init, root, i) == 0)
			continue;
		error_errno(err, ERROR_USAGE, "put %s at %s", grants->items[i].source,
		            grants->items[i].target);
		return error_hint(
			err, "choose a place of the same kind that is not in a read-only folder, as in "
				 "--ro PATH:/mnt/NAME");
	}
	return 0;
}
