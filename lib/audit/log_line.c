#include "audit/log_line.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"

#define SIG ",\"sig\":\""
#define SUM ",\"sum\":\""
enum {
	HEX_SIZE = sizeof(struct digest) - 1,
	SIG_SIZE = sizeof SIG - 1 + KEYS_SIGNATURE_SIZE - 1 + sizeof "\"" - 1,
	SUM_SIZE = sizeof SUM - 1 + HEX_SIZE + sizeof "\"}" - 1,
};
_Static_assert(SIG_SIZE + SUM_SIZE == LOG_TAIL_SIZE, "the tail holds both");

struct digest log_origin(void) {
	struct digest zeroes = { "" };
	memset(zeroes.hex, '0', HEX_SIZE);
	return zeroes;
}

static struct digest digest_so_far(struct hasher copy) {
	return hasher_finish(&copy);
}

void log_write_line(const struct log_link *link, const char *members, const struct secret_key *key,
                    struct buffer *line) {
	struct hasher hasher;
	buffer_printf(line, LOG_LINE_START "%d,\"seq\":%" PRIu64 ",\"prev\":\"%s\",", LOG_FORMAT,
	              link->seq, link->prev.hex);
	if (*link->resumes.hex)
		buffer_printf(line, "\"resumes\":\"%s\",", link->resumes.hex);
	if (link->start > 0)
		buffer_printf(line, "\"type\":\"end\",\"start\":%" PRIu64 ",", link->start);
	else
		buffer_add_text(line, "\"type\":\"start\",");
	buffer_add(line, members + 1, strlen(members) - 2);
	hasher_start(&hasher);
	hasher_add(&hasher, line->data, line->size);
	if (key) {
		char signature[KEYS_SIGNATURE_SIZE];
		keys_sign(key, digest_so_far(hasher), signature);
		buffer_printf(line, SIG "%s\"", signature);
		hasher_add(&hasher, line->data + line->size - SIG_SIZE, SIG_SIZE);
	}
	buffer_printf(line, SUM "%s\"}", hasher_finish(&hasher).hex);
}

void log_scan_start(struct log_scanner *scanner) {
	*scanner = (struct log_scanner){ 0 };
	hasher_start(&scanner->hasher);
}

static void follow_nesting(struct log_scanner *scanner, const char *bytes, size_t size) {
	for (size_t i = 0; i < size && !scanner->has_closed; i++) {
		const char byte = bytes[i];
		const bool was_escaped = scanner->is_escaped;
		scanner->is_escaped = !was_escaped && byte == '\\';
		scanner->is_in_string ^= !was_escaped && byte == '"';
		if (!scanner->is_in_string && (byte == '{' || byte == '}'))
			scanner->has_closed = (scanner->depth += byte == '{' ? 1 : -1) <= 0;
	}
}

void log_scan_add(struct log_scanner *scanner, const char *bytes, size_t size) {
	follow_nesting(scanner, bytes, size);
	const size_t for_head = MIN(size, LOG_HEAD_SIZE - scanner->head_size);
	const size_t for_tail = MIN(size, LOG_TAIL_SIZE);
	const size_t kept = MIN(scanner->tail_size, LOG_TAIL_SIZE - for_tail);
	memcpy(scanner->head + scanner->head_size, bytes, for_head);
	scanner->head_size += for_head;
	hasher_add(&scanner->hasher, scanner->tail, scanner->tail_size - kept);
	hasher_add(&scanner->hasher, bytes, size - for_tail);
	memmove(scanner->tail, scanner->tail + scanner->tail_size - kept, kept);
	memcpy(scanner->tail + kept, bytes + size - for_tail, for_tail);
	scanner->tail_size = kept + for_tail;
}

/* Each of these moves *at past what it takes. */
static bool take_text(const char **at, const char *text) {
	const bool is_there = text_starts_with(*at, text);
	*at += is_there ? strlen(text) : 0;
	return is_there;
}

static bool take_number(const char **at, uint64_t *number) {
	const size_t digits = strspn(*at, "0123456789");
	*number = strtoull(*at, NULL, 10);
	*at += digits;
	return digits <= 18 && *number > 0 && digits > 0 && take_text(at, ",");
}

static bool take_hex(const char **at, char *hex, size_t size) {
	if (strspn(*at, "0123456789abcdef") != size)
		return false;
	memcpy(hex, *at, size);
	*at += size;
	return take_text(at, "\"");
}

static bool read_link(const char *at, struct log_line *line) {
	struct log_link *link = &line->link;
	if (!take_text(&at, LOG_LINE_START) || !take_number(&at, &line->format) ||
	    !take_text(&at, "\"seq\":") || !take_number(&at, &link->seq) ||
	    !take_text(&at, "\"prev\":\"") || !take_hex(&at, link->prev.hex, HEX_SIZE) ||
	    (take_text(&at, ",\"resumes\":\"") && !take_hex(&at, link->resumes.hex, HEX_SIZE)))
		return false;
	return take_text(&at, ",\"type\":\"start\",") ||
	       (take_text(&at, ",\"type\":\"end\",\"start\":") && take_number(&at, &link->start));
}

struct log_line log_scan_finish(struct log_scanner *scanner) {
	const size_t before_sum = scanner->tail_size - MIN(scanner->tail_size, SUM_SIZE);
	const char *sig = scanner->tail, *sum = scanner->tail + before_sum;
	struct log_line line = { 0 };
	struct digest stated = { "" };
	if (before_sum == SIG_SIZE && take_text(&sig, SIG) &&
	    take_hex(&sig, line.signature, KEYS_SIGNATURE_SIZE - 1))
		line.signed_part = digest_so_far(scanner->hasher);
	hasher_add(&scanner->hasher, scanner->tail, before_sum);
	const bool has_sum =
		take_text(&sum, SUM) && take_hex(&sum, stated.hex, HEX_SIZE) && *sum == '}';
	line.is_sealed =
		has_sum || scanner->has_closed || scanner->head_size == 0 ||
		strncmp(scanner->head, LOG_LINE_START, strnlen(scanner->head, strlen(LOG_LINE_START))) != 0;
	line.is_whole = has_sum && text_equal(stated.hex, digest_so_far(scanner->hasher).hex) &&
	                read_link(scanner->head, &line);
	hasher_add(&scanner->hasher, scanner->tail + before_sum, scanner->tail_size - before_sum);
	line.sha256 = hasher_finish(&scanner->hasher);
	return line;
}
