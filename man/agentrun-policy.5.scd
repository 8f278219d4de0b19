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
a policy, which extends none and gives the same run from any folder. A variable that is passed
from your environment appears by name alone; one given as _NAME_=_VALUE_ appears in full. A value that is
not UTF-8 is an error.

*agentrun policy --schema* prints a JSON Schema for editors, which is also installed as
_share/agentrun/policy.schema.json_.

A file may be UTF-8 or UTF-16, with a byte-order mark, CRLF, *//*, */\* \*/* or *#* comments and trailing
commas. A fault is reported with its line and column. Duplicate keys, unknown keys or calls, a cycle,
more than 1 MiB, and more than 32 levels of nesting or of *extends* are refused.

# BUILT-IN POLICIES

*default*
	The defaults of *agentrun*(1).

*strict*
	10s, 1 CPU, 256M of memory, 64 pids, 64M of disk, 10000 inodes, 16K of output, and 100M of
	network at 10M a second. It also withholds System V IPC, message queues, splicing, NUMA and
	protection-key calls, nested filters and a few more: *agentrun policy -p strict* lists them. It
	does not imply *--strict*.

*build*
	30m, 16 CPUs, 16G of memory, 4096 pids, 12G of disk, 2000000 inodes, 256K of output and 12G
	of network.

*debug*
	Adds *ptrace*(2) among the sandbox's own processes, for gdb, strace and LeakSanitizer.

# KEYS

Each long option is a key, with *\_* for *-*, except *--policy*, *--locked*, *--jobs*, *--shard*,
*--resume*, *--warm* and *--preload*. A switch takes *true* or *false*, and a repeatable option an array
or one value. Numbers may be strings. *env* may also be an object. *null* undoes an option that an
extended policy set, but of the caps only *cpu_time* can be left unset.

Relative paths on the host start at the policy's folder, where the command of *secret_cmd* runs too,
and *~/* is your home. Those of *hide*, *show* and *trust* start at the workspace.

*extends*
	A policy's name or path. Without it, a file extends *default*; with *null*, nothing, and then it
	must give every cap and list itself.

*version*
	1, if given. Later releases read every earlier version. *$schema* is passed over.

*languages*
	Each member adds a language, or replaces one and keeps its aliases and extensions. *file* and
	*run* are required.

	- *file*: the name that code is saved under.
	- *run*, *compile*: commands, as arrays of words. The word *{file}* stands for the source,
	  *{path}* for the source with a slash in it, and *{program}* for the compiled program.
	- *fallback*: used in place of *run* if its command is there and that of *run* is not.
	- *aliases*, *extensions*: the names and file extensions that select it.
	- *needs_extension*: if true, a source file with another extension is renamed to *file*.

*syscalls*
	Lists of calls to *allow*; to *deny*, with EPERM and a record; that are *absent*, with ENOSYS and
	no record; or *ignored*, which succeed and do nothing. The last policy to name a call decides it.
	Name every call for a purpose, such as both *mkdir* and *mkdirat*. A policy that withholds what
	init needs is refused. The limits on arguments in *agentrun-security*(7) always hold, but
	allowing *clone3* or *io_uring_setup* gives a program ways round them. A file with this key
	has its filter compiled for each run, which adds some milliseconds.

*base*, *masks*, *hold*, *toolchains*
	Objects of lists, which add to those of the extended policy. See *agentrun-files*(7).

	- *base.show*, *base.hide*: host paths to show in the base system, and to hide there.
	- *masks.credentials*, *masks.examples*: what a workspace masks, and the exceptions.
	- *hold.names*, *hold.harmless*: names that are held, and dot files that are not. Give
	  *agentrun apply* the same *-p* for these, and for the options of undo, to count there.
	- *hold.whole*: ends of paths, such as _pyvenv.cfg_. When one is held, so is the new folder that it is in.
	- *toolchains.parts*, *toolchains.proofs*: what is mounted of a toolchain, and the paths that
	  show a folder to be one.

# THE LOCK

*--locked* makes all before it a ceiling, so a harness can approve the prefix
*agentrun -p /etc/team.json --locked* once and let an agent write the rest. The harness must see to it
that the rest is only arguments, with no shell syntax. These may follow:

- A command, code, *-l*, and arguments.
- A _FILE_ that the program could read in the workspace anyway.
- *-e* _NAME_=_VALUE_, but not *-e* _NAME_.
- Caps no higher than they were, *-n* and *--strict*.
- *--format*, and *--tenant* or *--request-id* if not yet given. A *--secret-cmd* is told of
  both ids, so with one, *--tenant* must come before the lock, and the command must not trust the
  request id.

Anything else ends in the error code *locked*, and nothing runs. Nothing after the lock reads a path or
variable of the host or chooses a toolchain: the command is looked for in the base system and in
each *--tool* that came before. Requests to *agentrun batch* and *agentrun mcp* are always locked.

A locked run is refused if a *--secret-cmd* runs in, or names a path in, a folder that *--apply* or
*--out* writes to. Files that the command goes on to read are not checked.

# PROTECTED FILES

With or without a lock, no *--trust* lets a run replace the policy's files, the audit log, its keys or
the links that lead to them, or put a link in the place of a path that an option names. In a workspace
the log and the secret key are masked too. Any other grant that would show that key is refused.

# SEE ALSO

*agentrun*(1), *agentrun-examples*(7)
