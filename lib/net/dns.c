#include "net/dns.h"

#include <resolv.h>

enum { IS_ANSWER = 0x8000, OPCODE = 0x7800, IS_AUTHORITY = 0x400, RECURSION = 0x180 };
enum { IS_TRUNCATED = 0x200, WANTS_RECURSION = 0x100 };

bool dns_read(struct reader query, struct dns_question *question) {
	struct reader in = query;
	uint32_t flags, questions;
	if (!reader_take(&in, 2, NULL) || !reader_number(&in, 2, &flags) ||
	    !reader_number(&in, 2, &questions) || !reader_take(&in, 6, NULL) ||
	    (flags & (IS_ANSWER | OPCODE)) || questions != 1)
		return false;
	const int size = dn_expand(query.next, query.next + query.left, in.next, question->name,
	                           sizeof question->name);
	return size > 0 && reader_take(&in, (size_t)size, NULL) &&
	       reader_number(&in, 2, &question->type) && reader_take(&in, 2, NULL) &&
	       reader_take(&query, query.left - in.left, &question->query);
}

static void start_reply(const struct dns_question *question, uint16_t flags, uint16_t records,
                        struct buffer *reply) {
	const uint16_t header[] = { htons(flags), htons(1), htons(records), 0, 0 };
	buffer_add(reply, question->query.next, 2);
	buffer_add(reply, header, sizeof header);
	buffer_add(reply, question->query.next + NS_HFIXEDSZ, question->query.left - NS_HFIXEDSZ);
}

void dns_answer(const struct dns_question *question, const struct address *address,
                struct buffer *reply) {
	const uint16_t first_name = 0xc000 | NS_HFIXEDSZ, seconds = DNS_TTL_SECONDS;
	const bool has_record = address && question->type == ns_t_a;
	const uint16_t flags = IS_ANSWER | IS_AUTHORITY | RECURSION | (address ? 0 : ns_r_nxdomain);
	const uint16_t record[] = { htons(first_name), htons(ns_t_a),     htons(ns_c_in), 0,
		                        htons(seconds),    htons(NS_INADDRSZ) };
	start_reply(question, flags, has_record, reply);
	if (has_record) {
		buffer_add(reply, record, sizeof record);
		buffer_add(reply, address->bytes, NS_INADDRSZ);
	}
}

void dns_relay(const struct dns_question *question, struct reader answer, size_t room,
               struct buffer *reply) {
	if (answer.left < NS_HFIXEDSZ || answer.left > room) {
		start_reply(question,
		            IS_ANSWER | RECURSION | (answer.left > room ? IS_TRUNCATED : ns_r_servfail), 0,
		            reply);
		return;
	}
	buffer_add(reply, question->query.next, 2);
	buffer_add(reply, answer.next + 2, answer.left - 2);
}

bool dns_ask(const char *name, uint16_t type, struct buffer *query) {
	const uint16_t header[] = { 0, htons(WANTS_RECURSION), htons(1), 0, 0, 0 };
	const uint16_t kind[] = { htons(type), htons(ns_c_in) };
	unsigned char labels[NS_MAXCDNAME];
	const int size = dn_comp(name, labels, sizeof labels, NULL, NULL);
	if (size < 0)
		return false;
	buffer_add(query, header, sizeof header);
	buffer_add(query, labels, (size_t)size);
	buffer_add(query, kind, sizeof kind);
	return true;
}

static bool skip_name(struct reader *in) {
	const int size = dn_skipname(in->next, in->next + in->left);
	return size > 0 && reader_take(in, (size_t)size, NULL);
}

size_t dns_read_addresses(struct reader answer, struct address *addresses, size_t room) {
	struct reader in = answer;
	uint32_t records, type;
	size_t count = 0;
	struct reader data;
	if (!reader_take(&in, 6, NULL) || !reader_number(&in, 2, &records) ||
	    !reader_take(&in, 4, NULL) || !skip_name(&in) || !reader_take(&in, NS_QFIXEDSZ, NULL))
		return 0;
	while (records-- > 0 && count < room && skip_name(&in) && reader_number(&in, 2, &type) &&
	       reader_take(&in, 6, NULL) && reader_field(&in, 2, &data)) {
		if ((type == ns_t_a && data.left == NS_INADDRSZ) ||
		    (type == ns_t_aaaa && data.left == NS_IN6ADDRSZ))
			addresses[count++] = address_of(type == ns_t_a ? AF_INET : AF_INET6, data.next);
	}
	return count;
}

void dns_frame(const struct buffer *message, struct buffer *framed) {
	buffer_add(framed, &(uint16_t){ htons((uint16_t)message->size) }, NS_INT16SZ);
	buffer_add(framed, message->data, message->size);
}

bool dns_receive(int fd, struct buffer *stream) {
	char chunk[4096];
	const ssize_t size = recv(fd, chunk, sizeof chunk, 0);
	if (size > 0)
		buffer_add(stream, chunk, (size_t)size);
	return size > 0 || (size < 0 && errno == EAGAIN);
}

bool dns_find_message(const struct buffer *stream, struct reader *message) {
	return reader_field(&(struct reader){ (const uint8_t *)stream->data, stream->size }, NS_INT16SZ,
	                    message);
}
