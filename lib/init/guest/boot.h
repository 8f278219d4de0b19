/* boot.h: sets up a freshly booted guest kernel. Runs in: a virtual machine's init, as its root. */
#pragma once

#include "init/guest/link.h"
#include "spec/protocol.h"

/* Loads the kernel modules, and returns a descriptor of the serial link to the outer init. */
int boot_open_link(struct error *err);
/* Mounts the root and moves into it, sets the caps, and starts the network. */
int boot_machine(const struct guest_setup *setup, const struct buffer *words, struct error *err);
/* Fills in ending->guest: the caps that were hit, and the peak memory. Needs no privilege. */
void boot_note_caps(struct ending *ending);
