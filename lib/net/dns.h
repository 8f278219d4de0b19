/* dns.h: reads and writes DNS messages with one question.
 * Runs in: the gateway, or the supervisor if the run has no network grant; both on hostile input.
 * It uses only libc's functions, so that an ordinary run need not load a DNS library. */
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
/* Passes on a name server's `answer`. If that is empty it reports a failure, and if it is larger
 * than `room` it tells the client to use TCP. */
void dns_relay(const struct dns_question *question, struct reader answer, size_t room,
               struct buffer *reply);

must_check bool dns_ask(const char *name, uint16_t type, struct buffer *query);
/* Returns how many addresses of an answer it put in `addresses`. */
size_t dns_read_addresses(struct reader answer, struct address *addresses, size_t room);

/* Over TCP, a message follows its length. dns_receive returns false once the stream has ended. */
void dns_frame(const struct buffer *message, struct buffer *framed);
must_check bool dns_receive(int fd, struct buffer *stream);
must_check bool dns_find_message(const struct buffer *stream, struct reader *message);
