agentrun-security(7)

# NAME

agentrun-security - the threat model and the architecture

# DESCRIPTION

With no options, *agentrun* gives a program none of your files, environment variables or network
access. The result's *audit.enforced* says which mechanism enforced each control. Add *--strict* to
refuse to run if this host needs a weaker fallback for a cap, for recording refused system calls or
for preventing core dumps:

```
agentrun --strict -l python -c 'print(6*7)' | jq .audit.enforced
```

This page says what the sandbox guarantees, what it does not stop, and how it works.

# THREAT MODEL

*agentrun* assumes that the code is hostile, and so is everything that the code produces: output,
file names and symlinks. It trusts the caller, the caller's options up to *--locked*, and the host's
kernel. It guarantees that a run is:

. *Isolated.* The program sees no host file except the base system and what you granted. It sees
  none of the host's processes, variables, file descriptors or sockets, and nothing of another run.
  It is not root, either inside or outside the sandbox.
. *Capped.* Limits on wall time, CPU, memory, processes, disk, inodes, output and bandwidth are
  enforced from outside the sandbox.
. *Offline,* except for the hosts that you granted. No connection can come in. The program gets
  placeholders instead of real secrets.
. *Ephemeral.* However *agentrun* ends, it leaves no process or mount behind. The only files left
  are those that you asked for and the undo record of an apply. The kernel may take a moment longer
  to free mounts that nothing can reach any more. SIGKILL can leave an empty cgroup, which the next
  run removes.
. *Fast* enough that there is no reason to reuse a sandbox: see *agentrun-performance*(7).
. *Truthful.* If a protection cannot be set up, the run fails. The only fallbacks are those in
  *agentrun-hosts*(7), and the result names any that were used.
. *Careful with your files.* An apply writes all of its changes or none, and can be undone.

## What it does not stop

- *A kernel bug.* By default the program shares the host's kernel. The seccomp filter reduces how
  much of the kernel it can reach. If that is not enough, see *agentrun-isolation*(7).
- *Reading the base system.* The program can read everything in _/usr_ that the sandbox's user has
  permission to read, except the paths in the policy's _base.hide_. It can also read the parts of
  _/etc_ and _/var_ in _base.show_. _/proc_ reveals the kernel's version, the uptime and the load.
- *Learning who you are.* If the workspace is a git repository, or the command mentions git, the
  program gets your git name and email address.
- *Harmful changes that you run later.* *agentrun* holds back files that a host runs automatically,
  but a list of such files cannot be complete: see *agentrun-files*(7). Read a change before you
  build it.
- *Leaks through a granted host:* see *agentrun-network*(7).
- *Side channels* through timing, caches, or locks on shared device nodes.
- *Misleading output.* Output is escaped so that it cannot break out of the result's format, but its
  text can still mislead a model that reads it. *--format raw* escapes nothing.
- *Keeping a non-root caller's groups.* The kernel does not let an unprivileged process drop its
  supplementary groups. They give no access to anything that was not mounted in the sandbox. Such a
  run also shares the caller's per-user kernel quotas, such as the quota for large pipes.

# PROCESSES

```
caller -- supervisor -- init (PID 1) -- compiler, then program
          |             in the namespaces and the cgroups
          +-- envoy     only with no network grant, and only during set-up
          +-- freezer   only while a folder of an overlay is renamed
          +-- gateway   only with a grant
          +-- minter    only with --secret-cmd
```

The *supervisor* has one thread and one poll loop. It lays out the skeleton (the sandbox's own
folders and _/etc_ files), makes the cgroups, relays the streams through fresh pipes, answers refused
calls and samples usage. Once every process is dead, it reads the working directory, following no link.

*Init* builds the sandbox, gives up every privilege, loads the filter, and starts the
program only when the supervisor says that it holds what it needs to watch. Init dies
with the supervisor, and keeps the deadline too, in case that is stopped. It is a
fork of the supervisor, so its memory holds the caller's variables: it cannot be
traced, _/proc_ does not show it, and the program cannot change its limits or priority.

