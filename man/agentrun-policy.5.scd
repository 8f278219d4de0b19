agentrun-policy(5)

# NAME

agentrun-policy - options in a file, and --locked, which stops a caller from widening them

# DESCRIPTION

A policy is a set of options, stored as a JSON object and selected with *-p*. To run a command under
the built-in policy with large caps, or under your own file:

	agentrun -p build -w . -- make

	agentrun -p team.json -- make

A policy file looks like this:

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

If the argument of *-p* contains a */* or a *.*, it is a file. Otherwise it names a built-in policy.
*agentrun* never loads a policy file automatically from a directory. Options on the command line
override the policy, except that repeatable options add to it.

*agentrun policy* [_OPTIONS_] prints the policy that results from the options, and runs nothing. The
output is itself a valid policy, which extends no other and gives the same run from any directory. A
variable that is passed from your environment appears only by name; one given as _NAME_=_VALUE_
appears with its value. A value that is not UTF-8 is an error.

*agentrun policy --schema* prints a JSON Schema for editors, which is also installed as
_share/agentrun/policy.schema.json_.

A policy file may be UTF-8 or UTF-16. It may have a byte-order mark, CRLF line ends, *//*, */\* \*/*
or *#* comments, and trailing commas. Errors are reported with their line and column. *agentrun*
refuses duplicate keys, unknown keys, unknown system calls, a cycle of *extends*, a file larger than
1 MiB, and more than 32 levels of nesting or of *extends*.

# BUILT-IN POLICIES

*default*
	The defaults given in *agentrun*(1).

*strict*
	A timeout of 10s, 1 CPU, 256M of memory, 64 pids, 64M of disk, 10000 inodes, 16K of output,
	and 100M of network traffic at 10M per second. It also blocks the system calls for System V
	IPC, message queues, splicing, NUMA, protection keys and nested filters, and a few more.
	*agentrun policy -p strict* lists them. This policy does not imply the option *--strict*.

*build*
	A timeout of 30m, 16 CPUs, 16G of memory, 4096 pids, 12G of disk, 2000000 inodes, 256K of
	output and 12G of network traffic.

*debug*
	Allows the sandbox's processes to use *ptrace*(2) on each other, which gdb, strace and
	LeakSanitizer need.

# KEYS

Each long option is a key, with *\_* in place of *-*. The exceptions are *--policy*, *--locked*,
and those for sessions, *batch* and *mcp*. An option with no argument takes *true* or *false*.
A repeatable option takes an array or a single value. Numbers may be written as strings.
*env* may also be an object. *null* unsets an option that the extended policy set, but *cpu_time* is
the only cap that can be left unset.

Relative host paths start at the policy file's directory, and the command of *secret_cmd* runs
there. *~/* is your home directory. The paths of *hide*, *show* and *trust* start at the workspace.

These keys have no corresponding option:

*extends*
	The name or path of the policy that this one builds on. The default is *default*. With
	*null*, the file extends nothing, and must then give every cap and list itself.

*version*
	Optional, and must be 1. Later releases read every earlier version. A *$schema* key is
	ignored.

*languages*
	Each member adds a language or replaces one. A replacement keeps the original's aliases and
	extensions. *file* and *run* are required.

	- *file*: the file name under which the code is saved.
	- *run*, *compile*: commands, as arrays of arguments. The argument *{file}* is replaced by
	  the source file, *{path}* by a path to the source file that always contains a slash, and
	  *{program}* by the compiled program.
	- *fallback*: a command to use instead of *run* if it is installed and the command of *run*
	  is not.
	- *aliases*, *extensions*: the other names and the file extensions that select the language.
	- *needs_extension*: if true, a source file with another extension is renamed to *file*.

*syscalls*
	An object with up to four lists of system calls:

	- *allow*: the call is allowed.
	- *deny*: the call fails with EPERM, and is recorded in the result.
	- *absent*: the call fails with ENOSYS, and is not recorded.
	- *ignored*: the call returns success and does nothing.

	If several policies in a chain of *extends* name a call, the last one decides. List every
	call that does the same job, such as both *mkdir* and *mkdirat*. A policy that blocks a call
	that the sandbox's init process needs is refused. The restrictions on arguments in
	*agentrun-security*(7) always apply, but a program can bypass them if you allow *clone3* or
	*io_uring_setup*. If a policy file has this key, its seccomp filter is compiled at each
	start of *agentrun*, which adds a few milliseconds.

*base*, *masks*, *hold*, *toolchains*
	Each is an object of lists, which are added to the lists of the extended policy. See
	*agentrun-files*(7).

	- *base.show*, *base.hide*: host paths to show, and to hide, in the base system.
	- *base.generated*: further paths to show, which change only when packages do.
	- *masks.credentials*, *masks.examples*: names that are masked in a workspace, and the
	  exceptions to them.
	- *hold.names*, *hold.harmless*: names that are held, and dot files that are not held.
	  *agentrun apply* uses these lists, and the policy's undo options, only if you give it the
	  same *-p*.
	- *hold.whole*: path suffixes, such as _pyvenv.cfg_. If a matching file is held, the whole
	  new directory that contains it is held.
	- *toolchains.parts*: the parts of a toolchain's directory that are mounted.
	- *toolchains.proofs*: paths whose presence identifies a directory as a toolchain.
	- *toolchains.signs*: further such paths, for a usual command on your *PATH*.
	- *toolchains.usual*: the commands whose toolchains every run brings from your *PATH*.
	  *toolchains.sessions* adds more for a session.
	- *toolchains.plain*: commands that start no others, and so need none of those.

# THE LOCK

Arguments after *--locked* cannot give the run more than the options before it allow. An agent's
harness can therefore approve the prefix *agentrun -p /etc/team.json --locked* once, and let the
agent write the rest of the command. The harness must ensure that the rest contains only arguments
and no shell syntax. The following are allowed after *--locked*:

- A command, code, *-l*, *-C*, and the program's arguments.
- A source _FILE_ that the program could read in the workspace anyway.
- *-e* _NAME_=_VALUE_, but not *-e* _NAME_.
- Caps that are no higher than before the lock, *-n* and *--strict*.
- *--format*, *--compare* and *--fail-fast*.
- In a request, its *cases*, and a *rootfs* that *--allow-rootfs* names.
- *--tenant* and *--request-id*, if they were not given before the lock. A *--secret-cmd* command
  receives both ids. With that option, *--tenant* must therefore come before the lock, and the
  command must not trust the request id.

Anything else fails with the error code *locked*, and nothing runs. No argument after the lock can
make *agentrun* read a host path or variable, or choose a toolchain. The command is looked up only
in the base system and in each *--tool* given before the lock. Requests to *agentrun batch* and
*agentrun mcp* are always locked.

*agentrun* refuses a locked run if a *--secret-cmd* command runs in a directory that *--apply* or
*--out* writes to, or names a path in such a directory. It does not check other files that the
command reads.

# PROTECTED FILES

With or without a lock, and whatever *--trust* says, a run cannot replace the policy files, the
audit log, its keys, or the symlinks that lead to them. Nor can it replace a path that an option
names with a symlink. If the log or the private key is in the workspace, it is also masked. Any
other option that would make the private key visible in the sandbox is refused.

# SEE ALSO

*agentrun*(1), *agentrun-examples*(7)
