#include "base/text/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text/text.h"

enum { FRACTION_DIGITS = 6 };

struct suffix {
	enum unit unit;
	uint64_t scale;
	const char *printed;
	const char *spellings; /* in lower case; "-" stands for no suffix */
};

/* Largest first within a unit, as units_format wants. */
static const struct suffix suffixes[] = {
	{ UNIT_BYTES, UINT64_C(1) << 40, "T", "t tb tib" },
	{ UNIT_BYTES, 1 << 30, "G", "g gb gib" },
	{ UNIT_BYTES, 1 << 20, "M", "m mb mib" },
	{ UNIT_BYTES, 1 << 10, "K", "k kb kib" },
	{ UNIT_BYTES, 1, "", "- b byte bytes" },
	{ UNIT_MILLISECONDS, 86400000, "d", "d day days" },
	{ UNIT_MILLISECONDS, 3600000, "h", "h hour hours" },
	{ UNIT_MILLISECONDS, 60000, "m", "m min minute minutes" },
	{ UNIT_MILLISECONDS, 1000, "s", "- s sec second seconds" },
	{ UNIT_MILLISECONDS, 1, "ms", "ms" },
	{ UNIT_COUNT, 1, "", "-" },
	{ UNIT_THOUSANDTHS, 1000, "", "-" },
};

static const struct suffix *find_suffix(enum unit unit, const char *text) {
	char word[16] = "-";
	text += strspn(text, " ");
	const size_t length = strcspn(text, " -");
	if (length >= sizeof word || text[length + strspn(text + length, " ")] != '\0')
		return NULL;
	for (size_t i = 0; i < length; i++)
		word[i] = (char)tolower((unsigned char)text[i]);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (suffixes[i].unit == unit && text_has_word(suffixes[i].spellings, " ", word))
			return &suffixes[i];
	return NULL;
}

/* Returns `scale` times the fraction that the digits after a decimal point give, rounded up. */
static uint64_t scale_fraction(const char *digits, size_t count, uint64_t scale) {
	uint64_t numerator = 0, denominator = 1;
	for (size_t i = 0; i < count && i < FRACTION_DIGITS; i++) {
		numerator = numerator * 10 + (uint64_t)(digits[i] - '0');
		denominator *= 10;
	}
	if (numerator == 0)
		return strspn(digits, "0") < count;
	return (numerator * scale + denominator - 1) / denominator;
}

enum units_outcome units_parse(enum unit unit, const char *text, uint64_t *value) {
	static const char digits[] = "0123456789";
	text += strspn(text, " ");
	if (text[0] == '-' && (isdigit((unsigned char)text[1]) || text[1] == '.'))
		return UNITS_NEGATIVE;
	const size_t whole_digits = strspn(text, digits);
	const bool has_point = text[whole_digits] == '.';
	const char *fraction = text + whole_digits + has_point;
	const size_t fraction_digits = strspn(fraction, digits);
	const struct suffix *suffix = find_suffix(unit, fraction + fraction_digits);
	if (!suffix || (has_point ? fraction_digits : whole_digits) == 0)
		return UNITS_MALFORMED;
	if (has_point && suffix->scale == 1 && unit != UNIT_MILLISECONDS)
		return UNITS_MALFORMED;

	uint64_t whole = 0;
	for (size_t i = 0; i < whole_digits; i++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, text[i] - '0', &whole))
			return UNITS_OVERFLOW;
	const uint64_t part = scale_fraction(fraction, fraction_digits, suffix->scale);
	if (__builtin_mul_overflow(whole, suffix->scale, &whole) ||
	    __builtin_add_overflow(whole, part, value))
		return UNITS_OVERFLOW;
	return UNITS_OK;
}

struct units_text units_format(enum unit unit, uint64_t value) {
	struct units_text out;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const struct suffix *suffix = &suffixes[i];
		if (suffix->unit != unit || value % suffix->scale != 0)
			continue;
		snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / suffix->scale,
		         suffix->printed);
		return out;
	}
	snprintf(out.text, sizeof out.text, "%.10g", (double)value / 1000);
	return out;
}

const char *units_examples(enum unit unit) {
	static const char *const examples[] = {
		[UNIT_BYTES] = "a size such as 512M or 1.5G",
		[UNIT_MILLISECONDS] = "a duration such as 500ms, 30s, 2m or 1h",
		[UNIT_COUNT] = "a whole number such as 64",
		[UNIT_THOUSANDTHS] = "a number such as 2 or 0.5",
	};
	return examples[unit];
}
