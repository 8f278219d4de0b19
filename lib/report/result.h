/* result.h: what happened in one run. Runs in: the supervisor. The streams, the file names and
 * the refused calls come from the program: each is bounded here, and escaped when printed. */
#pragma once

#include <time.h>

#include "audit/log_append.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/strlist.h"
#include "files/changes.h"
#include "spec/egress_log.h"
#include "spec/enforcement.h"
#include "spec/limits.h"

enum { RESULT_LIST_MAX = 1000 };
enum { NOT_MEASURED = -1 };

enum status {
	STATUS_ERROR,
	STATUS_OK,
	STATUS_FAILED,
	STATUS_SIGNALED,
	STATUS_TIMEOUT,
	STATUS_CPU_LIMIT,
	STATUS_MEMORY_LIMIT,
	STATUS_CANCELLED,
	STATUS_EXEC_FAILED,
	STATUS_COUNT,
};

enum phase { PHASE_SETUP, PHASE_COMPILE, PHASE_RUN };

enum limit {
	LIMIT_TIMEOUT,
	LIMIT_CPU_TIME,
	LIMIT_MEMORY,
	LIMIT_PIDS,
	LIMIT_DISK,
	LIMIT_INODES,
	LIMIT_OUTPUT,
	LIMIT_NET_MAX,
	LIMIT_COUNT,
};

struct stream_record {
	struct buffer head, tail; /* the tail is empty unless bytes were dropped before it */
	uint64_t bytes, dropped;
	struct digest sha256;
};

/* Nanoseconds and bytes, or NOT_MEASURED. */
struct usage {
	int64_t setup, wall, cpu;
	int64_t memory_peak, max_rss, disk;
};

struct denial {
	char *what;
	uint32_t arch;
	int number;
	const struct deny_rule *refusal;
	uint64_t count;
};

struct denials {
	struct denial *items;
	size_t count;
	uint64_t omitted;
};

/* The files that were copied in, if the run is logged. */
struct inputs {
	struct strlist paths, hashes;
	uint64_t omitted;
	struct digest sha256; /* over all of them */
};

struct result {
	char id[33];
	struct timespec started_at;
	int64_t began;    /* the same moment, on the monotonic clock */
	int64_t deadline; /* on that clock, once the program has started */

	enum status status;
	int exit_code; /* for STATUS_OK and STATUS_FAILED */
	int signal;    /* for STATUS_SIGNALED and STATUS_CANCELLED */
	enum phase phase;
	struct error error;
	enum stage failed_stage;
	bool is_warm;

	struct stream_record out, err;
	int output_lost_for; /* the errno for which raw output did not reach the caller, or 0 */
	struct digest stdin_sha256;
	struct usage usage;
	bool hit[LIMIT_COUNT];
	struct denials denied;
	struct egress_log *egress; /* NULL if there was neither a grant nor an attempt */
	struct change_set changes;
	enum share_method methods[GRANTS_MAX]; /* by grant */
	bool is_applied, has_undo_record;
	struct strlist hints;
	struct strlist file_hints; /* those of `hints` that say what became of the changes */
	struct limits limits;      /* as fitted to the host; zeroed if the request was refused */
	struct enforcement enforced;
	struct inputs inputs;
	struct receipt receipt;
	struct error log_failure; /* why the audit log lacks its start or its end, if it does */
};

/* Gives the run its id and its starting time. The status begins as STATUS_ERROR. */
void result_start(struct result *result);
/* Ends it in `err`; or as cancelled, since a signal makes calls fail. */
void result_fail(struct result *result, const struct error *err);
int result_exit_status(const struct result *result);
const char *result_status_name(enum status status);
/* NULL if no signal ended it. The caller frees it. */
char *result_signal_name(const struct result *result);
void result_free(struct result *result);

#define auto_result __attribute__((cleanup(result_free)))
