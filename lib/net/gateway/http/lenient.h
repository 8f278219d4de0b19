/* lenient.h: reads a request that servers take and llhttp does not, by mending each line before
 * llhttp sees it: any method, UTF-8 in the path, bare LF line ends, a repeated Content-Length,
 * white space after a chunk's size. The request is written anew from what was parsed, so the server
 * cannot read it differently. Runs in: the gateway, on hostile input. */
#pragma once

#include "net/gateway/http/http.h"

struct lenient {
	struct buffer line;           /* the part that has come */
	struct buffer mended;         /* what llhttp has yet to take */
	char *method, *path, *length; /* NULL until their lines have come */
};

/* As http_read. */
enum http_event lenient_read(struct lenient *lenient, struct http_reader *reader, struct reader *in,
                             struct buffer *body);
/* Also readies it for the next request. */
void lenient_free(struct lenient *lenient);
