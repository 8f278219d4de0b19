#include "init/guest/fuse_relay.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/io/file.h"
#include "init/fuse/messages.h"
#include "init/guest/root.h"

static struct { int device, link; } ends;

/* Without its files the guest is of no use, and the outer init reports its end. */
static void *run_relay(void *unused) {
	static char bytes[FUSE_MESSAGE_MAX];
	for (;;) {
		struct fuse_in_header header;
		ssize_t size = read(ends.device, bytes, sizeof bytes);
		if (size < 0 && (errno == EINTR || errno == ENOENT))
			continue;
		if (size < (ssize_t)sizeof header || file_write_all(ends.link, bytes, (size_t)size) < 0)
			_exit(EXIT_FAILURE);
		memcpy(&header, bytes, sizeof header);
		if (!fuse_has_reply(header.opcode))
			continue;
		if ((size = fuse_receive(ends.link, bytes)) < 0)
			_exit(EXIT_FAILURE);
		(void)!write(ends.device, bytes, (size_t)size); /* Its caller may have been killed. */
	}
	return unused;
}

/* The host checks permissions, since its server has just the rights of the sandbox's user. */
int fuse_relay_mount(int link, const char *target, struct error *err) {
	ends.link = link;
	if ((ends.device = open("/dev/fuse", O_RDWR | O_CLOEXEC)) < 0)
		return error_host(err, "open /dev/fuse in the guest");
	auto_free char *options =
		xasprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,max_read=%d", ends.device,
	              FUSE_DATA_MAX);
	if (root_mount("fuse", "host", target, options, err) < 0)
		return -1;
	sigset_t all;
	pthread_t thread;
	sigfillset(&all); /* As in relay.c, the thread inherits this mask. */
	if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
	    (errno = pthread_create(&thread, NULL, run_relay, NULL)) != 0)
		return error_host(err, "start the guest's file relay");
	return 0;
}
