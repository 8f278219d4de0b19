/* compare.h: compares a stream with an expected answer as it arrives, and keeps none of it.
 * Runs in: the supervisor, on hostile bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum compare_mode { COMPARE_TOKENS, COMPARE_EXACT, COMPARE_FLOAT };
enum { COMPARE_NUMBER_MAX = 512 }; /* A longer token must be the same text. */

struct compare_rule {
	enum compare_mode mode;
	double tolerance; /* relative, or absolute for an expected number below 1 */
};

struct comparison {
	struct compare_rule rule;
	const char *expected, *end; /* what is left of the answer */
	bool differs;
	/* The token that is being read. */
	size_t length, expected_length;
	bool is_same_so_far;
	char token[COMPARE_NUMBER_MAX];
};

/* "tokens", "exact" or "float:TOLERANCE". */
bool compare_parse_rule(const char *text, struct compare_rule *rule);
/* `expected` must last until compare_finish. */
void compare_start(struct comparison *comparison, struct compare_rule rule, const char *expected,
                   size_t size);
void compare_add(struct comparison *comparison, const char *bytes, size_t size);
/* Returns whether the two match. */
bool compare_finish(struct comparison *comparison);
