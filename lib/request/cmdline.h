/* cmdline.h: turns the words after `agentrun run` into a request. Runs in: the supervisor.
 * getopt_long will not do: it accepts abbreviations, which every new option could break. */
#pragma once

#include "request/request.h"

enum cmdline_wish { WISH_RUN, WISH_HELP, WISH_VERSION };

/* `words` ends with NULL and must outlive the request. After a fault the other options are still
 * set, so that the error reaches the format and the file that were asked for. */
int cmdline_parse(char *const *words, struct request *request, enum cmdline_wish *wish,
                  struct error *err);
