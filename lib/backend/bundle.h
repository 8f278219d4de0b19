/* bundle.h: the config.json that has an OCI runtime start the guest's init on the sandbox's root.
 * Runs in: the supervisor. */
#pragma once

#include "spec/sandbox_spec.h"

/* Writes it into the runtime's root. Returns -1 with errno set. */
int bundle_write(const struct sandbox_spec *spec, int stage);
