/* relay.h: the thread that ties a guest's init and program to the link. Runs in: the guest. */
#pragma once

#include "base/error.h"

/* Makes pipes the standard streams, and returns init's end of a channel as sandbox/channel.h has.
 */
int relay_start(int link, struct error *err);
