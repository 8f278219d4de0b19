/* cmdline.h: turns the words after `agentrun run` into a request. Runs in: the supervisor.
 * getopt_long will not do: it accepts abbreviations, which every new option could break. */
#pragma once

#include "config/request.h"

enum cmdline_action { CMDLINE_RUN, CMDLINE_HELP, CMDLINE_VERSION };

/* `words` ends with NULL and must outlive the request. After a fault the other options are still
 * set, so that the error reaches the format and the file that were asked for. */
int cmdline_parse(char *const *words, struct request *request, enum cmdline_action *action,
                  struct error *err);
/* The value of the first -s before --locked, or NULL. It loads no policy, and so is quick. */
const char *cmdline_find_session(char *const *words);

struct cmdline_session {
	bool is_given;
	bool is_alone; /* there is no other option */
};

/* Looks for --session among the options of mcp, where it may have no NAME. */
struct cmdline_session cmdline_find_mcp_session(char *const *words);
/* Like cmdline_parse, for a subcommand that has nothing to run. */
int cmdline_parse_options(char *const *words, struct request *request, enum cmdline_action *action,
                          struct error *err);
/* The same, for batch: at most one operand, the file of requests. */
int cmdline_parse_batch(char *const *words, struct request *request, enum cmdline_action *action,
                        struct error *err);

/* One row of a subcommand's own syntax. Set exactly one of the three destinations. */
struct cmdline_arg {
	const char *name;       /* an option, such as "--key", or an operand, such as "FILE" */
	bool *flag;             /* set to true by an option that takes no value */
	const char **value;     /* gets an option's last value, or one operand if it is still NULL */
	struct strlist *values; /* gets every value of an option, or all remaining operands */
};

/* Which words that start with a dash a subcommand accepts as operands. */
enum cmdline_dashes {
	DASHES_AFTER_SEPARATOR, /* any word after "--" */
	DASHES_STDIN,           /* only "-" */
	DASHES_SINGLE,          /* any word that does not start with "--" */
};

/* Stores `words` as `args` directs; a zeroed row ends `args`. A value is written NAME VALUE or
 * NAME=VALUE. Stops at the first word that fits no row and returns it; NULL if all words fit. */
const char *cmdline_scan(char *const *words, const struct cmdline_arg *args,
                         enum cmdline_dashes dashes);
