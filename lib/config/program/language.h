/* language.h: picks a row of the policy's language table, and builds its commands.
 * Runs in: the supervisor. A #! line is hostile, but it only chooses what runs in the sandbox. */
#pragma once

#include "config/request.h"

/* NULL if no language has that name or alias. */
const char *language_name(const struct policy *policy, const char *alias);
/* Fails unless `name` is a language or an alias of one. */
int language_check(const struct policy *policy, const char *name, struct error *err);
/* Picks the language from -l, or else the #! line, or else the file's extension. Then names the
 * source file, and fills in request->compile and request->argv. */
int language_plan(struct request *request, struct error *err);
/* The languages' names, separated by commas. The caller frees the string. */
char *language_names(const struct policy *policy);
/* The interpreter and options of a #! line, past any `env`; nothing if `text` has no such line. */
void language_read_shebang(const char *text, struct strlist *words);
/* Lists the languages whose compiler or interpreter exists in the sandbox of a prepared request. */
void language_list_usable(const struct request *request, struct strlist *names);
/* A hint about a known fault of the runtime that this code may meet; or NULL. */
const char *language_caveat(const struct request *request);
