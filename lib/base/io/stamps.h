/* stamps.h: notices that any of some host files was changed, replaced, made or removed. */
#pragma once

#include <stdint.h>

#include "base/digest.h"
#include "base/strlist.h"

/* Hashes the device, inode and ctime of what each path leads to. */
struct digest stamps_digest(const struct strlist *paths);
/* Whether none of them changed in the second before `moment`, on the real-time clock, or since. A
 * ctime is coarse, so only then does every later change show in the digest. */
bool stamps_are_settled(const struct strlist *paths, int64_t moment);
