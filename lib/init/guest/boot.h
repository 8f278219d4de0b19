/* boot.h: makes a machine of a bare kernel. Runs in: a virtual machine's init, as its root. */
#pragma once

#include "init/guest/link.h"
#include "spec/protocol.h"

/* Loads the modules, and returns the link. */
int boot_open_link(struct error *err);
/* Mounts the root and moves into it, sets the caps, and starts the network. */
int boot_machine(const struct guest_setup *setup, const struct buffer *words, struct error *err);
/* Adds what the guest's kernel knows of the caps. It needs no privilege. */
void boot_note_caps(struct ending *ending);
