/* cache.h: keeps the read-only part of the root in the state folder, so that it is built once and
 * not for each run. It holds the skeleton and a snapshot of the host's shown configuration, and
 * nothing of any run. Runs in: the supervisor.
 *
 * An entry of the store serves one boot, build of agentrun and policy. Its index has its mount plan
 * and the stamps of its sources. A sandbox that gets none lays its root out itself, so no failure
 * here is an error. */
#pragma once

#include "spec/sandbox_spec.h"

struct root_cache {
	int store; /* roots/, or -1 if there can be no cache */
	int entry;
	int tree;     /* an idmapped mount of the entry's root/; -1 if init can open that itself */
	int packaged; /* the entry of packaged.h */
};

#define ROOT_CACHE_INIT ((struct root_cache){ -1, -1, -1, -1 })

/* Returns the store's path, which the caller frees; or NULL. */
char *root_cache_open(struct root_cache *cache);
/* Finds or builds a current entry, and adds it and its mounts to `plan`. `user_namespace` is the
 * sandbox's. Closes the store. */
bool root_cache_load(struct root_cache *cache, const struct sandbox_spec *spec,
                     const struct host_identity *identity, int user_namespace, struct buffer *plan);
void root_cache_close(struct root_cache *cache);
