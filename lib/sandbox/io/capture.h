/* capture.h: keeps the head and the tail of a stream, and counts and hashes all of it.
 * Runs in: the supervisor, on hostile bytes. It holds no more than its limit. */
#pragma once

#include "spec/outcome.h"

struct capture {
	size_t head_limit, tail_limit;
	struct buffer head;
	struct buffer ring; /* the tail; once it is full, it starts at `oldest` */
	size_t oldest;
	uint64_t bytes;
	struct hasher hasher;
};

void capture_start(struct capture *capture, size_t limit);
void capture_add(struct capture *capture, const char *bytes, size_t size);
/* Moves what was kept into `record`. A cut never splits a UTF-8 character. */
void capture_finish(struct capture *capture, struct stream_record *record);
