/* run.h: one request in, one result out. Every subcommand that runs code comes through here. */
#pragma once

#include "config/request.h"
#include "report/result.h"
#include "sandbox/sandbox.h"

/* `result` comes from result_start, and records any failure. No process or cgroup is left
 * afterwards. */
void run_execute(const struct request *request, struct result *result);
/* Like run_execute, but uses the sandbox `prestarted`, or a new one if that is NULL, and calls
 * stdio_finish on `stdio`. Returns the stopped sandbox, or NULL, for the caller to destroy once it
 * has sent the result. */
struct sandbox *run_execute_in(struct sandbox *prestarted, struct stdio *stdio,
                               const struct request *request, struct result *result);
/* The same with a new sandbox and new streams. */
struct sandbox *run_execute_cold(const struct request *request, struct result *result);

/* A part of a run with cases. It is neither logged nor given hints, and its changes are dropped. */
struct run_part {
	bool is_build;          /* only the compiler runs; otherwise only the program */
	struct buffer *program; /* what the build leaves, for each case */
	struct stdio *stdio;
};

void run_execute_part(const struct run_part *part, const struct request *request,
                      struct result *result);

/* The steps that a command in a session shares with a run. */
void run_note_build(struct stdio *stdio, const struct usage *usage, int64_t deadline,
                    struct result *result);
void run_collect_streams(const struct request *request, struct stdio *stdio, struct result *result);
void run_note_late_failure(struct result *result, const struct error *err);
void run_add_hints(const struct request *request, struct result *result);
