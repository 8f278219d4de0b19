/* reader.h: a bounded reader for parsing hostile bytes. reader_take does the only bounds check, so
 * no parser moves a pointer itself. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct reader {
	const uint8_t *next;
	size_t left;
};

/* `part` may be NULL, to skip the bytes. */
must_check static inline bool reader_take(struct reader *in, size_t size, struct reader *part) {
	if (size > in->left)
		return false;
	if (part)
		*part = (struct reader){ in->next, size };
	if (size > 0)
		*in = (struct reader){ in->next + size, in->left - size };
	return true;
}

/* A big-endian number of one to four bytes. */
must_check static inline bool reader_number(struct reader *in, size_t size, uint32_t *number) {
	struct reader digits;
	if (!reader_take(in, size, &digits))
		return false;
	*number = 0;
	for (size_t i = 0; i < size; i++)
		*number = *number << 8 | digits.next[i];
	return true;
}

/* A length of `size` bytes, then that many bytes. */
must_check static inline bool reader_field(struct reader *in, size_t size, struct reader *field) {
	uint32_t length;
	return reader_number(in, size, &length) && reader_take(in, length, field);
}
