/* offline_packets.h: records and refuses what a program with no network grant tries to send.
 * Runs in: the supervisor, on hostile packets. A guest with a kernel of its own does the refusing.
 */
#pragma once

#include "net/packets.h"
#include "spec/egress_log.h"

enum { OFFLINE_SOCKETS = 2 }; /* for TCP and for UDP */

/* Serves one packet of a socket from packets_open, and returns false if none was waiting. `*egress`
 * is created at the first packet. */
bool offline_packets_serve(int fd, struct egress_log **egress);
/* The two halves of that. */
void offline_packets_record(const struct packet *packet, struct egress_log **egress);
void offline_packets_refuse(int fd, const struct packet *packet);
/* Serves the rest, and closes the socket. */
void offline_packets_finish(int *fd, struct egress_log **egress);
