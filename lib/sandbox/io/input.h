/* input.h: relays the caller's standard input through a fresh pipe. Runs in: the supervisor.
 *
 * A program that never reads must consume nothing, so the first page is only peeked at and offered.
 * Once the program has taken all of it, the relay reads ahead as any buffered reader does; a
 * seekable file is wound back at the end to what the program really took. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "base/digest.h"
#include "base/error.h"
#include "spec/network.h"

struct input {
	bool is_connected;
	int source;      /* the caller's; -1 once it has ended */
	int pipe[2];     /* the reading end stays open here, to show how much is unread */
	mode_t type;     /* of the source */
	bool is_peeking; /* the window's bytes were only peeked, and are still in the source */
	int failed_for;  /* the errno of a failed read, or 0 */
	int rewindable;  /* the source, if it is a file */
	/* window[0, sent) is in the pipe, and window[sent, size) waits for room there. */
	char *window;
	size_t sent, size;
	size_t withheld; /* bytes after `size`, held back as the possible start of a secret */
	const struct network *network;
	const struct secret *found_secret; /* set if the input was cut off at this secret's value */
	struct hasher delivered;
};

void input_start(struct input *input);
/* `source` is borrowed, and may be -1 for no input. If the pipe is already open, it must be a
 * regular file or -1. */
void input_connect(struct input *input, int source, const struct network *network);
int input_open_pipe(struct input *input, struct error *err);
/* What input_move waits for; a negative descriptor if nothing. */
struct pollfd input_interest(const struct input *input);
void input_move(struct input *input);
/* Returns the hash of the bytes that the program took. */
struct digest input_finish(struct input *input);
