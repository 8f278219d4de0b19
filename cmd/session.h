/* session.h: what the subcommands that use sessions share. */
#pragma once

#include "service/session/session.h"

/* The policy of a session that names none. */
#define SESSION_POLICY "build"

/* session.c. Fails for options that a session cannot take. `request` is parsed, and not prepared.
 */
int session_check_start(const struct request *request, struct error *err);
/* Makes the session unless it exists, and returns once it takes commands: 1 if it was made. */
int session_start(const char *name, const struct request *request, struct error *err);
/* Ends it, whatever changes it has. */
int session_remove(const char *name, struct error *err);

/* run.c: runs a command in a session's worker, and returns the exit status. */
int command_run_in(struct session *session, char *const *words, bool is_shell);

/* session_review.c: diff, apply, revert, and the check before end. */
struct review_words {
	const char *name;
	bool wants_json, forces;
	struct strlist paths, globs;
};

int session_review_parse(const char *verb, char *const *words, struct review_words *parsed,
                         struct error *err);
void session_review_free(struct review_words *parsed);
/* Prints the outcome, and returns the exit status. */
int session_review(struct session *session, const char *verb, char *const *words);
