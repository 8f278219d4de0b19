/* deferred_close.h: has the kernel close a descriptor, in a worker of its own, so that nobody
 * waits. */
#pragma once

/* Takes `*fd` over. The last close of a mount namespace takes down all its file systems. */
void deferred_close(int *fd);
