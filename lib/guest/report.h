/* report.h: checks a message that a guest sent. Runs in: the sandbox's init. */
#pragma once

#include "guest/link.h"
#include "sandbox/channel.h"

/* False unless it is one that an honest guest could send. Nothing else of it is copied. */
bool report_read(const struct buffer *bytes, struct message *message);
