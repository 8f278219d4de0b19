/* secret_helper.h: runs the commands of --secret-cmd for the gateway, which can start no process.
 * Runs in: a process of its own with the caller's rights, which distrusts the gateway's orders: an
 * order can only choose among the caller's commands and the hosts that each was given for. */
#pragma once

#include "spec/sandbox_spec.h"
#include "spec/secret_values.h"

struct mint_order {
	size_t ticket; /* comes back in the answer */
	size_t secret;
	struct destination place;
};

struct mint_answer {
	size_t ticket;
	bool is_minted;
	char text[SECRET_MAX + 1]; /* the secret, or what the command did instead */
};

/* Serves orders on a SOCK_SEQPACKET socket, one at a time, until the gateway is gone. */
_Noreturn void secret_helper_main(const struct sandbox_spec *spec, int channel);
