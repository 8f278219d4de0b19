/* link.h: the frames between the sandbox's init and a guest's, on one byte stream.
 * Runs in: both. Whatever comes from the guest is hostile, as its program may have taken it over.
 *
 *     outer         SETUP FILTERS WORDS      COMMAND EXEC INPUT              WRITTEN (KILL)
 *     guest   HELLO                    READY                    TAKEN STDOUT                EXITED
 *
 * READY, EXEC, KILL and EXITED are messages of spec/protocol.h, each sent in a FRAME_MESSAGE. So
 * are the guest's observations, which belong to no job. A guest on the host's kernel has none: it
 * sends its filter's listener after READY.
 *
 * Each command is a job with streams of its own. Its frames carry its number, which counts up from
 * 1, and either side ignores those of a job that it has finished with. Each stream waits for its
 * own acknowledgements, so one that is stalled holds up no other. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "spec/limits.h"

enum {
	LINK_CHUNK = 65536,           /* the most that a guest sends in a frame */
	LINK_WINDOW = 2 * LINK_CHUNK, /* output pauses once this much is not acknowledged */
	LINK_PIPE_MAX = 1 << 20,      /* before a report, a pipe's contents are sent all the same */
};

enum frame_kind {
	FRAME_HELLO, /* empty; sent first so that the time in SETUP is taken after the boot */
	FRAME_SETUP,
	FRAME_FILTER,  /* twice: the variant with a listener, then the one without */
	FRAME_WORDS,   /* spec/wire.h's encoding, tagged with enum word_kind */
	FRAME_COMMAND, /* an encoded command, for the EXEC that follows */
	FRAME_MESSAGE,
	FRAME_INPUT, /* stdin data, or EOF if empty; the next is sent only after TAKEN */
	FRAME_TAKEN, /* a uint32_t: how many bytes of the last INPUT the program has read */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_WRITTEN,    /* a struct output_progress for each of those two */
	FRAME_HANG_UP,    /* empty: the job's caller has gone */
	FRAME_PROCESSES,  /* a uint32_t, for no job: how many a session's guest has besides its init */
	FRAME_DESCRIPTOR, /* empty */
};

struct frame {
	enum frame_kind kind;
	uint64_t job; /* 0 for none */
	struct buffer bytes;
};

struct output_progress {
	uint32_t written; /* since the previous FRAME_WRITTEN */
	uint32_t has_lost_reader;
};

enum word_kind {
	WORD_WORKDIR = 'w',
	WORD_MOUNT = 'm',   /* a grant's mount point */
	WORD_SHARED = 's',  /* in a session, a folder that the supervisor reads or writes too */
	WORD_COVER = 'c',   /* a file of /proc that has a stand-in */
	WORD_DENIED = 'd',  /* the policy's syscalls.deny list */
	WORD_BOOT_ID = 'b', /* the host's */
};

struct guest_setup {
	struct limits limits;
	struct timespec now;
	bool has_network;
	bool is_session;
	bool has_disk;
	bool allows_debuggers;
};

/* Both block, and return -1 with errno set: to EPIPE at the link's end, or EPROTO past `limit`. The
 * caller frees frame->bytes. */
int link_send(int link, enum frame_kind kind, uint64_t job, const void *bytes, size_t size);
int link_receive(int link, struct frame *frame, size_t limit);
/* For a link that is a Unix socket: a FRAME_DESCRIPTOR. `fd` may be -1 for none. */
int link_send_fd(int link, int fd);
int link_receive_fd(int link, int *fd);

/* These two are for a side that must not block. */
void link_add(struct buffer *queue, enum frame_kind kind, uint64_t job, const void *bytes,
              size_t size);
/* Takes the frame at offset *at, and moves *at past it. frame->bytes points into `received`.
 * Returns 1, or 0 if the frame is not whole yet, or -1 if it is larger than LINK_CHUNK. */
int link_take(const struct buffer *received, size_t *at, struct frame *frame);

/* Copies a frame that must have exactly this size. */
bool link_unpack(const struct buffer *bytes, void *record, size_t size);
