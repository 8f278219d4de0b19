agentrun(1)

# NAME

agentrun - run untrusted code once in a throwaway sandbox

# SYNOPSIS

*agentrun* [*run*] [_OPTIONS_] *--* _COMMAND_ [_ARG_...]++
*agentrun* [*run*] [_OPTIONS_] _FILE_ [_ARG_...]++
*agentrun* [*run*] [_OPTIONS_] *-l* _LANG_ [*-c* _CODE_]++
*agentrun shell* [_OPTIONS_]++
*agentrun batch* [_OPTIONS_] [_FILE_]++
*agentrun mcp* [_OPTIONS_]++
*agentrun apply* [*--dry-run*] [*-p* _POLICY_] [*--trust* _GLOB_]... [*--no-undo*] _FILE_ _DIR_++
*agentrun undo* [*--list*] [_DIR_]++
*agentrun image* *import* [*--max-size* _SIZE_] _NAME_ _FILE_ | *list* | *remove* _NAME_++
*agentrun policy* [_OPTIONS_] | *--schema*++
*agentrun keygen* _FILE_++
*agentrun verify* _LOG_ [*--key* _FILE_*.pub*] [*--head* _SHA256_] [*--allow-crashes*]++
*agentrun completion* *bash*|*zsh*|*fish*++
*agentrun doctor* [*--json*] [*--cgroup* _PATH_] [*--kernel* _FILE_] [*--apparmor-profile*]

# DESCRIPTION

*agentrun* runs a program with no network, file or variable that you did not
give it, and caps on time, memory, processes, disk and output. It then prints one JSON result,
which *agentrun-result*(5) describes, and the sandbox is gone.

*--* _COMMAND_
	The words reach *execve*(2) unchanged; no shell reads them. _COMMAND_ is
	found on your *PATH*, and its toolchain comes along.

