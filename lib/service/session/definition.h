/* definition.h: turns the options of `session start` into stored files, and back into a request.
 * The policy is stored with everything that it extends, so no later edit to a policy file can widen
 * the session. The values of secrets and of inherited variables are never stored. */
#pragma once

#include "service/session/store.h"

/* `request` is parsed, and not prepared. */
int definition_from_request(const struct request *request, struct session_definition *definition,
                            struct error *err);
bool definition_equal(const struct session_definition *a, const struct session_definition *b);
int definition_write(int folder, const struct session_definition *definition);
int definition_read(const struct session_store *store, struct session_definition *definition,
                    struct error *err);
/* Fills in and prepares a request that has no command. With `files_only`, it takes just the options
 * that say which files the session has, and so needs no variable of the caller's. */
int definition_to_request(const struct session_store *store,
                          const struct session_definition *definition, bool files_only,
                          struct request *request, struct error *err);
void definition_free(struct session_definition *definition);

#define auto_definition __attribute__((cleanup(definition_free)))
