#include "base/text/utf8.h"

#include "base/alloc.h"

/* Unicode's controls, format characters, line separators and default ignorables, in order. */
static const struct {
	uint32_t first, last;
} hidden_ranges[] = {
	{ 0x0000, 0x001f },   { 0x007f, 0x009f },   { 0x00ad, 0x00ad },   { 0x034f, 0x034f },
	{ 0x061c, 0x061c },   { 0x115f, 0x1160 },   { 0x17b4, 0x17b5 },   { 0x180b, 0x180f },
	{ 0x200b, 0x200f },   { 0x2028, 0x202e },   { 0x2060, 0x206f },   { 0x3164, 0x3164 },
	{ 0xfe00, 0xfe0f },   { 0xfeff, 0xfeff },   { 0xffa0, 0xffa0 },   { 0xfff0, 0xfffb },
	{ 0x13430, 0x1343f }, { 0x1bca0, 0x1bca3 }, { 0x1d173, 0x1d17a }, { 0xe0000, 0xe0fff },
};

static size_t announced_size(uint8_t lead) {
	if (lead < 0xc2 || lead > 0xf4)
		return 1;
	return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

static bool is_continuation(uint8_t byte) {
	return (byte & 0xc0) == 0x80;
}

/* Overlong forms, surrogates and points past U+10FFFF all show in the second byte. */
static bool may_follow(uint8_t lead, uint8_t second) {
	return !(lead == 0xe0 && second < 0xa0) && !(lead == 0xed && second > 0x9f) &&
	       !(lead == 0xf0 && second < 0x90) && !(lead == 0xf4 && second > 0x8f);
}

struct utf8_char utf8_next(const char *bytes, size_t size) {
	const uint8_t *in = (const uint8_t *)bytes;
	if (in[0] < 0x80)
		return (struct utf8_char){ in[0], 1, true };
	const size_t wanted = announced_size(in[0]);
	if (wanted == 1 || size == 1 || !may_follow(in[0], in[1]))
		return (struct utf8_char){ UTF8_REPLACEMENT, 1, false };
	uint32_t point = in[0] & (0x7fU >> wanted);
	for (size_t i = 1; i < wanted; i++) {
		if (i == size || !is_continuation(in[i]))
			return (struct utf8_char){ UTF8_REPLACEMENT, i, false };
		point = point << 6 | (in[i] & 0x3fU);
	}
	return (struct utf8_char){ point, wanted, true };
}

bool utf8_is_valid(const char *bytes, size_t size) {
	for (size_t at = 0; at < size;) {
		const struct utf8_char next = utf8_next(bytes + at, size - at);
		if (!next.valid)
			return false;
		at += next.size;
	}
	return true;
}

size_t utf8_length(const char *bytes, size_t size) {
	size_t length = 0;
	for (size_t at = 0; at < size; at += utf8_next(bytes + at, size - at).size)
		length++;
	return length;
}

bool utf8_is_hidden(uint32_t point) {
	for (size_t i = 0; i < COUNT_OF(hidden_ranges) && point >= hidden_ranges[i].first; i++)
		if (point <= hidden_ranges[i].last)
			return true;
	return false;
}

size_t utf8_broken_end(const char *bytes, size_t size) {
	for (size_t back = 1; back <= 3 && back <= size; back++) {
		const uint8_t byte = (uint8_t)bytes[size - back];
		if (!is_continuation(byte))
			return announced_size(byte) > back ? back : 0;
	}
	return 0;
}

size_t utf8_broken_start(const char *bytes, size_t size) {
	size_t count = 0;
	while (count < 3 && count < size && is_continuation((uint8_t)bytes[count]))
		count++;
	return count;
}
