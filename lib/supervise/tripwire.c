#include "supervise/tripwire.h"

#include "gateway/dns.h"
#include "gateway/judge.h"
#include "gateway/packets.h"

bool tripwire_serve(int fd, struct ledger **ledger) {
	auto_buffer struct buffer reply = { 0 };
	struct dns_question question;
	struct packet packet;
	if (!packets_receive(fd, &packet))
		return false;
	if (packet.protocol == 0)
		return true;
	if (!*ledger)
		*ledger = ledger_create();
	if (packet.protocol == IPPROTO_UDP && packet.port == NS_DEFAULTPORT &&
	    dns_read(packet.payload, &question)) {
		ledger_refuse_lookup(*ledger, question.name, question.type,
		                     &(struct verdict){ REASON_NOT_GRANTED, "" });
		dns_answer(&question, NULL, &reply);
	} else {
		const struct destination place = { .address = packet.target, .port = packet.port };
		judge_record_ungranted(*ledger, packet.protocol, &place);
	}
	if (packet.protocol == IPPROTO_TCP || reply.size > 0)
		packets_answer(fd, &packet, &reply);
	return true;
}

void tripwire_finish(int *fd, struct ledger **ledger) {
	while (*fd >= 0 && tripwire_serve(*fd, ledger))
		;
	if (*fd >= 0 && *ledger)
		(*ledger)->omitted += packets_lost(*fd);
	drop_fd(fd);
}
