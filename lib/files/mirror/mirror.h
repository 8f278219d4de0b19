/* mirror.h: keeps a session's private copy of a workspace in step with the host's.
 * Runs in: a session's supervisor. The copy is hostile, and may change during any call.
 *
 * For each path it remembers the last state that both sides agreed on, which gives a three-way
 * comparison. What only the host has changed is written into the copy. What only the copy has
 * changed is pending, until it is applied. What both have changed is a conflict, and both versions
 * stay where they are. */
#pragma once

#include "files/changes.h"
#include "spec/sandbox_spec.h"

struct mirror_config {
	struct worktree host; /* unopened if the session has no workspace */
	struct worktree copy;
	int store; /* a private folder on the copy's file system, for the manifest and new files */
	struct host_identity owner;
	/* Paths that count as absent on the host. The mirror adds to neither. */
	const struct strlist *masks;
	const struct credential_rules *credentials; /* may be NULL */
	const struct strlist *skipped;              /* paths that are ignored on both sides */
	/* Called after the host has changed and before the copy does. It may add to `masks`. */
	void (*update_masks)(void *context);
	/* Called before work whose length the program can choose. Both may be NULL. */
	void (*expect_delay)(void *context);
	void *context;
	bool watches;    /* use inotify, so that a sync need not scan both trees */
	bool lost_power; /* recent writes to the copy may be lost, so they are not trusted */
};

struct mirror;

/* Loads the manifest. `config` must outlive the mirror. */
int mirror_open(const struct mirror_config *config, struct mirror **opened, struct error *err);
void mirror_close(struct mirror *mirror);

/* Becomes readable when the host changes; -1 if only a scan can tell. */
int mirror_host_fd(const struct mirror *mirror);
/* Looks at both sides, and writes the host's changes into the copy. With `scans`, it looks at every
 * path, even where inotify has reported nothing. A path that cannot be copied adds to `hints`. */
int mirror_sync(struct mirror *mirror, bool scans, struct strlist *hints, struct error *err);

/* Lists what has changed in the copy since the previous call. */
int mirror_list_news(struct mirror *mirror, size_t hashed, struct change_set *set,
                     struct error *err);
/* Lists what the copy has and the host lacks; a conflict is marked as `raced`. With `for_writing`,
 * every change is hashed, and the call fails unless the whole copy could be read. */
int mirror_list_pending(struct mirror *mirror, bool for_writing, struct change_set *set,
                        struct error *err);
/* Appends up to `most` conflicting paths. Returns whether one has arisen since the previous call.
 */
bool mirror_list_conflicts(struct mirror *mirror, size_t most, struct strlist *paths);

/* After an apply of `set`: its changes that were not held are agreed on. */
void mirror_note_applied(struct mirror *mirror, const struct change_set *set);
/* Agrees on each pending change as it is, with no apply. It is for --in files and mount points. */
void mirror_accept_pending(struct mirror *mirror);
/* Gives up the copy's version of each change, and brings the host's. */
int mirror_revert(struct mirror *mirror, const struct change_set *set, struct strlist *hints,
                  struct error *err);
/* Whether the copy's `path`, whose lstat is `info`, is as both sides agreed. */
bool mirror_is_unchanged(const struct mirror *mirror, const char *path, const struct stat *info);
/* For a mirror that was opened on a duplicate of `original` and of its manifest. The duplicate's
 * files have other inodes, so this carries over which of them are unchanged. */
int mirror_adopt_duplicate(struct mirror *mirror, const struct worktree *original,
                           struct error *err);
