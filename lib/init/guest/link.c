#include "init/guest/link.h"

#include <string.h>
#include <sys/param.h>

#include "base/io/fd_list.h"
#include "base/io/file.h"

struct header {
	uint32_t kind, size;
	uint64_t job;
};

void link_add(struct buffer *queue, enum frame_kind kind, uint64_t job, const void *bytes,
              size_t size) {
	buffer_add(queue, &(struct header){ kind, (uint32_t)size, job }, sizeof(struct header));
	buffer_add(queue, size > 0 ? bytes : "", size);
}

int link_send(int link, enum frame_kind kind, uint64_t job, const void *bytes, size_t size) {
	auto_buffer struct buffer frame = { 0 };
	link_add(&frame, kind, job, bytes, size);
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

int link_receive(int link, struct frame *frame, size_t limit) {
	struct buffer *bytes = &frame->bytes;
	struct header header;
	if (read_exactly(link, bytes, sizeof header) < 0 || !link_unpack(bytes, &header, sizeof header))
		return -1;
	errno = EPROTO;
	frame->kind = header.kind;
	frame->job = header.job;
	return header.size > limit ? -1 : read_exactly(link, bytes, header.size);
}

int link_send_fd(int link, int fd) {
	const struct header header = { .kind = FRAME_DESCRIPTOR };
	return fd_list_send(link, &header, sizeof header, &(struct fd_list){ { fd }, fd >= 0 });
}

int link_receive_fd(int link, int *fd) {
	auto_fd_list struct fd_list fds = { .fds = { -1 } };
	struct header header;
	if (fd_list_receive(link, &header, sizeof header, &fds) < 0)
		return -1;
	*fd = take_fd(&fds.fds[0]);
	errno = EPROTO;
	return header.kind == FRAME_DESCRIPTOR && header.size == 0 ? 0 : -1;
}

int link_take(const struct buffer *received, size_t *at, struct frame *frame) {
	const size_t left = received->size - *at;
	struct header header;
	if (left < sizeof header)
		return 0;
	memcpy(&header, received->data + *at, sizeof header);
	if (header.size > LINK_CHUNK)
		return -1;
	if (header.size > left - sizeof header)
		return 0;
	*frame = (struct frame){ header.kind,
		                     header.job,
		                     { .data = received->data + *at + sizeof header, header.size } };
	*at += sizeof header + header.size;
	return 1;
}

bool link_unpack(const struct buffer *bytes, void *record, size_t size) {
	if (bytes->size == size)
		memcpy(record, bytes->data, size);
	return bytes->size == size;
}
