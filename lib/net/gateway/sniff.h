/* sniff.h: tells from a client's first bytes which protocol it speaks, and for TLS which name it
 * wants. Runs in: the gateway, on hostile input. OpenSSL cannot do this without taking part in the
 * handshake, and a run that only relays does not load it. */
#pragma once

#include "base/host.h"
#include "base/reader.h"

enum { SNIFF_MAX = 16384 }; /* By then there is an answer. */

enum sniffed {
	SNIFF_UNDECIDED, /* a line that may yet turn out to be HTTP's */
	SNIFF_PART_OF_HELLO,
	SNIFF_HELLO,
	SNIFF_BAD_HELLO,
	SNIFF_HTTP,
	SNIFF_OTHER,
};

/* With SNIFF_HELLO, `claimed` gets the server name, or is zeroed if there is none. On a web port,
 * what only resembles TLS or HTTP is held to their rules too. */
enum sniffed sniff(struct reader first, bool is_web_port, struct destination *claimed);
