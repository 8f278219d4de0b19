/* language.h: picks a row of the policy's language table, and makes its commands.
 * Runs in: the supervisor. A #! line is hostile, but only names what runs inside. */
#pragma once

#include "config/request.h"

/* NULL if no language has that name or alias. */
const char *language_name(const struct policy *policy, const char *alias);
/* Fails unless `name` is a language or an alias of one. */
int language_check(const struct policy *policy, const char *name, struct error *err);
/* From -l, else #!, else the extension: names the source and fills in compile and argv. */
int language_plan(struct request *request, struct error *err);
/* The caller frees the list, which is in prose. */
char *language_names(const struct policy *policy);
/* The interpreter and options of a #! line, past any `env`; nothing if `text` has no such line. */
void language_read_shebang(const char *text, struct strlist *words);
/* Of a prepared request: the languages whose first command will be found inside. */
void language_list_usable(const struct request *request, struct strlist *names);
/* A hint about a known fault of the runtime that this code may meet; or NULL. */
const char *language_caveat(const struct request *request);
