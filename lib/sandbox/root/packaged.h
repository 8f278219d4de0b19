/* packaged.h: the layer of the root with the host's packaged configuration. It has each public file
 * of /etc whose contents some installed package ships, so it cannot hold a local secret however old
 * it is. It is built again when the packages change. Runs in: the supervisor. */
#pragma once

#include "spec/sandbox_spec.h"

/* Finds or builds the layer, and locks it with *entry. Returns its path, which the caller frees; or
 * NULL if there is no place for it. */
char *packaged_open(const struct sandbox_spec *spec, int *entry);
