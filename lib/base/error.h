/* error.h: carries a failure from the call that met it to the one place that prints it.
 * Runs in: the supervisor and init. The record holds no pointers, so it crosses the channel as it
 * is. A function that can fail takes `err` last and returns -1. */
#pragma once

#include "base/alloc.h"

enum { EXIT_AGENTRUN_ERROR = 125, EXIT_SIGNALED = 128 };

enum error_code {
	ERROR_NONE,
	ERROR_USAGE,
	ERROR_POLICY,
	ERROR_HOST,
	ERROR_NOT_FOUND,
	ERROR_NOT_EXECUTABLE,
	ERROR_IO,
	ERROR_CONFLICT,
	ERROR_LOCKED,
	ERROR_HELD,
	ERROR_CODE_COUNT,
};

struct error {
	enum error_code code;
	int errnum;        /* 0 when no system call failed */
	char message[512]; /* the cause */
	char hint[512];    /* the fix; may be empty */
};

/* These overwrite all of *err and return -1. The last two append the text of errno. */
printf_like(3) int error_set(struct error *err, enum error_code code, const char *format, ...);
printf_like(3) int error_errno(struct error *err, enum error_code code, const char *format, ...);
#define error_host(err, ...) error_errno(err, ERROR_HOST, __VA_ARGS__)

/* Adds the fix to an error that is set, and returns -1. */
printf_like(2) int error_hint(struct error *err, const char *format, ...);

/* Makes a record that came from another process safe to read. */
void error_sanitize(struct error *err);

const char *error_code_name(enum error_code code);
