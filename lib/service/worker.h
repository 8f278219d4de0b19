/* worker.h: the process that supervises one of a server's runs, and what the two say on their
 * stream socket.
 *
 *     server               header, message ->
 *     worker   (<- READY)                    (<- TAKEN)   <- header, answer   exit
 *
 * Only a warm worker sends a status (READY, TAKEN). If it answers DECLINED instead of TAKEN, it
 * waits for another job. A worker destroys its sandbox between its answer and its exit.
 *
 * The keeper of a template sends one status, which comes with the template's descriptors, and stays
 * until the template has exited. */
#pragma once

#include "service/spawner.h"

struct job_header {
	struct label label;
	size_t size; /* of the message */
};

struct answer_header {
	struct result_summary summary;
	size_t size; /* of the answer */
};

struct worker_status {
	enum { WORKER_FAILED, WORKER_READY, WORKER_TAKEN, WORKER_DECLINED } kind;
	struct error cause;       /* of a failure */
	struct template template; /* a keeper's */
};

/* `request` is the server's, not yet prepared. */
_Noreturn void worker_main(int server, enum worker_kind kind, const struct template *template,
                           struct request *request, const struct service *service);
