/* disk.h: an image's system folders as a SquashFS file, for a guest's read-only block device. It is
 * made at first use and kept beside the image's root/. No host ever mounts it.
 * Runs in: the supervisor. */
#pragma once

#include "image/store.h"

/* Sets *path to that file, which the caller frees; or leaves it if the image has no such folder. */
int disk_prepare(const struct image *image, char **path, struct error *err);
