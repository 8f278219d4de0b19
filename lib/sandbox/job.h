/* job.h: one command in a session's sandbox, as its caller sees it.
 * Runs in: a session's worker, which is a fork of the supervisor. Init keeps the command's deadline
 * and CPU cap, and kills its processes if this process dies. */
#pragma once

#include "sandbox/sandbox.h"

struct sandbox_job {
	const struct sandbox *sandbox;
	int supervisor; /* takes an EXEC, and passes it to sandbox_forward */
	struct stdio *stdio;
	uint64_t tag;            /* see init/tags.h */
	uint64_t cpu_time_ms;    /* 0 for no cap */
	uint64_t max_file_bytes; /* the largest file that it may write */

	int channel;        /* to init; start it as -1 */
	struct usage usage; /* of all commands that were run through this job; start it as USAGE_INIT */
	bool hit[LIMIT_COUNT]; /* the caps that a guest's kernel saw reached meanwhile */
	bool is_stuck;         /* init did not end the command in time */
	bool was_killed;       /* by SIGKILL, from any sender */
};

/* Makes a folder inside, and writes `file` into it unless that is NULL. */
int job_put(const struct sandbox_job *job, const char *folder, const struct given_file *file,
            struct error *err);
/* Runs one command, and relays its streams until it ends. */
int job_run(struct sandbox_job *job, const struct command *command, struct command_result *result,
            struct error *err);
/* Call it before stdio_finish. Background processes may keep the output pipes, so init discards
 * what is written from here on. */
void job_release_streams(struct sandbox_job *job, int64_t deadline);
