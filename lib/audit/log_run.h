/* log_run.h: a run's two records. Runs in: the supervisor. These do nothing without --audit-log. */
#pragma once

#include "config/request.h"
#include "report/result.h"

struct run_log {
	int fd;
	uint64_t start; /* the seq of the start record; 0 until it is written */
};

int log_run_start(struct run_log *log, const struct request *request, struct result *result,
                  struct error *err);
/* Gives the result its receipt, and closes the log. */
int log_run_end(struct run_log *log, const struct request *request, struct result *result,
                struct error *err);
/* For a server, before its first run: whether the log and the key can be used. */
int log_run_check(const struct request *request, struct error *err);
