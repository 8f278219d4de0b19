#include "init/mount/place.h"

#include "init/mount/hidden.h"

int place_new(const char *type, const char *target, unsigned long flags, const char *options,
              struct error *err) {
	if (mount(type, target, type, flags, options) < 0)
		return error_host(err, "mount %s on %s", type, target);
	return 0;
}

int place_bind(const char *source, const char *top, const char *path, struct error *err) {
	auto_free char *target = xasprintf("%s%s", top, path);
	if (mount(source, target, NULL, MS_BIND | MS_REC, NULL) < 0)
		return error_host(err, "mount the sandbox's %s", path);
	return 0;
}

int place_attributes(const char *target, unsigned flags, struct mount_attr attributes,
                     struct error *err) {
	if (mount_api_set(AT_FDCWD, target, flags, attributes) < 0)
		return error_host(err, "set the flags of the mount %s", target);
	return 0;
}

/* Mounts a host tree through an overlay, so that the program cannot connect to Unix sockets in it
 * or share its file locks. The kernel refuses an overlay of a tree with mounts beneath it, such as
 * /usr on WSL2; such a tree is bind-mounted instead. */
static int mount_tree(struct init_state *init, const char *top, const char *path,
                      struct error *err) {
	auto_free char *target = xasprintf("%s%s", top, path);
	auto_free char *layers = xasprintf("userxattr,lowerdir=" HIDDEN_LAYERS "%s:%s", path, path);
	if (place_new("overlay", target, MS_RDONLY | INERT, layers, err) == 0)
		return 0;
	if (err->errnum != EINVAL || place_bind(path, top, path, err) < 0)
		return -1;
	init->readiness.base_is_bound = true;
	return place_attributes(target, AT_RECURSIVE,
	                        (struct mount_attr){ .attr_set = MOUNT_ATTR_NODEV }, err);
}

/* A bind source that the sandbox's user may not access (EACCES) is left as an empty mount point. */
int place_host_parts(struct init_state *init, const char *top, const struct strlist *trees,
                     const struct strlist *binds, struct error *err) {
	for (size_t i = 0; i < trees->count; i++)
		if (mount_tree(init, top, trees->items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < binds->count; i++)
		if (place_bind(binds->items[i], top, binds->items[i], err) < 0 && err->errnum != EACCES)
			return -1;
	const struct mount_attr sealed = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };
	return place_attributes(top, AT_RECURSIVE, sealed, err);
}

/* hidepid=ptraceable hides init from the program, because init is not dumpable. Unlike
 * hidepid=invisible, it makes no exception for group 0. The watchdog must see every process, so it
 * gets a second proc mount without hidepid. */
int place_proc(struct init_state *init, const char *top, struct error *err) {
	auto_free char *target = xasprintf("%s/proc", top);
	const bool is_watched = init->order.is_watched;
	init->stage = STAGE_PROC;
	if (place_new("proc", target, MS_NOEXEC | INERT, "hidepid=ptraceable", err) < 0 ||
	    (is_watched && place_new("proc", "proc", MS_NOEXEC | INERT, NULL, err) < 0))
		return -1;
	init->stage = STAGE_MOUNTS;
	init->proc = open(is_watched ? "proc" : target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (init->proc < 0 ||
	    (init->mounts = openat(init->proc, "self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox's /proc");
	return 0;
}
