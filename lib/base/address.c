#include "base/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/alloc.h"
#include "base/strlist.h"
#include "base/text/text.h"

bool address_parse(const char *text, struct address *address) {
	*address = (struct address){ .family = strchr(text, ':') ? AF_INET6 : AF_INET };
	if (inet_pton(address->family, text, address->bytes) == 1)
		return true;
	address->family = 0;
	return false;
}

struct address address_literal(const char *text) {
	struct address address;
	if (!address_parse(text, &address))
		abort();
	return address;
}

struct address address_of(sa_family_t family, const void *bytes) {
	struct address address = { .family = family };
	memcpy(address.bytes, bytes, address_size(&address));
	return address;
}

struct address_text address_format(const struct address *address) {
	struct address_text written = { "" };
	inet_ntop(address->family, address->bytes, written.text, sizeof written.text);
	return written;
}

size_t address_size(const struct address *address) {
	return address->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

bool address_equal(const struct address *a, const struct address *b) {
	return a->family == b->family && memcmp(a->bytes, b->bytes, address_size(a)) == 0;
}

bool address_is_loopback(const struct address *address) {
	return address_in_any(address, "127.0.0.0/8 ::1");
}

bool address_parse_block(const char *text, struct block *block) {
	const size_t length = strcspn(text, "/");
	auto_free char *first = xcheck(strndup(text, length));
	if (!address_parse(first, &block->first))
		return false;
	const unsigned all = 8 * (unsigned)address_size(&block->first);
	block->bits = all;
	return text[length] == '\0' || text_to_number(text + length + 1, all, &block->bits);
}

bool address_in_block(const struct address *address, const struct block *block) {
	const size_t whole = block->bits / 8;
	const unsigned rest = block->bits % 8;
	return address->family != 0 && address->family == block->first.family &&
	       memcmp(address->bytes, block->first.bytes, whole) == 0 &&
	       (rest == 0 || (address->bytes[whole] ^ block->first.bytes[whole]) >> (8 - rest) == 0);
}

bool address_in_any(const struct address *address, const char *blocks) {
	auto_strlist struct strlist texts = { 0 };
	strlist_split(&texts, blocks, " ");
	for (size_t i = 0; i < texts.count; i++) {
		struct block block;
		if (!address_parse_block(texts.items[i], &block))
			abort();
		if (address_in_block(address, &block))
			return true;
	}
	return false;
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
                            union socket_address *into) {
	if (address->family == AF_INET) {
		into->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&into->v4.sin_addr, address->bytes, sizeof into->v4.sin_addr);
		return sizeof into->v4;
	}
	into->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	memcpy(&into->v6.sin6_addr, address->bytes, sizeof into->v6.sin6_addr);
	return sizeof into->v6;
}

struct address address_from_socket(const union socket_address *socket, uint16_t *port) {
	const bool is_v4 = socket->any.sa_family == AF_INET;
	*port = ntohs(is_v4 ? socket->v4.sin_port : socket->v6.sin6_port);
	return is_v4 ? address_of(AF_INET, &socket->v4.sin_addr)
	             : address_of(AF_INET6, &socket->v6.sin6_addr);
}
