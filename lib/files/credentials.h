/* credentials.h: finds the files of a workspace that the policy calls credentials.
 * Runs in: the supervisor. The rules are trusted, and the workspace's contents are not. */
#pragma once

#include "spec/sandbox_spec.h"

/* Appends those that are at the top of the workspace now. Returns -1 with errno set. */
int credentials_find(const struct credential_rules *rules, struct strlist *names);
/* Appends the paths that the rules name in full and that the workspace does not have yet. */
void credentials_list_absent(const struct credential_rules *rules, struct strlist *paths);
/* Whether the rules name `path`, or a folder that holds it, whether or not it exists. */
bool credentials_cover(const struct credential_rules *rules, const char *path);
