/* proxy_streams.h: moves one command's standard streams between its caller's pipes and the link.
 * Runs in: the sandbox's init. Nothing here blocks, and a hostile guest cannot make it hold more
 * than an honest one could. init/guest/relay_streams.h is the other end. */
#pragma once

#include <poll.h>

#include "init/guest/link.h"

enum { PROXY_STREAM_SLOTS = 3 };

struct proxy_output {
	int pipe;              /* -1 once its reader has gone */
	struct buffer waiting; /* for room in the pipe */
};

struct proxy_streams {
	uint64_t job;
	struct buffer *queue; /* the frames for the guest */
	int input;
	bool has_input;
	size_t offered; /* bytes of input sent to the guest and not yet acknowledged */
	struct proxy_output outputs[2];
	struct output_progress progress[2];
	bool has_progress; /* that the guest should be told of */
};

/* Takes over the three pipes. */
void proxy_streams_open(struct proxy_streams *streams, uint64_t job, struct buffer *queue,
                        int stdio[3]);
void proxy_streams_close(struct proxy_streams *streams);
/* Acknowledges the output that has been written, and fills in what to poll for. */
void proxy_streams_prepare(struct proxy_streams *streams, struct pollfd slots[PROXY_STREAM_SLOTS]);
void proxy_streams_move(struct proxy_streams *streams,
                        const struct pollfd slots[PROXY_STREAM_SLOTS]);
/* Returns false for a frame that an honest guest could not send. */
bool proxy_streams_take(struct proxy_streams *streams, const struct frame *frame);
/* Call it once no more output is expected. Returns whether all of it is in the pipes. */
bool proxy_streams_flush(struct proxy_streams *streams);
