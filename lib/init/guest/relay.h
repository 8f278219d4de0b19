/* relay.h: the thread that stands in for the supervisor and its workers. It carries the guest
 * init's messages and each command's streams over the link. Runs in: the guest. */
#pragma once

#include "init/guest/state.h"

/* Starts the thread. Returns init's end of a channel that carries the messages of
 * spec/protocol.h. */
int relay_start(const struct guest *guest, struct error *err);
