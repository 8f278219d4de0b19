/* hints.h: says in plain sentences what was refused or reached, and what changes it.
 * Runs in: the supervisor. A name that the program chose is quoted only if all its characters are
 * safe. */
#pragma once

#include "report/result.h"

/* The sentence for one cap. The caller frees it. */
char *hints_for_limit(const struct result *result, enum limit limit);
/* Fills in result->hints. */
void hints_add(struct result *result);
