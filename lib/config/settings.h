/* settings.h: options as JSON keys: from a policy, from a request, and back into a policy.
 * Runs in: the supervisor. A request's JSON comes from an agent, so it is treated like options
 * after --locked. */
#pragma once

#include "config/request.h"

enum { GIVEN_FILES_MAX = 1000 };

/* Sets every option that the request's policy has a key for. */
int settings_from_policy(struct request *request, struct error *err);
/* The same, but only for the options in `names`, which are separated by spaces. */
int settings_from_policy_only(struct request *request, const char *names, struct error *err);
/* Locks the request, and takes from `object` its options, argv, stdin and files. */
int settings_from_request(struct request *request, const cJSON *object, struct error *err);
/* Gives a server's request a trivial command and prepares it, to check the server's options. */
int settings_for_trial(struct request *request, struct error *err);
/* The id that `key` in a request's JSON would set, or NULL. The caller frees it. */
char *settings_peek_id(const cJSON *object, const char *key);
/* A policy that extends none, and gives the same run from any folder. */
cJSON *settings_to_policy(const struct request *request);
/* Fails if a value is not UTF-8, and so could not be stored in that policy. */
int settings_check_printable(const struct request *request, struct error *err);
/* Appends the bytes of a string or of {"base64": ...}. False for any other value. */
bool settings_read_contents(const cJSON *value, struct buffer *bytes);
/* Whether settings_from_request knows the key, even if only to refuse it. */
bool settings_is_request_key(const char *key);
