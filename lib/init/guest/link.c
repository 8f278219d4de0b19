#include "init/guest/link.h"

#include <string.h>
#include <sys/param.h>

#include "base/io/file.h"

struct header {
	uint32_t kind, size;
};

int link_send(int link, enum frame_kind kind, const void *bytes, size_t size) {
	auto_buffer struct buffer frame = { 0 };
	buffer_add(&frame, &(struct header){ kind, (uint32_t)size }, sizeof(struct header));
	buffer_add(&frame, size > 0 ? bytes : "", size);
	return file_write_all(link, frame.data, frame.size);
}

static int read_exactly(int link, struct buffer *bytes, size_t size) {
	buffer_cut(bytes, 0);
	while (bytes->size < size) {
		char chunk[LINK_CHUNK];
		const ssize_t got =
			TEMP_FAILURE_RETRY(read(link, chunk, MIN(sizeof chunk, size - bytes->size)));
		if (got == 0 || (got < 0 && errno == ECONNRESET))
			errno = EPIPE;
		if (got <= 0)
			return -1;
		buffer_add(bytes, chunk, (size_t)got);
	}
	return 0;
}

int link_receive(int link, enum frame_kind *kind, struct buffer *bytes, size_t limit) {
	struct header header;
	if (read_exactly(link, bytes, sizeof header) < 0 || !link_unpack(bytes, &header, sizeof header))
		return -1;
	errno = EPROTO;
	*kind = header.kind;
	return header.size > limit ? -1 : read_exactly(link, bytes, header.size);
}

bool link_unpack(const struct buffer *bytes, void *record, size_t size) {
	if (bytes->size == size)
		memcpy(record, bytes->data, size);
	return bytes->size == size;
}
