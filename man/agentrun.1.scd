agentrun(1)

# NAME

agentrun - run untrusted code once in a throwaway sandbox

# SYNOPSIS

*agentrun* [*run*] [_OPTIONS_] *--* _COMMAND_ [_ARG_...]++
*agentrun* [*run*] [_OPTIONS_] _FILE_ [_ARG_...]++
*agentrun* [*run*] [_OPTIONS_] *-l* _LANG_ [*-c* _CODE_]++
*agentrun shell* [_OPTIONS_]++
*agentrun session* *start*|*list*|*diff*|*apply*|*revert*|*stop*|*end* ... [*--force*]++
*agentrun batch* [_OPTIONS_] [_FILE_]++
*agentrun mcp* [*--session* [_NAME_]] [_OPTIONS_]++
*agentrun apply* [*--dry-run*] [*-p* _POLICY_] [*--trust* _GLOB_]... [*--no-undo*] _FILE_ _DIR_++
*agentrun undo* [*--list*] [_DIR_]++
*agentrun image* *import* [*--max-size* _SIZE_] _NAME_ _FILE_ | *list* | *remove* _NAME_++
*agentrun policy* [_OPTIONS_] | *--schema*++
*agentrun keygen* _FILE_++
*agentrun verify* _LOG_ [*--key* _FILE_*.pub*] [*--head* _SHA256_] [*--allow-crashes*]++
*agentrun completion* *bash*|*zsh*|*fish*++
*agentrun doctor* [*--json*] [*--cgroup* _PATH_] [*--kernel* _FILE_] [*--apparmor-profile*]

# DESCRIPTION

*agentrun* runs a program in a new sandbox, prints one JSON result, and destroys the sandbox:

```
$ agentrun -l python -c 'print(6*7)' | jq -c '{status, stdout}'
{"status":"ok","stdout":"42\\n"}
```

The program gets no network access, file or environment variable that you did not give it. Its time,
memory, processes, disk and output are limited; this manual calls those limits _caps_.
*agentrun-result*(5) describes the result.

There are three ways to say what to run:

*--* _COMMAND_
	Runs a command. Its arguments are passed to *execve*(2) unchanged; no shell interprets them.
	*agentrun* looks _COMMAND_ up on your *PATH* and makes its toolchain available in the
	sandbox.

