/* picture.h: decides whether a file may go to a model as an image. Its provider refuses a bad one,
 * and with it every later request of that conversation. Runs in: a worker, on hostile bytes. */
#pragma once

#include "base/reader.h"

struct picture {
	const char *type;  /* the media type; NULL if it is neither PNG nor JPEG */
	const char *fault; /* why it may not be sent, or NULL */
};

/* Checks the file's structure and size, and not its pixels. */
struct picture picture_examine(struct reader file);
