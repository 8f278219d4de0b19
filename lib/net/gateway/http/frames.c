#include "net/gateway/http/frames.h"

#include <string.h>
#include <sys/param.h>

enum { FINAL = 0x80, EXTENDED = 0x70, CONTROL = 0x08, MASKED = 0x80 };
enum { SHORT_MAX = 125, IN_TWO_BYTES = 126, INSERTS_MAX = 256 };

struct insert {
	uint64_t at; /* the payload offset at which this header goes */
	size_t size;
	char bytes[2 + SHORT_MAX];
};

static void interleave(struct frames *frames, const struct buffer *released, struct buffer *out) {
	struct reader rest = { (const uint8_t *)released->data, released->size }, part;
	size_t done = 0;
	for (; done < frames->insert_count; done++) {
		const struct insert *insert = &frames->inserts[done];
		if (!reader_take(&rest, insert->at - frames->given, &part))
			break;
		buffer_add(out, part.next, part.left);
		buffer_add(out, insert->bytes, insert->size);
		frames->given = insert->at;
	}
	buffer_add(out, rest.next, rest.left);
	frames->given += rest.left;
	frames->insert_count -= done;
	memmove(frames->inserts, frames->inserts + done, frames->insert_count * sizeof(struct insert));
}

static void pass_payload(struct frames *frames, struct reader payload, struct buffer *out) {
	auto_buffer struct buffer released = { 0 };
	frames->left -= payload.left;
	frames->taken += payload.left;
	scrub_add(&frames->scrubber, payload.next, payload.left, &released);
	if (frames->left == 0 && frames->is_final)
		scrub_finish(&frames->scrubber, &released);
	interleave(frames, &released, out);
}

/* Returns 1 once the header is whole, 0 before, and -1 for one that is refused. */
static int read_header(struct frames *frames) {
	struct reader in = { (const uint8_t *)frames->header.data, frames->header.size };
	uint32_t first, size, high = 0;
	if (!reader_number(&in, 1, &first) || !reader_number(&in, 1, &size))
		return 0;
	if ((first & EXTENDED) || (size & MASKED) || ((first & CONTROL) && size > SHORT_MAX))
		return -1;
	if (first & CONTROL) {
		frames->is_final = false;
		if (in.left == size)
			scrub_whole(frames->scrubber.forms, frames->header.data + 2, size);
		return in.left == size;
	}
	if (size > SHORT_MAX &&
	    !(size == IN_TWO_BYTES ? reader_number(&in, 2, &size)
	                           : reader_number(&in, 4, &high) && reader_number(&in, 4, &size)))
		return 0;
	frames->left = (uint64_t)high << 32 | size;
	frames->is_final = first & FINAL;
	return 1;
}

static bool add_header_byte(struct frames *frames, uint8_t byte, struct buffer *out) {
	buffer_add(&frames->header, &byte, 1);
	const int outcome = read_header(frames);
	if (outcome <= 0 || frames->insert_count == INSERTS_MAX)
		return outcome == 0;
	frames->inserts = xrealloc(frames->inserts, frames->insert_count + 1, sizeof(struct insert));
	struct insert *insert = &frames->inserts[frames->insert_count++];
	*insert = (struct insert){ .at = frames->taken, .size = frames->header.size };
	memcpy(insert->bytes, frames->header.data, insert->size);
	buffer_cut(&frames->header, 0);
	pass_payload(frames, (struct reader){ 0 }, out);
	return true;
}

bool frames_add(struct frames *frames, struct reader in, struct buffer *out) {
	struct reader part;
	while (in.left > 0 && reader_take(&in, MAX(1, MIN(in.left, frames->left)), &part)) {
		if (frames->left > 0)
			pass_payload(frames, part, out);
		else if (!add_header_byte(frames, *part.next, out))
			return false;
	}
	return true;
}

void frames_free(struct frames *frames) {
	scrub_free(&frames->scrubber);
	buffer_free(&frames->header);
	free(frames->inserts);
}
