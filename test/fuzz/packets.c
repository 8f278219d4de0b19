/* An IP packet, and the DNS query in it. */
#include "net/packets.h"
#include "base/text/text.h"
#include "fuzz.h"
#include "net/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_buffer struct buffer reply = { 0 };
	struct dns_question question;
	struct packet packet;
	if (packets_parse_attempt((struct reader){ data, size }, &packet))
		require(packet.protocol == IPPROTO_TCP || packet.protocol == IPPROTO_UDP);
	if (!packets_parse((struct reader){ data, size }, &packet))
		return 0;
	require(packet.payload.next + packet.payload.left == data + size);
	struct address addresses[2];
	require(dns_read_addresses(packet.payload, addresses, 2) <= 2);
	if (dns_read(packet.payload, &question)) {
		require(!text_has_control(question.name, strlen(question.name)));
		dns_answer(&question, size % 2 ? &packet.target : NULL, &reply);
		require(reply.size <= packet.payload.left + 16);
		require(!dns_read((struct reader){ (const uint8_t *)reply.data, reply.size }, &question));
	}
	packets_answer(-1, &packet, &reply);
	return 0;
}
