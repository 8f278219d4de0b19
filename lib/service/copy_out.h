/* copy_out.h: takes the change set out, as --out, --save, --apply and --inline-files ask.
 * Runs in: the supervisor; copy_out_changes once every process of the run is dead. */
#pragma once

#include "config/request.h"
#include "report/result.h"
#include "sandbox/sandbox.h"

/* Checks the paths before the run, so that one that cannot be written wastes no work. */
int copy_out_check(const struct request *request, struct error *err);
/* Calls copy_out_check, and opens the workspace as `host`. For --apply, it first recovers any
 * interrupted apply there, and then resets *began so that the recovery's writes do not count as
 * conflicts. */
int copy_out_begin(const struct request *request, struct worktree *host, struct timespec *began,
                   struct strlist *hints, struct error *err);
/* Fills in result->changes from a stopped sandbox, and writes them out. */
int copy_out_changes(const struct request *request, struct sandbox *sandbox,
                     const struct worktree *host, struct result *result, struct error *err);
/* Puts changed files into the set as base64, for --inline-files. */
int copy_out_inline(const struct request *request, struct change_set *set, struct error *err);
