#include "sandbox/io/compare.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/text.h"

/* Only decimal notation, so that "nan", "inf" and "0x10" are words. */
static bool read_number(const char *bytes, size_t size, double *number) {
	char text[COMPARE_NUMBER_MAX + 1], *end;
	if (size == 0 || size > COMPARE_NUMBER_MAX)
		return false;
	memcpy(text, bytes, size);
	text[size] = '\0';
	*number = strtod(text, &end);
	return strspn(text, TEXT_DIGITS "+-.eE") == size && end == text + size && isfinite(*number);
}

bool compare_parse_rule(const char *text, struct compare_rule *rule) {
	*rule = (struct compare_rule){ text_equal(text, "exact") ? COMPARE_EXACT : COMPARE_TOKENS, 0 };
	if (!text_starts_with(text, "float:"))
		return text_has_word("tokens exact", " ", text);
	text += strlen("float:");
	rule->mode = COMPARE_FLOAT;
	return read_number(text, strlen(text), &rule->tolerance) && rule->tolerance >= 0;
}

void compare_start(struct comparison *comparison, struct compare_rule rule, const char *expected,
                   size_t size) {
	const size_t mark = strlen(TEXT_MARK);
	*comparison = (struct comparison){ rule, expected, .end = expected + size };
	if (rule.mode != COMPARE_EXACT && size >= mark && memcmp(expected, TEXT_MARK, mark) == 0)
		comparison->expected += mark;
}

static void skip_space(struct comparison *comparison) {
	while (comparison->expected < comparison->end && isspace((unsigned char)*comparison->expected))
		comparison->expected++;
}

static void start_token(struct comparison *comparison) {
	skip_space(comparison);
	const char *next = comparison->expected;
	while (next < comparison->end && !isspace((unsigned char)*next))
		next++;
	comparison->expected_length = (size_t)(next - comparison->expected);
	comparison->is_same_so_far = true;
}

static bool is_close(const struct comparison *comparison) {
	double got = 0, wanted = 0;
	return comparison->rule.mode == COMPARE_FLOAT &&
	       read_number(comparison->token, comparison->length, &got) &&
	       read_number(comparison->expected, comparison->expected_length, &wanted) &&
	       fabs(got - wanted) <= comparison->rule.tolerance * (fabs(wanted) > 1 ? fabs(wanted) : 1);
}

static void end_token(struct comparison *comparison) {
	if (comparison->length == 0)
		return;
	const bool is_same =
		comparison->is_same_so_far && comparison->length == comparison->expected_length;
	comparison->differs |= !is_same && !is_close(comparison);
	comparison->expected += comparison->expected_length;
	comparison->length = 0;
}

static void extend_token(struct comparison *comparison, char byte) {
	const size_t at = comparison->length++;
	if (at == 0)
		start_token(comparison);
	if (at < sizeof comparison->token)
		comparison->token[at] = byte;
	comparison->is_same_so_far &=
		at < comparison->expected_length && comparison->expected[at] == byte;
}

void compare_add(struct comparison *comparison, const char *bytes, size_t size) {
	if (comparison->rule.mode == COMPARE_EXACT) {
		comparison->differs |= size > (size_t)(comparison->end - comparison->expected) ||
		                       memcmp(comparison->expected, bytes, size) != 0;
		comparison->expected += comparison->differs ? 0 : size;
		return;
	}
	for (size_t i = 0; i < size && !comparison->differs; i++) {
		if (isspace((unsigned char)bytes[i]))
			end_token(comparison);
		else
			extend_token(comparison, bytes[i]);
	}
}

bool compare_finish(struct comparison *comparison) {
	if (comparison->rule.mode != COMPARE_EXACT) {
		end_token(comparison);
		skip_space(comparison);
	}
	return !comparison->differs && comparison->expected == comparison->end;
}
