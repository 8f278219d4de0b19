/* sniff.h: tells from a client's first bytes which protocol it speaks, and for TLS which name it
 * wants. Runs in: the gateway, on hostile input. OpenSSL cannot do this without taking part in the
 * handshake, and a run that only relays does not load it. */
#pragma once

#include "base/host.h"
#include "base/reader.h"

enum { SNIFF_MAX = 16384 }; /* With this many bytes, sniff always decides. */

enum sniffed {
	SNIFF_UNDECIDED, /* a line that may yet turn out to be HTTP's */
	SNIFF_PART_OF_HELLO,
	SNIFF_HELLO,
	SNIFF_BAD_HELLO,
	SNIFF_HTTP,
	SNIFF_OTHER,
};

/* With SNIFF_HELLO, `claimed` gets the server name, or is zeroed if there is none. On ports 80 and
 * 443 (`is_web_port`), input that merely resembles TLS or HTTP is classed as such, so it gets the
 * same checks. */
enum sniffed sniff(struct reader first, bool is_web_port, struct destination *claimed);
