agentrun-isolation(7)

# NAME

agentrun-isolation - stronger isolation with gVisor, a microVM or WebAssembly

# DESCRIPTION

By default the program runs in Linux namespaces and shares the host's kernel. To run code from
people you do not trust, put gVisor or a virtual machine between the program and that kernel:

```
agentrun --isolation gvisor -l python -c 'print(6*7)'
```

# WHICH KIND

*--isolation namespace*
	Choose it for your own agents' code. It is the default and the fastest. It does not protect
	against a bug in the parts of the host's kernel that the seccomp filter lets the program
	use.

*--isolation gvisor*
	Choose it for strangers' code, on any host. It does not protect against a bug in gVisor
	combined with a bug in the kernel. With a network grant, it also does not protect against a
	bug in the kernel's TCP or UDP code.

*--isolation vm*
	Choose it for strangers' code, on a host with KVM. It does not protect against a bug in QEMU
	or KVM. QEMU does not consider its emulation a security boundary, so without KVM expect
	little more protection than *namespace* gives.

No kind protects against side channels, or against the risks other than kernel bugs that
*agentrun-security*(7) lists. *agentrun doctor* tries each kind, and *agentrun-performance*(7) gives
their costs. If the runtime for a kind is missing, the run fails with the error code *host*;
*agentrun* never falls back to a weaker kind. In the result, *audit.enforced.kernel* says what ran
the program.

# WHAT GVISOR AND THE VM HAVE IN COMMON

The runtime (runsc or QEMU) runs unprivileged inside the usual namespaces and cgroup. It has its own
root directory, which contains the host's _/usr_, read-only. It gives the guest the same root file
system that the program would have under *namespace*, so files, *--out* and *--apply* work as usual.
*agentrun* also runs as the guest's init process, and loads the policy's seccomp filter there.

The timeout and the count of CPU time start once the guest has booted. The host enforces the
timeout. It accepts only size-limited messages from the guest, which carry the output streams and
the guest's own report of how the program ended and what it used.

Under both *gvisor* and *vm*:

- *denied* lists no system calls. Without a network grant, network attempts fail and are not
  recorded.
- The workspace is copied. If you force *--workspace-mode overlay*, the program cannot rename a
  directory that came from the host.
- *cpu_ms* and *--cpu-time* include the work that the runtime does for the program.
- *agentrun shell* is refused.
- With *--warm*, the guest boots before the request arrives, so the request does not wait for it.

# GVISOR

*--isolation gvisor* needs *runsc* on your *PATH*, and a limit of at least 512 open files.

- The runtime gets 32M in addition to *--memory*, and *memory_peak_bytes* includes the runtime's
  memory.
- gVisor enforces *--pids* itself, so *limits_hit* does not show when that cap is reached.
- With a network grant, the guest uses host kernel sockets in the sandbox's network namespace.
  Without one, it uses gVisor's own network stack.
- Sockets and FIFOs exist only inside gVisor, so they are not listed in *files*, and only *--memory*
  limits them.
- gVisor does not protect process 1 from signals. If the program sends SIGKILL or a fault signal,
  such as SIGSEGV, to process 1 or to its own whole process group, the run ends with an error. If it
  sends SIGSTOP, the run ends with a timeout.

All 23 scripts in _test/workloads_ pass under Debian 13's runsc, which is from 2024. Two fail under
Debian 12's runsc, which is from 2022. It refuses *AT_NO_AUTOMOUNT*, so *ls* and *stat* cannot
examine a file (_ps_sysinfo_), and its ptys echo even when echo is turned off (_subprocess_pty_).
With a network grant, that runsc also fails a blocking *read*(2) on a socket with *EAGAIN* if no
data has arrived yet. *recv*(2), and a read after *poll*(2), work.

# VM

*--isolation vm* needs an x86-64 host, *qemu-system-x86_64* in _/usr_, libarchive, and a guest
kernel with virtio and 9p support.

*--kernel* _FILE_
	The guest kernel. The default is the newest kernel in _/boot_ that supports virtio and 9p;
	cloud kernels do not qualify. You can also use a kernel package that is unpacked but not
	installed: *agentrun* looks for modules in _../lib/modules_ relative to _FILE_, and then in
	_/lib/modules_. An ELF kernel must have all the drivers built in.

*--accel* *auto*|*kvm*|*tcg*
	*auto* uses KVM if _/dev/kvm_ can be opened and the CPU has VMX or SVM. Otherwise it uses
	emulation, which runs all the guest's CPUs on one host CPU. Only emulation has been tested.

A cgroup inside the guest enforces *--memory* and *--pids*, and the guest gets 128M more for its
kernel, plus 1/32 of *--memory* for the kernel's tables. The host caps the whole VM at 256M above
the guest's memory. Files that the guest writes to the host count only toward that outer cap.

_/tmp_, _/var/tmp_, _/dev/shm_ and *HOME* are stored inside the guest. Together they get their own
*--disk* and *--inodes* allowance, separate from that of other paths. Other paths are shared from
the host over 9p, where the program cannot create a socket or FIFO, or call *fstat*(2) on an open
file that has been removed.

Under emulation, 22 of the 23 scripts in _test/workloads_ pass. _unix_sockets_ fails, because it
binds a socket in the working directory.

Network grants for names and IPv4 addresses work. The guest has no IPv6 and has its own loopback, so
*agentrun* refuses *--host-port* and grants of IPv6 addresses. To reach such an address, pin a name
to it with *--resolve* and grant the name.

# SESSIONS

A session (see *agentrun-sessions*(7)) keeps one guest for all its commands. It differs from a
session under *namespace* in these ways:

- Every command sees the host's edits, but *inotify*(7) in the guest does not report them. Tell a
  file watcher to poll.
- Under *vm*, the guest's kernel kills one process at the memory cap, and the session goes on.
  Under *gvisor* that cap ends the whole guest. So does the disk cap under both, and a command that
  the guest has not ended 10 seconds after its timeout. The result says so, the files are kept, and
  the next command starts a new guest.
- The guest itself measures and enforces *--cpu-time*, and counts the processes for *session list*.
- The host samples an idle session too, because the runtime is always running.
- Under *gvisor*, files are not cached, so programs that open many start more slowly. *ulimit -m*
  cannot be raised, because that limit marks each command's processes.
- Under *vm*, _/tmp_, _/var/tmp_ and *HOME* are shared over 9p, with the limits described above.
  *TMPDIR* therefore defaults to _/dev/shm_, which is in the guest's memory and does not outlast it.
  Writes through *mmap*(2) reach the host only after *msync*(2) or *munmap*(2), and the guest may
  not see later changes to *--ro* paths.

# WEBASSEMBLY

*agentrun program.wasm* runs a WASI module of up to 16 MiB with *wasmtime*, or with *wasmer* if
wasmtime is not installed. wasmtime is untested. The WebAssembly runtime runs inside the sandbox,
under any kind of isolation. It gives the module access only to the working directory, so the module
cannot see *--ro* mounts.

Under wasmer 7, the module can read and write existing files through relative paths. To create,
rename or delete a file, it must use a path that starts with _/sandbox/_; with any other path, the
change fails or is lost. A hint in the result says so.

# SEE ALSO

*agentrun*(1), *agentrun-images*(7), *agentrun-security*(7)
