/* cmdline.h: turns the words after `agentrun run` into a request. Runs in: the supervisor.
 * getopt_long will not do: it accepts abbreviations, which every new option could break. */
#pragma once

#include "config/request.h"

enum cmdline_wish { WISH_RUN, WISH_HELP, WISH_VERSION };

/* `words` ends with NULL and must outlive the request. After a fault the other options are still
 * set, so that the error reaches the format and the file that were asked for. */
int cmdline_parse(char *const *words, struct request *request, enum cmdline_wish *wish,
                  struct error *err);
/* The same, for a subcommand that has nothing to run. */
int cmdline_parse_options(char *const *words, struct request *request, enum cmdline_wish *wish,
                          struct error *err);
/* The same, with a file of requests at most. */
int cmdline_parse_batch(char *const *words, struct request *request, enum cmdline_wish *wish,
                        struct error *err);
/* For a subcommand's own options: takes `name` VALUE or `name`=VALUE, if that is what **words is,
 * and leaves *words at the last word that it took. */
bool cmdline_take_value(char *const **words, const char *name, const char **value);
