/* template.h: a Python that has imported its modules, and is forked into each fresh sandbox.
 *
 * It runs in a sandbox of its own, with the same root and no network. The sandboxes that it serves
 * are nested in that one's user and PID namespaces, since only then can its children join them. To
 * that end it keeps CAP_SYS_ADMIN in its user namespace, and has neither Landlock nor a filter,
 * which its children would inherit. It runs only the caller's toolchain, and is sent nothing but
 * descriptors. rootfs/skeleton/etc/agentrun/warm/agentrun_template.py is its side of all this. */
#pragma once

#include "base/digest.h"
#include "spec/idmap.h"

enum template_fd {
	TEMPLATE_SOCKET, /* takes orders; the template exits once every copy is closed */
	TEMPLATE_USER_NAMESPACE,
	TEMPLATE_PID_NAMESPACE,
	TEMPLATE_FD_COUNT,
};

struct template {
	int fds[TEMPLATE_FD_COUNT];
	struct host_identity identity;
	struct digest fingerprint; /* of all that the interpreter was started with */
};
