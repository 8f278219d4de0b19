#include "sandbox/channel.h"

#include <string.h>
#include <sys/socket.h>

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(PARCEL_MAX_FDS * sizeof(int))];
};

void parcel_close(struct parcel *parcel) {
	while (parcel->count > 0)
		drop_fd(&parcel->fds[--parcel->count]);
}

int channel_send(int channel, const struct message *message, const struct parcel *parcel,
                 struct error *err) {
	struct message copy = *message;
	union control control = { 0 };
	struct msghdr packet = { .msg_iov = &(struct iovec){ &copy, sizeof copy }, .msg_iovlen = 1 };
	if (parcel && parcel->count > 0) {
		const size_t size = parcel->count * sizeof(int);
		control.header = (struct cmsghdr){
			.cmsg_len = CMSG_LEN(size),
			.cmsg_level = SOL_SOCKET,
			.cmsg_type = SCM_RIGHTS,
		};
		memcpy(control.space + CMSG_LEN(0), parcel->fds, size);
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_SPACE(size);
	}
	if (TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) >= 0)
		return 0;
	if (errno == ECONNRESET)
		errno = EPIPE;
	return error_host(err, "send on the sandbox's channel");
}

static ssize_t receive(int channel, struct msghdr *packet) {
	ssize_t size;
	/* A peer that left a message unread causes one ECONNRESET, ahead of its own last words. */
	do
		size = recvmsg(channel, packet, MSG_CMSG_CLOEXEC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	return size;
}

int channel_receive(int channel, struct message *message, struct parcel *parcel,
                    struct error *err) {
	union control control = { 0 };
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ message, sizeof *message },
		.msg_iovlen = 1,
		.msg_control = parcel ? &control : NULL,
		.msg_controllen = parcel ? sizeof control : 0,
	};
	const ssize_t size = receive(channel, &packet);
	if (size > 0 && parcel && control.header.cmsg_type == SCM_RIGHTS) {
		parcel->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(parcel->fds, control.space + CMSG_LEN(0), parcel->count * sizeof(int));
	}
	if (size == sizeof *message && !(packet.msg_flags & MSG_CTRUNC))
		return 0;
	if (size >= 0)
		errno = size == 0 ? EPIPE : packet.msg_flags & MSG_CTRUNC ? EMFILE : EPROTO;
	return error_host(err, "receive on the sandbox's channel");
}
