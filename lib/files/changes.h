/* changes.h: a change set: what a run did to its working directory, and where the new bytes are.
 * Runs in: the supervisor and `apply`. Every path and link in it is hostile. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/path.h"
#include "files/contents.h"
#include "files/git/worktree.h"

/* The folder in which an apply gathers its files, and the start of the names of its helpers. */
#define CHANGES_STAGING ".agentrun-staging"
/* A change's `new_id` if it is one of the host's files, but there is no telling which. */
#define CHANGE_ID_UNKNOWN UINT64_MAX

enum change_kind { CHANGE_ADDED, CHANGE_MODIFIED, CHANGE_DELETED };

/* Why a change is not written to the host. */
enum hold {
	HOLD_NONE,
	HOLD_DOT_PATH,
	HOLD_NAME,
	HOLD_REPOSITORY,
	HOLD_LINK,
	HOLD_GIT,
	HOLD_MOVED,
	HOLD_FOLDER,
	HOLD_FINAL, /* --trust lets none of the rest through */
	HOLD_SPECIAL = HOLD_FINAL,
	HOLD_MASKED,
	HOLD_GUARDED,
	HOLD_COUNT,
};

struct change {
	char *path;
	enum change_kind kind;    /* as the program saw it */
	mode_t old_mode;          /* likewise */
	struct file_state before; /* what the host had */
	struct file_state after;
	bool raced; /* the host's changed while the program ran */
	bool is_hashed;
	char *link; /* the target, if it is now a symlink */
	struct timespec modified_at;
	ino_t inode; /* the same for hard links to one file; 0 if it has no other */
	/* Which file stood here before the run and after it, or 0. A move keeps a file's id. */
	uint64_t old_id, new_id;
	int64_t holes;
	int64_t offset; /* of its bytes in a saved set, or its number in an undo record */
	enum hold held;
	size_t held_length; /* of the start of the path that earned the hold */
	char *base64;       /* for --inline-files */
};

/* Where the new files are, in a set's `source`. */
enum change_source {
	FROM_TREE,  /* at their own paths */
	FROM_SAVED, /* in the one file `source.top` */
	FROM_UNDO,  /* by number, in the undo record `source.top` */
};

struct change_set {
	struct change *items; /* in the order of path_compare */
	size_t count;
	uint64_t unnamed; /* changes that are missing from it, for the length of their paths */
	struct worktree source;
	enum change_source from;
};

/* Appends a zeroed change with a copy of `path`. */
struct change *changes_add(struct change_set *set, const char *path);
/* Takes out the changes that `keep` is false for. It has a flag for each. */
void changes_filter(struct change_set *set, const bool *keep);
void changes_sort(struct change_set *set);
struct change *changes_find(const struct change_set *set, const char *path);
/* The first change that was passed here as a hard link to the same file, which may be this one.
 * `seen` starts as NULL and ends in changes_forget. */
const struct change *changes_first_link(void **seen, const struct change *change);
void changes_forget(void **seen);
/* The new bytes of a regular file. The caller closes span->fd. */
int changes_open(const struct change_set *set, const struct change *change, struct span *span,
                 struct error *err);
/* Appends those bytes, or the first `limit` of them. False if they cannot be read. */
must_check bool changes_read(const struct change_set *set, const struct change *change,
                             size_t limit, struct buffer *into);
/* The index after the last change that lies within the one at `index`. */
size_t changes_end_of(const struct change_set *set, size_t index);
/* The changes to show, in the order of strcmp, less the folders that their contents imply. The
 * caller frees the array. */
struct change **changes_listed(const struct change_set *set, size_t *count);
/* Whether it is a new or changed file that is named as a PNG or JPEG is. */
bool changes_has_image_name(const struct change *change);
void changes_free(struct change_set *set);

#define CHANGE_SET_INIT ((struct change_set){ .source = WORKTREE_INIT })
#define auto_changes __attribute__((cleanup(changes_free)))
#define auto_forget __attribute__((cleanup(changes_forget)))
