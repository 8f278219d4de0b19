/* mount_api.h: the newer mount calls, which glibc wraps only since 2.36. They set errno. */
#pragma once

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifndef MOUNT_ATTR_RDONLY
#include <linux/mount.h>
#endif

#define INERT (MS_NOSUID | MS_NODEV)

/* A private, detached copy of the one mount at `path`. */
static inline int mount_api_clone_at(int dir, const char *path) {
	return (int)syscall(SYS_open_tree, dir, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static inline int mount_api_clone(const char *path) {
	return mount_api_clone_at(AT_FDCWD, path);
}

static inline int mount_api_attach(int tree, int dir, const char *path) {
	return (int)syscall(SYS_move_mount, tree, "", dir, path,
	                    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

static inline int mount_api_set(int dir, const char *path, unsigned flags,
                                struct mount_attr attributes) {
	return (int)syscall(SYS_mount_setattr, dir, path, flags, &attributes, sizeof attributes);
}
