/* nest.h: starts a sandbox's init inside a template's user and PID namespaces.
 * Runs in: the supervisor, and two helpers that share its memory and descriptors while it waits. */
#pragma once

#include "spec/template.h"

/* Clones init with these further flags, and returns its pid as clone(2) does. */
typedef long nest_cloner(void *context, unsigned long flags, int *pidfd);

/* Writes init's id maps too. Sets *init, a child of the caller, even if that fails. It sends no
 * signal when it exits, so wait for it with __WALL. */
int nest_start_init(const struct template *template, const struct host_identity *identity,
                    nest_cloner *cloner, void *context, pid_t *init, struct error *err);
