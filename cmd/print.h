/* print.h: prints agentrun's own messages on the caller's streams. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "base/text/json.h"

/* One line on standard error, with control characters made visible. */
void print_notice(const char *text);
void print_error(const struct error *err);
/* Like print_error, with `preface` before the message. */
void print_cause(const char *preface, const struct error *err);
/* One line, or indented for a terminal. `deadline` is as for stream_write_all. */
int print_json(int fd, const cJSON *value, int64_t deadline);
/* Both print to standard output and return the exit status: 125 if the write failed, unless the
 * reader had closed the pipe. */
int print_report(const cJSON *value);
int print_text(const char *text);
/* For a subcommand that has no result: the error as JSON and as a line. Returns the exit status. */
int print_failure(const struct error *err);
/* Prints each as a notice, and empties the list. */
void print_warnings(struct strlist *warnings);
