/* report.h: checks a message that a guest sent. Runs in: the sandbox's init. */
#pragma once

#include "init/guest/link.h"
#include "spec/protocol.h"

/* Returns false unless `bytes` is a message that an honest guest could send. Copies only the fields
 * that its kind uses into `message`, after checking them. */
bool report_read(const struct buffer *bytes, struct message *message);
