/* import.h: turns an archive or an OCI layout into an image of the store. Runs in: `image import`.
 */
#pragma once

#include "image/store.h"
#include "image/tarball.h"

/* `path` may be "-" for standard input. image->name must be set, and the rest is filled in. */
int import_image(const char *path, uint64_t most_bytes, struct import_progress *reporter,
                 struct image *image, struct error *err);
