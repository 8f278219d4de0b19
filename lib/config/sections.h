/* sections.h: the keys of a policy that are not options.
 * Runs in: the supervisor, and at build time. sections_check validates a file's sections, so the
 * rest of agentrun assumes that they have the right types. */
#pragma once

#include "config/policy.h"
#include "seccomp/filter_compile.h"

/* A section of named lists of strings, to which each layer adds. */
struct section {
	const char *name, *lists, *help;
};

enum language_part_kind { PART_WORDS, PART_FILE_NAME, PART_SWITCH };

struct language_part {
	const char *name;
	enum language_part_kind kind;
	bool is_needed;
};

/* Each ends with a zeroed row. */
extern const struct section sections[];
extern const struct language_part language_parts[];

/* Appends every key that is not an option. */
void sections_list_keys(struct strlist *keys);
int sections_check(const struct policy_layer *layer, struct error *err);
/* Sets an error for a key that is not in `known`, suggesting the nearest one, and returns -1. */
int sections_refuse_key(const char *key, const struct strlist *known, struct error *err);

/* If several layers list a system call, the last layer decides. */
void sections_collect_calls(const struct policy *policy, struct syscall_lists *lists);
/* Fills in policy->filters, except for the compiled BPF. Fails if the policy does not allow a
 * system call that init needs. */
int sections_settle_calls(struct policy *policy, struct error *err);
/* The list that a key of the section "syscalls" stands for. */
struct strlist *sections_calls_under(struct syscall_lists *lists, const char *key);
