/* options.h: the one table of options. It drives the command line, the keys of policies and
 * requests, the lock, --help, the policies' schema and completion. Runs in: the supervisor. */
#pragma once

#include "base/text/units.h"
#include "config/request.h"

enum option_kind {
	OPTION_SWITCH,
	OPTION_TEXT,
	OPTION_QUANTITY,
	OPTION_CHOICE,
	OPTION_LIST, /* it may be given many times */
};

/* Whether its value is a path on the host. */
enum option_path {
	PATH_NONE,
	PATH_FILE,
	PATH_FOLDER,
	PATH_AND_DEST,
	PATH_IF_SLASH,
	PATH_NAME_OR_FOLDER
};

/* What may follow --locked. A row that says nothing is refused. */
enum option_lock {
	LOCK_REFUSED,
	LOCK_FREE,
	LOCK_LOWER,   /* up to the value at the lock */
	LOCK_LITERAL, /* NAME=VALUE, never the caller's own */
	LOCK_IF_UNSET,
};

struct option_row;
typedef int option_setter(const struct option_row *option, struct request *request,
                          const char *value, struct error *err);

struct option_row {
	const char *heading; /* starts a group of --help */
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch */
	const char *help;
	enum option_kind kind;
	option_setter *set;
	size_t field; /* its offset in struct request */
	enum unit unit;
	uint64_t least, most; /* of a quantity */
	bool is_needed;       /* a quantity that no run can be without */
	enum option_path path;
	enum option_lock lock;
	bool is_not_for_policies;
	const char *commands; /* if only some subcommands take it, their names between spaces */
};

/* Ends with a zeroed row. */
extern const struct option_row option_rows[];

const struct option_row *option_by_name(const char *name);
const struct option_row *option_by_letter(char letter);
/* Its name in JSON. The caller frees it. */
char *option_key(const struct option_row *option);

/* Sets it, unless the request is locked against that. `value` must outlive the request. */
int option_apply(const struct option_row *option, struct request *request, const char *value,
                 struct error *err);
/* Returns it to what it is when nothing sets it. */
void option_clear(const struct option_row *option, struct request *request);
/* Appends its values as they would be typed: none if it is not set, and "" for a switch that is. */
void option_values(const struct option_row *option, const struct request *request,
                   struct strlist *values);
