/* control.h: the messages on a session's control socket, which is SOCK_SEQPACKET.
 * Runs in: a client, a supervisor and its workers. They may be different builds of agentrun, so
 * these stay small and carry a version.
 *
 *     client      CALL            SIGNAL...
 *     session          ACCEPTED             DONE
 *
 * A hang-up before ACCEPTED means that nothing was done, and the client tries again. */
#pragma once

#include <stdint.h>

enum { CONTROL_VERSION = 1 };

#define CONTROL_SOCKET "control"

enum control_kind {
	CONTROL_COMMAND, /* a CALL that runs something, and counts as a command */
	CONTROL_REVIEW,  /* a CALL about the files */
	CONTROL_STATUS,  /* answered by a DONE with the number of processes */
	CONTROL_STOP,
	CONTROL_ACCEPTED,
	CONTROL_SIGNAL,
	CONTROL_DONE, /* with the exit status */
};

struct control_message {
	uint32_t version;
	uint32_t kind;
	uint32_t value; /* in a CALL, the client's umask */
};

/* The descriptors of a CALL. The first is a file of spec/wire.h's encoding. */
enum control_fd { CALL_WORDS, CALL_CWD, CALL_STDIO, CALL_FD_COUNT = CALL_STDIO + 3 };
enum control_tag { CALL_WORD = 'w', CALL_TERM = 't' };
