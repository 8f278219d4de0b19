/* copy.h: copies the host's files into the sandbox's scratch space, before the program starts.
 * Runs in: the supervisor, which reads with the caller's rights. The host's tree may be a hostile
 * repository, so its links are copied and never followed. Sockets, FIFOs and devices are left out.
 */
#pragma once

#include "base/strlist.h"
#include "files/manifest.h"
#include "files/walk.h"

enum { COPY_MAX_ENTRIES = 500000 };
#define COPY_MAX_BYTES (INT64_C(4) << 30)

struct survey {
	int64_t most_entries, most_bytes; /* the survey stops once either is exceeded */
	const struct strlist *masks;      /* may be NULL */

	int64_t entries, bytes;
	bool is_whole;
	bool has_other_owners; /* something has another owner or group than `owner` */
	struct stat owner;
};

int copy_survey(int top, struct survey *survey, struct error *err);

struct copy {
	int into;
	const char *at;              /* the copy's path there; empty to fill `into` itself */
	const struct strlist *masks; /* paths to leave out; may be NULL */
	struct manifest *manifest;   /* may be NULL */
	bool is_workspace;
	uint64_t unreadable; /* counts the entries skipped because the caller cannot read them */
};

/* `path` is a file or a folder. Refuses a tree past the limits above before copying any of it. */
int copy_tree(const char *path, struct copy *copy, struct error *err);
/* Creates the parent folders of `path` in `into`. Unless `model` is -1, each takes the mode and
 * times of the same folder in `model`, because overlayfs shows the upper folder's attributes.
 * `manifest` may be NULL. */
int copy_make_parents(int into, const char *path, int model, struct manifest *manifest,
                      struct error *err);
