/* outcome.h: what a command and a sandbox report to their caller. Runs in: the supervisor.
 * Streams, file names and refused calls come from the program, so each list is bounded. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "spec/egress_log.h"
#include "spec/enforcement.h"
#include "spec/limits.h"

enum { RESULT_LIST_MAX = 1000, LOST_FILE_SIZE = 128 };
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

#define USAGE_INIT \
	((struct usage){ NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, \
	                 NOT_MEASURED })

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

struct command_result {
	bool is_stopped; /* it has stopped itself, under COMMAND_MAY_STOP; the rest is then unset */
	enum status status;
	int exit_code; /* for STATUS_OK and STATUS_FAILED */
	int signal;    /* for STATUS_SIGNALED and STATUS_CANCELLED */
};

/* Usage and caps cover all of a sandbox's commands together. */
struct sandbox_report {
	int64_t started_at; /* of the first command, on the monotonic clock; 0 if none was started */
	int64_t deadline;   /* of the latest command, on that clock */
	enum stage failed_stage;
	struct limits limits; /* as fitted to the host */
	struct enforcement enforced;
	enum share_method methods[GRANTS_MAX]; /* by grant */
	struct usage usage;
	bool hit[LIMIT_COUNT];
	struct denials denied;
	struct egress_log *egress; /* NULL if there was neither a grant nor an attempt */
	struct inputs inputs;
	uint64_t unreadable; /* files that were not copied in, since the caller cannot read them */
	bool left_processes; /* others outlived the latest command, and were killed */
	char lost_file[LOST_FILE_SIZE]; /* the start of the path of a file written outside the working
	                                   directory */
};
