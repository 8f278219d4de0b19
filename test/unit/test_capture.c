#include <criterion/criterion.h>
#include <sodium/utils.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/utf8.h"
#include "report/result.h"
#include "sandbox/io/capture.h"

static void check_capture(unsigned short *seed, const struct buffer *whole, size_t limit) {
	struct capture capture;
	auto_result struct result result = { .changes = CHANGE_SET_INIT };
	const struct buffer *head = &result.out.head, *tail = &result.out.tail;
	capture_start(&capture, limit);
	for (size_t at = 0; at < whole->size;) {
		const size_t action = 1 + (size_t)nrand48(seed) % 90, size = MIN(action, whole->size - at);
		capture_add(&capture, whole->data + at, size);
		at += size;
	}
	capture_finish(&capture, &result.out);

	const size_t kept = head->size + tail->size;
	cr_assert(result.out.bytes == whole->size && kept + result.out.dropped == whole->size);
	cr_assert(whole->size <= limit ? head->size == whole->size
	                               : kept <= limit && kept + 6 >= limit);
	cr_assert(strncmp(buffer_text(head), whole->data, head->size) == 0 &&
	          strcmp(buffer_text(tail), whole->data + whole->size - tail->size) == 0);
	cr_assert(utf8_is_valid(head->data, head->size) && utf8_is_valid(tail->data, tail->size));
	cr_assert_str_eq(result.out.sha256.hex, digest_of(whole->data, whole->size).hex);
}

Test(capture, keeps_whole_characters_from_both_ends_however_the_bytes_arrive) {
	static const char *const characters[] = { "a", "b", "\n", "\u00e9", "\u20ac", "\U0001f600" };
	unsigned short seed[3] = { 4 };
	for (int round = 0; round < 1500; round++) {
		auto_buffer struct buffer whole = { 0 };
		buffer_add_text(&whole, "");
		for (long left = nrand48(seed) % 150; left > 0; left--)
			buffer_add_text(&whole, characters[(size_t)nrand48(seed) % COUNT_OF(characters)]);
		check_capture(seed, &whole, 1 + (size_t)nrand48(seed) % 120);
	}
}

Test(digest, is_sha256) {
	cr_assert_str_eq(digest_of("abc", 3).hex,
	                 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

Test(digest, is_the_same_however_a_long_input_is_cut) {
	enum { SIZE = 3 << 20 };
	static unsigned char bytes[SIZE];
	unsigned char sum[crypto_hash_sha256_BYTES];
	struct digest wanted;
	unsigned seed = 1;
	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = (unsigned char)rand_r(&seed);
	crypto_hash_sha256(sum, bytes, SIZE);
	sodium_bin2hex(wanted.hex, sizeof wanted.hex, sum, sizeof sum);
	for (size_t longest = 200; longest < SIZE; longest *= 20) {
		struct hasher hasher;
		hasher_start(&hasher);
		for (size_t at = 0, size; at < SIZE; at += size) {
			size = (size_t)rand_r(&seed) % longest;
			size = size < SIZE - at ? size : SIZE - at;
			hasher_add(&hasher, bytes + at, size);
		}
		cr_assert_str_eq(hasher_finish(&hasher).hex, wanted.hex);
	}
}
