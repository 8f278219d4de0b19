/* output.h: reads one of the program's output pipes, and passes it on if the format is raw.
 * Runs in: the supervisor. A slow reader slows the program, never the supervisor. */
#pragma once

#include <poll.h>

#include "sandbox/io/capture.h"
#include "sandbox/io/compare.h"

struct output {
	int pipe;     /* the reading end; -1 once it has ended */
	int sink;     /* the caller's descriptor, or -1 */
	int lost_for; /* the errno of a failed write to the sink, or 0 */
	struct capture capture;
	struct comparison *comparison; /* may be NULL */
	char *chunk;
	size_t sent, size; /* of the chunk */
};

void output_start(struct output *output, int sink, size_t limit);
/* What output_move waits for; a negative descriptor if nothing. */
struct pollfd output_interest(const struct output *output);
void output_move(struct output *output);
/* Drains the pipe and fills in `record`. Call it once every writer has exited. */
void output_finish(struct output *output, int64_t deadline, struct stream_record *record);
/* Fills in `record` with what has been written so far, and goes on reading. */
void output_snapshot(struct output *output, int64_t deadline, struct stream_record *record);
/* Takes what has been written so far, although writers may remain. Gives up the pipe, and returns
 * it; or -1 if it has ended. */
int output_release(struct output *output, int64_t deadline);
