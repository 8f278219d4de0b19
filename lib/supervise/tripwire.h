/* tripwire.h: records and refuses what a program with no network grant tries to send.
 * Runs in: the supervisor, on hostile packets. */
#pragma once

#include "report/ledger.h"

enum { TRIPWIRE_COUNT = 2 }; /* for TCP and for UDP */

/* Serves one packet of a socket from packets_open, and returns false if none was waiting.
 * `*ledger` is made at the first. */
bool tripwire_serve(int fd, struct ledger **ledger);
/* Serves the rest, and closes the socket. */
void tripwire_finish(int *fd, struct ledger **ledger);
