/* command.h: one program to run in a sandbox, and its encoding on the way to init.
 * Runs in: the supervisor, which encodes it, and init, which decodes it. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/strlist.h"

enum command_flag {
	COMMAND_NO_STDIN = 1, /* it reads /dev/null, and leaves the caller's input for a later one */
	COMMAND_MAY_STOP = 2, /* waiting also ends when it stops itself with SIGSTOP */
	COMMAND_LAST = 4,     /* init exits with it, so that teardown overlaps the supervisor's work */
	COMMAND_TERMINAL = 8, /* its standard input becomes its controlling terminal */
	/* In a session: it gets SIGINT first, and its processes are killed only if it does not exit. */
	COMMAND_INTERRUPTIBLE = 16,
};

#define COMMAND_INTERRUPT_GRACE INT64_C(2000000000)

struct command {
	struct strlist argv;
	struct strlist env; /* NAME=VALUE; all of the program's environment */
	char *path;         /* the file to run, or NULL to look argv[0] up on the PATH in `env` */
	char *cwd;          /* absolute, or NULL for the sandbox's working directory */
	int64_t timeout;    /* nanoseconds of wall time, or INT64_MAX */
	unsigned flags;
};

/* Only the strings are encoded. The rest travels in the EXEC message. */
void command_encode(const struct command *command, struct buffer *bytes);
struct command command_decode(const struct buffer *bytes);
/* Only for a decoded command, which owns its strings. */
void command_free(struct command *command);
