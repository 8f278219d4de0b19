#include "audit/log_verify.h"

#include <string.h>

#include "base/text/text.h"

struct open_run {
	uint64_t seq, line;
};

static const struct {
	const char *name, *message;
} flaws[] = {
	[FLAW_ALTERED] = { "altered", "it was changed, or is no record" },
	[FLAW_CHAIN] = { "chain", "it does not follow from the lines before it, so one was changed, "
	                          "removed, added or moved" },
	[FLAW_SIGNATURE] = { "signature", "it is not signed with that key" },
	[FLAW_FORMAT] = { "format", "a later agentrun wrote it" },
	[FLAW_HEAD] = { "head", "the log ends without the record that --head names, so it was cut off "
	                        "or written anew" },
	[FLAW_TORN] = { "torn", "it is torn, as by a crash while it was written" },
	[FLAW_UNFINISHED] = { "unfinished",
	                      "this start has no end: the run is under way or was killed, "
	                      "or its end was removed" },
};

const char *log_flaw_name(enum flaw flaw) {
	return flaws[flaw].name;
}

const char *log_flaw_message(enum flaw flaw) {
	return flaws[flaw].message;
}

static enum flaw rank(enum flaw flaw) {
	return flaw < FLAW_TORN ? FLAW_ALTERED : flaw;
}

/* Keeps the findings sorted by severity, so that no number of crash findings can push evidence of
 * tampering off the list. */
static void note(struct verifier *verifier, uint64_t line, enum flaw flaw) {
	size_t at = verifier->count;
	while (at > 0 && rank(verifier->findings[at - 1].flaw) > rank(flaw))
		at--;
	verifier->omitted += verifier->count == FINDINGS_MAX;
	verifier->count += verifier->count < FINDINGS_MAX;
	if (at == FINDINGS_MAX)
		return;
	struct log_finding *place = &verifier->findings[at];
	memmove(place + 1, place, (verifier->count - 1 - at) * sizeof *place);
	*place = (struct log_finding){ line, flaw };
}

static void check_link(struct verifier *verifier, const struct log_link *link) {
	const bool is_first = verifier->lines == 1;
	const struct digest head = verifier->records > 0 ? verifier->head : log_origin();
	const bool follows = link->seq == verifier->seq + 1 &&
	                     text_equal(link->prev.hex, (is_first ? head : verifier->last_line).hex);
	if (verifier->first_damaged)
		note(verifier, verifier->first_damaged,
		     follows && text_equal(link->resumes.hex, head.hex) && !verifier->has_sealed_damage
		         ? FLAW_TORN
		         : FLAW_ALTERED);
	else if (!follows || *link->resumes.hex)
		note(verifier, verifier->lines, FLAW_CHAIN);
	verifier->first_damaged = 0;
	verifier->has_sealed_damage = false;
}

/* Pairs an end record with its start. The search runs backwards, as the start is probably
 * recent. */
static void match_run(struct verifier *verifier, const struct log_link *link) {
	size_t at = verifier->open_count;
	if (link->start == 0) {
		verifier->has_lost_track |= at == OPEN_RUNS_MAX;
		if (at == OPEN_RUNS_MAX)
			return;
		verifier->open_runs = xgrow(verifier->open_runs, at, sizeof *verifier->open_runs);
		verifier->open_runs[verifier->open_count++] =
			(struct open_run){ link->seq, verifier->lines };
		return;
	}
	while (at > 0 && verifier->open_runs[at - 1].seq != link->start)
		at--;
	if (at > 0)
		memmove(&verifier->open_runs[at - 1], &verifier->open_runs[at],
		        (verifier->open_count-- - at) * sizeof *verifier->open_runs);
	else if (!verifier->has_lost_track &&
	         (verifier->count == 0 || verifier->findings[0].flaw >= FLAW_TORN))
		note(verifier, verifier->lines, FLAW_CHAIN);
}

static void end_line(struct verifier *verifier) {
	const struct log_line line = log_scan_finish(&verifier->scanner);
	verifier->lines++;
	verifier->is_in_line = false;
	if (line.format > LOG_FORMAT && line.is_whole)
		note(verifier, verifier->lines, FLAW_FORMAT);
	if (line.is_whole) {
		check_link(verifier, &line.link);
		if (verifier->key && !keys_check(verifier->key, line.signed_part, line.signature))
			note(verifier, verifier->lines, FLAW_SIGNATURE);
		match_run(verifier, &line.link);
		verifier->records++;
		verifier->signed_records += *line.signature != '\0';
		verifier->seq = line.link.seq;
		verifier->head = line.sha256;
		verifier->has_seen_head |=
			verifier->wanted_head && strcasecmp(verifier->wanted_head, line.sha256.hex) == 0;
	} else {
		verifier->first_damaged = verifier->first_damaged ?: verifier->lines;
		verifier->has_sealed_damage |= line.is_sealed;
	}
	verifier->last_line = line.sha256;
}

void log_verify_add(struct verifier *verifier, const char *bytes, size_t size) {
	for (const char *const end = bytes + size; bytes < end;) {
		const char *line_end = memchr(bytes, '\n', (size_t)(end - bytes));
		if (!verifier->is_in_line)
			log_scan_start(&verifier->scanner);
		verifier->is_in_line = true;
		log_scan_add(&verifier->scanner, bytes, (size_t)((line_end ?: end) - bytes));
		if (line_end)
			end_line(verifier);
		bytes = line_end ? line_end + 1 : end;
	}
}

void log_verify_finish(struct verifier *verifier) {
	const bool is_torn = verifier->is_in_line;
	if (is_torn)
		end_line(verifier);
	if (verifier->first_damaged)
		note(verifier, verifier->first_damaged,
		     verifier->has_sealed_damage ? FLAW_ALTERED : FLAW_TORN);
	else if (is_torn)
		note(verifier, verifier->lines, FLAW_TORN);
	if (verifier->wanted_head && !verifier->has_seen_head)
		note(verifier, verifier->lines + 1, FLAW_HEAD);
	for (size_t i = 0; i < verifier->open_count; i++)
		note(verifier, verifier->open_runs[i].line, FLAW_UNFINISHED);
	free(verifier->open_runs);
	verifier->open_runs = NULL;
}
