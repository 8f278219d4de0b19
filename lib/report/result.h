/* result.h: what happened in one run. Runs in: the supervisor. The streams, the file names and
 * the refused calls come from the program: each is bounded here, and escaped when printed. */
#pragma once

#include <time.h>

#include "audit/log_append.h"
#include "base/strlist.h"
#include "files/changes.h"
#include "spec/outcome.h"
#include "spec/sandbox_spec.h"

enum phase { PHASE_SETUP, PHASE_COMPILE, PHASE_RUN };

/* What only a command in a session has. */
struct session_result {
	const char *name, *id; /* NULL for a one-shot run */
	uint64_t command;      /* counted from 1 */
	bool restarted;        /* the processes of earlier commands are gone */
	bool repl_restarted;   /* the interpreter's variables are gone */
	struct strlist conflicts;
	struct strlist images; /* PNG files, in base64 */
};

/* What only a run with cases has. */
struct cases_result {
	size_t total; /* 0 for a run without */
	size_t ran, passed;
	struct buffer json;      /* of those that ran, separated by commas */
	struct strlist failures; /* "NAME (WHY)", for the first few */
};

struct result {
	char id[SANDBOX_ID_LENGTH + 1];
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
	struct session_result session;
	struct result *build; /* the compiler's status, streams and usage; or NULL */
	struct cases_result cases;

	struct stream_record out, err;
	int output_lost_for; /* the errno of a failed write of raw output to the caller, or 0 */
	struct digest stdin_sha256;
	struct usage usage;
	bool hit[LIMIT_COUNT];
	bool left_processes; /* these two as in struct sandbox_report */
	char lost_file[LOST_FILE_SIZE];
	struct denials denied;
	struct egress_log *egress; /* NULL if there was neither a grant nor an attempt */
	struct change_set changes;
	enum share_method methods[GRANTS_MAX]; /* by grant */
	bool is_applied, has_undo_record;
	struct strlist hints;
	struct strlist file_hints; /* those of `hints` that -f raw prints too */
	struct limits limits;      /* as fitted to the host; zeroed if the request was refused */
	struct enforcement enforced;
	struct inputs inputs;
	struct receipt receipt;
	struct error log_failure; /* set if the run's start or end record could not be logged */
};

/* Gives the run its id and its starting time. The status begins as STATUS_ERROR. */
void result_start(struct result *result);
/* Takes over what the report owns. */
void result_take_report(struct result *result, const struct sandbox_report *report);
/* Records the status so far as the compiler's, with `usage`. The caller fills in the streams. */
struct result *result_note_build(struct result *result, const struct usage *usage);
/* Takes the compiler's time out of a usage that covers the program too. */
void result_subtract_build(struct result *result);
/* Records `err`. After a cancel signal it records that instead, since a signal makes calls fail. */
void result_fail(struct result *result, const struct error *err);
int result_exit_status(const struct result *result);
const char *result_status_name(enum status status);
/* NULL if no signal ended it. The caller frees it. */
char *result_signal_name(const struct result *result);
void result_free(struct result *result);

#define auto_result __attribute__((cleanup(result_free)))
