/* changes.h: a change set: what a run did to its working directory, and where the new bytes are.
 * Runs in: the supervisor and `apply`. Every path and link in it is hostile. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/path.h"
#include "files/contents.h"
#include "files/git/worktree.h"

/* The name of an apply's staging folder, and the prefix of its staging folders on other mounts. */
#define CHANGES_STAGING ".agentrun-staging"
/* The `new_id` of a file that came from the host, when it is not known which host file it was. */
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
	HOLD_FINAL, /* --trust cannot override this reason or those after it */
	HOLD_SPECIAL = HOLD_FINAL,
	HOLD_MASKED,
	HOLD_GUARDED,
	HOLD_COUNT,
};

struct change {
	char *path;
	enum change_kind kind;    /* as the program saw it */
	mode_t old_mode;          /* the mode that the program first saw */
	struct file_state before; /* what the host had */
	struct file_state after;
	bool raced; /* the host's file changed while the program ran */
	bool is_hashed;
	char *link; /* the target, if it is now a symlink */
	struct timespec modified_at;
	ino_t inode; /* the same for hard links to one file; 0 if it has no other */
	/* The identity (an inode number) of the file at this path before and after the run, or 0. A
	 * rename keeps a file's id. */
	uint64_t old_id, new_id;
	int64_t holes;
	int64_t offset; /* where its bytes start in a saved set, or its step number in an undo record */
	enum hold held;
	size_t held_length; /* length of the path prefix that caused the hold */
	int replacement;    /* an open file that holds the new bytes in place of the source's; or 0 */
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
	uint64_t unnamed; /* changes left out because their paths were too long, singly or in total */
	struct worktree source;
	enum change_source from;
};

/* Appends a zeroed change with a copy of `path`. */
struct change *changes_add(struct change_set *set, const char *path);
/* Removes each change i for which keep[i] is false. */
void changes_filter(struct change_set *set, const bool *keep);
void changes_sort(struct change_set *set);
struct change *changes_find(const struct change_set *set, const char *path);
/* Returns the first change passed to this function that is a hard link to the same file; that may
 * be `change` itself. Start `seen` as NULL, and free it with changes_forget. */
const struct change *changes_first_link(void **seen, const struct change *change);
void changes_forget(void **seen);
/* The new bytes of a regular file. The caller closes span->fd. */
int changes_open(const struct change_set *set, const struct change *change, struct span *span,
                 struct error *err);
/* Appends those bytes, or the first `limit` of them. False if they cannot be read. */
must_check bool changes_read(const struct change_set *set, const struct change *change,
                             size_t limit, struct buffer *into);
/* The index just past the last change whose path is inside that of the change at `index`. */
size_t changes_end_of(const struct change_set *set, size_t index);
/* The changes to show, in strcmp order. An added or deleted folder is omitted if changes inside it
 * are listed. The caller frees the array. */
struct change **changes_listed(const struct change_set *set, size_t *count);
/* Whether the change leaves a regular file whose name ends in .png, .jpg or .jpeg. */
bool changes_has_image_name(const struct change *change);
bool changes_is_image_name(const char *path);
/* Whether it is held, and in a folder such as __pycache__ or .pytest_cache that nobody misses. */
bool changes_is_cache(const struct change *change);
void changes_free(struct change_set *set);

#define CHANGE_SET_INIT ((struct change_set){ .source = WORKTREE_INIT })
#define auto_changes __attribute__((cleanup(changes_free)))
#define auto_forget __attribute__((cleanup(changes_forget)))
