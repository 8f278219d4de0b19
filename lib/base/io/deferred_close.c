#include "base/io/deferred_close.h"

#include <sys/socket.h>

#include "base/io/fd_list.h"

/* A socket that is in its own queue is garbage, and the closing of another starts the collector.
 * That has a worker since Linux 6.9; before, or if a step fails, the caller does the work. */
void deferred_close(int *fd) {
	int ends[2] = { -1, -1 };
	if (*fd >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		fd_list_send(ends[0], "", 1, &(struct fd_list){ { ends[1], *fd }, 2 });
	drop_fd(fd);
	drop_fd(&ends[1]);
	drop_fd(&ends[0]);
}
