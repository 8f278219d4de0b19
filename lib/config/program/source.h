/* source.h: the code to run, read once and cleaned of what editors add.
 * Runs in: the supervisor. The code is hostile, and is only copied and measured here. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

enum { SOURCE_MAX_BYTES = 16 << 20 };

enum source_place {
	SOURCE_NOWHERE,
	SOURCE_IN_WORKDIR,
	SOURCE_IN_PLACE, /* it is a file of the workspace */
	SOURCE_APART,    /* outside the workspace, so that it neither shows in it nor shadows a file */
};

struct source {
	struct buffer text;   /* without a byte-order mark or CRLF line ends */
	struct buffer given;  /* before cleaning; empty if that could change nothing */
	size_t given_bytes;   /* before cleaning */
	struct digest sha256; /* before cleaning */
	char *language;       /* NULL when a command runs instead */
	char *name;           /* as its interpreter or compiler is given it */
	enum source_place place;
	bool names_command; /* its #! line chose what runs it */
};

int source_from_file(struct source *source, const char *path, struct error *err);
int source_from_open_file(struct source *source, int fd, const char *path, struct error *err);
int source_from_text(struct source *source, const char *text, struct error *err);
int source_from_stdin(struct source *source, struct error *err);
void source_free(struct source *source);
