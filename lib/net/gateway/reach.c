#include "net/gateway/reach.h"

#include "base/alloc.h"

static const char metadata[] = "169.254.169.254 "              /* most clouds */
							   "169.254.170.2 169.254.170.23 " /* AWS: ECS, EKS */
							   "fd00:ec2::254 fd00:ec2::23 "
							   "fd20:ce::254 "                      /* Google */
							   "168.63.129.16 "                     /* Azure */
							   "100.100.100.200 "                   /* Alibaba */
							   "192.0.0.192 fd00:c1::a9fe:a9fe "    /* Oracle */
							   "169.254.0.23 "                      /* Tencent */
							   "169.254.42.42 fd00:42::42 "         /* Scaleway */
							   "fe80::a9fe:a9fe fd00:a9fe:a9fe::1"; /* OpenStack, Akamai */

static const char private_v4[] = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 "
								 "172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 "
								 "224.0.0.0/3";

/* IPv6 prefixes that embed an IPv4 address at byte `offset`. Only NAT64's well-known prefix and
 * 6to4 are legitimate ways to reach a public address; the others count as private. */
static const struct {
	const char *block;
	size_t offset;
	enum reach at_best;
} carriers[] = {
	{ "::ffff:0:0/96", 12, REACH_PRIVATE },   { "::/96", 12, REACH_PRIVATE },
	{ "::ffff:0:0:0/96", 12, REACH_PRIVATE }, { "64:ff9b::/96", 12, REACH_PUBLIC },
	{ "64:ff9b:1::/48", 12, REACH_PRIVATE },  { "2002::/16", 2, REACH_PUBLIC },
};

enum reach reach_of(const struct address *address) {
	if (address_in_any(address, metadata))
		return REACH_METADATA;
	if (address->family == AF_INET)
		return address_in_any(address, private_v4) ? REACH_PRIVATE : REACH_PUBLIC;
	for (size_t i = 0; i < COUNT_OF(carriers); i++) {
		if (address_in_any(address, carriers[i].block)) {
			const struct address inner = address_of(AF_INET, address->bytes + carriers[i].offset);
			const enum reach reach = reach_of(&inner);
			return reach == REACH_PUBLIC ? carriers[i].at_best : reach;
		}
	}
	/* Only global unicast is public, except for Teredo and the benchmarking block. */
	return address_in_any(address, "2000::/3") && !address_in_any(address, "2001::/32 2001:2::/48")
	           ? REACH_PUBLIC
	           : REACH_PRIVATE;
}
