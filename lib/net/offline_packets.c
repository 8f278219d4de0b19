#include "net/offline_packets.h"

#include "net/dns.h"
#include "net/gateway/http/rules.h"
#include "net/packets.h"

bool offline_packets_serve(int fd, struct egress_log **egress) {
	auto_buffer struct buffer reply = { 0 };
	struct dns_question question;
	struct packet packet;
	if (!packets_receive(fd, &packet))
		return false;
	if (packet.protocol == 0)
		return true;
	if (!*egress)
		*egress = egress_log_create();
	if (packet.protocol == IPPROTO_UDP && packet.port == NS_DEFAULTPORT &&
	    dns_read(packet.payload, &question)) {
		egress_log_refuse_lookup(*egress, question.name, question.type,
		                         &(struct verdict){ REASON_NOT_GRANTED, "" });
		dns_answer(&question, NULL, &reply);
	} else {
		const struct destination place = { .address = packet.target, .port = packet.port };
		rules_record_ungranted(*egress, packet.protocol, &place);
	}
	if (packet.protocol == IPPROTO_TCP || reply.size > 0)
		packets_answer(fd, &packet, &reply);
	return true;
}

void offline_packets_finish(int *fd, struct egress_log **egress) {
	while (*fd >= 0 && offline_packets_serve(*fd, egress))
		;
	if (*fd >= 0 && *egress)
		(*egress)->omitted += packets_lost(*fd);
	drop_fd(fd);
}
