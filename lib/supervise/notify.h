/* notify.h: records and answers the calls that the filter refuses. Runs in: the supervisor.
 * No call is ever let through: what the program's memory says can change after it is read. */
#pragma once

#include "report/result.h"
#include "supervise/emulate.h"

/* Serves one call, if one is waiting. */
int notify_serve(int listener, const struct emulator *emulator, struct denials *denied,
                 struct error *err);
