/* stdio.h: the standard streams of one or more commands. Runs in: the supervisor.
 * A command gets fresh pipes and never the caller's descriptors, because it could reopen those with
 * more rights through /proc/self/fd. */
#pragma once

#include "sandbox/io/input.h"
#include "sandbox/io/output.h"
#include "sandbox/io/terminal.h"
#include "spec/idmap.h"
#include "spec/protocol.h"

struct stdio {
	struct input input;
	struct output outputs[2];
	int write_ends[2]; /* of the outputs' pipes */
	struct terminal terminal;
	bool is_open;
};

/* With `is_raw`, output also goes to the caller's own streams. `limit` is how much is kept. */
void stdio_start(struct stdio *stdio, bool is_raw, size_t limit);
/* Makes the pipes, if they are not made yet, for a command that runs as `identity`. */
int stdio_open_pipes(struct stdio *stdio, const struct host_identity *identity, struct error *err);
/* Relays to and from a pty instead, and takes its master side over. */
int stdio_open_terminal(struct stdio *stdio, int pty, struct error *err);
/* For a pty in a guest: relays the terminal through the pipes, and its size over `channel`. Fills
 * in the pty's first settings. */
int stdio_relay_terminal(struct stdio *stdio, int channel, struct start *start, struct error *err);
/* Serves the streams that poll found ready. `slots` is indexed by descriptor number. */
void stdio_move(struct stdio *stdio, const struct pollfd slots[3]);
/* Drains the outputs into the records, and closes everything. Returns the hash of the input that
 * was read. */
struct digest stdio_finish(struct stdio *stdio, int64_t deadline, struct stream_record *out,
                           struct stream_record *errors);
