/* notify.h: records and answers the calls that the filter refuses. Runs in: the supervisor.
 * It reads only a call's number, never the program's memory, and never lets a call through. */
#pragma once

#include "report/result.h"

/* Serves one call, if one is waiting. */
int notify_serve(int listener, struct denials *denied, struct error *err);
