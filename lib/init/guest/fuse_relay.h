/* fuse_relay.h: mounts the host's file server. A thread carries each request from /dev/fuse over
 * the link, and its reply back. Runs in: a virtual machine's init. */
#pragma once

#include "base/error.h"

int fuse_relay_mount(int link, const char *target, struct error *err);
