/* deliver.h: takes the change set out, as --out, --save, --apply and --inline-files ask.
 * Runs in: the supervisor, once every process of the run is dead. */
#pragma once

#include "files/compare.h"
#include "report/result.h"
#include "request/request.h"

/* Before the run, so that a path that cannot be written costs nothing. */
int deliver_check(const struct request *request, struct error *err);
/* Fills in result->changes, whose source is set, and writes it out. */
int deliver_changes(const struct request *request, struct baseline *baseline, struct result *result,
                    struct error *err);
