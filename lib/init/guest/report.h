/* report.h: checks a message that a guest sent. Runs in: the sandbox's init. */
#pragma once

#include "init/guest/link.h"
#include "spec/protocol.h"

/* False unless it is one that an honest guest could send. Nothing else of it is copied. */
bool report_read(const struct buffer *bytes, struct message *message);
