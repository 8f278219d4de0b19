#include "net/dns.h"

#include <resolv.h>

enum { IS_ANSWER = 0x8000, OPCODE = 0x7800, IS_AUTHORITY = 0x400, RECURSION = 0x180 };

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

void dns_answer(const struct dns_question *question, const struct address *address,
                struct buffer *reply) {
	const uint16_t first_name = 0xc000 | NS_HFIXEDSZ, seconds = DNS_TTL_SECONDS;
	const bool has_record = address && question->type == ns_t_a;
	const uint16_t flags = IS_ANSWER | IS_AUTHORITY | RECURSION | (address ? 0 : ns_r_nxdomain);
	const uint16_t header[] = { htons(flags), htons(1), htons(has_record), 0, 0 };
	const uint16_t record[] = { htons(first_name), htons(ns_t_a),     htons(ns_c_in), 0,
		                        htons(seconds),    htons(NS_INADDRSZ) };
	buffer_add(reply, question->query.next, 2);
	buffer_add(reply, header, sizeof header);
	buffer_add(reply, question->query.next + NS_HFIXEDSZ, question->query.left - NS_HFIXEDSZ);
	if (has_record) {
		buffer_add(reply, record, sizeof record);
		buffer_add(reply, address->bytes, NS_INADDRSZ);
	}
}
