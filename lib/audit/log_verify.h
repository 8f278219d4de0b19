/* log_verify.h: checks a whole audit log, in one pass and in bounded memory.
 * Runs in: `verify`. The log is not trusted. */
#pragma once

#include "audit/log_line.h"

/* Most serious first. The last two can result from a crash, without tampering. */
enum flaw {
	FLAW_ALTERED,
	FLAW_CHAIN,
	FLAW_SIGNATURE,
	FLAW_FORMAT,
	FLAW_HEAD,
	FLAW_TORN,
	FLAW_UNFINISHED,
};

enum { FINDINGS_MAX = 100, OPEN_RUNS_MAX = 65536 };

struct log_finding {
	uint64_t line;
	enum flaw flaw;
};

/* To initialise: zero it, and optionally set `key` and `wanted_head`. */
struct verifier {
	const struct public_key *key;
	const char *wanted_head;

	uint64_t records, signed_records;
	struct digest head;                        /* hash of the last record */
	struct log_finding findings[FINDINGS_MAX]; /* the most serious kind first, then by line */
	size_t count;
	uint64_t omitted;

	struct log_scanner scanner;
	bool is_in_line, has_seen_head;
	uint64_t lines, seq;
	uint64_t first_damaged; /* the first damaged line since the last valid record, or 0 */
	bool has_sealed_damage; /* one of those lines cannot be explained by a crash */
	struct digest last_line;
	struct open_run *open_runs;
	size_t open_count;
	bool has_lost_track; /* more than OPEN_RUNS_MAX runs were open at once */
};

void log_verify_add(struct verifier *verifier, const char *bytes, size_t size);
void log_verify_finish(struct verifier *verifier);
const char *log_flaw_name(enum flaw flaw);
const char *log_flaw_message(enum flaw flaw);
