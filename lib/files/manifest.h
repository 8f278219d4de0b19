/* manifest.h: what the supervisor put into the working directory before the program started.
 * Runs in: the supervisor. */
#pragma once

#include "files/contents.h"

struct manifest_entry {
	char *path;
	struct file_state state; /* hashed only if `origin` cannot show its bytes */
	char *origin;            /* an --in file's path on the host; NULL for the workspace's own */
	bool is_workspaces;
	ino_t host_inode; /* of a workspace's file */
	/* Of the copy: while these stand, the program has not touched it. */
	ino_t inode;
	struct timespec changed_at, modified_at;
	bool is_present; /* after the run */
};

struct manifest {
	struct manifest_entry *items;
	size_t count;
};

struct manifest_entry *manifest_add(struct manifest *manifest, const char *path);
/* Notes how each entry now stands in the folder `top`. Where a path was added twice, the later
 * entry stays. Returns -1 with errno set. */
int manifest_seal(struct manifest *manifest, int top);
/* Only once it is sealed. */
struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path);
bool manifest_is_untouched(const struct manifest_entry *entry, const struct stat *now);
void manifest_free(struct manifest *manifest);
