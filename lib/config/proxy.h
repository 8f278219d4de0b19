/* proxy.h: the caller's HTTPS_PROXY and NO_PROXY. Runs in: the supervisor and the gateway. */
#pragma once

#include "base/host.h"

struct proxy {
	struct destination place; /* its port is 0 if there is no proxy */
	char *login;              /* USER:PASSWORD in base64, or NULL */
	const char *exceptions;
};

int proxy_from_environment(struct proxy *proxy, struct error *err);
/* Whether `place` is reached through the proxy. */
bool proxy_serves(const struct proxy *proxy, const struct destination *place);
void proxy_free(struct proxy *proxy);
