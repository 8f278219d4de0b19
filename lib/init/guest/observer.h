/* observer.h: reports refused calls and packets that the host cannot see, and answers them as the
 * supervisor would. Runs in: the relay of a guest that has a kernel of its own. */
#pragma once

#include <poll.h>

#include "net/offline_packets.h"

enum { OBSERVER_SLOTS = 2 + OFFLINE_SOCKETS };

/* Each descriptor is -1 if this guest has none. */
struct observer {
	int listener;                 /* of the seccomp filter */
	int tracer;                   /* the socket on which tracer.h reports instead */
	int packets[OFFLINE_SOCKETS]; /* raw sockets, or one tun device */
	const char *denied;           /* the policy's syscalls.deny list */
	uint64_t lost_packets;        /* as last reported */
	int64_t full_tables;          /* how often the tracer has seen the process cap reached */
};

#define OBSERVER_INIT ((struct observer){ -1, -1, .packets = { -1, -1 } })

void observer_prepare(const struct observer *observer, struct pollfd slots[OBSERVER_SLOTS]);
void observer_serve(struct observer *observer, int link, const struct pollfd slots[OBSERVER_SLOTS]);
/* Serves what is waiting, so that it arrives before a command's report. */
void observer_flush(struct observer *observer, int link);
