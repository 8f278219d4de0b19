agentrun-sessions(7)

# NAME

agentrun-sessions - one sandbox for a whole task

# DESCRIPTION

A plain run keeps nothing. A session keeps files and processes from one command to the next, so an
agent can install packages, start a server and test its edits:

```
agentrun session start fix -w . --apply --allow-net pypi.org \\
    --allow-net files.pythonhosted.org
agentrun -s fix -- sh -c 'python3 -m venv .venv && .venv/bin/pip install pytest'
agentrun -s fix -- .venv/bin/pytest
agentrun -s fix -- git commit -am 'Fix the parser'
agentrun session end fix
```

The host gets the commit. The venv is held (see *agentrun-files*(7)), so it works inside and never
reaches the host. Use a session for one task and one tenant, and end it afterwards: whatever hostile
code leaves in it is there for every later command.

# COMMANDS

_NAME_ is up to 100 letters, digits, dots, underscores and dashes, and does not start with a dot or
a dash. A _PATH_ starts at the top of the workspace. All of these print JSON, except *list* and
*diff* without *--json*, and exit with 0 or 125.

*agentrun session start* _NAME_ [_OPTIONS_]
	Makes the session, and returns once it takes commands. If it exists with the same options,
	that is no error. _OPTIONS_ are those of a run, and the default policy is *build*. The
	following have a meaning of their own:

	*--apply* writes each command's changes to the host, whatever the command's status.

	*--idle* _T_ stops the session once no command has run for that long. Default: 30m.

	*--from* _OTHER_ begins with that session's options and a copy of its files, of up to 4G and
	500,000 entries in each kept folder. Let _OTHER_ finish writing first.

*agentrun -s* _NAME_ [_OPTIONS_] ..., *agentrun shell -s* _NAME_
	Runs a command, a file, code or a shell. See *RUNNING COMMANDS*.

*agentrun session list* [*--json*]
	Shows each session's state, processes, disk use, last use and workspace.

*agentrun session diff* _NAME_ [*--json*] [*--trust* _GLOB_] [_PATH_...]
	Prints what the session has and the host lacks, as a patch for *git apply*. It is safe for a
	terminal: a file with control or invisible characters becomes a binary patch. Lines that start
	with *\#* describe what the patch leaves out: held files, git's own data, files over 64M, and
	files that the host's git ignores. Naming an ignored file includes it, and naming a held
	folder shows its files' changes in such lines. *--json* gives *files* and *patch*.

*agentrun session apply* _NAME_ [*--trust* _GLOB_] [*--force*] [_PATH_...]
	Writes all changes, or those to the paths, under the rules of *--apply* and with an undo
	record. Naming part of a _.git_ folder names all of it. *--force* needs a _PATH_, and lets the
	session's version win a conflict; *agentrun undo* brings the host's back.

*agentrun session revert* _NAME_ _PATH_...
	Discards the session's changes to the paths, and takes the host's version. git's own data can
	only be reverted whole, by naming _.git_; the session's commits can still be found by their ids.

*agentrun session stop* _NAME_
	Ends the session's processes, and keeps its files.

*agentrun session end* _NAME_ [*--force*]
	Removes the session. Without *--force* it refuses, and lists the changes, if the workspace has
	unapplied ones that are neither held nor ignored.

# RUNNING COMMANDS

The options of the start are a lock. A command can give only its code, *-C*, *-e* _NAME_=_VALUE_,
*-n*, *--stdin*, *-f*, *--result*, *--inline-files*, *--request-id*, *--repl*, and a *-t*,
*--cpu-time* or *--max-output* no higher than the start's. After *--locked*, at the start or in the
command, it cannot name files of the host for _FILE_, *--stdin* or *--result* either. A harness can
therefore approve the prefix *agentrun -s* _NAME_ *--locked*. The policy is stored whole at the
start, so later edits to a policy file change nothing.

Without *-C*, a command starts in the caller's folder if that is in the workspace, and otherwise at
the start's *-C* or the top of the workspace. Shell variables and *cd* do not carry over.

Each command gets the usual result and its own audit record, with these differences:

- *files*, *denied*, *audit.egress* and *limits_hit* cover the time since the previous result, so
  they include what background processes did.
- *usage* covers the command's own processes. *memory_peak_bytes* and *disk_bytes* are *null*.
- *audit.session* names the session. Its *restarted* is true if the session had stopped, so that
  earlier processes are gone.
- *conflicts* lists up to 100 paths that both sides have changed.

A session gets the caller's own Python, Node, Rust, Go, Java and Ruby, as the *PATH* of the start
finds them: *toolchains.usual* in the policy lists the commands. Add others with *--tool*.

## Processes

Commands can run side by side. A process that a command leaves behind goes on running, and later
commands can reach it on localhost. Nothing listens on the host. What it prints after its command
has ended is discarded.

A timeout, a cancel signal or the death of the caller kills all the processes that this command
started, and no others. Hostile code can escape that by changing its RLIMIT_LOCKS, which marks a
command's processes. It gains no more than by running in the background: the session's caps still
hold, and *stop* and *--idle* end everything.

## Caps

*-t*, *--cpu-time* and *--max-output* cap each command. The others cap the whole session;
*--net-max* counts again from each restart.

At the memory cap, the largest process is killed and the session goes on. A command that fails while
that happens has the status *memory_limit*. The kept files are on disk, and do not count as memory.

