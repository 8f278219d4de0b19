/* print.h: agentrun's own words, on the caller's streams. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text/json.h"

/* One line on standard error, with control characters made visible. */
void print_notice(const char *text);
void print_error(const struct error *err);
/* The same, after `preface`. */
void print_cause(const char *preface, const struct error *err);
/* One line, or indented for a terminal. `deadline` is as for stream_write_all. */
int print_json(int fd, const cJSON *value, int64_t deadline);
/* To standard output. They return the exit status: 125 for a loss, unless the reader had left. */
int print_report(const cJSON *value);
int print_text(const char *text);
/* For a subcommand that has no result: the error as JSON and as a line. Returns the exit status. */
int print_failure(const struct error *err);
