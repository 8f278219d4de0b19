#include "init/mount/hidden.h"

#include <sys/xattr.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/mount/place.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static bool holds_a_grant(const struct grants *grants, const char *path) {
	for (size_t i = 0; i < grants->count; i++)
		if (path_is_within(path, grants->items[i].target))
			return true;
	return false;
}

/* A layer's folder would replace a symlink on the way, so beneath_stat finds nothing behind one.
 * tmpfs has had user.* attributes since Linux 6.6. */
static bool add_to_layer(int root, const char *path) {
	auto_free char *place = xasprintf(HIDDEN_LAYERS "%s", path);
	struct stat info;
	if (!path_is_plain(path + 1) || beneath_stat(root, path + 1, &info) < 0)
		return false;
	if (S_ISREG(info.st_mode))
		return file_make_empty(AT_FDCWD, place) == 0;
	return S_ISDIR(info.st_mode) && file_make_folder(AT_FDCWD, place) == 0 &&
	       setxattr(place, "user.overlay.opaque", "y", 1, 0) == 0;
}

int hidden_make_layers(struct init_state *init, struct error *err) {
	const struct strlist *paths = &init->spec->base_hidden;
	auto_strlist struct strlist trees =
		wire_list(&init->plan, init->spec->runtime.path ? PLAN_RUNTIME_TREE : PLAN_TREE);
	auto_close int root = open("/", O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < trees.count; i++) {
		auto_free char *layer = xasprintf(HIDDEN_LAYERS "%s", trees.items[i]);
		if (file_make_folder(AT_FDCWD, layer) < 0)
			return error_host(err, "make the staging folder %s", layer);
	}
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		/* An overlay ignores the mark on the top folder of a layer. */
		if (path_is_within_any(&trees, path) && !strlist_has(&trees, path) &&
		    !holds_a_grant(&init->spec->grants, path) && add_to_layer(root, path))
			wire_add(&init->plan, PLAN_HIDDEN, path);
	}
	return 0;
}

/* Symlinks are skipped, because mount(2) would follow them in the host's tree. Their targets are
 * either hidden under their own names or not in the sandbox at all. */
static int mount_over(const struct grants *grants, const char *top, const char *path,
                      struct error *err) {
	auto_free char *target = xasprintf("%s%s", top, path);
	struct stat info;
	if (lstat(target, &info) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : error_host(err, "look at %s", path);
	if (S_ISLNK(info.st_mode))
		return 0;
	if (!S_ISDIR(info.st_mode) || !holds_a_grant(grants, path))
		return place_bind(S_ISDIR(info.st_mode) ? "empty" : "blank", top, path, err);
	/* A workspace such as /usr/src/app needs a mount point in there. */
	auto_free char *room = xasprintf("scratch/hidden%s", path);
	return file_make_folder(AT_FDCWD, room) < 0 ? error_host(err, "hide %s", path)
	                                            : place_bind(room, top, path, err);
}

int hidden_cover(const struct init_state *init, const char *top, const char *within,
                 struct error *err) {
	const struct strlist *paths = &init->spec->base_hidden;
	auto_strlist struct strlist layered = wire_list(&init->plan, PLAN_HIDDEN);
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		const bool is_covered = !init->readiness.base_is_bound && strlist_has(&layered, path);
		if (path_is_within(within, path) && !is_covered &&
		    mount_over(&init->spec->grants, top, path, err) < 0)
			return -1;
	}
	return 0;
}
