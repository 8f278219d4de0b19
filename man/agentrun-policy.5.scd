agentrun-policy(5)

# NAME

agentrun-policy - options in a file, and the lock that makes them a ceiling

# DESCRIPTION

A policy is a JSON object that *-p* names. A name with a */* or a *.* is a file; any other is
built in. None is ever picked up from a folder. Options on the command line override it, and
those that can be repeated add to it.

```
{
  "extends": "strict",
  "timeout": "1m",
  "workspace": ".",                  // this file's folder
  "allow_net": ["pypi.org", "files.pythonhosted.org"],
  "languages": {"lua": {"file": "main.lua", "run": ["lua", "{file}"]}},
  "syscalls": {"deny": ["mkdir", "mkdirat"]}
}
```

*agentrun policy* [_OPTIONS_] prints what the options add up to, and runs nothing. That is itself
a policy, which extends none and gives the same run from any folder. It shows the names of your
variables and never their values. *agentrun policy --schema* prints a JSON Schema for editors, which
is also installed as _share/agentrun/policy.schema.json_.

A file may be UTF-8 or UTF-16, with a byte-order mark, CRLF, *//*, */\* \*/* or *#* comments and trailing
commas. A fault is reported with its line and column. Duplicate keys, unknown keys or calls, a cycle,
more than 1 MiB, and more than 32 levels of nesting or of *extends* are refused.

# BUILT-IN POLICIES

*default*
	The defaults of *agentrun*(1).

*strict*
	10s, 1 CPU, 256M of memory, 64 pids, 64M of disk, 10000 inodes, 16K of output, and 100M of
	network at 10M a second. It also withholds System V IPC, message queues, splicing, NUMA and
	protection-key calls, and nested filters. It is not *--strict*.

*build*
	30m, 16 CPUs, 16G of memory, 4096 pids, 12G of disk, 2000000 inodes, 256K of output and 12G
	of network.

*debug*
	Adds *ptrace*(2) among the sandbox's own processes, for gdb, strace and LeakSanitizer.

# KEYS

Each long option but *--policy* and *--locked* is a key, with *\_* for *-*. A switch takes *true* or
*false*, and a repeatable option an array or one value. Numbers may be strings. *env* may also be an
object. *null* undoes an option that an extended policy set.

Relative paths on the host start at the policy's folder, where the command of *secret_cmd* runs too,
and *~/* is your home. Those of *hide*, *show* and *trust* start at the workspace.

*extends*
	A policy's name or path. Without it, a file extends *default*; with *null*, nothing, and then it
	must give every cap and list itself.

*version*
	1, if given. Later releases read every earlier version. *$schema* is passed over.

*languages*
	Each member adds a language, or replaces one and keeps its aliases and extensions: the *file* name that code is given, and the words of
	*run* and perhaps *compile*, in which *{file}* and *{program}* stand for the source and the
	compiled program, and *{path}* for the source with a slash in it. *fallback* replaces *run* where only its
	command is there. *aliases* and *extensions* select it, and *needs_extension* renames a source
	file that has none of those.

*syscalls*
	Lists of calls to *allow*; to *deny*, with EPERM and a record; that are *absent*, with ENOSYS and
	no record; or *ignored*, which succeed and do nothing. The last policy to name a call decides it.
	Name every call for a purpose, such as both *mkdir* and *mkdirat*. A policy that withholds what
	init needs is refused. The limits on arguments in *agentrun-security*(7) always hold, but
	allowing *clone3* or *io_uring_setup* gives a program ways round them. A file with this key
	has its filter compiled for each run, which adds some milliseconds.

*base*, *masks*, *hold*, *toolchains*
	Lists that add to those of the extended policy: host paths to *show* in the base system and
	to *hide* there; the *credentials* that a workspace masks, less *examples*; the *names* that
	are held, and dot files that are *harmless*; and the *parts* of a toolchain, and *proofs* that a
	folder is one. See *agentrun-files*(7). Give *agentrun apply* the same *-p* for its *hold* to
	count there.

# THE LOCK

*--locked* makes all before it a ceiling, so a harness can approve the prefix
*agentrun -p /etc/team.json --locked* once and let an agent write the rest. The harness must see to it
that the rest is only arguments, with no shell syntax. These may follow:

- A command, code, *-l*, and arguments.
- A _FILE_ that the program could read in the workspace anyway.
- *-e* _NAME_=_VALUE_, but not *-e* _NAME_.
- Caps no higher than they were, *-n* and *--strict*.
- *--format*, and *--tenant* or *--request-id* if not yet given. With a *--secret-cmd*, which
  is told of both, *--tenant* must come before the lock, and the request id is the agent's word.

Anything else ends in the error code *locked*, and nothing runs. Nothing after the lock reads a path or
variable of the host or chooses a toolchain: the command is looked for in the base system and in
each *--tool* that came before. Calls to *agentrun mcp* are always locked.

With or without a lock, the policy's files, the audit log, its keys and the links that lead to them
are held against every *--trust*, as is a new link in the place of any path that an option names. In a workspace the log and the secret key are masked too, and any
other grant that would show that key is refused. A locked run is refused if a *--secret-cmd* runs in, or
names a path in, a folder that *--apply* or *--out* writes to; what its script reads in turn is not known.

# SEE ALSO

*agentrun*(1), *agentrun-examples*(7)