_FILE_
	A source file. The word must hold a */* or a *.*, and options stop at it. The
	language comes from *-l*, else the *#!* line, else the extension. Only that
	file comes in: one that an _ARG_ names needs *--in* or *-w*.

*-l* _LANG_
	The code comes from *-c*, or else from standard input.

*shell*
	Starts bash, or sh if there is none, in the sandbox that the same options would
	give a run. It needs a terminal, gets a pty of its own and your *TERM*, and has
	no deadline unless *-t* sets one. On exit it prints what was refused and what
	changed. Your terminal's settings are restored however it ends, but what runs
	inside can write anything to the screen.

*apply*
	Writes a change set that *--save* kept into _DIR_, and prints *schema*,
	*status*, *files*, *applied*, *undo*, *hints*, *omitted* and *error* as a result has them. Its own
	*-p* and *--trust* decide which files are held. *--dry-run* writes nothing and
	prints a diff instead. It exits with 0 or 125.

*undo*
	Takes back the latest apply to _DIR_, by default the current folder. It prints *schema*, *status*,
	*files*, *hints*, *omitted* and *error*, and the apply as *undone*. *--list* prints *applies*, the
	newest first, each with its *time*, run *id*, *command*, and counts of files *added*, *modified* and
	*deleted*. It exits with 0 or 125. See *agentrun-files*(7).

*batch*
	Answers JSON Lines requests: see *agentrun-batch*(7).

*mcp*
	Serves the sandbox as tools: see *agentrun-mcp*(7).

*image*
	Imports, lists and removes base systems: see *agentrun-images*(7).

*policy*
	Prints the effective policy: see *agentrun-policy*(5).

*keygen*, *verify*
	Make a signing key, and check an audit log: see *agentrun-log*(5).

*completion*
	Prints a shell's completion script. Installing *agentrun* installs all three.

*doctor*
	Shows what this host can enforce: see *agentrun-hosts*(7).

Code may be 16 MiB at most. A UTF-8 byte-order mark is removed. CRLF line ends become
LF if the first line has one, and so do bare CR line ends. UTF-16 is refused.

# OPTIONS

Sizes are *512M*, *512 MB*, *512MiB*, *1.5G* (all powers of 1024), or bytes.
Durations are *500ms*, *30s*, *2m*, *1h*, *7d*, or seconds. Letter case does not matter.
Zero and negative values are errors. Long options cannot be abbreviated.

These options add up when repeated: *-e*, *--in*, *--ro*, *--tool*, *--hide*, *--show*,
*--trust*, *--allow-net*, *--allow-http*, *--host-port*, *--resolve*, *--secret*,
*--secret-cmd* and *--preload*. For any other, the last one wins.

## Code

*-l*, *--language* _LANG_
	See *LANGUAGES*.

*-c*, *--code* _CODE_
	The code to run.

## Caps

A compiler runs under the same caps, and its use counts.

*-t*, *--timeout* _T_
	Wall time. Default: 30s.

*--cpu-time* _T_
	CPU time of all processes together. While *agentrun* is stopped, the cap
	holds only for each process alone, which may pass it by 2 s. Default: none.

*--cpus* _N_
	The CPU rate, and, rounded up, the number of CPUs that the program sees.
	It is lowered to the number that the caller has. A fraction needs a cgroup.
	Default: 2.

*-m*, *--memory* _SIZE_
	Real memory of all processes and of the files they write, with no swap.
	When any process is killed for it, the whole run ends. At least 1M.
	Default: 1G.

*--pids* _N_
	Processes and threads at once. Default: 256.

*--disk* _SIZE_, *--inodes* _N_
	Everything that the program writes, in all places together. The size is
	rounded up to whole pages. Defaults: 512M and 100000.

*--max-output* _SIZE_
	How much of each stream the result keeps: half from the head and half from
	the tail. The rest is counted, hashed and dropped. At most 128M.
	Default: 64K.

## Input

*-e*, *--env* _NAME_[=_VALUE_]
	Sets a variable. With no value it passes yours, which must be set. A run can have
	2000, with names of up to 256 bytes.

*--stdin* _FILE_
	The program's standard input. The default is yours, unless that is a
	terminal or holds the code; *-* names it even if it is a terminal.

	A program that never reads consumes none of it. A file is left just after
	the last byte that the program took. So is a pipe, until the program has
	taken all that was first offered (4K at most); from then on *agentrun* reads
	up to 128K ahead.

*-n*, *--no-stdin*
	Empty standard input.

## Files in

*agentrun-files*(7) has the details of this group and the next.

*-w*, *--workspace* _DIR_
	Works in _DIR_, at its own path, copy-on-write. Default: an empty _/sandbox_.

*--in* _PATH_[:_DEST_]
	Puts a private copy of a file or folder in the working directory, under its
	own name or at the relative path _DEST_.

*--ro* _PATH_[:_DEST_]
	Shows a file or folder read-only, at its own path or at _DEST_.

*--tool* _NAME_
	Brings in a command of your *PATH* that lies outside the base system.

*--hide* _PATH_, *--show* _PATH_
	Masks a path of the workspace, which must exist; lifts a default mask.

*--workspace-mode* *auto*|*copy*|*overlay*
	How the workspace gets in. *overlay* falls back to a copy where the host allows
	no overlay. Default: *auto*.

## Files out

*--out* _DIR_
	Copies added and modified files to _DIR_, whatever the status.

*--apply*
	Writes the changes to the workspace if the status is *ok*, or a shell exits: all of them, or none.

*--save* _FILE_
	Keeps the changes for *agentrun apply*, whatever the status.

*--inline-files* _SIZE_
	Carries the contents of added and modified files in the result, in the order
	of *files*, passing over any that no longer fits. At most 256M.

*--trust* _GLOB_
	Lets a held file through *--out* or *--apply*.

*--no-undo*
	Keeps no record of the apply for *agentrun undo*.

*--undo-keep* _T_, *--undo-max* _SIZE_
	How long the apply can be undone, and how much all your records may take together.
	Defaults: 7d and 2G.

## Network

*agentrun-network*(7) has the details.

*--allow-net* _HOST_[:_PORT_]
	Grants TCP to a name, *\*.*_name_, address, *[*_v6_*]* or CIDR block, on ports 80 and
	443 if none is given. Default: no network.

*--allow-http* '_METHOD_ _HOST_[:_PORT_]/_PATH_\*'
	A grant narrowed to some HTTP requests.

*--host-port* _PORT_
	Your loopback _PORT_, as *localhost:*_PORT_ inside.

*--resolve* _NAME_=_ADDRESS_
	Pins a name, to a private address too. It grants nothing by itself.

*--net-rate* _SIZE_, *--net-max* _SIZE_
	Bytes a second each way, at least 1K; and bytes in all. Defaults: 50M and 2G.

*--secret* _NAME_@_HOST_
	Your variable _NAME_. The program gets a stand-in that works only at _HOST_.

*--secret-cmd* _NAME_@_HOST_=_COMMAND_
	The same, printed by a host command at first use.

*--ca-file* _FILE_
	More TLS roots, in PEM, for the gateway and the program of a run with a grant.

## Sandbox

*-p*, *--policy* _NAME_|_FILE_
	*default*, *strict* (small caps, fewer calls), *build* (large caps), *debug* (allows
	tracing), or a JSON file of options. See *agentrun-policy*(5).

*--locked*
	What follows may only narrow the run. See *agentrun-policy*(5).

*--strict*
	Refuses to run where a cap, the record of refused calls or the guard
	against core dumps would use a fallback. See *agentrun-hosts*(7).

*--rootfs* _NAME_|_DIR_
	The base system: *host*, an imported image or a folder. See *agentrun-images*(7).

*--isolation* *namespace*|*gvisor*|*vm*
	The wall between the program and this kernel. See *agentrun-isolation*(7).

*--kernel* _FILE_, *--accel* *auto*|*kvm*|*tcg*
	For *vm*: the guest's kernel, and whether KVM or emulation runs it.

*--cgroup* _PATH_
	A delegated cgroup to make the run's own beneath. *none* uses the watchdog.

## Result

*-f*, *--format* *json*|*text*|*raw*
	*json* prints the result on one line, or indented on a terminal. For *text*, see
	*TEXT FOR MODELS*. *raw* passes both streams through as they come, whole and
	byte for byte, and adds a line on standard error if a cap ends the run, or if changes
	that you asked for are held or discarded.

*--result* _FILE_
	Also writes the JSON result there. Like *--save*, it cannot name another of the run's files.

*--tenant* _ID_, *--request-id* _ID_
	Carried into the audit record. UTF-8, up to 256 bytes.

*--audit-log* _FILE_, *--audit-key* _FILE_
	Appends the run to a hash-chained log, and signs it. See *agentrun-log*(5).

*-h*, *--help*; *-V*, *--version*
	Print a summary, or the version.

## For batch

*agentrun-batch*(7) has the details of this group and the next. A policy cannot set them.

*-j*, *--jobs* _N_
	Requests at once, up to 4096. Default: the number of CPUs.

*--shard* _I_/_N_
	Takes one line in every _N_, from line _I_, counted from 0.

*--resume* _FILE_
	Skips the requests that _FILE_ already answers.

## For batch and mcp

*--warm* _N_
	Keeps _N_ unused sandboxes started, up to 256. Default: none, or 1 with *--preload*.

*--preload* *python:*_MODULE_,...
	Has their interpreter import these first.

# TEXT FOR MODELS

*--format text* gives a status line, the streams, up to 40 changed files, and the hints:

```
failed, exit 1, 31 ms
<stdout-5c1e0a9b7f42>
step 1
</stdout-5c1e0a9b7f42>
added "plot.png", 913 bytes
hint: The sandbox refused to look up pypi.org; ...
```

If the program succeeded and its changes could not be applied, the status reads *not applied*. After
any other failure of *agentrun*'s own it reads *error*. With *--audit-log*, a last line *log:* _SEQ SHA256_ gives the receipt.

The fences' mark is a hash that covers the output, so no output can hold it. Outside them, a
program's words stand only in quotes, or as a host name or path with no space in it.

Terminal escapes and invisible characters are removed, and a carriage return becomes a line end.
Strings shaped like well-known keys, tokens and passwords in URLs are masked, which stops accidents
and not a program that encodes them. A *note:* line says when either was done. The JSON result and
the log keep all of it.

# LANGUAGES

Names and extensions match in any letter case.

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
|  r
:  rscript
:  r
:  Rscript
|  wasm
:  wasi webassembly
:  wasm
:  wasmtime or wasmer

A *#!* line keeps its options, and may name any interpreter in the sandbox. If it
names one of these languages by a path that is not there, the usual command runs
instead; a version, such as _python3.9_, is never replaced. Java compiles as it runs,
so its compile errors have the phase *run*.

Python's output is unbuffered. Perl, Ruby, C and C++ given as code or _FILE_ flush each
line. So what they printed is not lost when a cap ends the run.

# INSIDE THE SANDBOX

The program is the user *sandbox* (1000) on the host *sandbox*. It gets *PATH*,
*HOME*, *USER*, *LANG=C.UTF-8*, *TERM=dumb* and *PYTHONUNBUFFERED=1*, and the time
zone is UTC. *MPLBACKEND* and *PYTHONPATH* make matplotlib's *show()* save
_figure-1.png_ and so on; under *python -I*, set *-e MPLBACKEND=agg*.

Without *--rootfs* it sees the host's _/usr_, read-only, and a small _/etc_. It may write
almost anywhere else, and all of that is discarded; what it changes in its working
directory is listed in the result. _/tmp_ is another mount, as on most hosts, so
*rename*(2) out of it gives EXDEV. Loopback, Unix sockets and ptys work, and every port
is its own, but for those of *--host-port*.

*nproc*, *free*, _/proc/cpuinfo_, _/sys/fs/cgroup_, the JVM and Node see the caps as
the size of the machine. _/proc/meminfo_, and _/proc/stat_ where CPUs are hidden,
do not change during the run. *sysinfo*(2) still gives the host's memory.

Some ceilings are fixed, or lower if the caller's own hard limit is: 4096 open files
for each process, which it may raise to 16384; 64 ptys; 32 inotify instances with
16384 watches; 1024 queued signals; 400K of message queues; no core dumps.

When the first process ends, so do all the others.

# EXIT STATUS

[[ the program's
:[ it exited by itself
|  128 + N
:  signal N ended it, or cancelled *agentrun*
|  124
:  a cap ended it
|  125
:  *agentrun* could not do what was asked
|  126, 127
:  the command could not be executed, or was not found

A program can exit with any of these itself; the result's *status* tells them apart.

SIGINT, SIGTERM and SIGHUP cancel the run and still print a result. SIGHUP is left
ignored under *nohup*(1). Stopping *agentrun* does not extend the deadline. A cancelled run's files
still go to *--out* and *--save*, unless a second signal comes. An *alarm*(2) that you set kills
*agentrun* and the run.

If standard output is on a full disk or its reader stalls, an exit status of 0 becomes
125, unless *--result* holds all that was lost. A reader has stalled once the deadline has
passed and it has taken nothing for 2 s. No other failure of standard output changes the
status. If the reader of *raw* output leaves, the program gets SIGPIPE. *batch*, *mcp*, *policy* and
*completion* refuse to start with standard output closed.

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
*agentrun-changes*(5), *agentrun-undo*(5), *agentrun-files*(7), *agentrun-network*(7), *agentrun-batch*(7),
*agentrun-mcp*(7), *agentrun-security*(7), *agentrun-images*(7), *agentrun-isolation*(7),
*agentrun-hosts*(7), *agentrun-performance*(7)
