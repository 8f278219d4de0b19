#include "gateway/scrub.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/base64.h"

enum { ANCHOR = 3, SHORTEST_FORM = 4 };

static void add_form(struct strlist *forms, const char *form) {
	if (strlen(form) >= SHORTEST_FORM && !strlist_has(forms, form))
		strlist_add(forms, form);
}

/* The characters that depend on the secret alone, when it starts `offset` bytes into a group. */
static void add_base64(struct strlist *forms, const char *secret, size_t offset) {
	auto_free char *shifted = xasprintf("%*s%s", (int)offset, "", secret);
	auto_free char *text = base64_encode(shifted, strlen(shifted));
	text[strlen(shifted) * 8 / 6] = '\0';
	add_form(forms, text + (offset * 8 + 5) / 6);
}

static void add_escaped(struct strlist *forms, const char *secret) {
	auto_buffer struct buffer json = { 0 }, slashed = { 0 }, url = { 0 };
	for (; *secret != '\0'; secret++) {
		const unsigned char byte = (unsigned char)*secret;
		buffer_printf(&json, "%s%c", strchr("\"\\", byte) ? "\\" : "", byte);
		buffer_printf(&slashed, "%s%c", strchr("\"\\/", byte) ? "\\" : "", byte);
		if (isalnum(byte) || strchr("-._~", byte))
			buffer_add(&url, &byte, 1);
		else
			buffer_printf(&url, "%%%02X", byte);
	}
	add_form(forms, buffer_text(&json));
	add_form(forms, buffer_text(&slashed));
	add_form(forms, buffer_text(&url));
}

void scrub_add_forms(struct strlist *forms, const char *secret) {
	add_form(forms, secret);
	add_escaped(forms, secret);
	for (size_t offset = 0; offset < 3; offset++)
		add_base64(forms, secret, offset);
}

/* Finds in the untouched bytes, so that one match cannot hide another that overlaps it. */
static void mask(const struct strlist *forms, const char *bytes, char *masked, size_t size) {
	for (size_t i = 0; i < forms->count; i++) {
		const size_t length = strlen(forms->items[i]);
		for (const char *at = bytes;
		     (at = memmem(at, size - (size_t)(at - bytes), forms->items[i], length)); at++)
			memset(masked + (at - bytes), '*', length);
	}
}

void scrub_whole(const struct strlist *forms, char *bytes, size_t size) {
	auto_buffer struct buffer untouched = { 0 };
	buffer_add(&untouched, bytes, size);
	mask(forms, untouched.data, bytes, size);
}

static bool could_be_in(const char *form, char byte) {
	return isalnum((unsigned char)byte) ||
	       (byte != '\0' && (strchr("-_+/=.", byte) || strchr(form, byte)));
}

static size_t count_to_hold(const char *form, const struct buffer *bytes) {
	const char *end = bytes->data + bytes->size;
	const size_t most = MIN(strlen(form) - 1, bytes->size);
	size_t held = 0;
	for (size_t size = 1; size <= most && could_be_in(form, *(end - size)); size++)
		if (size >= ANCHOR && memcmp(end - size, form, ANCHOR) == 0)
			held = size;
	return held;
}

/* Lets all but the last `held` bytes go, and remembers the last `kept`. */
static void release(struct scrubber *scrubber, size_t held, size_t kept, struct buffer *out) {
	const size_t size = scrubber->seen.size, gone = MAX(size - held, scrubber->gone);
	if (size == 0)
		return;
	buffer_add(out, scrubber->masked.data + scrubber->gone, gone - scrubber->gone);
	scrubber->gone = gone - (size - kept);
	struct buffer *const parts[] = { &scrubber->seen, &scrubber->masked };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct buffer rest = { 0 }; /* A new one, so that an idle stream keeps little memory. */
		buffer_add(&rest, parts[i]->data + size - kept, kept);
		buffer_free(parts[i]);
		*parts[i] = rest;
	}
}

void scrub_add(struct scrubber *scrubber, const void *bytes, size_t size, struct buffer *out) {
	size_t held = 0;
	buffer_add(&scrubber->seen, bytes, size);
	buffer_add(&scrubber->masked, bytes, size);
	mask(scrubber->forms, scrubber->seen.data, scrubber->masked.data, scrubber->seen.size);
	for (size_t i = 0; i < scrubber->forms->count; i++) {
		const size_t wanted = count_to_hold(scrubber->forms->items[i], &scrubber->seen);
		held = MAX(held, wanted);
	}
	release(scrubber, held, MAX(held, MIN(scrubber->seen.size, ANCHOR - 1)), out);
}

void scrub_finish(struct scrubber *scrubber, struct buffer *out) {
	release(scrubber, 0, 0, out);
}

void scrub_free(struct scrubber *scrubber) {
	buffer_free(&scrubber->seen);
	buffer_free(&scrubber->masked);
}
