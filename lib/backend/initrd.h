/* initrd.h: the archive that a guest's kernel starts from. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Builds a cpio archive with agentrun, its libraries, and `modules` at GUEST_MODULES. */
int initrd_make(const struct buffer *modules, struct buffer *archive, struct error *err);
