#include "base/io/fd_list.h"

#include <string.h>
#include <sys/socket.h>

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(FD_LIST_MAX * sizeof(int))];
};

void fd_list_close(struct fd_list *fds) {
	while (fds->count > 0)
		drop_fd(&fds->fds[--fds->count]);
}

int fd_list_send(int socket, const void *record, size_t size, const struct fd_list *fds) {
	struct iovec body = { .iov_len = size };
	memcpy(&body.iov_base, &record, sizeof record); /* iov_base is not const. */
	union control control = { 0 };
	struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };
	if (fds && fds->count > 0) {
		const size_t fds_size = fds->count * sizeof(int);
		control.header = (struct cmsghdr){
			.cmsg_len = CMSG_LEN(fds_size),
			.cmsg_level = SOL_SOCKET,
			.cmsg_type = SCM_RIGHTS,
		};
		memcpy(control.space + CMSG_LEN(0), fds->fds, fds_size);
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_SPACE(fds_size);
	}
	if (TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) >= 0)
		return 0;
	if (errno == ECONNRESET)
		errno = EPIPE;
	return -1;
}

static ssize_t receive(int socket, struct msghdr *packet) {
	ssize_t size;
	/* If the peer closed with a message unread, recvmsg fails once with ECONNRESET before it
	 * returns the messages that the peer had sent. */
	do
		size = recvmsg(socket, packet, MSG_CMSG_CLOEXEC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	return size;
}

int fd_list_receive(int socket, void *record, size_t size, struct fd_list *fds) {
	union control control = { 0 };
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ record, size },
		.msg_iovlen = 1,
		.msg_control = fds ? &control : NULL,
		.msg_controllen = fds ? sizeof control : 0,
	};
	const ssize_t received = receive(socket, &packet);
	if (received > 0 && fds && control.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->fds, control.space + CMSG_LEN(0), fds->count * sizeof(int));
	}
	if (received == (ssize_t)size && !(packet.msg_flags & MSG_CTRUNC))
		return 0;
	if (received >= 0)
		errno = received == 0 ? EPIPE : packet.msg_flags & MSG_CTRUNC ? EMFILE : EPROTO;
	return -1;
}
