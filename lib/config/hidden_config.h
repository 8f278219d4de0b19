/* hidden_config.h: explains a failure that a hidden file of the host's /etc may have caused.
 * Runs in: the supervisor. */
#pragma once

#include "config/request.h"

/* A hint for the first such file that the hostile `errors` name, or NULL. The caller frees it. A
 * locked run gets none, since it must not learn what the host has. */
char *hidden_config_hint(const struct request *request, const char *errors);