The *envoy* enters the sandbox's user namespace, makes the network namespace there while init
mounts, and is gone before the program starts.

The *gateway* alone relays network bytes and uses secrets. It is not root, cannot be traced, and
has a seccomp filter that leaves it its descriptors and new TCP sockets: no file, process or Unix
socket. It writes its record into memory that the supervisor shares. The *minter* runs the
caller's commands for it, and no others. Both end with the run.

Under *batch* and *mcp*, each run's supervisor is a *worker*. Workers are forked from a copy of the server
that was made before any request was read, so no init holds another request or result.

# PROTECTIONS

*Namespaces*
	The sandbox has its own user, mount, PID, network, IPC, UTS and cgroup namespaces. The
	program cannot create further namespaces.

*Identity*
	If the caller is not root, the run has the caller's uid on the host. If the caller is root,
	the run gets the uid 0x70000000 plus the supervisor's pid, or 65534 in a container that does
	not map those ids. Every capability set is empty, *no_new_privs* is set, and the run has its
	own session.

*Mounts*
	Init calls *pivot_root*(2) into an overlay, whose read-only lower layer holds the sandbox's
	own directories and _/etc_ files. _/usr_ is mounted through a separate overlay, so its
	sockets are not connected to the host's and locks on its files are private to the run. Every
	write goes to one tmpfs, which has a size limit and an inode limit.

*Network*
	Without a grant, outgoing packets are routed back to the loopback interface, where the
	supervisor reads each attempt from a raw socket and refuses it. With a grant, a veth pair
	connects the sandbox to a second private network namespace, in which the gateway listens.
	Neither namespace has an interface that leads to the host. The gateway makes its outgoing
	connections from outside both.

*Landlock*
	If the kernel supports Landlock, the program cannot open anything outside the new root, even
	through a file descriptor that has leaked into the sandbox.

*System calls*
	The seccomp filter denies by default. Calls on the policy's _allow_ list are allowed
	directly by the BPF program. Calls on its _absent_ list fail with ENOSYS, and those on its
	_ignored_ list return success; neither kind is recorded. Every other call is reported to the
	supervisor, which records it and makes it fail with EPERM, ENOTTY or ENOSYS. If the program
	floods it with such calls, the supervisor pauses between replies. It never lets a refused
	call proceed. 32-bit calls are refused.

	Under every policy, some calls are allowed only with certain arguments. *clone* and
	*unshare* cannot create namespaces. Only Unix, TCP, UDP and route netlink sockets can be
	created. Only ordinary terminal, pipe and socket ioctls are allowed, which excludes TIOCSTI.

*Core dumps*
	If *core_pattern* is a pipe, a crash would send the program's memory to a helper process on
	the host. Only a core size limit of exactly 1 prevents that, so *agentrun* sets that limit.
	The program's attempts to change it return success and have no effect.

# SOURCE

Data goes one way: options, a _struct request_, a run, a _struct result_, JSON. Each
header says which process runs it and what it distrusts.

[[ cmd/
:[ main and the subcommands; the only code that prints
|  lib/base/
:  errors, buffers, files, units, UTF-8, hashing
|  lib/request/
:  the option table, policies, languages, grants, toolchains
|  lib/sandbox/
:  what runs inside; start at build() in init.c
|  lib/supervise/
:  what runs outside; start at run_execute() in run.c
|  lib/serve/
:  workers, the warm pool, turns and resuming
|  lib/isolation/, lib/guest/
:  gVisor and the VM, and their init; start at kind.h
|  lib/image/
:  importing and storing images
|  lib/files/
:  copies in, and the change set
|  lib/git/, lib/hold/, lib/apply/
:  git's files; what is held; applying and undo
|  lib/gateway/
:  DNS, relay, HTTP, TLS, secrets; start at gateway.h
|  lib/report/
:  the result as JSON and as text, hints, the audit log
|  policies/, rootfs/
:  built into the binary by cmd/embed.c
|  test/
:  unit/, e2e/, fuzz/, vm/, bench/, workloads/

# SEE ALSO

*agentrun*(1), *agentrun-hosts*(7)
