#include "net/offline_packets.h"

#include "net/dns.h"
#include "net/gateway/http/rules.h"

static bool is_lookup(const struct packet *packet, struct dns_question *question) {
	return packet->protocol == IPPROTO_UDP && packet->port == NS_DEFAULTPORT &&
	       dns_read(packet->payload, question);
}

void offline_packets_record(const struct packet *packet, struct egress_log **egress) {
	const struct destination place = { .address = packet->target, .port = packet->port };
	struct dns_question question;
	if (!*egress)
		*egress = egress_log_create();
	if (is_lookup(packet, &question))
		egress_log_refuse_lookup(*egress, question.name, question.type,
		                         &(struct verdict){ REASON_NOT_GRANTED, "" });
	else
		rules_record_ungranted(*egress, packet->protocol, &place);
}

void offline_packets_refuse(int fd, const struct packet *packet) {
	auto_buffer struct buffer reply = { 0 };
	struct dns_question question;
	if (is_lookup(packet, &question))
		dns_answer(&question, NULL, &reply);
	if (packet->protocol == IPPROTO_TCP || reply.size > 0)
		packets_answer(fd, packet, &reply);
}

bool offline_packets_serve(int fd, struct egress_log **egress) {
	struct packet packet;
	if (!packets_receive(fd, &packet))
		return false;
	if (packet.protocol != 0) {
		offline_packets_record(&packet, egress);
		offline_packets_refuse(fd, &packet);
	}
	return true;
}

void offline_packets_finish(int *fd, struct egress_log **egress) {
	while (*fd >= 0 && offline_packets_serve(*fd, egress))
		;
	if (*fd >= 0 && *egress)
		(*egress)->omitted += packets_lost(*fd);
	drop_fd(fd);
}
