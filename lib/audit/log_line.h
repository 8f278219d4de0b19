/* log_line.h: one line of the audit log, as agentrun-log(5) describes it.
 * Runs in: the supervisor and `verify`. A line is untrusted and may be too large for memory, so it
 * is hashed as a stream, and only its first and last bytes are parsed. */
#pragma once

#include "audit/keys.h"
#include "base/buffer.h"
#include "base/digest.h"

#define LOG_LINE_START "{\"format\":"
enum { LOG_FORMAT = 1, LOG_HEAD_SIZE = 256, LOG_TAIL_SIZE = 211 };

/* A record's position in the log's hash chain. */
struct log_link {
	uint64_t seq;
	struct digest prev;
	struct digest resumes; /* after a torn line, the last whole one's hash; else empty */
	uint64_t start;        /* in an end record, the seq of its start; else 0 */
};

struct log_line {
	struct digest sha256;
	bool is_sealed; /* it cannot be a record that a crash cut short */
	bool is_whole;  /* a record with a correct checksum; the fields below are valid only if so */
	uint64_t format;
	struct log_link link;
	struct digest signed_part;
	char signature[KEYS_SIGNATURE_SIZE]; /* empty if it has none */
};

struct log_scanner {
	struct hasher hasher; /* of all but the tail */
	char head[LOG_HEAD_SIZE + 1], tail[LOG_TAIL_SIZE + 1];
	size_t head_size, tail_size;
	int64_t depth;
	bool is_in_string, is_escaped, has_closed;
};

/* What the first record's `prev` is. */
struct digest log_origin(void);
/* Formats one record, without a newline. `members` is a JSON object whose members go after those of
 * `link`. `key` may be NULL, for an unsigned record. */
void log_write_line(const struct log_link *link, const char *members, const struct secret_key *key,
                    struct buffer *line);

void log_scan_start(struct log_scanner *scanner);
void log_scan_add(struct log_scanner *scanner, const char *bytes, size_t size);
struct log_line log_scan_finish(struct log_scanner *scanner);
