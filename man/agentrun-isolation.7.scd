agentrun-isolation(7)

# NAME

agentrun-isolation - stronger walls: gVisor, a microVM, WebAssembly

# WHICH KIND

[[ *--isolation*
:- *Choose it for*
:- *It does not stop*
|[ namespace
:[ your own agents' code; it is the fastest
:[ a bug in the part of the host's kernel that the filter allows
|  gvisor
:  strangers' code, on any host
:  a bug in gVisor together with one in the kernel; with a network grant, one in the kernel's TCP or UDP
|  vm
:  strangers' code, on a host with KVM
:  a bug in QEMU or KVM. QEMU does not hold its emulation to be a wall, so without KVM count on little more than namespace gives

No kind stops side channels, or what *agentrun-security*(7) lists beyond a kernel bug. *agentrun doctor* tries each, and
*agentrun-performance*(7) has their cost. A missing runtime is an error with the code *host*: no run steps down to a
weaker kind. *audit.enforced.kernel* names what ran the program.

# WHAT ALL KINDS SHARE

The runtime runs inside the usual namespaces and cgroup, unprivileged, in a root of its own that holds the host's _/usr_,
read-only. It shows the guest the root that the program would otherwise have, so files, *--out* and *--apply* work as ever.
*agentrun* is the guest's init, and loads the policy's filter there.

The clock and the count of CPU time start once the guest is up. The host keeps the deadline, and takes from the guest only
bounded frames: the streams, and its word on how the program ended and what it used.

Under both stronger kinds:

- *denied* stays empty of system calls. With no network grant, attempts fail unrecorded.
- A workspace is copied. With *--workspace-mode overlay*, a folder of the host's cannot be renamed.
- *cpu_ms* and *--cpu-time* include the runtime's work for the program.
- *agentrun shell* is refused.
- *--warm* hides the guest's start.

# GVISOR

It needs *runsc* on your *PATH*, and a limit of at least 512 open files.

- The runtime gets 32M beyond *--memory*, and counts in *memory_peak_bytes*.
- *--pids* is gVisor's own limit, so *limits_hit* does not show it.
- With a grant, the guest uses the sandbox's sockets, and otherwise gVisor's own network stack.
- Sockets and FIFOs are gVisor's own, so they are not in *files*, and only *--memory* bounds them.
- gVisor does not protect process 1. SIGKILL or a fault's signal to it, or to the program's whole group, ends the run
  with an error, and SIGSTOP ends it with a timeout.

All 23 scripts in _test/workloads_ pass under Debian 13's runsc, of 2024. Debian 12's, of 2022, fails two: it refuses
*AT_NO_AUTOMOUNT*, so *ls* and *stat* cannot look at a file (_ps_sysinfo_), and its ptys echo even when told not to (_subprocess_pty_).

# VM

It needs an x86-64 host, *qemu-system-x86_64* in _/usr_, libarchive, and a kernel with virtio and 9p.

*--kernel* _FILE_
	The default is the newest in _/boot_ that has those, which cloud kernels do not. A package that is only unpacked
	serves too: modules are looked for in _../lib/modules_ from _FILE_, then in _/lib/modules_. An ELF kernel must have all built in.

*--accel* *auto*|*kvm*|*tcg*
	*auto* uses KVM if _/dev/kvm_ can be opened and the CPU has VMX or SVM, and otherwise emulates, with all of the
	guest's CPUs on one of the host's. Only emulation has been tested.

The guest has a cgroup of its own for *--memory* and *--pids*, and 128M more for its kernel. Files that it writes on the
host count only toward the host's cap, which is 256M above that. _/tmp_, _/var/tmp_, _/dev/shm_ and *HOME* are the guest's own,
and together get a *--disk* and *--inodes* apart from the rest. Elsewhere, 9p cannot *fstat*(2) a file that was removed while open, or hold a socket or FIFO.

Under emulation, 22 of the 23 scripts in _test/workloads_ pass. _unix_sockets_ fails, as it binds a socket in the working directory.

Grants of names and IPv4 addresses work. The guest has no IPv6, and its loopback is its own, so a grant of an IPv6 address and
*--host-port* are refused: pin a name to either with *--resolve*, and grant that.

# WEBASSEMBLY

*agentrun program.wasm* runs a WASI module of up to 16 MiB with *wasmtime*, or if that is not there, *wasmer*. The runtime runs in the
sandbox, under any kind, and opens only the working directory to the module, so *--ro* does not reach it. wasmtime is untested.

Under wasmer 7, a relative path can read and write files
that are there, but only one that starts with _/sandbox/_ can create, rename or delete; any other such change fails or is lost. A hint says so.

# SEE ALSO

*agentrun*(1), *agentrun-images*(7), *agentrun-security*(7)
