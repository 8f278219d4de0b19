#include "init/guest/observer.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "init/guest/relay_streams.h"
#include "seccomp/deny_rules.h"

enum slot { SLOT_LISTENER, SLOT_TRACER, SLOT_PACKETS };
enum { FLUSH_MAX = 1024 }; /* A background process may go on for ever. */

static void tell(int link, const struct message *message) {
	relay_streams_send(link, FRAME_MESSAGE, 0, message, sizeof *message);
}

static void serve_listener(const struct observer *observer, int link) {
	struct seccomp_notif call = { 0 };
	if (ioctl(observer->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return;
	tell(link, &(struct message){ MESSAGE_REFUSED, .call = { call.data.arch, call.data.nr } });
	const int errnum = deny_rule_errno(call.data.arch, call.data.nr, observer->denied);
	ioctl(observer->listener, SECCOMP_IOCTL_NOTIF_SEND,
	      &(struct seccomp_notif_resp){ call.id, .error = -errnum });
}

static void serve_tracer(struct observer *observer, int link) {
	struct message message;
	if (fd_list_receive(observer->tracer, &message, sizeof message, NULL) < 0)
		_exit(EXIT_FAILURE);
	if (message.kind == MESSAGE_CAPS)
		observer->full_tables++;
	else
		tell(link, &message);
}

static void serve_packet(struct observer *observer, int link, int fd) {
	struct message message = { .kind = MESSAGE_PACKET };
	struct refused_packet *kept = &message.packet;
	const ssize_t size = read(fd, kept->bytes, sizeof kept->bytes);
	struct packet packet;
	if (size <= 0 || !packets_parse_attempt((struct reader){ kept->bytes, (size_t)size }, &packet))
		return;
	const uint64_t lost = packets_lost(observer->packets[0]) + packets_lost(observer->packets[1]);
	kept->size = (uint16_t)size;
	kept->lost = (uint32_t)(lost - observer->lost_packets);
	observer->lost_packets = lost;
	tell(link, &message);
	offline_packets_refuse(fd, &packet);
}

void observer_prepare(const struct observer *observer, struct pollfd slots[OBSERVER_SLOTS]) {
	slots[SLOT_LISTENER] = (struct pollfd){ observer->listener, POLLIN, 0 };
	slots[SLOT_TRACER] = (struct pollfd){ observer->tracer, POLLIN, 0 };
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		slots[SLOT_PACKETS + i] = (struct pollfd){ observer->packets[i], POLLIN, 0 };
}

void observer_serve(struct observer *observer, int link,
                    const struct pollfd slots[OBSERVER_SLOTS]) {
	if (slots[SLOT_LISTENER].revents & POLLIN)
		serve_listener(observer, link);
	if (slots[SLOT_TRACER].revents)
		serve_tracer(observer, link);
	for (int i = 0; i < OFFLINE_SOCKETS; i++)
		if (slots[SLOT_PACKETS + i].revents)
			serve_packet(observer, link, observer->packets[i]);
}

void observer_flush(struct observer *observer, int link) {
	struct pollfd slots[OBSERVER_SLOTS];
	observer_prepare(observer, slots);
	for (int i = 0; i < FLUSH_MAX && poll(slots, OBSERVER_SLOTS, 0) > 0; i++)
		observer_serve(observer, link, slots);
}
