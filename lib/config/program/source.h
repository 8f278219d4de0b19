/* source.h: the code to run, read once, with any byte-order mark and CRLF line endings removed.
 * Runs in: the supervisor. The code is hostile, and is only copied and hashed here. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

enum { SOURCE_MAX_BYTES = 16 << 20 };

enum source_place {
	SOURCE_NOWHERE,
	SOURCE_IN_WORKDIR,
	SOURCE_IN_PLACE, /* it is a file of the workspace */
	SOURCE_APART,    /* outside the workspace, so that it is not a change and shadows no file */
};

struct source {
	struct buffer text;    /* without a byte-order mark or CRLF line ends */
	struct buffer given;   /* the original bytes; empty if there was nothing to clean */
	size_t given_bytes;    /* before cleaning */
	struct digest sha256;  /* before cleaning */
	char *language;        /* NULL when a command runs instead */
	char *name;            /* the path passed to the interpreter or compiler */
	char *path_in_session; /* from the top of its workspace, if the code was read from there */
	enum source_place place;
	bool names_command; /* the interpreter comes from the #! line, so it is untrusted */
};

int source_from_file(struct source *source, const char *path, struct error *err);
int source_from_open_file(struct source *source, int fd, const char *path, struct error *err);
int source_from_text(struct source *source, const char *text, struct error *err);
int source_from_stdin(struct source *source, struct error *err);
void source_free(struct source *source);
