/* job.h: one request on its way from a server, which is batch or mcp, to a worker and back. */
#pragma once

#include "config/request.h"
#include "report/result.h"

enum { JOB_MESSAGE_MAX = 32 << 20 };

/* The ids to record for a request that has none of its own, or is refused before they are read. */
struct label {
	char request_id[REQUEST_ID_MAX + 1], tenant[REQUEST_ID_MAX + 1]; /* empty for none */
};

struct job {
	struct label label;
	struct buffer message; /* JSON */
};

/* What a server needs to know of a result, whatever form its answer has. */
struct result_summary {
	enum status status;
	int signal, exit_status;
	int setup_errnum;         /* of a call that failed before the program could start, or 0 */
	struct error log_failure; /* why the run is not in the audit log, or ERROR_NONE */
};

/* How a worker finds the request in a job's message, and formats the answer, for batch or mcp. */
struct service {
	const cJSON *(*find_request)(cJSON *message, struct strlist *warnings);
	void (*answer)(const struct request *request, const struct result *result,
	               struct buffer *answer);
	/* If it is set, a worker makes no sandbox. This has a session run the job instead, appends the
	 * answer, and returns the exit status. */
	int (*forward)(const struct request *request, const struct job *job, struct buffer *answer);
};

/* Fills in the ids that the request lacks. `label` must outlive the request. */
static inline void job_label(struct request *request, const struct label *label) {
	if (!request->request_id && *label->request_id)
		request->request_id = label->request_id;
	if (!request->tenant && *label->tenant)
		request->tenant = label->tenant;
}
