/* packets.h: raw sockets that see a program's attempts where nothing listens for them: each TCP
 * SYN and UDP datagram that is not for loopback. Runs in: init, which opens them; and the gateway,
 * or with no grant the supervisor, which read hostile bytes from them. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"
#include "base/reader.h"

struct packet {
	int protocol;
	struct address source, target; /* the source only over IPv4 */
	uint16_t source_port, port;
	uint32_t sequence;     /* of TCP */
	struct reader payload; /* of UDP; its start, until the next packets_receive */
};

/* For IPPROTO_TCP or IPPROTO_UDP. Its reader arms it, while init gets on with the sandbox. Both
 * return -1 with errno set. */
int packets_open(int family, int protocol);
int packets_arm(int fd);
/* False once none is waiting. One that makes no sense comes with a protocol of 0. */
must_check bool packets_receive(int fd, struct packet *packet);
/* How many came too fast to be queued. */
uint64_t packets_lost(int fd);
/* As packets_receive, for an IPv4 packet from its header on. */
must_check bool packets_parse(struct reader in, struct packet *packet);
/* Answers an IPv4 packet in its target's name: a SYN with a reset, a datagram with `payload`. */
void packets_answer(int fd, const struct packet *packet, const struct buffer *payload);
