/* kernel.h: a guest's kernel, and the modules that it needs. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Returns the path of the newest installed kernel that has `names`, or NULL. */
char *kernel_find(const char *names, struct error *err);
/* Fills `image` with the kernel to boot, and `modules` with the modules in load order,
 * each preceded by its size as a size_t. `names` is a space-separated list of modules; those that
 * are built into the kernel are skipped. With `needs_elf`, the monitor cannot boot a compressed
 * one. */
int kernel_load(const char *path, const char *names, bool needs_elf, struct buffer *image,
                struct buffer *modules, struct error *err);
/* Checks that `path` is a kernel, and that each of `names` is built in or available as a module. */
int kernel_check(const char *path, const char *names, struct error *err);
