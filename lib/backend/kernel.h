/* kernel.h: a guest's kernel, and the modules that it needs. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Returns the path of the newest installed kernel that has KERNEL_MODULES, or NULL. */
char *kernel_find(struct error *err);
/* Fills `image` with the kernel for QEMU to boot, and `modules` with the modules in load order,
 * each preceded by its size as a size_t. `names` is a space-separated list of modules; those that
 * are built into the kernel are skipped. */
int kernel_load(const char *path, const char *names, struct buffer *image, struct buffer *modules,
                struct error *err);
/* Checks that `path` is a kernel, and that each of `names` is built in or available as a module. */
int kernel_check(const char *path, const char *names, struct error *err);

#define KERNEL_MODULES "virtio_mmio virtio_console 9pnet_virtio 9p"
