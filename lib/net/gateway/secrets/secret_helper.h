/* secret_helper.h: runs the commands of --secret-cmd for the gateway, which cannot start processes.
 * Runs in: a process of its own, with the caller's rights. It distrusts the gateway: a request can
 * only select one of the caller's commands, and a host that the command was configured for. */
#pragma once

#include "spec/sandbox_spec.h"
#include "spec/secret_values.h"

struct secret_request {
	size_t ticket; /* the gateway's id for the request, echoed in the answer */
	size_t secret;
	struct destination place;
};

struct secret_reply {
	size_t ticket;
	bool has_value;
	char text[SECRET_MAX + 1]; /* the secret, or how the command failed */
};

/* Serves requests from a SOCK_SEQPACKET socket, one at a time, until the gateway closes it. */
_Noreturn void secret_helper_main(const struct sandbox_spec *spec, int channel);
