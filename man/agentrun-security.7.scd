agentrun-security(7)

# NAME

agentrun-security - the threat model and the architecture

# THREAT MODEL

The code is hostile, and so is all that it makes: output, file names, links. The
caller, its options up to *--locked*, and the host's kernel are trusted. *agentrun* promises that a
run is:

. *Isolated.* The program sees no host file outside the base system and its grants, no
  process, variable, descriptor or socket of the host, and nothing of another run. It is
  not root, inside or outside.
. *Capped* from outside: wall time, CPU, memory, processes, disk, inodes, output,
  bandwidth.
. *Offline,* but for what was granted. Nothing comes in, and it is handed stand-ins, never
  secrets.
. *Ephemeral.* However *agentrun* ends, no process or mount stays, and no file but those that you asked for and an
  apply's undo record; the kernel may take a
  moment more over mounts that nothing can reach. SIGKILL can leave an empty cgroup,
  which the next run removes.
. *Fast* enough that nobody reuses a sandbox: see *agentrun-performance*(7).
. *Truthful.* A guard that cannot be set up ends the run. The only fallbacks are
  those of *agentrun-hosts*(7), and the result names them.
. *Careful with your files.* An apply is whole or absent, and can be undone.

## What it does not stop

- *A kernel bug.* By default the program shares the host's kernel. The filter narrows what it
  can reach there; where that is not enough, see *agentrun-isolation*(7).
- *Reading the base system.* All of _/usr_ that the sandbox's user may read is
  visible, less the policy's _base.hide_, as are the parts of _/etc_ and _/var_ in
  _base.show_. _/proc_ tells the kernel's version, uptime and load.
- *Who you are.* A run in a repository, or one that names git, learns your git name and address.
- *Changes that you run.* Held files cover what a host runs unasked, as far as a
  list can: see *agentrun-files*(7). Read a change before you build it.
- *What a granted host can leak:* see *agentrun-network*(7).
- *Side channels* through timing, caches, or locks on shared device nodes.
- *Words.* Output is escaped so that it stays data, but a model that reads it can
  still be misled by it. *--format raw* escapes nothing.
- *An ordinary caller's groups,* which the kernel does not let it drop. They open
  nothing that was not mounted. Such a run also shares the caller's per-user
  allowances, such as that of large pipes.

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

# WALLS

*Namespaces*
	User, mount, PID, network, IPC, UTS and cgroup. No further one can be made.

*Identity*
	An ordinary caller's run has the caller's id on the host. Root's gets
	0x70000000 plus the supervisor's pid, or 65534 in a container that lacks those ids.
	Every capability set is empty, *no_new_privs* is set, and the run has its
	own session.

*Mounts*
	*pivot_root*(2) into a read-only skeleton under an overlay. _/usr_ comes
	through an overlay of its own, so its sockets lead nowhere and its locks are
	private. Every write lands on one tmpfs with a size and an inode limit.

*Network*
	With no grant, a route leads back to loopback, where the supervisor reads each attempt from
	a raw socket and refuses it. With one, a veth leads to a second private namespace in which
	the gateway listens. Neither namespace has a link to the host: the gateway dials from outside.

*Landlock*
	Where the kernel has it, nothing outside the new root can be opened, even
	through a descriptor that has leaked in.

*System calls*
	Default deny. The policy's _allow_ list is plain BPF.
	_absent_ calls give ENOSYS and _ignored_ ones succeed, both unrecorded. All
	else goes to the supervisor, which records it and answers EPERM, ENOTTY or
	ENOSYS, and rests between answers if they come in a flood. No refused call is ever
	let through. 32-bit calls are refused.

	Some calls are allowed only in part, under every policy: *clone* and
	*unshare* without namespaces; Unix, TCP, UDP and route netlink sockets;
	ordinary terminal, pipe and socket ioctls, and so not TIOCSTI.

*Core dumps*
	A piped *core_pattern* would hand the program's memory to a helper on the
	host. Only a core limit of exactly 1 stops that, so the program's attempts to
	set the limit succeed and change nothing.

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
