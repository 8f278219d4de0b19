/* node.h: the inside of struct mirror. Only the files of this folder include it. */
#pragma once

#include <sys/queue.h>

#include "files/git/index.h"
#include "files/mirror/mirror.h"
#include "files/mirror/watch.h"

enum side { SIDE_HOST, SIDE_COPY, SIDE_COUNT };

/* A stamp is a hash of a file's inode, times, size and mode, or else one of these. */
enum {
	STAMP_UNKNOWN,    /* it matches nothing, so the contents must be compared */
	STAMP_DISPOSABLE, /* it matches anything: the copy's version may be overwritten */
	STAMP_ABSENT,
};

/* What a sync makes of a path. */
enum decision {
	DECISION_AGREED,
	DECISION_PULL,
	DECISION_PENDING,
	DECISION_CONFLICT,
	DECISION_FAILED
};

/* What one side has at a path. */
struct version {
	uint64_t stamp;
	int64_t size;
	struct file_state *hashed; /* NULL until the contents are needed */
	mode_t mode;               /* 0 if there is nothing */
	bool is_racy;              /* another write could leave its stamp the same */
};

struct node {
	char *path; /* first, for path_order */
	struct node *parent;
	LIST_HEAD(, node) children;
	LIST_ENTRY(node) sibling, changed_link;
	struct version now[SIDE_COUNT];
	struct version base;         /* what both sides last agreed on */
	uint64_t agreed[SIDE_COUNT]; /* each side's stamp at that time */
	struct version *reported; /* the copy as it was last listed as news; NULL if that is `base` */
	uint64_t base_id;         /* the identity of the copy's file at the agreement */
	ino_t host_inode;         /* at the agreement, or 0 */
	unsigned seen_in;         /* the number of the latest scan that found it */
	bool is_dirty, is_pending, is_conflict, is_listed, is_unreadable;
};

struct mirror {
	const struct mirror_config *config;
	void *nodes; /* a tsearch tree */
	size_t node_count, path_bytes;
	struct node *top, *repository; /* the second is NULL unless it is a linked worktree */
	struct node **dirty;           /* whose state has to be worked out again */
	size_t dirty_count;
	LIST_HEAD(, node) changed; /* those that are pending or have `reported` */
	struct watch watches[SIDE_COUNT];
	unsigned scan_number;
	size_t unreadable_count; /* of the copy's folders */
	bool has_long_path, needs_scan, may_have_news, has_new_conflict;
	bool has_pending_history; /* a change to one of git's refs or objects is pending */
	int64_t git_agreed_at;    /* the time of the latest sync at which none was */

	int manifest;
	struct buffer unwritten; /* records for it */
	size_t record_count;
};

/* node.c */
struct node *node_find(const struct mirror *mirror, const char *path);
/* Makes the node, and its ancestors, if they are missing. */
struct node *node_get(struct mirror *mirror, const char *path);
void node_mark_dirty(struct mirror *mirror, struct node *node);
/* Puts the node on the `changed` list or takes it off, as its state requires. */
void node_relist(struct mirror *mirror, struct node *node);
/* Frees the node, and then its ancestors, as long as nothing needs them. */
void node_prune(struct mirror *mirror, struct node *node);
bool node_differs(const struct node *node, enum side side);
const struct worktree *node_tree(const struct mirror *mirror, enum side side);
/* Whether the host's `path` must not reach the copy. */
bool node_is_masked(const struct mirror *mirror, const char *path);
void node_expect_delay(const struct mirror *mirror);
void nodes_free(struct mirror *mirror);

/* version.c */
struct version version_of(const struct stat *info);
void version_assign(struct version *to, const struct version *from);
void version_clear(struct version *version);
/* The hash is empty unless the version has one. */
struct file_state version_state(const struct version *version);
void version_set_hash(struct version *version, const struct file_state *state);
/* Hashes the node's present version on that side, unless that is done. Returns -1 with errno set.
 */
int version_hash(const struct mirror *mirror, struct node *node, enum side side);
/* Whether that side is known to have the contents of `wanted`. It is hashed only if need be. */
bool version_matches(const struct mirror *mirror, struct node *node, enum side side,
                     const struct version *wanted);
/* Tells a renamed file from a new one that got a deleted file's inode number. */
uint64_t version_identity(const struct worktree *tree, const char *path);

/* observe.c: updates `now` for everything that may have changed on one side. */
int observe_changes(struct mirror *mirror, enum side side, bool scans, struct error *err);
/* Records what that side has now; `info` is zeroed for nothing. */
void observe_note(struct mirror *mirror, struct node *node, enum side side,
                  const struct stat *info);

/* sync.c: records that both sides are as they should be, with `from` as the base. */
void sync_agree(struct mirror *mirror, struct node *node, enum side from);

/* The same for a file that the copy keeps although the host lacks it, or has it masked. */
void sync_accept_copy(struct mirror *mirror, struct node *node);

/* diverged.c: turns pulls into conflicts where git's state has changed on both sides. */
void diverged_hold_back(const struct mirror *mirror, struct node *const *nodes,
                        enum decision *decisions, size_t count);

/* pull.c. These return 1 when done, 0 if the copy is in the way, and -1 with errno set. */
int pull_remove(struct mirror *mirror, struct node *node);
int pull_write(struct mirror *mirror, struct node *node);
void pull_times(struct mirror *mirror, struct node *node);

/* index.c: a masked file is absent in the copy, where git would commit its deletion. So the copy's
 * index marks it as "assume unchanged", and that mark is no difference between the sides. */
bool index_digest(const struct mirror *mirror, enum side side, const char *path,
                  struct digest *digest);
/* Whether the copy has a masked file that git tracks, with just the contents that the host has.
 * `git stash` and `git reset --hard` write such a file, which is no change. */
bool index_has_restored(const struct mirror *mirror, struct node *node);
/* Rewrites the host's index, which has been copied to `fd`, for use in the copy. */
int index_prepare(const struct mirror *mirror, const char *path, int fd, const struct stat *info);
/* Gives the change at `path` the bytes that the host should get, and adds a held deletion for each
 * masked file that it no longer tracks. */
int index_export(const struct mirror *mirror, struct change_set *set, size_t position);

/* agreements.c */
int agreements_load(struct mirror *mirror, struct error *err);
void agreements_note(struct mirror *mirror, const struct node *node);
void agreements_note_git_time(struct mirror *mirror);
int agreements_flush(struct mirror *mirror, struct error *err);
