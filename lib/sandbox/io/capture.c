#include "sandbox/io/capture.h"

#include <string.h>
#include <sys/param.h>

#include "base/text/utf8.h"

void capture_start(struct capture *capture, size_t limit) {
	*capture = (struct capture){ .head_limit = limit / 2, .tail_limit = limit - limit / 2 };
	hasher_start(&capture->hasher);
}

/* Returns how many bytes fitted. */
static size_t fill(struct buffer *buffer, size_t limit, const char *bytes, size_t size) {
	const size_t taken = MIN(size, limit - buffer->size);
	if (taken > 0)
		buffer_add(buffer, bytes, taken);
	return taken;
}

void capture_add(struct capture *capture, const char *bytes, size_t size) {
	hasher_add(&capture->hasher, bytes, size);
	capture->bytes += size;
	size_t done = fill(&capture->head, capture->head_limit, bytes, size);
	done += fill(&capture->ring, capture->tail_limit, bytes + done, size - done);
	if (size - done > capture->tail_limit)
		done = size - capture->tail_limit;
	while (done < size) {
		const size_t part = MIN(size - done, capture->tail_limit - capture->oldest);
		memcpy(capture->ring.data + capture->oldest, bytes + done, part);
		capture->oldest = (capture->oldest + part) % capture->tail_limit;
		done += part;
	}
}

void capture_finish(struct capture *capture, struct stream_record *record) {
	const char *ring = buffer_text(&capture->ring);
	struct buffer *head = &record->head, *tail = &record->tail;
	*record = (struct stream_record){
		.head = capture->head,
		.bytes = capture->bytes,
		.sha256 = hasher_finish(&capture->hasher),
	};
	if (capture->bytes == head->size + capture->ring.size) {
		buffer_add(head, ring, capture->ring.size);
	} else {
		buffer_cut(head, head->size - utf8_broken_end(head->data, head->size));
		buffer_add(tail, ring + capture->oldest, capture->ring.size - capture->oldest);
		buffer_add(tail, ring, capture->oldest);
		const size_t broken = utf8_broken_start(tail->data, tail->size);
		memmove(tail->data, tail->data + broken, tail->size - broken);
		buffer_cut(tail, tail->size - broken);
		record->dropped = capture->bytes - head->size - tail->size;
	}
	buffer_free(&capture->ring);
	*capture = (struct capture){ 0 };
}
