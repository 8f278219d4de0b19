/* guest.h: agentrun as the init of a guest, under gVisor or in a virtual machine.
 *
 * It starts the program just as the sandbox's own init does, under the same filter. A second thread
 * carries its messages and the program's streams over the link to that outer init. */
#pragma once

#define GUEST_WORD "--as-guest-init" /* followed by the back end's name */
#define GUEST_MODULES "/modules"     /* in the format that kernel_load produces */
#define GUEST_ROOT_TAG "root"
#define GUEST_WORKDIR_TAG "work"
#define GUEST_UNCACHED_TAG "uncached" /* in a session, the root once more */

_Noreturn void guest_main(const char *kind);
