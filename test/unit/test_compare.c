#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/strlist.h"
#include "sandbox/io/compare.h"

/* Feeds the output in pieces of `step` bytes. */
static bool matches_in_steps(const char *rule_text, const char *output, const char *answer,
                             size_t step) {
	struct compare_rule rule;
	struct comparison comparison;
	cr_assert(compare_parse_rule(rule_text, &rule));
	compare_start(&comparison, rule, answer, strlen(answer));
	for (size_t at = 0; at < strlen(output); at += step)
		compare_add(&comparison, output + at, MIN(step, strlen(output) - at));
	return compare_finish(&comparison);
}

Test(compare, verdicts) {
	static const struct {
		const char *rule, *output, *answer;
		bool matches;
	} rows[] = {
		{ "tokens", "1  2\r\n\n", "\xef\xbb\xbf 1\n2", true },
		{ "tokens", "", " \n", true },
		{ "tokens", "12", "1 2", false },
		{ "tokens", "1 2", "1", false },
		{ "tokens", "1", "1 2", false },
		{ "tokens", "1.0", "1", false },
		{ "tokens", "yes", "YES", false },
		{ "exact", "a\n", "a\n", true },
		{ "exact", "a\n", "a", false },
		{ "exact", "a", "a\n", false },
		{ "float:1e-6", "1.0000005 x", "1 x", true },
		{ "float:1e-6", "1.00001", "1", false },
		{ "float:1e-6", "1000000.5", "1e6", true },
		{ "float:1e-6", "-0.0000001", "0", true },
		{ "float:1e-6", "nan", "1", false },
		{ "float:1e-6", "1e999", "2e999", false },
		{ "float:1e-6", "nan", "nan", true },
		{ "float:1e-6", "0x10", "16", false },
		{ "float:1e-6", "1x", "1", false },
		{ "float:1", "0", "", false },
	};
	for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
		for (size_t step = 1; step < 100; step *= 3)
			cr_assert_eq(matches_in_steps(rows[i].rule, rows[i].output, rows[i].answer, step),
			             rows[i].matches, "row %zu in steps of %zu", i, step);
}

Test(compare, a_token_that_is_too_long_for_a_number_must_be_the_same) {
	char one[2 * COMPARE_NUMBER_MAX] = "", other[sizeof one] = "";
	memset(one, '0', sizeof one - 1);
	memset(other, '0', sizeof one - 1);
	cr_assert(matches_in_steps("float:1", one, other, 7));
	other[sizeof one - 2] = '1';
	cr_assert_not(matches_in_steps("float:1", one, other, 7));
}

Test(compare, bad_rules_are_refused) {
	static const char *const rules[] = { "",         "float",     "float:",
		                                 "float:-1", "float:nan", "tokens exact" };
	for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
		cr_assert_not(compare_parse_rule(rules[i], &(struct compare_rule){ 0 }), "%s", rules[i]);
}

Test(compare, tokens_agree_with_splitting_both_texts) {
	unsigned seed = 1;
	int matched = 0;
	for (int round = 0; round < 20000; round++) {
		char texts[2][6] = { "", "" };
		auto_strlist struct strlist got = { 0 }, wanted = { 0 };
		for (size_t i = 0; i < 10; i++)
			texts[i % 2][i / 2] = "ab \n"[rand_r(&seed) % 5];
		strlist_split(&got, texts[0], " \n");
		strlist_split(&wanted, texts[1], " \n");
		matched += strlist_equal(&got, &wanted);
		cr_assert_eq(matches_in_steps("tokens", texts[0], texts[1], 1 + round % 4),
		             strlist_equal(&got, &wanted), "'%s' and '%s'", texts[0], texts[1]);
	}
	cr_assert(matched > 1000 && matched < 19000);
}
