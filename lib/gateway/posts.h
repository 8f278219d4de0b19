/* posts.h: the sockets at which a program's connections, look-ups and stray packets arrive.
 * Runs in: the gateway. */
#pragma once

#include "gateway/gateway.h"

/* Takes `fd` over. */
int posts_add(struct gateway *gateway, enum post_kind kind, int fd, struct error *err);
/* Serves what is still waiting, once the program has ended. */
void posts_finish(struct gateway *gateway);
