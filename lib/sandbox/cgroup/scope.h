/* scope.h: asks systemd for a delegated scope that holds only this process.
 * Runs in: the supervisor. libsystemd is loaded with dlopen(3), so runs that need no scope do not
 * pay for it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

bool scope_is_offered(void);
/* Returns the unit's name for the caller to free, or NULL. systemd removes it once it is empty. */
char *scope_enter(struct error *err);
