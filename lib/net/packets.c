#include "net/packets.h"

#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

#include "spec/protocol.h"

enum { TCP_FLAGS_AT = 13 };

/* clang-format off */
static struct sock_filter v4_filter[] = {
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, daddr)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 7, 0),
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, protocol)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 4, 0),
	BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
	BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_AT),
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, PACKET_KEPT_BYTES),
	BPF_STMT(BPF_RET | BPF_K, 0),
};

/* An IPv6 raw socket gets no IP header. */
static struct sock_filter v6_tcp_filter[] = {
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, TCP_FLAGS_AT),
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, PACKET_KEPT_BYTES),
	BPF_STMT(BPF_RET | BPF_K, 0),
};
/* clang-format on */

int packets_open(int family, int protocol) {
	return socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
}

static int option_of(int fd, int name) {
	int value = -1;
	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value });
	return value;
}

int packets_arm(int fd) {
	const int on = 1;
	const bool is_v4 = option_of(fd, SO_DOMAIN) == AF_INET;
	const struct sock_fprog filter = { is_v4 ? COUNT_OF(v4_filter) : COUNT_OF(v6_tcp_filter),
		                               is_v4 ? v4_filter : v6_tcp_filter };
	if (setsockopt(fd, is_v4 ? SOL_IP : SOL_IPV6, is_v4 ? IP_HDRINCL : IPV6_RECVPKTINFO, &on,
	               sizeof on) < 0)
		return -1;
	if (!is_v4 && option_of(fd, SO_PROTOCOL) == IPPROTO_UDP)
		return 0;
	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

static bool parse_transport(struct reader in, struct packet *packet) {
	uint32_t source_port, port;
	/* UDP has its length and checksum where TCP has its sequence number. */
	if (!reader_number(&in, 2, &source_port) || !reader_number(&in, 2, &port) ||
	    !reader_number(&in, 4, &packet->sequence))
		return false;
	packet->source_port = (uint16_t)source_port;
	packet->port = (uint16_t)port;
	packet->payload = in;
	return true;
}

bool packets_parse(struct reader in, struct packet *packet) {
	struct reader bytes;
	struct iphdr header;
	if (!reader_take(&in, sizeof header, &bytes))
		return false;
	memcpy(&header, bytes.next, sizeof header);
	*packet = (struct packet){
		.protocol = header.protocol,
		.source = address_of(AF_INET, &header.saddr),
		.target = address_of(AF_INET, &header.daddr),
	};
	const size_t size = 4 * (size_t)header.ihl;
	return size >= sizeof header && reader_take(&in, size - sizeof header, NULL) &&
	       parse_transport(in, packet);
}

bool packets_parse_attempt(struct reader in, struct packet *packet) {
	enum { AFTER_SEQUENCE = 8 }; /* where the payload starts, in a TCP header */
	struct reader rest;
	struct iphdr header;
	uint32_t flags = 0;
	if (!packets_parse(in, packet))
		return false;
	memcpy(&header, in.next, sizeof header);
	if (header.version != 4 || (ntohs(header.frag_off) & IP_OFFMASK) != 0)
		return false;
	rest = packet->payload;
	return packet->protocol == IPPROTO_UDP ||
	       (packet->protocol == IPPROTO_TCP &&
	        reader_take(&rest, TCP_FLAGS_AT - AFTER_SEQUENCE, NULL) &&
	        reader_number(&rest, 1, &flags) && (flags & (TH_SYN | TH_ACK)) == TH_SYN);
}

static bool parse_v6(int fd, struct reader in, struct cmsghdr *note, struct packet *packet) {
	struct in6_pktinfo info;
	memcpy(&info, CMSG_DATA(note), sizeof info);
	*packet = (struct packet){ option_of(fd, SO_PROTOCOL),
		                       .target = address_of(AF_INET6, &info.ipi6_addr) };
	return parse_transport(in, packet);
}

bool packets_receive(int fd, struct packet *packet) {
	static uint8_t bytes[PACKET_KEPT_BYTES];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	} control = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ bytes, sizeof bytes },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof control,
	};
	const ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT);
	if (size < 0)
		return false;
	const struct reader in = { bytes, (size_t)size };
	if (!(control.header.cmsg_type == IPV6_PKTINFO ? parse_v6(fd, in, &control.header, packet)
	                                               : packets_parse(in, packet)))
		*packet = (struct packet){ 0 };
	return true;
}

uint64_t packets_lost(int fd) {
	uint32_t facts[SK_MEMINFO_VARS] = { 0 };
	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, facts, &(socklen_t){ sizeof facts });
	return facts[SK_MEMINFO_DROPS];
}

/* RFC 1071, for an even size. */
static uint16_t checksum(const void *bytes, size_t size) {
	uint32_t sum = 0;
	for (size_t at = 0; at < size; at += sizeof(uint16_t)) {
		uint16_t word;
		memcpy(&word, (const char *)bytes + at, sizeof word);
		sum += word;
	}
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)~sum;
}

static uint16_t tcp_checksum(const struct iphdr *ip, const struct tcphdr *tcp) {
	const struct {
		uint32_t source, target;
		uint16_t protocol, size;
		struct tcphdr tcp;
	} covered = { ip->saddr, ip->daddr, htons(IPPROTO_TCP), htons(sizeof *tcp), *tcp };
	return checksum(&covered, sizeof covered);
}

/* UDP's checksum is optional. */
void packets_answer(int fd, const struct packet *packet, const struct buffer *payload) {
	auto_buffer struct buffer reply = { 0 };
	struct iphdr ip = { .version = 4, .ihl = 5, .ttl = 64, .protocol = (uint8_t)packet->protocol };
	const size_t carried = packet->protocol == IPPROTO_TCP ? sizeof(struct tcphdr)
	                                                       : sizeof(struct udphdr) + payload->size;
	memcpy(&ip.saddr, packet->target.bytes, sizeof ip.saddr);
	memcpy(&ip.daddr, packet->source.bytes, sizeof ip.daddr);
	ip.tot_len = htons((uint16_t)(sizeof ip + carried));
	ip.check = checksum(&ip, sizeof ip);
	buffer_add(&reply, &ip, sizeof ip);
	if (packet->protocol == IPPROTO_TCP) {
		struct tcphdr tcp = {
			.th_sport = htons(packet->port),
			.th_dport = htons(packet->source_port),
			.th_ack = htonl(packet->sequence + 1),
			.th_off = sizeof tcp / 4,
			.th_flags = TH_RST | TH_ACK,
		};
		tcp.th_sum = tcp_checksum(&ip, &tcp);
		buffer_add(&reply, &tcp, sizeof tcp);
	} else {
		const struct udphdr udp = {
			.uh_sport = htons(packet->port),
			.uh_dport = htons(packet->source_port),
			.uh_ulen = htons((uint16_t)carried),
		};
		buffer_add(&reply, &udp, sizeof udp);
		buffer_add(&reply, payload->data, payload->size);
	}
	union socket_address to;
	const socklen_t size = address_to_socket(&packet->source, 0, &to);
	if (sendto(fd, reply.data, reply.size, MSG_DONTWAIT, &to.any, size) < 0 && errno == ENOTSOCK)
		(void)!write(fd, reply.data, reply.size);
}
