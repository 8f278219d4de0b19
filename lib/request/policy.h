/* policy.h: a policy and the ones that it extends. Runs in: the supervisor, and at build time. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"
#include "request/builtin.h"

enum { POLICY_MAX_DEPTH = 32 };

struct policy {
	const char *name;
	struct digest sha256;            /* of the layers' texts, in order */
	cJSON *layers[POLICY_MAX_DEPTH]; /* the root of the chain first */
	size_t depth;
	const struct filter *filters; /* by enum filter_mode */
};

int policy_open(struct policy *policy, const struct builtin_policy *known, const char *name,
                struct error *err);
/* Appends the strings of `section`.`key` from every layer. */
void policy_collect(const struct policy *policy, const char *section, const char *key,
                    struct strlist *into);
void policy_free(struct policy *policy);
