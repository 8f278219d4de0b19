/* sections.h: the keys of a policy that are not options. Runs in: the supervisor, and at build
 * time. Once a file has passed here, the rest of agentrun takes its sections' shapes for granted.
 */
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
/* For a key that is not among `known`: names the nearest, and returns -1. */
int sections_refuse_key(const char *key, const struct strlist *known, struct error *err);

/* A later layer's word on a call replaces an earlier one's. */
void sections_collect_calls(const struct policy *policy, struct syscall_lists *lists);
/* Fills in all of policy->filters but the code. Fails if init could not work under them. */
int sections_settle_calls(struct policy *policy, struct error *err);
/* The list that a key of the section "syscalls" stands for. */
struct strlist *sections_calls_under(struct syscall_lists *lists, const char *key);
