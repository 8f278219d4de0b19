#include "net/gateway/secrets/scrub.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/base64.h"

enum { ANCHOR = 3, SHORTEST_FORM = 4, LONGEST_ESCAPE = 6 };

static void add_form(struct strlist *forms, const char *form) {
	if (strlen(form) >= SHORTEST_FORM)
		strlist_add(forms, form);
}

/* Adds the base64 form of a secret that starts `offset` bytes into a 3-byte group. The characters
 * at either end that also depend on neighbouring bytes are left out. */
static void add_base64(struct strlist *forms, const char *secret, size_t offset) {
	auto_free char *shifted = xasprintf("%*s%s", (int)offset, "", secret);
	auto_free char *text = base64_encode(shifted, strlen(shifted));
	text[strlen(shifted) * 8 / 6] = '\0';
	add_form(forms, text + (offset * 8 + 5) / 6);
}

void scrub_add_forms(struct strlist *forms, const char *secret) {
	add_form(forms, secret);
	for (size_t offset = 0; offset < 3; offset++)
		add_base64(forms, secret, offset);
}

void scrub_remove_forms(struct strlist *forms, const char *secret) {
	auto_strlist struct strlist own = { 0 };
	scrub_add_forms(&own, secret);
	for (size_t i = 0; i < own.count; i++)
		strlist_remove(forms, own.items[i]);
}

static size_t starts_with_code(const char *bytes, size_t size, const char *lead, char sign) {
	static const char hex[] = "0123456789abcdef";
	const size_t length = strlen(lead);
	const bool does = size >= length + 2 && memcmp(bytes, lead, length) == 0 &&
	                  tolower((unsigned char)bytes[length]) == hex[(unsigned char)sign >> 4] &&
	                  tolower((unsigned char)bytes[length + 1]) == hex[sign & 15];
	return does ? length + 2 : 0;
}

/* How many bytes at the start of `bytes` encode the character `sign`, or 0 if they do not. Encoders
 * differ in which punctuation they escape, so the literal, backslash, %XX and \u00XX forms all
 * match. */
static size_t spelling(const char *bytes, size_t size, char sign) {
	if (size == 0 || isalnum((unsigned char)sign))
		return size > 0 && *bytes == sign;
	if (size >= 2 && *bytes == '\\' && bytes[1] == sign)
		return 2;
	const bool is_twin = (sign == '+' && *bytes == '-') || (sign == '/' && *bytes == '_') ||
	                     (sign == ' ' && *bytes == '+'); /* base64url, and HTML form encoding */
	return starts_with_code(bytes, size, "%", sign) ?: starts_with_code(bytes, size, "\\u00", sign)
	       ?: (size_t)(*bytes == sign || is_twin);
}

/* How many bytes at the start of `bytes` encode the first `length` characters of `form`, or 0. */
static size_t match(const char *bytes, size_t size, const char *form, size_t length) {
	size_t at = 0;
	for (size_t i = 0; i < length; i++) {
		const size_t step = spelling(bytes + at, size - at, form[i]);
		if (step == 0)
			return memcmp(bytes, form, MIN(size, length)) == 0 && size >= length ? length : 0;
		at += step;
	}
	return at;
}

/* Searches `bytes` but writes the asterisks to `masked`, so that masking one match cannot hide
 * another that overlaps it. */
static void mask(const struct strlist *forms, const char *bytes, char *masked, size_t size) {
	for (size_t i = 0; i < forms->count; i++) {
		const char *form = forms->items[i], *end = bytes + size;
		const size_t length = strlen(form);
		size_t plain = 0; /* The length of the alphanumeric prefix, which is never escaped. */
		while (isalnum((unsigned char)form[plain]))
			plain++;
		for (const char *at = bytes; at < end && (at = memmem(at, (size_t)(end - at), form, plain));
		     at++)
			memset(masked + (at - bytes), '*', match(at, (size_t)(end - at), form, length));
	}
}

void scrub_whole(const struct strlist *forms, char *bytes, size_t size) {
	auto_buffer struct buffer untouched = { 0 };
	buffer_add(&untouched, bytes, size);
	mask(forms, untouched.data, bytes, size);
}

static bool could_be_in(const char *form, char byte) {
	return isalnum((unsigned char)byte) ||
	       (byte != '\0' && (strchr("-_+/=.%\\", byte) || strchr(form, byte)));
}

