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
  are those that you asked for, the undo record of an apply, and the cached root, which holds nothing
  of any run. The kernel may take a moment longer to free mounts that nothing can reach any more.
  SIGKILL can leave an empty cgroup, which the next run removes. A session, which you must ask for by
  name, lasts until it is ended.
. *Fast* enough that there is no reason to reuse a sandbox: see *agentrun-performance*(7).
. *Truthful.* If a protection cannot be set up, the run fails. The only fallbacks are those in
  *agentrun-hosts*(7), and the result names any that were used.
. *Careful with your files.* An apply writes all of its changes or none, and can be undone.

## What it does not stop

- *A kernel bug.* By default the program shares the host's kernel. The seccomp filter reduces how
  much of the kernel it can reach. If that is not enough, see *agentrun-isolation*(7).
- *Reading the base system.* The program can read everything in _/usr_ that the sandbox's user has
  permission to read, except the paths in the policy's _base.hide_. It can also read the unedited
  files of packages in _/etc_, and the paths in _base.show_ and _base.generated_, which include the
  list of installed packages. _/proc_ reveals the kernel's version, the uptime and the load.
- *Learning who you are.* If the workspace is a git repository, or the command mentions git, the
  program gets your git name and email address.
- *Harmful changes that you run later.* *agentrun* holds back files that a host runs automatically,
  but a list of such files cannot be complete: see *agentrun-files*(7). Read a change before you
  build it.
- *Leaks through a granted host:* see *agentrun-network*(7).
- *Side channels* through timing, caches, or locks on shared device nodes.
- *Learning what forked runs share,* with *--preload*: see *agentrun-batch*(7).
- *Misleading output.* Output is escaped so that it cannot break out of the result's format, but its
  text can still mislead a model that reads it. *--format raw* escapes nothing.
- *Keeping a non-root caller's groups.* The kernel does not let an unprivileged process drop its
  supplementary groups. They give no access to anything that was not mounted in the sandbox. Such a
  run also shares the caller's per-user kernel quotas, such as the quota for large pipes.

# ARCHITECTURE

## Processes

```
caller -- supervisor -- init (PID 1) -- each command in turn
          |             inside the namespaces and the cgroups
          +-- network helper   with no network grant, during set-up
          +-- freezer          while a folder of an overlay is renamed
          +-- gateway          with a network grant
          +-- secret helper    with --secret-cmd
```

The *supervisor* is trusted and has the caller's rights. It has one thread and one poll loop. It
creates the cgroups, copies files in, relays the standard streams through fresh pipes, answers
refused system calls and samples usage. When every process inside is dead, it reads the working
directory without following links.

*Init* has the capabilities of its own user namespace while it builds the sandbox. It then drops
them, loads the seccomp filter, and runs the commands that the supervisor sends, one at a time. A
compiler and the program that it built are two such commands. Init wipes the caller's environment
and the proxy's password as it starts. The program cannot trace it, see it in _/proc_, or change its
limits. Init dies with the supervisor, and enforces the timeout too, in case the supervisor is
stopped.

Each *command* is hostile, and so is everything that it writes. Behind another wall, init starts
a runtime instead, and forwards commands to a second init in the guest. That one is treated as
hostile too. Under Firecracker, init also starts a *file server*, which parses the guest's requests
and has no right that a command lacks.

The *gateway* is the only process that relays network traffic or sends secrets. It parses hostile
bytes, so it is not root, cannot be traced, and has a seccomp filter under which it can open TCP
sockets but no file, process or Unix socket. The *secret helper* runs the commands of
*--secret-cmd* for it, and no others. The *network helper* creates the offline network namespace,
and exits before any command starts.

Under *batch* and *mcp*, one scheduler gives each request to a *worker*, which is that run's
supervisor. Workers are forked from a copy of the server that was made before any request was read,
so no init holds another request or result.

The *template* of *--preload* runs in a sandbox of its own, with no network and no workspace. A
process can join only namespaces beneath its own, so the runs' sandboxes are nested in that one. For
the same reason the template has CAP_SYS_ADMIN in its user namespace, and no seccomp filter or
Landlock rules. It runs only the caller's toolchain, so preload only modules that you trust. It is
sent nothing but descriptors. Its child joins the run's cgroups and namespaces, drops every
capability, and applies Landlock and the filter before the supervisor lets it go on.

A session's supervisor outlives its callers, and serves only its own user, on a socket that no
sandbox can see. A *client* hands it its words and streams, and it forks a worker that runs that one
command. Init then runs commands side by side. The supervisor reads the session's files while
hostile processes may be changing them, so it pauses those for an apply.

## Source

Options become a request. A request becomes a _struct sandbox\_spec_ and one or two commands.
_lib/service/run.c_ passes those to the calls of _lib/sandbox/sandbox.h_ and fills in the result;
start reading there. Each header says which process runs its code and what input it distrusts.

A folder of _lib_ may include only the folders above it in this table. *./dev lint* checks that.

[[ base
:[ errors, descriptors, buffers, paths and text
|  spec
:  plain types: the spec, a command, a report, and init's protocol
|  seccomp
:  the filter and its tables
|  files, image
:  change sets, held files, apply, undo and a session's copy; root file systems
|  net
:  the network namespaces, and the gateway
|  init
:  everything that runs inside; start at build() in init.c
|  backend
:  namespaces, OCI runtimes, QEMU and Firecracker
|  sandbox
:  the sandbox from outside: cgroups, streams, refused calls and usage
|  config
:  options, policies and toolchains, turned into specs and commands
|  report, audit
:  the result as JSON or text; the audit log and its keys
|  service
:  a one-shot run, cases, warm sandboxes, the scheduler and sessions

_cmd_ parses arguments and prints. _policies_ and _rootfs_ are built into the binary.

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
	write goes to one tmpfs, which has a size limit and an inode limit. In a session, the kept
	folders are on the host's disk instead, which exposes more of that file system's code.

	The lower layer is built once and kept in _$XDG\_STATE\_HOME/agentrun/roots_, which you may
	delete when no run is active. Each start checks that the host files copied into it have not
	changed. A run that cannot use that folder builds the layer itself, which is only slower.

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

# SEE ALSO

*agentrun*(1), *agentrun-hosts*(7)
