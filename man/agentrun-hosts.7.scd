agentrun-hosts(7)

# NAME

agentrun-hosts - what agentrun needs from a host, and its fallbacks

# DESCRIPTION

To find out whether *agentrun* works on a host, and how to fix it if it does not, run:

```
agentrun doctor
```

*agentrun* needs Linux with user namespaces, seccomp and overlayfs, and a *ulimit -n* of at least
32. It needs no root, daemon or set-id bit. A run with a network grant also needs the veth driver
and more file descriptors. Terminating TLS, for secrets and HTTP rules, needs OpenSSL 3, which
*agentrun* also loads for the SHA-1 sums in a git index.

*agentrun* is written for Linux 5.15 or later on x86-64 and arm64. On x86-64 the tests have run on
Debian 12 with Linux 7.3 and cgroup v1. They have also run under emulation on Debian's Linux 6.1 and
6.12, with cgroup v2 and with a systemd login, except for the tests that start large runtimes. On
arm64, the unit tests and a smoke test of the default wall have run on an emulated Linux 6.1, as
root and as a user. What is done for Linux 5.15, Fedora, RHEL, NixOS and gVisor's _gvisor-bin_
follows their documented layouts, and has not run on them.

# DOCTOR

*agentrun doctor* starts a real sandbox. For each control it prints a state: *ok*, *fallback*,
*absent*, *failed* or *untried*. It adds the mechanism that enforces the control, or else the cause
of the problem and the smallest change that fixes it. An ordinary run that fails for the same cause
gives the same diagnosis. *doctor* then tries each wall of *agentrun-isolation*(7), and lists all
that it lacks. Give it *--cgroup* _PATH_ or *--kernel* _FILE_ to test that cgroup or guest kernel.

It exits with 0 if code can run under the default isolation, 1 if it cannot, and 125 for an invalid
option.

With *--json* it prints an object with the keys *schema*, *version*, *ok*, *strict* (whether
*--strict* would run), *controls* and *isolation*. The last two map each name to its *state*,
*enforced_by* and *problems*, a list of *{"cause", "fix"}*. *cause* and *fix* repeat the first.
A wall that was tried also has its *runtime*.

# CGROUPS

*agentrun* creates cgroups named _agentrun-ID_ for each run, and moves no unrelated process. It
creates them under the first of these parents that applies:

. The cgroup given with *--cgroup* _PATH_. On cgroup v2, _PATH_ must be a directory that you can
  write to, that contains no process, and that is in the same delegated subtree as *agentrun*'s own
  cgroup. *agentrun* enables its memory, pids and cpu controllers. On cgroup v1, _PATH_ is a path
  within each of the memory, pids, cpu and cpuacct hierarchies. If _PATH_ cannot be used, the run
  fails.
. The caller's own cgroup. On v1 it must be writable. On v2 it must be the root cgroup, because no
  other cgroup may both contain processes and enable controllers for its children.
. On v2 with systemd, a scope that *agentrun* requests from systemd and moves itself into. Its usage
  then no longer counts against the caller's unit.
. No cgroup: see *THE WATCHDOG*.

Requesting a scope slows down every start. To pay that cost only once, start a shell in a delegated
scope and pass that scope to each run:

```
systemd-run --user --scope -p Delegate=yes "$SHELL"
own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
mkdir "$own/shell" && echo $$ > "$own/shell/cgroup.procs"
agentrun --cgroup "$own" -- true
```

cgroup v1 does not count TCP and UDP buffers as memory, so on v1 *agentrun* samples their size
itself.

# THE WATCHDOG

Without a cgroup, *agentrun* still enforces the caps, but less precisely, mostly by sampling the
run's usage. This mode is called the watchdog. *--strict* refuses to run in it.

*Memory*
	The watchdog samples memory every 4 ms, or as seldom as every 40 ms for a large process
	tree. It counts anonymous pages, page tables, written files and socket queues. A program
	that allocates quickly can overshoot the cap between samples: see *agentrun-performance*(7).
	The pipes of a process with more than 64 descriptors, and any Unix sockets beyond the first
	128, are counted as if they were full.

	The watchdog cannot see other kernel memory, or shared anonymous pages that no process has
	mapped in. It takes no samples while *agentrun* is stopped. To contain a program that
	deliberately tries to exhaust the host's memory, you need a cgroup.

	System V IPC is refused, except shared memory segments of under 256 bytes, which PostgreSQL
	needs. *memfd_create*(2) returns a file on the size-limited tmpfs, or
	fails with ENOSYS if the program asks for sealing.

*Processes*
	*RLIMIT_NPROC* enforces the cap exactly.

*CPU*
	The run is pinned to a fixed set of CPUs, which the program may shrink but not enlarge. The
	kernel shares those CPUs among processes rather than among runs, unless its autogrouping is
	on. CPU time is sampled, and omits children that have exited without being waited for.

# OTHER FALLBACKS

*Another seccomp listener*, as on WSL2
	A process can have only one seccomp listener. If it already has one, the same system calls
	are refused with the same errors, but they are not recorded. With the watchdog,
	*memfd_create*(2) and *sched_setaffinity*(2) are then refused too. *--strict* refuses to run
	in this case.

*A core dump helper that cannot be disabled*
	*agentrun* cannot keep a core dump from reaching the host's helper if *core_pattern* is a
	pipe and the caller's hard core limit is 0, or if *core_pattern* names a socket. *--strict*
	refuses to run in this case.

*Mounts beneath /usr*
	The kernel then allows no overlay of _/usr_, so *agentrun* bind-mounts it read-only. The
	program can then connect to a socket in _/usr_.

*No Landlock*, or only version 1
	Only the sandbox's mounts restrict which files the program can reach.

# HOSTS THAT BLOCK THE SANDBOX

*Ubuntu 23.10 and later*
	AppArmor allows only programs that have a profile to use user namespaces. These commands
	install a profile for the binary at its current path:

	```
	agentrun doctor --apparmor-profile | sudo tee /etc/apparmor.d/agentrun
	sudo apparmor_parser -r /etc/apparmor.d/agentrun
	```

	The diagnosis is tested against an AppArmor profile that denies the same operations as
	Ubuntu does. Neither the diagnosis nor the generated profile has been run on Ubuntu's
	kernel.

*Containers*
	By default, Docker forbids creating namespaces and mounts, and masks parts of _/proc_. The
	broad fix is to pass *--security-opt* with each of *seccomp=unconfined*,
	*apparmor=unconfined* and *systempaths=unconfined*. *doctor* tells you which restriction is
	blocking the sandbox.

*User namespaces are disabled, or their limit is reached*
	*doctor* names the sysctl to change.

# SEE ALSO

*agentrun*(1), *agentrun-security*(7)
