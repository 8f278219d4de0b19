/* address.h: IP addresses of either family, and blocks of them. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* An IPv4-mapped address is of AF_INET6, and is in no IPv4 block. */
struct address {
	sa_family_t family; /* 0 for no address */
	uint8_t bytes[16];
};

struct block {
	struct address first;
	unsigned bits;
};

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

bool address_parse(const char *text, struct address *address);
/* Parses an address that is a constant in the source. Aborts if it is malformed. */
struct address address_literal(const char *text);
struct address address_of(sa_family_t family, const void *bytes);
struct address_text address_format(const struct address *address);
size_t address_size(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);
bool address_is_loopback(const struct address *address);

/* ADDRESS/BITS, or an address alone. */
bool address_parse_block(const char *text, struct block *block);
bool address_in_block(const struct address *address, const struct block *block);
/* `blocks` are separated by spaces. */
bool address_in_any(const struct address *address, const char *blocks);

/* Returns the size that bind and connect want. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
                            union socket_address *into);
struct address address_from_socket(const union socket_address *socket, uint16_t *port);
