/* offline_packets.h: records and refuses what a program with no network grant tries to send.
 * Runs in: the supervisor, on hostile packets. */
#pragma once

#include "spec/egress_log.h"

enum { OFFLINE_SOCKETS = 2 }; /* for TCP and for UDP */

/* Serves one packet of a socket from packets_open, and returns false if none was waiting. `*egress`
 * is created at the first packet. */
bool offline_packets_serve(int fd, struct egress_log **egress);
/* Serves the rest, and closes the socket. */
void offline_packets_finish(int *fd, struct egress_log **egress);
