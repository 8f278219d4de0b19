/* units.h: sizes, durations and counts, as people write them. */
#pragma once

#include <stdint.h>

enum unit {
	UNIT_BYTES,
	UNIT_MILLISECONDS, /* a bare number is seconds */
	UNIT_COUNT,
	UNIT_THOUSANDTHS, /* "0.5" is 500 */
};

enum units_outcome { UNITS_OK, UNITS_MALFORMED, UNITS_NEGATIVE, UNITS_OVERFLOW };

struct units_text {
	char text[32];
};

/* A fraction of the smallest unit is rounded up, so that only zero reads as zero. */
enum units_outcome units_parse(enum unit unit, const char *text, uint64_t *value);
/* The shortest exact form that units_parse reads back. */
struct units_text units_format(enum unit unit, uint64_t value);
/* Examples of the right form, for a hint. */
const char *units_examples(enum unit unit);
