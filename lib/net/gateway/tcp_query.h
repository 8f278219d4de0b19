/* tcp_query.h: asks the host's name servers one question over TCP, for what libevent's resolver
 * cannot: other record types than addresses, and answers too long for UDP. Runs in: the gateway. */
#pragma once

#include "base/reader.h"
#include "net/gateway/names.h"

/* `answer` is a whole DNS message, or empty if no server gave one. */
typedef void tcp_query_done(void *context, struct reader answer);

/* Calls `done` once, possibly before it returns. */
void tcp_query_start(struct names *names, const char *name, uint16_t type, tcp_query_done *done,
                     void *context);