*--disk* and *--inodes* count the kept files, except those that are as the host has them. No single
file can exceed *--disk*, and *fallocate*(2) cannot reserve space. The total is sampled, so
*audit.enforced.disk* is *watchdog*, *--strict* refuses a session, and a program can overshoot by
what it writes during one count. When the total grows past a cap, all processes are killed. Commands
that remove files still work. A deleted file that is only mapped, or in flight on a socket, is not
counted; put *XDG_STATE_HOME* on a volume with a quota if that matters.

# FILES

The workspace, *HOME*, _/tmp_ and _/var/tmp_ are kept. They survive *stop*, idle expiry, a killed
supervisor and a reboot, and the next command starts the sandbox again. What is written elsewhere
counts as memory, and lasts until the session stops.

The values of secrets and of *-e* _NAME_ are never stored, so the command that restarts a session
must have those variables. A secret's placeholder changes at each restart.

## The host and the session

The session works on a private copy of the workspace, made with reflinks where the file system has
them. For each path, *agentrun* remembers the last state that both sides agreed on:

- What only the host has changed is written into the copy before the next command, and within
  moments while processes run, so file watchers see it. Masked files never are, even if they appear
  later, nor are an editor's backups of them. A file that would seem older than the one it
  replaces gets the current time, so that *make* rebuilds.
- What only the session has changed is pending until it is applied. The session's processes are
  paused during an apply, and during any comparison that takes over 50 ms.
- What both have changed is a conflict. Each side keeps its version, and an apply that includes the
  path writes nothing. Choose with *session apply --force* or *session revert*.

With *--apply*, a command whose changes cannot be applied has an *error* and exits with 125. The
changes stay in the session, and each later command tries again. That happens at the caps of
*--disk* and *--inodes*, and when git's data depends on something held: a staged or stashed edit to
a held file, or a new worktree or submodule. An apply takes all pending changes, so it can include a
file that another command is still writing; the rest of it follows with the next apply.

git's HEAD, index and current branch count as one path. If both sides have committed or staged, the
session keeps its own, and the hint gives the *git rebase* that joins the two.

Changes are found with inotify. On a network file system, or past the host's limit on watches, both
trees are scanned for each command instead. A write through a hard link from outside the workspace,
or through a mapping that is still open, is seen only by the full scan of a restart, *diff*,
*apply*, *revert* or *end*.

After a reboot, a file that differs from what the last result reported counts as a conflict, because
a power cut may have damaged it.

Under gVisor and in a VM, file watchers must poll, and a few other things differ: see
*agentrun-isolation*(7).

## An image's repository

With *--rootfs* and no *-w*, the folder of *-C*, or else the image's own working directory, is the
workspace. It is kept, and *session diff* compares it with the image, which is never written:

```
agentrun session start bug --rootfs task -C /testbed
agentrun -s bug -- sed -i s/teh/the/ README
agentrun session diff bug > fix.patch
```

# INTERPRETERS

With *--repl*, Python or Node code runs in an interpreter that keeps its variables, and the value of
a last expression is printed. Top-level *await* works.

```
agentrun -s fix --repl -l python -c 'x = 6'
agentrun -s fix --repl -l python -c 'x * 7'
```

Calls for one language run one at a time. Python's figures come back in *images*, up to 10 and 3M in
all, and leave no file. A timeout interrupts the code and keeps the variables. If the code does not
stop within 2 s, or the interpreter dies or the session stops, the variables are lost, and
*repl.restarted* says so.

Variables that an interpreter reads as it starts, such as *PYTHONPATH*, count only for the first
call. A thread or timer that prints during a later call shows in that call's output. Node has no
static *import*; use *require* or *import()*.

# HARNESSES

*agentrun mcp --session* gives an MCP client a session: see *agentrun-mcp*(7).

*agentrun-shell* stands in for *$SHELL*. It runs *bash* with its arguments in the session that
*AGENTRUN_SESSION* names, in the raw format:

```
agentrun session start task -w . --apply
AGENTRUN_SESSION=task SHELL=$(command -v agentrun-shell) some-agent
```

# THE STORE

A session is a folder of _$XDG_STATE_HOME/agentrun/sessions_ that only you can enter and no sandbox
can see. This is version 1 of its format.

_session.json_
	*version*, *id*, *workspace*, *idle_ms*, *locked*, the start's *PATH* as *path*, and the
	original policy's *policy_name*, *policy_sha256* and *policy_files*.

_policy.json_
	The start's options, as *agentrun policy* prints them.

_files_
	The kept folders: _sandbox_ (the workspace), _git_ (a linked worktree's repository), _home_,
	_tmp_ and _vartmp_. Their contents are hostile. For root, they belong to a user id that is
	chosen at random for the session.

_manifest_
	The agreed states, as records that end with NUL. A later record for a path replaces an earlier
	one, and a broken end is ignored. A record has these fields, separated by spaces: the host's and
	the copy's stamp; the copy's file id; the agreed state; the stamp and the state that were last
	reported; and the path. A state is "_MODE SIZE HASH_", as in *agentrun-changes*(5). A stamp is a
	hash of a file's inode, times, size and mode, in hexadecimal; or 0 for unknown, 1 for a file
	that may be overwritten, and 2 for none. "@_TIME_" says when git's refs last agreed.

_state_
	The number of commands, and the boot and the process of the latest sandbox.

_control_, _lock_, _incoming_, _repl-\*_
	The supervisor's socket and lock, a file on its way in, and a note for each interpreter.

# SEE ALSO

*agentrun*(1), *agentrun-files*(7), *agentrun-mcp*(7), *agentrun-security*(7)
