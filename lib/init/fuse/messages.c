#include "init/fuse/messages.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool fuse_has_reply(uint32_t opcode) {
	return opcode != FUSE_FORGET && opcode != FUSE_BATCH_FORGET && opcode != FUSE_INTERRUPT;
}

static bool receive_exactly(int link, char *bytes, size_t size) {
	for (size_t done = 0; done < size;) {
		const ssize_t got = TEMP_FAILURE_RETRY(read(link, bytes + done, size - done));
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

ssize_t fuse_receive(int link, char bytes[FUSE_MESSAGE_MAX]) {
	uint32_t size;
	if (!receive_exactly(link, bytes, sizeof size))
		return -1;
	memcpy(&size, bytes, sizeof size);
	if (size < sizeof(struct fuse_out_header) || size > FUSE_MESSAGE_MAX ||
	    !receive_exactly(link, bytes + sizeof size, size - sizeof size))
		return -1;
	return size;
}
