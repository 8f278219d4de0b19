/* mcp_content.h: turns a result into a call's `content`: the report, and then any images.
 * Runs in: a worker. The images and a file's text come from the program. */
#pragma once

#include "config/request.h"
#include "report/result.h"

enum { MCP_IMAGE_BYTES = 3 << 20 }; /* Clients limit a message to a few MB. */

/* What a file tool adds to the report. */
struct mcp_extras {
	struct buffer notes; /* whole lines */
	struct buffer text;  /* valid UTF-8, which is sent last and as it is */
	char *image;         /* in base64, or NULL */
};

/* Sets the output options that every call needs. */
void mcp_content_configure(struct request *request);

/* Each of these appends the array. */
void mcp_content_answer(const struct request *request, const struct result *result,
                        struct buffer *answer);
void mcp_content_with(const struct request *request, const struct result *result,
                      const struct mcp_extras *extras, struct buffer *answer);
/* For a call that did not get as far as a result. */
void mcp_content_error(const struct request *request, const struct error *cause,
                       struct buffer *answer);
