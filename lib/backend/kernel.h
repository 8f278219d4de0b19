/* kernel.h: a guest's kernel, and the modules that it needs. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The path of the newest of the distribution's kernels that can serve, or NULL. */
char *kernel_find(struct error *err);
/* Gives what the monitor boots, and the modules in the order of loading, each after its size as a
 * size_t. `names` lie between spaces; those that the kernel has built in are left out. */
int kernel_load(const char *path, const char *names, struct buffer *image, struct buffer *modules,
                struct error *err);
/* Whether it is a kernel, and has those or modules for them. */
int kernel_check(const char *path, const char *names, struct error *err);

#define KERNEL_MODULES "virtio_mmio virtio_console 9pnet_virtio 9p"
