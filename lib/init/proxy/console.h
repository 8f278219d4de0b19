/* console.h: the output of a runtime and of its guest's kernel, which is kept only to explain a
 * failure. Runs in: the sandbox's init. It is hostile, so only its start is kept. */
#pragma once

#include "base/buffer.h"

struct console {
	int pipe; /* -1 once every writer has closed it */
	struct buffer text;
};

void console_read(struct console *console);
/* Reads on until the pipe is quiet for 200 ms, and returns the line that most likely names the
 * cause. It may be empty. */
const char *console_cause(struct console *console);
