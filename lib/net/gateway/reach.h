/* reach.h: how far the gateway trusts an address that it is asked to dial. */
#pragma once

#include "base/address.h"

enum reach {
	REACH_PUBLIC,
	REACH_PRIVATE,  /* allowed only if granted by address, or pinned */
	REACH_METADATA, /* a cloud's metadata service: never allowed */
};

enum reach reach_of(const struct address *address);
