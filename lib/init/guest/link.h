/* link.h: the frames between the sandbox's init and a guest's, on one byte stream.
 * Runs in: both. Whatever comes from the guest is hostile, as its program may have taken it over.
 *
 *     outer         SETUP FILTER WORDS       COMMAND EXEC     INPUT              CLOSE
 *     guest   HELLO                    READY                        TAKEN OUTPUT        EXITED
 *
 * READY, EXEC and EXITED are messages of spec/protocol.h, each sent in a FRAME_MESSAGE. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "spec/limits.h"

enum { LINK_CHUNK = 65536 }; /* the most that a guest sends in a frame */

enum frame_kind {
	FRAME_HELLO, /* empty; sent first so that the time in SETUP is taken after the boot */
	FRAME_SETUP,
	FRAME_FILTER,
	FRAME_WORDS,   /* spec/wire.h's encoding, tagged with enum word_kind */
	FRAME_COMMAND, /* an encoded command, for the EXEC that follows */
	FRAME_MESSAGE,
	FRAME_INPUT, /* stdin data, or EOF if empty; the next is sent only after TAKEN */
	FRAME_TAKEN, /* a uint32_t: how many bytes of the last INPUT the program has read */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_CLOSE, /* a uint32_t: FRAME_STDOUT or FRAME_STDERR, whose reader has gone */
};

enum word_kind {
	WORD_WORKDIR = 'w',
	WORD_MOUNT = 'm', /* a grant's mount point */
};

struct guest_setup {
	struct limits limits;
	struct timespec now;
	bool has_network;
};

/* Both block, and return -1 with errno set: to EPIPE at the link's end, or EPROTO past `limit`. */
int link_send(int link, enum frame_kind kind, const void *bytes, size_t size);
int link_receive(int link, enum frame_kind *kind, struct buffer *bytes, size_t limit);
/* Copies a frame that must have exactly this size. */
bool link_unpack(const struct buffer *bytes, void *record, size_t size);
