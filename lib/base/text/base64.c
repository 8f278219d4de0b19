#include "base/text/base64.h"

#include <sodium/utils.h>
#include <string.h>

char *base64_encode(const void *bytes, size_t size) {
	const size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
	return sodium_bin2base64(xrealloc(NULL, room, 1), room, bytes, size,
	                         sodium_base64_VARIANT_ORIGINAL);
}

bool base64_decode(const char *text, struct buffer *into) {
	size_t size = strlen(text);
	auto_free unsigned char *bytes = xrealloc(NULL, size, 1);
	if (sodium_base642bin(bytes, size, text, size, NULL, &size, NULL,
	                      sodium_base64_VARIANT_ORIGINAL) < 0)
		return false;
	buffer_add(into, bytes, size);
	explicit_bzero(bytes, size); /* A later fork must not find an expected answer. */
	return true;
}
