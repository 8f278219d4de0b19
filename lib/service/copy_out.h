/* copy_out.h: takes the change set out, as --out, --save, --apply and --inline-files ask.
 * Runs in: the supervisor; copy_out_changes once every process of the run is dead. */
#pragma once

#include "report/result.h"
#include "sandbox/files/run_files.h"

/* Before the run, so that a path that cannot be written costs nothing. */
int copy_out_check(const struct request *request, struct error *err);
/* That, and then: opens the workspace, and for --apply finishes an apply that was killed there. */
int copy_out_begin(const struct request *request, struct run_files *files, struct result *result,
                   struct error *err);
/* Fills in result->changes, whose source is set, and writes it out. */
int copy_out_changes(const struct request *request, struct run_files *files, struct result *result,
                     struct error *err);
void copy_out_end(struct run_files *files, struct result *result);
