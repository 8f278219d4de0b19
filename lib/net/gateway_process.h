/* gateway_process.h: starts and ends the gateway and its secret helper. Runs in: the supervisor. */
#pragma once

#include "spec/outcome.h"
#include "spec/sandbox_spec.h"

struct gateway_process {
	pid_t gateway, secret_helper; /* 0 when there is none */
	int channel;                  /* to the gateway */
	int inits_end;                /* of the channel between init and the gateway */
	bool owes_answer;             /* the gateway has yet to answer a COLLECT */
};

#define GATEWAY_PROCESS_INIT ((struct gateway_process){ .channel = -1, .inits_end = -1 })

/* Does nothing for a run with no grant. */
int gateway_process_start(struct gateway_process *process, const struct sandbox_spec *spec,
                          struct sandbox_report *report, struct error *err);
/* Moves all that `shared`, the report's log, has recorded since the last call into the zeroed log
 * `into`. A connection is counted once, and its bytes as they pass, so an entry's count may be 0.
 * `shared` may be NULL if there is no gateway. Fails if the gateway is dead or does not answer in
 * 5 s; the records then stay in `shared`, for a later call or for gateway_process_finish. */
int gateway_process_collect(struct gateway_process *process, struct egress_log *shared,
                            struct egress_log *into, struct error *err);
/* Lets the gateway send its buffered data until `deadline`, then reaps it. Fails if the gateway had
 * died before it was told to stop. */
int gateway_process_finish(struct gateway_process *process, int64_t deadline,
                           struct sandbox_report *report, struct error *err);
