/* apply.h: writes the changes that are not held into a folder of the host.
 * Runs in: the supervisor and `apply`, with the caller's rights, on hostile paths.
 *
 * It checks everything, then writes every new file to a staging folder and syncs it, and only then
 * renames them into place, so a conflict or a full disk changes nothing. New files go in before old
 * ones go, and git's objects before its refs: a kill at any point leaves each file whole and the
 * repository sound, and applying the same set again finishes the work. */
#pragma once

#include "files/changes.h"

#define APPLY_STAGING ".agentrun-staging"

enum apply_mode {
	APPLY_CHANGES, /* all of them, if the folder is still as the run found it */
	APPLY_COPIES,  /* only added and modified files, over whatever is there */
};

/* Sets needed[i] for each change that is not yet in place, or fails with the first conflict. */
int apply_check(const struct change_set *set, int target, enum apply_mode mode, bool *needed,
                struct error *err);
int apply_changes(const struct change_set *set, int target, enum apply_mode mode,
                  struct error *err);
