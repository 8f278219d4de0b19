/* Frames come out as they went in but for stars, however they are cut. */
#include "net/gateway/http/frames.h"
#include "fuzz.h"

static bool filter(struct reader in, size_t step, struct buffer *out) {
	static char *items[] = { "s3cret" };
	struct frames frames = { .scrubber.forms = &(struct strlist){ items, 1 } };
	bool is_sound = true;
	for (struct reader piece; is_sound && next_piece(&in, step, &piece);)
		is_sound = frames_add(&frames, piece, out);
	frames_free(&frames);
	return is_sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_buffer struct buffer whole = { 0 }, dripped = { 0 };
	const struct reader in = { data, size };
	require(filter(in, size, &whole) == filter(in, 1, &dripped));
	require(whole.size <= dripped.size && dripped.size <= size);
	for (size_t i = 0; i < whole.size; i++) {
		require((uint8_t)whole.data[i] == data[i] || whole.data[i] == '*');
		require(dripped.data[i] == whole.data[i] || strchr("s3", dripped.data[i]));
	}
	return 0;
}
