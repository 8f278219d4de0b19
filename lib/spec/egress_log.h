/* egress_log.h: every attempt that a run made to use the network.
 * Runs in: the gateway, which writes it, and the supervisor, which reads it while the gateway is
 * paused or dead. It lies in memory that they share, so a gateway that is killed loses no record.
 * Without a network grant, the supervisor writes it. The program controls its strings. */
#pragma once

#include "base/host.h"

enum { EGRESS_LOG_MAX = 1000, VERDICT_DETAIL_SIZE = HOST_NAME_SIZE };

enum reason {
	REASON_NONE,
	/* Why an attempt was refused. */
	REASON_NOT_GRANTED,
	REASON_UDP,
	REASON_PRIVATE_ADDRESS,
	REASON_METADATA_ADDRESS,
	REASON_WRONG_NAME,
	REASON_HTTP_RULE,
	REASON_BAD_REQUEST,
	REASON_CLEAR_TEXT,
	REASON_TOO_MANY,
	REASON_NET_MAX,
	/* Why an allowed attempt failed. */
	REASON_UNRESOLVED,
	REASON_UNREACHABLE,
	REASON_PROXY,
	REASON_UPSTREAM_TLS,
	REASON_CLIENT_TLS,
	REASON_SECRET_COMMAND,
	REASON_BAD_RESPONSE,
	REASON_UNDELIVERED,
	REASON_COUNT,
	REASON_FIRST_FAILURE = REASON_UNRESOLVED,
};

struct verdict {
	enum reason reason;
	char detail[VERDICT_DETAIL_SIZE]; /* printable ASCII */
};

#define VERDICT_NONE ((struct verdict){ REASON_NONE, "" })
#define VERDICT_HTTP2 "it speaks only HTTP/2" /* a detail of REASON_CLIENT_TLS */
printf_like(2) struct verdict verdict_of(enum reason reason, const char *format, ...);

enum transport { TRANSPORT_TCP, TRANSPORT_UDP, TRANSPORT_DNS, TRANSPORT_COUNT };

/* One entry of the log: all attempts with the same host, port, transport and reason. */
struct attempt {
	char host[HOST_NAME_SIZE];
	uint16_t port;
	enum transport transport;
	struct verdict verdict; /* of the first refusal; for allowed attempts, of the first failure */
	uint64_t count;
	uint64_t sent, received;
	uint32_t unpaired_type; /* the last DNS query's type; 0 once A and AAAA have been paired */
};

/* Two lists, so that a flood of refusals cannot push out what went through. */
struct egress_log {
	size_t allowed_count, refused_count;
	uint64_t omitted;
	bool hit_net_max;
	struct attempt allowed[EGRESS_LOG_MAX], refused[EGRESS_LOG_MAX];
};

/* The log is in memory shared with children forked later. Untouched entries take no memory. */
struct egress_log *egress_log_create(void);
void egress_log_free(struct egress_log *egress);

/* Finds or adds the entry for connections to `place`. Returns NULL if the log is full. */
struct attempt *egress_log_enter(struct egress_log *egress, const struct destination *place);
/* Counts a connection. Returns NULL if the log is full; the caller must then refuse the
 * connection. */
struct attempt *egress_log_allow(struct egress_log *egress, const struct destination *place);
/* Counts a look-up that goes to the resolver for the program itself. False if the log is full. */
bool egress_log_allow_lookup(struct egress_log *egress, const char *name);
void egress_log_refuse(struct egress_log *egress, enum transport transport,
                       const struct destination *place, const struct verdict *verdict);
/* A query for A and one for AAAA are one look-up. Reverse look-ups, which programs make of their
 * own address, are not recorded. */
void egress_log_refuse_lookup(struct egress_log *egress, const char *name, uint32_t type,
                              const struct verdict *verdict);
/* Bounds the counts, enums and strings of a log that another process wrote, so that it is safe to
 * read. */
void egress_log_sanitize(struct egress_log *egress);
/* Empties `from` into the zeroed log `into`, and sanitizes that. `from` may be hostile. It keeps
 * only hit_net_max. */
void egress_log_move(struct egress_log *from, struct egress_log *into);
/* Adds the attempts of the sanitized log `from`. */
void egress_log_merge(struct egress_log *into, const struct egress_log *from);

/* Builds the log entry for an attempt. For REASON_WRONG_NAME, its host is the name that the program
 * asked for, and `place` becomes the detail. */
struct attempt egress_log_describe(enum transport transport, const struct destination *place,
                                   const struct verdict *verdict);
const char *egress_log_reason_name(enum reason reason);
/* HOST:PORT, or the name of a look-up. The caller frees it. */
char *egress_log_what(const struct attempt *attempt);
