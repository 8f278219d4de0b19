/* state.h: what a guest's init is told, and what it opens while it sets the guest up. Only the
 * files of this folder include it. */
#pragma once

#include "init/guest/link.h"
#include "init/guest/observer.h"

enum guest_kind { KIND_CONTAINER, KIND_GVISOR, KIND_QEMU, KIND_FIRECRACKER };

struct guest {
	enum guest_kind kind;
	int link;
	struct guest_setup setup;
	struct frame filters[2]; /* with a listener, and without */
	struct frame words;
	struct observer observer;
	uint64_t helpers; /* the tasks besides init that count toward the process cap */
};

static inline bool guest_is_machine(const struct guest *guest) {
	return guest->kind == KIND_QEMU || guest->kind == KIND_FIRECRACKER;
}
