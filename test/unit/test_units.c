#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text/units.h"

Test(units, every_spelling_reads_as_its_value) {
	static const struct {
		enum unit unit;
		const char *text;
		uint64_t value;
	} cases[] = {
		{ UNIT_BYTES, "512M", 512 << 20 },
		{ UNIT_BYTES, "512m", 512 << 20 },
		{ UNIT_BYTES, "512 MB", 512 << 20 },
		{ UNIT_BYTES, " 512MiB ", 512 << 20 },
		{ UNIT_BYTES, "1.5G", 3 << 29 },
		{ UNIT_BYTES, ".5k", 512 },
		{ UNIT_BYTES, "010", 10 },
		{ UNIT_BYTES, "0.999999T", UINT64_C(1099510528265) },
		{ UNIT_MILLISECONDS, "500ms", 500 },
		{ UNIT_MILLISECONDS, "30", 30000 },
		{ UNIT_MILLISECONDS, "2 M", 120000 },
		{ UNIT_MILLISECONDS, "1h", 3600000 },
		{ UNIT_MILLISECONDS, "0.25", 250 },
		{ UNIT_MILLISECONDS, "0.00000001s", 1 },
		{ UNIT_MILLISECONDS, "0.0", 0 },
		{ UNIT_COUNT, "256", 256 },
		{ UNIT_THOUSANDTHS, "0.5", 500 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value = 7;
		cr_assert_eq(units_parse(cases[i].unit, cases[i].text, &value), UNITS_OK, "%s",
		             cases[i].text);
		cr_assert_eq(value, cases[i].value, "%s gave %ju", cases[i].text, (uintmax_t)value);
	}
}

Test(units, anything_else_is_refused_for_its_reason) {
	static const char *const malformed[] = {
		"", "M", "1.", "1.5", "1e3", "0x10", "1 2", "1M2", "1,5G", "+1", "inf", "1-", "1 M B", "1s",
	};
	uint64_t value;
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		cr_assert_eq(units_parse(UNIT_BYTES, malformed[i], &value), UNITS_MALFORMED, "%s",
		             malformed[i]);
	cr_assert_eq(units_parse(UNIT_COUNT, "2.5", &value), UNITS_MALFORMED);
	cr_assert_eq(units_parse(UNIT_BYTES, "-1G", &value), UNITS_NEGATIVE);
	cr_assert_eq(units_parse(UNIT_BYTES, "18446744073709551616", &value), UNITS_OVERFLOW);
	cr_assert_eq(units_parse(UNIT_BYTES, "16777216T", &value), UNITS_OVERFLOW);
}

Test(units, what_is_printed_reads_back) {
	unsigned short seed[3] = { 1 };
	for (int i = 0; i < 4000; i++) {
		const enum unit unit = (enum unit)(i % 4);
		const uint64_t value = (uint64_t)(1 + nrand48(seed) % 5000) << nrand48(seed) % 12;
		uint64_t back = 0;
		cr_assert_eq(units_parse(unit, units_format(unit, value).text, &back), UNITS_OK);
		cr_assert_eq(back, value, "%s", units_format(unit, value).text);
	}
}
