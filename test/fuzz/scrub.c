/* The first byte is the size of the pieces, and the first line the secret. */
#include "net/gateway/secrets/scrub.h"
#include "config/secrets.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	struct reader in = { data, size }, piece;
	uint32_t step;
	if (!reader_number(&in, 1, &step))
		return 0;
	auto_free char *secret = text_of(in.next, MIN(in.left, 40));
	*strchrnul(secret, '\n') = '\0';
	if (secrets_fault(secret, strlen(secret)))
		return 0;
	auto_strlist struct strlist forms = { 0 };
	auto_buffer struct buffer whole = { 0 }, streamed = { 0 };
	struct scrubber scrubber = { .forms = &forms };
	scrub_add_forms(&forms, secret);
	buffer_add(&whole, in.next, in.left);
	scrub_whole(&forms, whole.data, whole.size);
	while (next_piece(&in, step + 1, &piece))
		scrub_add(&scrubber, piece.next, piece.left, &streamed);
	scrub_finish(&scrubber, &streamed);
	scrub_free(&scrubber);
	require(whole.size == streamed.size);
	for (size_t i = 0; i < whole.size; i++) { /* Only the start of a secret may get by. */
		require(streamed.data[i] == (char)data[i + 1] || streamed.data[i] == '*');
		require(strchr(secret, '*') || whole.data[i] != '*' || whole.data[i + 1] == '*' ||
		        streamed.data[i] == '*');
	}
	require(strchr(secret, '*') || !memmem(streamed.data, streamed.size, secret, strlen(secret)));
	return 0;
}
