/* nameserver.h: answers the program's DNS queries. A granted name gets its placeholder address.
 * Only its SRV and TXT records are fetched, with a query that is written anew. Runs in: the
 * gateway, on hostile input. */
#pragma once

#include "net/gateway/gateway.h"

/* Returns false if no query was waiting. */
bool nameserver_serve_datagram(struct gateway *gateway, int fd);
/* Takes ownership of `fd`. */
void nameserver_serve_stream(struct gateway *gateway, int fd);
