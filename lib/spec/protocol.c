#include "spec/protocol.h"

int channel_send(int channel, const struct message *message, const struct fd_list *fds,
                 struct error *err) {
	if (fd_list_send(channel, message, sizeof *message, fds) < 0)
		return error_host(err, "send on the sandbox's channel");
	return 0;
}

int channel_receive(int channel, struct message *message, struct fd_list *fds, struct error *err) {
	if (fd_list_receive(channel, message, sizeof *message, fds) < 0)
		return error_host(err, "receive on the sandbox's channel");
	return 0;
}
