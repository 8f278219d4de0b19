/* container.h: finishes a container that an OCI runtime has made, on gVisor or on the host's
 * kernel. Runs in: the guest's init, as the container's root. */
#pragma once

#include "init/guest/state.h"

int container_enter(struct guest *guest, struct error *err);
