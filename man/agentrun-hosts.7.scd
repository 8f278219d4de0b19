agentrun-hosts(7)

# NAME

agentrun-hosts - what agentrun needs of a host, and what it does without

# DESCRIPTION

*agentrun* needs Linux with user namespaces, seccomp and overlayfs, and a *ulimit -n* of
at least 32. It needs no root, daemon or set-id bit. A network grant also needs the veth
driver and more descriptors, and ending TLS needs OpenSSL 3.

It is written for Linux 5.15 or later on x86-64 and arm64. The tests have run on
x86-64 only: Debian 12 with Linux 7.3 and cgroup v1, and, emulated, Debian's 6.1 and
6.12 with cgroup v2 and with a systemd login, less the tests that start large
runtimes. For arm64 it is cross-compiled and its
filter tables are checked, but no sandbox has been run.

# DOCTOR

*agentrun doctor* makes a real run. For each control it prints a state (*ok*,
*fallback*, *absent*, *failed* or *untried*) and what enforces it, or the cause and
the narrowest fix. A failed run gives the same diagnosis. It then tries each kind of
isolation. *--cgroup* _PATH_ and *--kernel* _FILE_ have it try those.

It exits with 0 if code can run under the default isolation, 1 if not, and 125 for a bad option.

*--json* prints *schema*, *version*, *ok*, *strict* (whether *--strict* would run),
*controls* and *isolation*, which map each name to its *state*, *enforced_by*, *cause* and *fix*.

# CGROUPS

A run's cgroups are called _agentrun-ID_. No other process is moved. The parent is
the first of these that applies:

. *--cgroup* _PATH_. On v2 it is a folder that you can write, that holds no process,
  and that lies in one delegated subtree with *agentrun*'s own cgroup; its memory,
  pids and cpu controllers are switched on. On v1 it is a path within each of the
  memory, pids, cpu and cpuacct hierarchies. One that cannot be used is an error.
. The caller's own cgroup: on v1 where it can be written, and on v2 where it is the
  root, since only that may hold both processes and controllers.
. On v2 with systemd, a scope that *agentrun* asks for and moves itself into. It then
  no longer counts against the caller's unit.
. None: see *THE WATCHDOG*.

A scope adds to every start. To pay for just one, start a shell in a delegated scope:

```
systemd-run --user --scope -p Delegate=yes "$SHELL"
own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
mkdir "$own/shell" && echo $$ > "$own/shell/cgroup.procs"
agentrun --cgroup "$own" -- true
```

cgroup v1 does not count TCP and UDP buffers, so there the supervisor samples them.

# THE WATCHDOG

Without a cgroup the run is still capped, more coarsely. *--strict* refuses this.

*Memory*
	Sampled every 4 ms, or up to 40 ms for a large tree: anonymous pages, page
	tables, written files and socket queues. A fast allocator overshoots: see
	*agentrun-performance*(7). Pipes of a process with over 64 descriptors, and
	Unix sockets beyond 128, are charged as if full.

	It cannot see other kernel memory, or shared anonymous pages that no process
	has mapped in, and it sees nothing while *agentrun* is stopped. A program that
	sets out to exhaust the host's memory needs a cgroup.

	System V IPC is refused. *memfd_create*(2) gives a file on the capped tmpfs,
	or ENOSYS if sealing is asked for.

*Processes*
	*RLIMIT_NPROC*, which is exact.

*CPU*
	A fixed set of CPUs, which the program may narrow but not widen. Runs compete
	for them process by process, unless the kernel's autogrouping is on. CPU time
	is sampled, and misses children that nobody waits for once they have ended.

# OTHER FALLBACKS

*Another seccomp listener*, as on WSL2
	A process can have only one. The same calls are refused with the same errors,
	but not recorded, and with the watchdog *memfd_create*(2) and
	*sched_setaffinity*(2) are refused too.
	*--strict* refuses this.

*A core helper that cannot be stopped*
	The caller's hard core limit is 0 under a piped *core_pattern*, or the pattern
	names a socket. *--strict* refuses this.

*Mounts beneath /usr*
	The kernel allows no overlay of it, so it is bound read-only. A socket in it
	can then be reached.

*No Landlock*, or only version 1
	The mounts are the only wall around files.

# HOSTS THAT REFUSE

*Ubuntu 23.10 and later*
	AppArmor allows user namespaces only to programs with a profile. This
	installs one for the binary where it now is:

	```
	agentrun doctor --apparmor-profile | sudo tee /etc/apparmor.d/agentrun
	sudo apparmor_parser -r /etc/apparmor.d/agentrun
	```

	The diagnosis is tested against a profile that denies the same things, but
	neither it nor this profile has been run on Ubuntu's kernel.

*Containers*
	Docker's defaults forbid namespaces and mounts, and mask parts of _/proc_. The
	broad fix is *--security-opt* with each of *seccomp=unconfined*,
	*apparmor=unconfined* and *systempaths=unconfined*; *doctor* names the one in
	the way.

*User namespaces switched off or used up*
	*doctor* names the sysctl.

# SEE ALSO

*agentrun*(1), *agentrun-security*(7)
