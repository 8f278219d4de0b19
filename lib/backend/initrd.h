/* initrd.h: the archive that a guest's kernel starts from. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends a cpio archive to `archive`. It holds agentrun with its libraries, and `modules` as the
 * file GUEST_MODULES. */
int initrd_make(const struct buffer *modules, struct buffer *archive, struct error *err);
