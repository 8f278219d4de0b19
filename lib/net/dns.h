/* dns.h: parses a DNS query with one question, and answers it. No query is ever forwarded.
 * Runs in: the gateway, or the supervisor if the run has no network grant; both on hostile input.
 * It uses only libc's dn_expand, so that an ordinary run need not load a DNS library. */
#pragma once

#include <arpa/nameser.h>

#include "base/address.h"
#include "base/buffer.h"
#include "base/reader.h"

enum { DNS_TTL_SECONDS = 60 }; /* For how long the program may keep an answer. */

struct dns_question {
	char name[NS_MAXDNAME]; /* printable ASCII, with other bytes escaped */
	uint32_t type;
	struct reader query; /* the header and the question */
};

must_check bool dns_read(struct reader query, struct dns_question *question);
/* With no `address`, the answer is that the name does not exist. */
void dns_answer(const struct dns_question *question, const struct address *address,
                struct buffer *reply);
