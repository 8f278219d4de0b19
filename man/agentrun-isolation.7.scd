agentrun-isolation(7)

# NAME

agentrun-isolation - other walls: gVisor, microVMs, OCI runtimes and WebAssembly

# DESCRIPTION

By default the program runs in Linux namespaces and shares the host's kernel. To run code from
people you do not trust, put gVisor or a virtual machine between the program and that kernel:

```
agentrun --isolation gvisor -l python -c 'print(6*7)'
agentrun --isolation firecracker -l python -c 'print(6*7)'
```

*agentrun doctor* tries each wall, and lists all that it lacks with the commands that get it. If
anything is missing, a run fails with the error code *host*; *agentrun* never falls back to a weaker
wall. *--runtime* _PATH_ names the wall's program, if that is not the usual one on your *PATH*.

# THE WALLS

[[ *Wall*
:[ *Needs*
:< *Stops*
:< *What was run*
:[ *Cost*
|  namespace
:  user namespaces
:  what *agentrun-security*(7) lists, but no bug in the host's kernel
:  every test; a smoke test on arm64
:  1, 1, 1
|  oci
:  crun or runc
:  no more than namespace
:  the contract, session and shell tests, with crun 1.8 and runc 1.1
:  crun: 2.2, 1.1, 1.0; runc: 3.8, 1.3, 1.1
|  gvisor
:  runsc
:  a kernel bug, unless gVisor has one too, or it is in TCP or UDP and the network is granted
:  the same, with the runsc of 2022 and of 2024
:  9.2, 7.5, 1.4
|  vm, emulated
:  QEMU, a kernel
:  little more than namespace: QEMU does not call its emulation a boundary
:  a part of those tests, with QEMU 7.2
:  435, 118, 30
|  vm on KVM
:  QEMU, a kernel, KVM
:  a kernel bug, unless QEMU or KVM has one too
:  11 of those tests, with QEMU 7.2 on nested KVM
:  not measured
|  firecracker
:  Firecracker, a kernel, KVM
:  a kernel bug, unless Firecracker, its file server or KVM has one too
:  most contract tests and some of the others, with 1.16.1 on nested KVM
:  not measured
|  inside Kata
:  a Kata container
:  a kernel bug from reaching the real host, but not other runs
:  a few runs by hand: see below
:  not measured
|  WebAssembly
:  wasmtime or wasmer
:  a module's own system calls, unless the runtime has a bug
:  one module, on wasmtime 48 and wasmer 7
:  not measured

Each wall includes all that *namespace* stops. None stops side channels, or the risks other than
kernel bugs that *agentrun-security*(7) lists.

The cost is the time of a whole run over that under *namespace*, for three programs: *true*, a loop
of 200 short processes, and ten million empty steps in Python. Under *namespace* they took about 12,
125 and 385 ms. Each figure is the median of 9 pairs of runs, or of 3 for a virtual machine, from
*./dev bench walls* as root on the machine of *agentrun-performance*(7), with the runsc of 2022.
gVisor's tracer accounts for 9% of the loop of processes.

"Nested KVM" is KVM inside an emulated machine, which *./dev test --hosts kvm firecracker* sets up.
Times there mean nothing, and no virtual machine has run on real KVM. The virtual machines need
x86-64, and only *namespace* has run on arm64.

# WHAT THE WALLS HAVE IN COMMON

The runtime runs unprivileged inside the usual namespaces and cgroup, in a root directory of its
own. It gives its guest the same root file system that the program would have under *namespace*, so
files, *--out*, *--apply*, sessions and *agentrun shell* work as usual. *agentrun* also runs as the
guest's init process, and loads the policy's seccomp filter there.

- The timeout and the count of CPU time start once the guest is ready. With *--warm*, that is before
  the request arrives.
- The workspace is copied. If you force *--workspace-mode overlay*, the program cannot rename a
  directory that came from the host.
- *cpu_ms* and *--cpu-time* include the work that the runtime does for the program.

## Who saw what

Refused calls, refused connections, caps and their hints are reported behind every wall. But the
host cannot see into another kernel, and a program that has taken that kernel over can lie about
them. *audit.observed_by* therefore says *host* or *guest* for each fact. These come from the guest:

[[ *Fact*
:[ *When*
|  exit (with max_rss_bytes), syscalls, pids
:  under gVisor and in a virtual machine
|  network
:  there, without a network grant. The guest then has no link to the host at all.
|  memory, disk
:  in a virtual machine. The host caps the whole machine too.
|  cpu_time
:  under gVisor and in a virtual machine, in a session or with no cgroup

The host always enforces the timeout, compares the files, and relays granted traffic. It accepts
only size-limited messages from a guest. *audit.runtime* is the path of the runtime, and
*audit.enforced.kernel* says which kernel ran the program.

# OCI RUNTIMES

*--isolation oci* runs the program in a container of *--runtime*, or by default of *crun* or *runc*.
The runtime must have runc's command line. If the name of its file starts with _runsc_, this is the
same as *--isolation gvisor*. Any other is recorded as using the host's kernel. The run fails if the
container's boot id shows otherwise, in either direction.

- *--memory* is raised by 32M for gVisor's kernel, and otherwise by 2M for the guest's init.
  *memory_peak_bytes* includes the runtime's memory.
- *--pids* is an rlimit. *limits_hit* shows it once it is reached, even if nothing was refused.
  Under crun and runc that is sampled, and can be missed.
- A runtime outside _/usr_ is copied into the sandbox, so it can use only the system's libraries.

# GVISOR

*--isolation gvisor* needs a limit of at least 512 open files.

- gVisor has no seccomp listener, so a tracer inside it records refused calls and counts processes.
  A process can have only one tracer. Under a policy that allows *ptrace*(2), and on CPUs other than
  x86-64, there is none: calls are still refused, and *observed_by* is *null* for both facts.
  With the tracer, even an ignored signal can make a call such as *epoll_wait*(2) fail with *EINTR*.
- With a network grant, the guest uses host kernel sockets in the sandbox's network namespace.
  Without one, it uses gVisor's own network stack, and has an extra interface named _offline_.
- Sockets and FIFOs exist only inside gVisor, so they are not listed in *files*, and only *--memory*
  limits them.
- gVisor does not protect process 1 from signals. If the program sends SIGKILL or a fault signal,
  such as SIGSEGV, to process 1 or to its own whole process group, the run ends with an error. If it
  sends SIGSTOP, the run ends with a timeout.

Prefer Debian 13's runsc, which is from 2024, or a later one; but _/dev/tty_ cannot be opened in
its shell. Debian 12's is from 2022. It refuses
*AT_NO_AUTOMOUNT*, so *ls* and *stat* cannot examine a file. Its ptys always echo, and send no
signal for Ctrl-C or Ctrl-Z. With a network grant, it fails a blocking *read*(2) on a socket with
*EAGAIN* if no data has arrived yet; *recv*(2), and a read after *poll*(2), work.

# VIRTUAL MACHINES

This section holds for both *--isolation vm*, which is QEMU, and *--isolation firecracker*.

*--kernel* _FILE_
	The guest's kernel, as a vmlinuz or an ELF vmlinux. The default is the newest in _/boot_
	that has the drivers. *agentrun* looks for modules in _../lib/modules_ relative to _FILE_,
	so a package that is only unpacked works, and then in _/lib/modules_. It rejects a kernel
	that lacks a driver before it boots; in a vmlinux with no modules it looks for each
	driver's strings. A vmlinuz is decompressed for every start, so a vmlinux starts sooner.

*--accel* *auto*|*kvm*|*tcg*
	*auto* uses KVM if _/dev/kvm_ can be opened and the CPU has VMX or SVM. Otherwise QEMU
	emulates, with all the guest's CPUs on one host CPU, and Firecracker is refused.

A cgroup inside the guest enforces *--memory* and *--pids*, and the guest gets 128M more for its
kernel, plus 1/32 of *--memory* for the kernel's tables. The host caps the whole machine at 256M
above the guest's memory. Files that the guest writes to the host count only toward that outer cap.

_/tmp_, _/var/tmp_, _/dev/shm_ and *HOME* are stored inside the guest. Together they get their own
*--disk* and *--inodes* allowance, separate from that of other paths. The guest may not see later
changes to the host's _/usr_ and to *--ro* paths.

The guest has its own loopback, so *--host-port* is refused. Pin a name to the address with
*--resolve*, and grant the name.

## QEMU

QEMU must be in _/usr_. The kernel needs virtio_mmio, virtio_console, 9p and 9pnet_virtio, which
cloud kernels lack, and virtio_net for a network grant.

The host's files are shared over 9p, where the program cannot create a socket or FIFO, or call
*fstat*(2) on an open file that has been removed. The guest has no IPv6, so grants of IPv6 addresses
are refused.

## Firecracker

The program must be a static build, as Firecracker's releases are; only those have its seccomp
filters. The kernel needs virtio_mmio, vmw_vsock_virtio_transport and fuse. A network grant adds
virtio_net, and an image adds virtio_blk, squashfs and overlay.

*Confinement*
	*agentrun* does what the jailer would, so it needs neither that nor root. Firecracker has
	the sandbox's namespaces, id and cgroup, no capability, no environment and at most 2048
	descriptors. Its root holds only a copy of itself, the guest's boot files and a few devices.
	Landlock keeps it there.

*Root*
	With an imported image, _/usr_, _/bin_, _/sbin_, _/lib_ and _/opt_ come from a read-only
	block device. *mksquashfs* makes that at first use, and it is kept with the image, whose
	size it doubles. Writes to those folders stay in the guest, and count as those to _/tmp_ do.
	The host never mounts a guest's disk.

*Files*
	All else comes over vsock, from a FUSE server in the sandbox. That includes the host's own
	system and a *--rootfs* folder, which may change at any time and so would make a cached
	device stale. The server has the guest's root as its own, and a seccomp filter that allows
	only calls on files. It has no extended attributes, *O_TMPFILE* or paths of over 4096 bytes,
	and a program must be readable to be run. File locks hold only within the guest. An open
	file takes two of the server's 16384 descriptors.

*Network*
	Without a grant the machine has no network device. With one it has a tap device in the
	gateway's namespace, for which _/dev/net/tun_ must be open to you.

# KATA CONTAINERS

Kata cannot be a *--runtime*. Since version 2 it has no OCI command line, and only containerd or
CRI-O can start it. Run *agentrun* inside a Kata container instead. All runs in that container then
share one virtual machine, and their records say *host* for its kernel.

*agentrun* needs no privilege there, but it needs a _/proc_ with no masked paths. Either empty
*linux.maskedPaths* and *linux.readonlyPaths* in the container's spec, or lend one capability to an
entry script that mounts a new _/proc_ and then drops it:

```
ctr run --rm --runtime io.containerd.kata.v2 --cap-add CAP_SYS_ADMIN \\
	IMAGE ID /entry.sh agentrun doctor
```

```
#!/bin/sh -e
mount -t proc proc /proc
exec setpriv --reuid 1000 --regid 1000 --clear-groups \\
	--bounding-set -all --reset-env "$@"
```

The watchdog of *agentrun-hosts*(7) then enforces the caps. If Kata's *disable_guest_seccomp* is
false, the container must have no seccomp profile.

Both ways ran on Kata 4.1.0 with its Go shim, containerd 1.6 and QEMU, on nested KVM, with Debian's
Linux 6.12 in place of Kata's own guest kernel and image. That covered runs, *--apply*, the memory
cap and sessions. Network grants, Docker and Kubernetes were not tried.

# SESSIONS

A session (see *agentrun-sessions*(7)) keeps one guest for all its commands. It differs from a
session under *namespace* in these ways:

- Under gVisor and in a virtual machine, every command sees the host's edits, but *inotify*(7) in the
  guest does not report them. Tell a file watcher to poll.
- In a virtual machine, the guest's kernel kills one process at the memory cap, and the session goes
  on. Under an OCI runtime that cap ends the whole guest. So does the disk cap under all, and a
  command that the guest has not ended 10 seconds after its timeout. The result says so, the files
  are kept, and the next command starts a new guest.
- The guest itself measures and enforces *--cpu-time*, and counts the processes for *session list*.
- The host samples an idle session too, because the guest is always running.
- Under gVisor, files are not cached, so programs that open many start more slowly. *ulimit -m*
  cannot be raised, because that limit marks each command's processes.
- In a virtual machine, _/tmp_, _/var/tmp_ and *HOME* are shared with the host. Writes through
  *mmap*(2) reach the host only after *msync*(2) or *munmap*(2). Under QEMU, *TMPDIR* defaults to
  _/dev/shm_ because of 9p's limits; that is in the guest's memory and does not outlast it.

# WEBASSEMBLY

*agentrun program.wasm* runs a WASI module of up to 16 MiB with *wasmtime*, or with *wasmer* if
wasmtime is not installed. The WebAssembly runtime runs inside the sandbox, behind any of the other
walls. It gives the module access only to the working directory, by relative paths and as
_/sandbox_, so the module cannot see *--ro* mounts.

Under wasmer 7, the module can read and write existing files through relative paths. To create,
rename or delete a file, it must use a path that starts with _/sandbox/_; with any other path, the
change fails or is lost. A hint in the result says so.

# SEE ALSO

*agentrun*(1), *agentrun-images*(7), *agentrun-security*(7)