_FILE_
	Runs a source file. The argument must contain a */* or a *.*, and everything after it goes
	to the program. The language is taken from *-l*, or else from the *#!* line, or else from
	the extension. Only that file is put in the sandbox. If an _ARG_ names another file, add it
	with *--in* or *-w*.

*-l* _LANG_
	Runs the code given with *-c*, or else the code on standard input.

Code may be 16 MiB at most. *agentrun* removes a UTF-8 byte-order mark and refuses UTF-16. If the
first line ends in CRLF, it converts CRLF line ends to LF. If the code has no LF at all, and starts
with *#* or ends with a CR, it converts each CR to LF.

# SUBCOMMANDS

*shell*
	Starts bash, or sh if there is no bash, in the sandbox that the same options would give a
	run. It needs a terminal. The shell gets its own pty and your *TERM*, and has no timeout
	unless you set one with *-t*. When the shell exits, *agentrun* prints what was refused and
	which files changed. It restores your terminal's settings however the shell ends, but
	programs in the sandbox can write anything to the screen.

*session*
	Keeps files and processes from one command to the next. See *agentrun-sessions*(7).

*apply*
	Applies a change set that *--save* wrote to the directory _DIR_. It prints a JSON object
	with the keys *schema*, *status*, *files*, *applied*, *undo*, *hints*, *omitted* and
	*error*, which mean the same as in a run's result. The *-p* and *--trust* options given to
	*apply* decide which files are held, that is, not written. *--dry-run* writes nothing and
	prints a diff instead. The exit status is 0 or 125.

*undo*
	Reverts the latest apply to _DIR_, by default the current directory. It prints *schema*,
	*status*, *files*, *hints*, *omitted* and *error*, and describes the reverted apply in
	*undone*. *--list* prints the array *applies*, newest first. Each entry has the *time*, the
	run's *id*, the *command*, and the numbers of files *added*, *modified* and *deleted*. The
	exit status is 0 or 125. See *agentrun-files*(7).

*batch*
	Runs requests given as JSON Lines. See *agentrun-batch*(7).

*mcp*
	Offers the sandbox as tools to an MCP client. See *agentrun-mcp*(7).

*image*
	Imports, lists and removes root file system images. See *agentrun-images*(7).

*policy*
	Prints the policy that results from the given options. See *agentrun-policy*(5).

*keygen*, *verify*
	*keygen* creates a signing key, and *verify* checks an audit log. See *agentrun-log*(5).

*completion*
	Prints the completion script for a shell. Installing *agentrun* installs all three scripts.

*doctor*
	Shows what this host can enforce. See *agentrun-hosts*(7).

# OPTIONS

Write a size as *512M*, *512 MB*, *512MiB* or *1.5G* (all powers of 1024), or as a number of bytes.
Write a duration as *500ms*, *30s*, *2m*, *1h* or *7d*, or as a number of seconds. Units are
case-insensitive. Zero and negative values are errors. Long options cannot be abbreviated.

These options can be repeated, and their values accumulate: *-e*, *--in*, *--ro*, *--tool*,
*--hide*, *--show*, *--trust*, *--allow-net*, *--allow-http*, *--host-port*, *--resolve*,
*--secret*, *--secret-cmd*, *--allow-rootfs* and *--preload*. If you repeat any other option, the
last value is used.

## Code

*-l*, *--language* _LANG_
	The language of the code. See *LANGUAGES*.

*-c*, *--code* _CODE_
	The code to run.

*-C*, *--cwd* _DIR_
	Starts the program in _DIR_, as seen inside the sandbox. A relative _DIR_ starts at the
	workspace, or at _/sandbox_. The paths in *files* still start there.

## Caps

For a compiled language, the compiler runs under the same caps, and what it uses counts toward them.
The result reports its usage apart, in *build*.

*-t*, *--timeout* _T_
	Wall-clock time. Default: 30s.

*--cpu-time* _T_
	CPU time of all processes together. While *agentrun* itself is stopped, as by SIGSTOP, the
	cap applies only to each process separately, and a process may exceed it by 2 s. Default:
	none.

*--cpus* _N_
	How many CPUs' worth of time the program may use. The program sees _N_ CPUs, rounded up. _N_
	is lowered to the number of CPUs that the caller has. A fractional value needs a cgroup.
	Default: 2.

*-m*, *--memory* _SIZE_
	Physical memory used by all processes and by the files that they write. There is no swap. If
	any process is killed for exceeding the cap, the whole run ends. At least 1M. Default: 1G.

*--pids* _N_
	The number of processes and threads that may exist at once. Default: 256.

*--disk* _SIZE_, *--inodes* _N_
	The total size and number of the files that the program writes, wherever it writes them. The
	size is rounded up to whole pages. Defaults: 512M and 100000.

*--max-output* _SIZE_
	How much of each output stream the result keeps: half from the start and half from the end.
	The bytes between are counted and hashed, then dropped. At most 128M. Default: 64K.

## Input

*-e*, *--env* _NAME_[=_VALUE_]
	Sets an environment variable. With no _VALUE_, it passes the value from your environment,
	where the variable must be set. A run can have 2000 variables, with names of up to 256
	bytes.

*--stdin* _FILE_
	The program's standard input. By default the program gets the standard input of *agentrun*,
	unless that is a terminal or the code is read from it. Give *-* to pass it even if it is a
	terminal.

	If the program never reads, no input is consumed. If the input is a file, its offset is left
	just after the last byte that the program read. If it is a pipe, *agentrun* first offers up
	to 4K without removing it from the pipe, and removes only what the program reads. Once the
	program has read all of that, *agentrun* reads up to 128K ahead.

*-n*, *--no-stdin*
	Gives the program empty standard input.

## Cases

*agentrun-cases*(7) has the details.

*--cases* _DIR_
	Builds the program once, and runs it in a fresh sandbox on each _NAME.in_ of _DIR_. Its
	output must match _NAME.ans_ or _NAME.out_, if there is one.

*--compare* *tokens*|*exact*|*float:*_TOLERANCE_
	How an output must match its answer. Default: *tokens*, which ignores white space.

*--fail-fast*
	Stops at the first case that fails.

## Files in

*agentrun-files*(7) has the details of this group and the next.

*-w*, *--workspace* _DIR_
	Runs the program in a copy-on-write view of _DIR_, which has the same path as on the host.
	By default the working directory is an empty _/sandbox_.

*--in* _PATH_[:_DEST_]
	Puts a private copy of a file or directory in the working directory, under its own name or
	at the relative path _DEST_.

*--ro* _PATH_[:_DEST_]
	Mounts a file or directory read-only, at its host path or at _DEST_.

*--tool* _NAME_
	Makes a command on your *PATH* available, when it is installed outside the base system.

*--hide* _PATH_, *--show* _PATH_
	*--hide* masks a path in the workspace, so that the program cannot see it. The path must
	exist. *--show* reveals a path that is masked by default, such as _.env_.

*--workspace-mode* *auto*|*copy*|*overlay*
	Whether the workspace is copied or mounted through overlayfs. *overlay* falls back to a copy
	if the host does not allow an overlay. Default: *auto*. Before Linux 6.6, this also applies
	to the image of *--rootfs*; see *agentrun-images*(7).

## Files out

*--out* _DIR_
	Copies added and modified files to _DIR_, whatever the run's status.

*--apply*
	Writes the changes back to the workspace if the status is *ok*, or when *agentrun shell*
	exits. It writes all of them or none.

*--save* _FILE_
	Saves the changes to _FILE_ for a later *agentrun apply*, whatever the run's status.

*--inline-files* _SIZE_
	Includes up to _SIZE_ of the contents of added and modified files in the result. Files are
	taken in the order of *files*, and a file that does not fit in the remaining space is
	skipped. At most 256M.

*--trust* _GLOB_
	Lets *--out* and *--apply* write matching files that they would otherwise hold back because
	the host might run them, such as git hooks.

*--no-undo*
	Keeps no undo record, so *agentrun undo* cannot revert this apply.

*--undo-keep* _T_, *--undo-max* _SIZE_
	How long this apply can be undone, and the total size that all your undo records may have.
	Defaults: 7d and 2G.

## Network

*agentrun-network*(7) has the details.

*--allow-net* _HOST_[:_PORT_]
	Allows TCP connections to _HOST_, which is a name, *\*.*_name_, an address, *[*_v6_*]* or a
	CIDR block. With no _PORT_, it allows ports 80 and 443. Default: no network.

*--allow-http* '_METHOD_ _HOST_[:_PORT_]/_PATH_\*'
	Allows only the HTTP requests to _HOST_ that match the method and path.

*--host-port* _PORT_
	Makes _PORT_ on the host's loopback reachable as *localhost:*_PORT_ in the sandbox.

*--resolve* _NAME_=_ADDRESS_
	Pins _NAME_ to _ADDRESS_, which may be a private address. You must still grant the name.

*--net-rate* _SIZE_, *--net-max* _SIZE_
	*--net-rate* caps the bytes per second in each direction, and is at least 1K. *--net-max*
	caps the total bytes transferred. Defaults: 50M and 2G.

*--secret* _NAME_@_HOST_
	Lets the program use your environment variable _NAME_ without seeing it. The program gets a
	placeholder, which *agentrun* replaces with the real value only in requests to _HOST_.

*--secret-cmd* _NAME_@_HOST_=_COMMAND_
	Like *--secret*, but the value is the output of _COMMAND_, which runs on the host when the
	secret is first used, and again when the value is old or the server rejects it.

*--ca-file* _FILE_
	Additional TLS root certificates, in PEM format. In a run with a network grant, both the
	program and *agentrun*'s network gateway trust them.

## Sandbox

*-p*, *--policy* _NAME_|_FILE_
	A set of options: *default*, *strict* (small caps, fewer system calls), *build* (large
	caps), *debug* (allows tracing), or a JSON file. See *agentrun-policy*(5). A later *-p*
	replaces an earlier one, but keeps those of its caps that it does not set itself.

*--locked*
	Options after this one may only restrict the run further. See *agentrun-policy*(5).

*--strict*
	Refuses to run if this host needs a weaker fallback to enforce a cap, to record refused
	system calls or to prevent core dumps. See *agentrun-hosts*(7).

*--rootfs* _NAME_|_DIR_
	The base system, which supplies the sandbox's programs and libraries: *host*, an imported
	image or a directory. See *agentrun-images*(7).

*--isolation* *namespace*|*gvisor*|*vm*|*firecracker*|*oci*
	How the program is isolated from the host's kernel. See *agentrun-isolation*(7).

*--runtime* _PATH_
	The program that makes that wall, such as *crun*, *runsc* or *firecracker*. A name without a
	slash is looked up on your *PATH*.

*--kernel* _FILE_, *--accel* *auto*|*kvm*|*tcg*
	For a virtual machine: the guest's kernel, and whether the guest runs under KVM or emulation.

*--cgroup* _PATH_
	A delegated cgroup under which *agentrun* creates the run's cgroup. With *none*, it uses no
	cgroup and samples the run's usage instead: see THE WATCHDOG in *agentrun-hosts*(7).

## Result

*-f*, *--format* *json*|*text*|*raw*
	*json* prints the result on one line, or indented on a terminal. For *text*, see *TEXT FOR
	MODELS*. *raw* passes the program's standard output and standard error through as they are
	written, complete and unchanged. It adds a line on standard error if a cap ends the run, or
	if changes that you asked for are held or discarded.

*--result* _FILE_
	Also writes the JSON result to _FILE_. Neither this option nor *--save* may name a file that
	the run uses for something else.

*--tenant* _ID_, *--request-id* _ID_
	Labels that are copied into the audit record. Each is UTF-8, up to 256 bytes.

*--audit-log* _FILE_, *--audit-key* _FILE_
	*--audit-log* appends the run to a hash-chained log, and *--audit-key* signs the records.
	See *agentrun-log*(5).

*-h*, *--help*; *-V*, *--version*
	Print a summary of the options, or the version.

## Sessions

*agentrun-sessions*(7) has the details. A policy cannot set these options.

*-s*, *--session* _NAME_
	Runs in that session, in place of a new sandbox.

*--repl*
	Runs Python or Node code in the session's interpreter, which keeps its variables.

*--idle* _T_, *--from* _OTHER_
	For *session start*: how long the session may be unused before its processes are stopped, and a
	session whose files and options it begins with.

## For batch

*agentrun-batch*(7) has the details of this group and the next. A policy cannot set these options.

*-j*, *--jobs* _N_
	How many requests run at once, up to 4096. Default: the number of CPUs.

*--shard* _I_/_N_
	Runs only one input line in every _N_, starting at line _I_. Lines are counted from 0.

*--resume* _FILE_
	Skips the requests that already have a result in _FILE_.

*--allow-rootfs* _NAME_|_DIR_
	A further base system, which a request may choose with *rootfs*.

## For batch and mcp

*--warm* _N_
	Keeps _N_ unused sandboxes started and waiting for requests, up to 256. Default: none, or 1
	with *--preload*.

*--preload* *python*[*:*_MODULE_,...]
	Starts Python and imports these modules once, and forks it into each request's sandbox.

*--no-fork*
	Starts Python and imports the modules in each warm sandbox instead, so that runs share
	nothing.

# TEXT FOR MODELS

*--format text* prints a status line, the output streams, up to 40 changed files, and the hints:

```
failed, exit 1, 31 ms
<stdout-5c1e0a9b7f42>
step 1
</stdout-5c1e0a9b7f42>
added "plot.png", 913 bytes
hint: The sandbox refused to look up pypi.org; ...
```

Caches such as _\_\_pycache\_\__ and the files that git ignores are one count, and git's own data is
one line. A clean run adds about 100 bytes to its output, or less.

If the program succeeded but its changes could not be applied, the status is *not applied*. After
any other failure of *agentrun* itself, the status is *error*. With *--audit-log*, a last line
*log:* _SEQ SHA256_ gives the number and hash of the run's log record.

The tags around each stream contain a hash computed over the output, so the program cannot print a
matching tag. Outside the tags, text that the program chose appears only in quotes, or as a host
name or path that contains no space.

*agentrun* removes terminal escapes and invisible characters, and turns a carriage return into a
line end. It masks strings that look like well-known keys, tokens, or passwords in URLs. Masking
prevents accidental leaks, but a program can defeat it by encoding the string. A *note:* line says
when anything was removed or masked. The JSON result and the audit log keep the original text.

# LANGUAGES

Names and extensions are case-insensitive.

[[ *Name*
:- *Aliases*
:- *Extensions*
:- *Needs*
|[ python
:[ py py3 python3
:[ py pyw
:[ python3
|  node
:  js javascript nodejs
:  js mjs cjs
:  node
|  typescript
:  ts
:  ts mts cts
:  node
|  sh
:  shell
:  sh
:  sh
|  bash
:  -
:  bash
:  bash
|  perl
:  pl
:  pl
:  perl
|  ruby
:  rb
:  rb
:  ruby
|  c
:  -
:  c
:  cc
|  c+\+
:  cpp cxx
:  cpp cc cxx c+\+
:  c+\+
|  rust
:  rs
:  rs
:  rustc
|  go
:  golang
:  go
:  go
|  java
:  -
:  java
:  java
|  php
:  -
:  php
:  php
|  r
:  rscript
:  r
:  Rscript
|  wasm
:  wasi webassembly
:  wasm
:  wasmtime or wasmer

A *#!* line may name any interpreter in the sandbox, and its options are kept. If it names the
interpreter of one of these languages by a path that does not exist in the sandbox, *agentrun* runs
the language's usual command instead. It never substitutes for a specific version, such as
_python3.9_.

A Java file need not be named after its public class. TypeScript needs the package *typescript*, or
Node 22.18 or later; its syntax is checked, and its types are not. The package compiles to CommonJS,
which has no *import.meta*. PHP code starts with _<?php_, and its assertions are on.

Python's output is unbuffered. Perl, Ruby, C and C++ programs that are given as code or as _FILE_
flush their output after each line. What they printed is therefore not lost when a cap ends the run.

# INSIDE THE SANDBOX

The program runs as the user *sandbox* (uid 1000), and the host name is *sandbox*. Its environment
has *PATH*, *HOME*, *USER*, *LANG=C.UTF-8*, *TERM=dumb* and *PYTHONUNBUFFERED=1*, and the time zone
is UTC. *agentrun* also sets *MPLBACKEND* and *PYTHONPATH* so that matplotlib's *show()* saves
_figure-1.png_ and so on. If you run *python -I*, add *-e MPLBACKEND=agg*.

Without *--rootfs*, the program sees the host's _/usr_, read-only. It may write
almost anywhere else, and all that it writes is discarded with the sandbox. The result lists the
changes in its working directory. As on most hosts, _/tmp_ is a separate mount, so *rename*(2) out
of it fails with EXDEV. Loopback, Unix sockets and ptys work. The program can use any port, except
those given with *--host-port*.

A process that outlives the program gets 0.1 s to end by itself, and is then killed.

_/etc_ has each public file of the host's whose contents some package of dpkg, rpm or pacman ships,
and the paths of the policy's _base.show_ and _base.generated_. Other files, such as those that you
have edited or added, are absent, and so are the shells' start-up files; *--ro* brings one in. The
machine id is the same in every sandbox. The packaged files are copied to the state folder once after
each boot and each change of packages, which takes some tenths of a second. A run that has no state
folder on a local disk lacks them: set *XDG_STATE_HOME*.

Of 85 small jobs for widely used Debian programs, from Chromium and LibreOffice to PostgreSQL and Open
MPI, 84 give the same outcome and output in the sandbox as outside, for an ordinary user with no
options. The other uses *fakeroot*, which needs a cgroup. *./dev survey* measures this.

*nproc*, *lscpu*, *free*, _/proc/cpuinfo_, _/sys/fs/cgroup_, the JVM and Node report the caps as the
machine's CPU count and memory. Each CPU is a core of one package, with no NUMA nodes.
_/proc/meminfo_ does not change during the run, and neither does
_/proc/stat_ when some of the host's CPUs are hidden. *sysinfo*(2) still reports the host's memory.

The following limits have no option. Each is lower if the caller's own hard limit is lower.

- 4096 open files per process, which the process may raise to 16384
- 64 ptys
- 32 inotify instances, with 16384 watches
- 1024 queued signals
- 400K of message queues
- no core dumps

When the program's first process exits, all its other processes are killed.

# EXIT STATUS

[[ the program's
:< the program exited by itself
|  128 + N
:  signal N ended the program, or cancelled *agentrun*
|  124
:  a cap ended the run
|  125
:  *agentrun* could not do what was asked
|  126, 127
:  the command could not be executed (126), or was not found (127)

A program can also exit with any of these codes itself. Use *status* in the result to tell the cases
apart.

SIGINT, SIGTERM and SIGHUP cancel the run, and *agentrun* still prints a result. Under *nohup*(1),
SIGHUP stays ignored. The files of a cancelled run are still written to *--out* and *--save*, unless
a second signal arrives. Stopping *agentrun* does not extend the timeout. If you set an *alarm*(2)
before starting *agentrun*, it kills both *agentrun* and the run when it expires.

If standard output is on a full disk or its reader stalls, *agentrun* exits with 125 instead of 0,
unless the *--result* file contains everything that was lost. A reader counts as stalled when the
timeout has passed and it has read nothing for 2 s. No other failure of standard output changes the
exit status. If the reader of *raw* output closes the pipe, the program gets SIGPIPE. *batch*,
*mcp*, *policy* and *completion* refuse to start if standard output is closed.

# EXAMPLES

```
agentrun -l python -c 'print(6*7)'
agentrun -t 5s -m 256M solve.py --verbose
agentrun -l c < main.c | jq -r .stdout
seq 10 | agentrun -f raw -- sort -rn
agentrun -p build -w . --apply -- make
agentrun --in data.csv --out plots plot.py
agentrun -w . --save fix -- ./fix.sh; agentrun apply --dry-run fix .
agentrun --allow-net example.com -- curl https://example.com
agentrun -p debug -- strace -c ls
```

# SEE ALSO

*agentrun-examples*(7), *agentrun-result*(5), *agentrun-policy*(5), *agentrun-log*(5),
*agentrun-changes*(5), *agentrun-undo*(5), *agentrun-files*(7), *agentrun-network*(7),
*agentrun-sessions*(7), *agentrun-batch*(7), *agentrun-cases*(7), *agentrun-mcp*(7),
*agentrun-security*(7), *agentrun-images*(7), *agentrun-isolation*(7), *agentrun-hosts*(7),
*agentrun-performance*(7)
