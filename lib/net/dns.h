/* dns.h: reads the one question of a query, and answers it. Nothing is ever forwarded.
 * Runs in: the gateway, or with no grant the supervisor; both on hostile input. A plain run must
 * not load a DNS library, so this has only the C library's reading of names. */
#pragma once

#include <arpa/nameser.h>

#include "base/address.h"
#include "base/buffer.h"
#include "base/reader.h"

struct dns_question {
	char name[NS_MAXDNAME]; /* printable ASCII, with other bytes escaped */
	uint32_t type;
	struct reader query; /* the header and the question */
};

must_check bool dns_read(struct reader query, struct dns_question *question);
/* With no `address`, the answer is that the name does not exist. */
void dns_answer(const struct dns_question *question, const struct address *address,
                struct buffer *reply);
