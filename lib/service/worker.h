/* worker.h: the process that supervises one of a server's runs, and what the two say on their
 * stream socket.
 *
 *     server               header, message ->
 *     worker   (<- READY)                    (<- TAKEN)   <- summary, answer, exit
 *
 * Only a warm worker sends a status (READY, TAKEN). If it answers DECLINED instead of TAKEN, it
 * waits for another job. */
#pragma once

#include "service/job.h"

struct job_header {
	struct label label;
	size_t size; /* of the message */
};

struct worker_status {
	enum { WORKER_FAILED, WORKER_READY, WORKER_TAKEN, WORKER_DECLINED } kind;
	struct error cause; /* of a failure */
};

/* `request` is the server's, not yet prepared. */
_Noreturn void worker_main(int server, bool is_warm, struct request *request,
                           const struct service *service);
