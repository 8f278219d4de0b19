/* gateway.h: the only process that relays a program's network bytes, or holds its secrets.
 * Runs in: the gateway, a fork of the supervisor that stays in the host's network namespace. Init
 * hands it sockets that face the program, and all that comes through them is hostile. By then it
 * can open no file and start no process. One thread, on libevent.
 *
 *     listeners.c -> connection.c -> exchange.c -> dial.c
 *     accepts        sniffs, relays  reads HTTP    resolves, checks, connects */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "net/gateway/names.h"
#include "net/gateway/secrets/tls.h"
#include "net/gateway/secrets/vault.h"
#include "net/gateway/throttle.h"
#include "spec/idmap.h"
#include "spec/sandbox_spec.h"

struct gateway {
	const struct sandbox_spec *spec;
	struct egress_log *egress;
	struct host_identity identity;
	int supervisor, init, secret_helper; /* channels; the last may be -1 */

	/* The gateway fills in the rest. */
	struct event_base *events;
	struct event *rouse; /* when made active, every connection looks again */
	struct names names;
	size_t dns_streams;
	struct throttle throttle;
	struct vault vault;
	struct tls tls;
	int pipe[2]; /* for splicing */
	SLIST_HEAD(, listener) listeners;
	LIST_HEAD(, connection) connections;
	bool is_stopping;
	uint64_t left_when_checked; /* of the throttle, while stopping */
};

/* The clock for the age of names and secrets, which also grow old while the host is suspended. */
static inline int64_t gateway_now(void) {
	return clock_read(CLOCK_BOOTTIME);
}

/* The gateway's whole life. It exits with success only when the supervisor has told it to stop. */
_Noreturn void gateway_main(struct gateway *gateway);
