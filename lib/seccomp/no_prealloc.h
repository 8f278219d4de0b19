/* no_prealloc.h: a second filter, for a session. Its files are on disk, where the cap is kept by
 * sampling, and one call that reserves space could fill the disk between two samples.
 * Runs in: init or a guest's init, before the policy's filter is loaded. */
#pragma once

#include "base/error.h"

/* From now on such calls fail with EOPNOTSUPP, as on a file system that lacks them.
 * posix_fallocate(3) then writes the blocks instead. */
int no_prealloc_load(struct error *err);
