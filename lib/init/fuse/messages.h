/* messages.h: the FUSE protocol of fuse(4), on a byte stream. One request is in flight at a time.
 * Runs in: the file server, and the guest's relay. */
#pragma once

#include <linux/fuse.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
	FUSE_DATA_MAX = 256 << 10,               /* of a read or a write */
	FUSE_MESSAGE_MAX = FUSE_DATA_MAX + 4096, /* with the headers */
};

bool fuse_has_reply(uint32_t opcode);
/* Reads a request or a reply, each of which starts with its length. Returns that, or -1 if the
 * stream has ended or the length is out of bounds. */
ssize_t fuse_receive(int link, char bytes[FUSE_MESSAGE_MAX]);
