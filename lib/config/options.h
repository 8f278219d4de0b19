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
	PATH_IF_SLASH, /* in the sandbox, so a relative one starts at the workspace */
	PATH_PROGRAM,  /* of the host; without a slash, a name on the PATH */
	PATH_NAME_OR_FOLDER
};

/* How an option may be used after --locked. The default is to refuse it. */
enum option_lock {
	LOCK_REFUSED,
	LOCK_FREE,
	LOCK_LOWER,   /* no higher than its value at --locked */
	LOCK_LITERAL, /* only as NAME=VALUE, never inheriting the caller's value */
	LOCK_IF_UNSET,
	LOCK_ALLOWED_ROOTFS, /* only a value of --allow-rootfs */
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
	bool is_needed;       /* every run needs a value for this quantity */
	enum option_path path;
	enum option_lock lock;
	bool is_per_command; /* a command in a session may give it */
	bool is_not_for_policies;
	const char *commands; /* the subcommands that accept it, separated by spaces; NULL for all */
};

/* Ends with a zeroed row. */
extern const struct option_row option_rows[];

const struct option_row *option_by_name(const char *name);
const struct option_row *option_by_letter(char letter);
/* Its name in JSON. The caller frees it. */
char *option_key(const struct option_row *option);

/* Sets the option, unless --locked forbids that. `value` must outlive the request. */
int option_apply(const struct option_row *option, struct request *request, const char *value,
                 struct error *err);
/* Resets the option to its unset state. */
void option_clear(const struct option_row *option, struct request *request);
/* Appends its values as they would be typed: none if it is not set, and "" for a switch that is. */
void option_values(const struct option_row *option, const struct request *request,
                   struct strlist *values);
