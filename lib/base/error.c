#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *err, enum error_code code, const char *format, ...) {
	struct error fresh = { .code = code }; /* An argument may point into *err. */
	va_list args;
	va_start(args, format);
	vsnprintf(fresh.message, sizeof fresh.message, format, args);
	va_end(args);
	*err = fresh;
	return -1;
}

int error_errno(struct error *err, enum error_code code, const char *format, ...) {
	const int errnum = errno;
	char attempt[sizeof err->message - 64]; /* Leave room for strerror's text. */
	va_list args;
	va_start(args, format);
	vsnprintf(attempt, sizeof attempt, format, args);
	va_end(args);
	error_set(err, code, "cannot %s: %s", attempt, strerror(errnum));
	err->errnum = errnum;
	return -1;
}

int error_hint(struct error *err, const char *format, ...) {
	va_list args;
	va_start(args, format);
	vsnprintf(err->hint, sizeof err->hint, format, args);
	va_end(args);
	return -1;
}

void error_sanitize(struct error *err) {
	if (err->code == ERROR_NONE || err->code >= ERROR_CODE_COUNT)
		err->code = ERROR_HOST;
	err->message[sizeof err->message - 1] = '\0';
	err->hint[sizeof err->hint - 1] = '\0';
}

const char *error_code_name(enum error_code code) {
	static const char *const names[ERROR_CODE_COUNT] = {
		[ERROR_USAGE] = "usage",
		[ERROR_POLICY] = "policy",
		[ERROR_HOST] = "host",
		[ERROR_NOT_FOUND] = "not_found",
		[ERROR_NOT_EXECUTABLE] = "not_executable",
		[ERROR_IO] = "io",
		[ERROR_CONFLICT] = "conflict",
		[ERROR_LOCKED] = "locked",
		[ERROR_HELD] = "held",
	};
	return names[code];
}
