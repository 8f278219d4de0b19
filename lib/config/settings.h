/* settings.h: options as JSON keys: from a policy, from a request, and back into a policy.
 * Runs in: the supervisor. A request's JSON is an agent's, so it comes after the lock. */
#pragma once

#include "config/request.h"

/* Sets every option that the request's policy has a key for. */
int settings_from_policy(struct request *request, struct error *err);
/* The same for only some options, whose names are given between spaces. */
int settings_from_policy_only(struct request *request, const char *names, struct error *err);
/* Locks the request, and takes from `object` its options, argv, stdin and files. */
int settings_from_request(struct request *request, const cJSON *object, struct error *err);
/* Gives a server's request something to run, and prepares it. */
int settings_for_trial(struct request *request, struct error *err);
/* What the id at `key` of a request would be set to, or NULL. The caller frees it. */
char *settings_peek_id(const cJSON *object, const char *key);
/* A policy that extends none, and gives the same run from any folder. */
cJSON *settings_to_policy(const struct request *request);
/* Fails if a value would not come back from that policy as it is. */
int settings_check_printable(const struct request *request, struct error *err);
