/* terminal.h: relays the caller's terminal to a shell's pty. Runs in: the supervisor. Only bytes
 * and the window's size go across; the program never holds the terminal itself. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/types.h>
#include <termios.h>

#include "base/error.h"

struct terminal {
	int pty;     /* the master side, or -1 if that is in a guest. It is not owned here. */
	int channel; /* then, where RESIZE goes */
	struct winsize window;
	struct termios before;
	pid_t restorer; /* the helper that restores the terminal; 0 unless it is in raw mode */
	int restore_pipe;
};

int terminal_take(struct terminal *terminal, int pty, int channel, struct error *err);
/* Cheap enough for every turn of the loop. */
void terminal_follow_size(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);
