/* relay.h: the thread that relays the guest init's messages and the program's streams over the
 * link. Runs in: the guest. */
#pragma once

#include "base/error.h"

/* Replaces the standard streams with pipes and starts the thread. Returns init's end of a channel
 * that carries the messages of spec/protocol.h. */
int relay_start(int link, struct error *err);
