/* rootfs.h: the base system of a run, if it is not the host's. Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* Grants the folder or image of --rootfs, and sets the image's variables. */
int rootfs_prepare(struct request *request, struct error *err);
/* Whether the base system has a program at the absolute `path`. */
bool rootfs_has_program(const struct request *request, const char *path);
/* "host", a folder's path, or NAME@sha256:HEX. The caller frees it. */
char *rootfs_describe(const struct request *request);
/* Whether a value of --rootfs is a path, and not an image's name. */
bool rootfs_is_folder(const char *name);
