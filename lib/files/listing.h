/* listing.h: the result's `files`: how the working directory differs from what it began as.
 * Runs in: the supervisor, once every process of the run is dead. The tree is hostile. */
#pragma once

#include "report/result.h"
#include "request/source.h"

/* The folder `top` began with the code of `source`, if any.
 * Holes and hard links do not multiply the work: at most twice `disk_cap` bytes are hashed. */
int listing_make(int top, const struct source *source, uint64_t disk_cap,
                 struct file_records *files, struct error *err);
