/* fd_list.h: sends fixed-size records, with descriptors as SCM_RIGHTS, over a SOCK_SEQPACKET pair.
 * Both calls return -1 with errno set, which is EPIPE once the peer has closed. */
#pragma once

#include "base/alloc.h"

enum { FD_LIST_MAX = 16 };

struct fd_list {
	int fds[FD_LIST_MAX];
	size_t count;
};

void fd_list_close(struct fd_list *fds);
#define auto_fd_list __attribute__((cleanup(fd_list_close)))

/* `fds` may be NULL. */
int fd_list_send(int socket, const void *record, size_t size, const struct fd_list *fds);
int fd_list_receive(int socket, void *record, size_t size, struct fd_list *fds);
