/* options.h: the one table of options. It drives the command line, policy keys and --help.
 * Runs in: the supervisor. */
#pragma once

#include "base/units.h"
#include "request/request.h"

struct option_row;
typedef int option_setter(const struct option_row *option, struct request *request,
                          const char *value, struct error *err);

struct option_row {
	const char *heading; /* starts a group of --help */
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch */
	const char *help;
	option_setter *set;
	size_t field; /* the offset in struct request, for the setters that serve many rows */
	enum unit unit;
	uint64_t least, most; /* both 0 unless the value is a quantity */
};

/* Ends with a zeroed row. */
extern const struct option_row option_rows[];

const struct option_row *option_by_name(const char *name);
const struct option_row *option_by_letter(char letter);
/* The value of a row that holds a quantity. */
uint64_t option_quantity(const struct option_row *option, const struct request *request);
/* Sets every option that the request's policy has a key for. */
int options_from_policy(struct request *request, struct error *err);
