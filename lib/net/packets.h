/* packets.h: raw sockets that see the program's attempts to reach addresses where nothing listens:
 * every TCP SYN and UDP datagram that is not for loopback.
 * Runs in: init, which opens the sockets; and the gateway, or the supervisor if the run has no
 * network grant, which read hostile bytes from them. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"
#include "base/reader.h"

struct packet {
	int protocol;
	struct address source, target; /* `source` is set only for IPv4 */
	uint16_t source_port, port;
	uint32_t sequence; /* TCP only */
	/* UDP only; may be truncated, and is valid until the next packets_receive */
	struct reader payload;
};

/* packets_open makes a raw socket for IPPROTO_TCP or IPPROTO_UDP. The process that reads it calls
 * packets_arm to attach the filter, so that init can go on building the sandbox. Both return -1
 * with errno set. */
int packets_open(int family, int protocol);
int packets_arm(int fd);
/* Returns false if no packet is waiting. A malformed packet is returned with a protocol of 0. */
must_check bool packets_receive(int fd, struct packet *packet);
/* How many packets the kernel dropped because the socket's queue was full. */
uint64_t packets_lost(int fd);
/* Parses an IPv4 packet that starts at its IP header. Returns false if it is malformed. */
must_check bool packets_parse(struct reader in, struct packet *packet);
/* As packets_parse, for one that no socket's filter has picked: it must also be a SYN or UDP. */
must_check bool packets_parse_attempt(struct reader in, struct packet *packet);
/* Replies to an IPv4 packet as if from its destination: with a reset to a SYN, and with `payload`
 * to a datagram. `fd` is a raw socket or a tun device. */
void packets_answer(int fd, const struct packet *packet, const struct buffer *payload);
