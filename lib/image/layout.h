/* layout.h: finds the one image in an OCI layout, or in what `docker save` wrote.
 * Runs in: `image import`. The folder and its JSON are hostile. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/strlist.h"

struct layout {
	struct digest id;      /* the digest of its configuration, like Docker's image id */
	char *workdir;         /* absolute, or NULL */
	struct strlist env;    /* NAME=VALUE */
	struct strlist layers; /* paths in the folder, lowest first */
	struct strlist plain_digests;
};

/* Returns 0 if `folder` is neither kind, and 1 if it has an image for this CPU. */
int layout_read(int folder, struct layout *layout, struct error *err);
/* The digest in a path of the form blobs/sha256/HEX, or NULL. */
const char *layout_digest_in(const char *path);
/* Opens a regular file, and follows links only as if `folder` were the root. Sets errno. */
int layout_open(int folder, const char *path);
/* `architecture` is a GOARCH name, such as amd64. */
int layout_check_cpu(const char *architecture, struct error *err);
int layout_refuse(const char *what, const char *fault, struct error *err);
void layout_free(struct layout *layout);
