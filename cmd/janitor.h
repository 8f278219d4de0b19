/* janitor.h: a process that ends a session when its owner exits, even by SIGKILL. It waits for EOF
 * on a socket whose other end only the owner has. */
#pragma once

#include "base/error.h"

/* Returns the owner's end. The session need not exist yet. */
int janitor_start(const char *name, struct error *err);
/* Has the session ended now, waits for that, and closes `janitor`. */
int janitor_finish(int janitor, struct error *err);
