/* store.h: a folder of cached layers for the root's overlay, in the state folder.
 * Runs in: the supervisor.
 *
 *     KEY -> ENTRY    a link for each set of circumstances
 *     ENTRY/root/     the layer, which never changes
 *     ENTRY/index     written last, and removed first
 *
 * A sandbox holds a shared lock on its entry. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define LAYER_INDEX "index"

/* Returns the store's path, which the caller frees; or NULL if there can be none. */
char *layer_store_open(const char *name, int *store);
/* Opens and locks the entry for `key`, and gives its name. */
int layer_store_find(int store, const char *key, char name[NAME_MAX + 1]);
/* Takes the lock that one builder at a time holds. Fails at once if another has it. */
int layer_store_lock(int store);
/* With that lock: has `fill` write a new entry, and removes the oldest unused ones. */
bool layer_store_add(int store, const char *key, bool (*fill)(int entry, const void *context),
                     const void *context);
