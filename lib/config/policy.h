/* policy.h: a policy and the ones that it extends. Runs in: the supervisor, and at build time. */
#pragma once

#include "base/digest.h"
#include "base/text/json_read.h"
#include "config/builtin.h"

enum { POLICY_MAX_DEPTH = 32, POLICY_MAX_BYTES = 1 << 20, POLICY_VERSION = 1 };

struct policy_layer {
	cJSON *settings;
	const struct builtin_policy *builtin; /* NULL for a file; only a file has the fields below */
	char *path, *folder;
	struct buffer text; /* as UTF-8 */
};

struct policy {
	const char *name;
	struct digest sha256;                         /* of the layers' bytes, in order */
	struct policy_layer layers[POLICY_MAX_DEPTH]; /* the root of the chain first */
	size_t depth;
	struct filter_set filters; /* has no compiled BPF if a policy file changes the syscall lists */
	char *own_denied;
};

/* A `name` with a slash or a dot is a file, and any other is looked for only in `known`. */
int policy_open(struct policy *policy, const struct builtin_policy *known, const char *name,
                struct error *err);
/* Appends the strings of `section`.`key` from every layer. */
void policy_collect(const struct policy *policy, const char *section, const char *key,
                    struct strlist *into);
/* Prefixes the message in `err` with the file, line and column of `value`, and returns -1. */
int policy_blame(const struct policy_layer *layer, const cJSON *value, struct error *err);
void policy_free(struct policy *policy);
