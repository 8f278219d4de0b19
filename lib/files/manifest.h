/* manifest.h: what the supervisor put into the working directory before the program started.
 * Runs in: the supervisor. */
#pragma once

#include "files/contents.h"

struct manifest_entry {
	char *path;
	struct file_state state; /* hashed only if the bytes cannot be read again from `origin` */
	char *origin;            /* an --in file's path on the host; NULL for the workspace's own */
	bool is_workspaces;
	ino_t host_inode; /* for a workspace file, its inode on the host */
	/* The copy's stat data. If it is the same after the run, the program did not touch the file. */
	ino_t inode;
	struct timespec changed_at, modified_at;
	bool is_present; /* it still exists after the run */
};

struct manifest {
	struct manifest_entry *items;
	size_t count;
};

struct manifest_entry *manifest_add(struct manifest *manifest, const char *path);
/* Sorts the entries, and records the stat data of each in the folder `top`. If a path was added
 * twice, the later entry wins. Returns -1 with errno set. */
int manifest_seal(struct manifest *manifest, int top);
/* Call only after manifest_seal. */
struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path);
bool manifest_is_untouched(const struct manifest_entry *entry, const struct stat *now);
void manifest_free(struct manifest *manifest);
