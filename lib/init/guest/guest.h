/* guest.h: agentrun as the init of a guest, under an OCI runtime or in a virtual machine.
 *
 * It starts the program just as the sandbox's own init does, under the same filter. A second thread
 * carries its messages and the program's streams over the link to that outer init. */
#pragma once

#define GUEST_WORD "--as-guest-init" /* followed by one of these: */
#define GUEST_CONTAINER "container"  /* on the host's kernel */
#define GUEST_GVISOR "gvisor"
#define GUEST_QEMU "qemu"
#define GUEST_FIRECRACKER "firecracker"

/* Where an OCI runtime mounts the stand-ins for files of /proc. */
#define GUEST_COVERS "/run/agentrun/proc"
#define GUEST_MODULES "/modules" /* in the format that kernel_load produces */
/* QEMU's 9p shares. */
#define GUEST_ROOT_TAG "root"
#define GUEST_WORKDIR_TAG "work"
#define GUEST_UNCACHED_TAG "uncached" /* in a session, the root once more */
/* The host's vsock ports, for Firecracker. */
enum { GUEST_LINK_PORT = 1, GUEST_FILES_PORT = 2 };

_Noreturn void guest_main(const char *kind);
