/* walk.h: visits a tree without following a link, with one descriptor at any depth.
 * Runs in: the supervisor, on hostile trees. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

enum walk_step { WALK_FAIL = -1, WALK_ON, WALK_SKIP /* do not enter this folder */, WALK_STOP };

struct walk_entry {
	const char *path; /* from the top */
	int folder;       /* the folder that contains it, under `name` */
	const char *name;
	struct stat info;
};

struct walk {
	int top;
	bool unlocks; /* chmod folders that deny their owner access; only for the sandbox's own trees */
	bool is_live; /* the tree may change meanwhile, so a folder that has been replaced is skipped */
	/* A folder comes before what is in it. WALK_FAIL comes with *err set. */
	enum walk_step (*visit)(void *context, const struct walk_entry *entry, struct error *err);
	void *context;

	uint64_t too_long; /* entries skipped because their path reaches PATH_MAX */
};

/* Visits everything in the folder `start`. Returns 1 if a visit stopped it. */
int walk_tree(struct walk *walk, const char *start, struct error *err);