static size_t count_to_hold(const char *form, const struct buffer *bytes) {
	const char *end = bytes->data + bytes->size;
	size_t longest = 0, held = 0;
	for (const char *sign = form; *sign != '\0'; sign++)
		longest += isalnum((unsigned char)*sign) ? 1 : LONGEST_ESCAPE;
	const size_t most = MIN(longest - 1, bytes->size);
	for (size_t size = 1; size <= most && could_be_in(form, *(end - size)); size++)
		if (match(end - size, size, form, ANCHOR) > 0)
			held = size;
	return held;
}

/* How many of the last bytes are the first one or two characters of a form. */
static size_t count_doubtful(const struct strlist *forms, const struct buffer *bytes) {
	for (size_t size = MIN(ANCHOR - 1, bytes->size); size > 0; size--)
		for (size_t i = 0; i < forms->count; i++)
			if (memcmp(bytes->data + bytes->size - size, forms->items[i], size) == 0)
				return size;
	return 0;
}

/* Appends all but the last `held` bytes to `out`, and keeps the last `kept` for later matching. */
static void release(struct scrubber *scrubber, size_t held, size_t kept, struct buffer *out) {
	const size_t size = scrubber->seen.size, gone = MAX(size - held, scrubber->gone);
	if (size == 0)
		return;
	buffer_add(out, scrubber->masked.data + scrubber->gone, gone - scrubber->gone);
	scrubber->gone = gone - (size - kept);
	struct buffer *const parts[] = { &scrubber->seen, &scrubber->masked };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct buffer rest = { 0 }; /* A new buffer, so that an idle stream uses little memory. */
		buffer_add(&rest, parts[i]->data + size - kept, kept);
		buffer_free(parts[i]);
		*parts[i] = rest;
	}
}

static size_t count_anchored(const struct scrubber *scrubber) {
	size_t held = 0;
	for (size_t i = 0; i < scrubber->forms->count; i++) {
		const size_t wanted = count_to_hold(scrubber->forms->items[i], &scrubber->seen);
		held = MAX(held, wanted);
	}
	return held;
}

static void release_but(struct scrubber *scrubber, size_t held, struct buffer *out) {
	release(scrubber, held, MIN(scrubber->seen.size, MAX(held + 1, ANCHOR * LONGEST_ESCAPE)), out);
}

void scrub_add(struct scrubber *scrubber, const void *bytes, size_t size, struct buffer *out) {
	buffer_add(&scrubber->seen, bytes, size);
	buffer_add(&scrubber->masked, bytes, size);
	mask(scrubber->forms, scrubber->seen.data, scrubber->masked.data, scrubber->seen.size);
	release_but(scrubber,
	            count_anchored(scrubber) ?: count_doubtful(scrubber->forms, &scrubber->seen), out);
}

bool scrub_is_doubtful(const struct scrubber *scrubber) {
	return scrubber->gone < scrubber->seen.size && count_anchored(scrubber) == 0;
}

void scrub_release_doubtful(struct scrubber *scrubber, struct buffer *out) {
	release_but(scrubber, count_anchored(scrubber), out);
}

static bool starts_a_form(const struct scrubber *scrubber, size_t at) {
	for (size_t i = 0; i < scrubber->forms->count; i++)
		if (match(scrubber->seen.data + at, scrubber->seen.size - at, scrubber->forms->items[i],
		          ANCHOR) > 0)
			return true;
	return false;
}

void scrub_finish(struct scrubber *scrubber, struct buffer *out) {
	const size_t held = count_anchored(scrubber), size = scrubber->seen.size;
	/* A whole secret is masked already, and what follows it may stay. So may "task-list" for "sk-".
	 */
	for (size_t at = size - held; held > 0 && at < size; at++) {
		if (scrubber->masked.data[at] != '*' &&
		    (at == 0 || !isalnum((unsigned char)scrubber->masked.data[at - 1])) &&
		    starts_a_form(scrubber, at)) {
			memset(scrubber->masked.data + at, '*', size - at);
			break;
		}
	}
	release(scrubber, 0, 0, out);
}

void scrub_free(struct scrubber *scrubber) {
	buffer_free(&scrubber->seen);
	buffer_free(&scrubber->masked);
}
