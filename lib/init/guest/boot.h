/* boot.h: sets up a freshly booted guest kernel. Runs in: a virtual machine's init, as its root. */
#pragma once

#include "init/guest/link.h"
#include "spec/protocol.h"

/* Loads the kernel modules, and returns a descriptor of the serial link to the outer init. */
int boot_open_link(struct error *err);
/* Mounts the root and moves into it, sets the caps, and starts the network. */
int boot_machine(const struct guest_setup *setup, const struct buffer *words, struct error *err);

struct boot_counters {
	int64_t memory_kills, refused_forks;
};

/* These two need no privilege. */
struct boot_counters boot_read_counters(void);
/* Fills in ending->guest: the caps that were hit since `before`, and the peak memory. */
void boot_note_caps(const struct boot_counters *before, struct ending *ending);
