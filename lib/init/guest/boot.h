/* boot.h: sets up a freshly booted guest kernel. Runs in: a virtual machine's init, as its root. */
#pragma once

#include "init/guest/state.h"
#include "spec/protocol.h"

/* Loads the kernel modules, and returns a descriptor of the link to the outer init. */
int boot_open_link(const struct guest *guest, struct error *err);
/* Mounts the root and moves into it, sets the caps, and starts the network. */
int boot_machine(struct guest *guest, struct error *err);

struct boot_counters {
	int64_t memory_kills, refused_forks;
};

/* These two need no privilege. */
struct boot_counters boot_read_counters(void);
/* Whether the guest's own disk is full, and the peak memory. */
struct guest_caps boot_read_usage(void);
