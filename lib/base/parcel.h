/* parcel.h: records of a fixed size, and the descriptors that travel with them, over a
 * SOCK_SEQPACKET pair. Both calls set errno, to EPIPE once the other side is gone. */
#pragma once

#include "base/alloc.h"

enum { PARCEL_MAX_FDS = 8 };

struct parcel {
	int fds[PARCEL_MAX_FDS];
	size_t count;
};

void parcel_close(struct parcel *parcel);
#define auto_parcel __attribute__((cleanup(parcel_close)))

/* `parcel` may be NULL. */
int parcel_send(int socket, const void *record, size_t size, const struct parcel *parcel);
int parcel_receive(int socket, void *record, size_t size, struct parcel *parcel);
