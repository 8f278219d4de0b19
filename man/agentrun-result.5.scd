agentrun-result(5)

# NAME

agentrun-result - the JSON object that tells how a run went

# DESCRIPTION

*agentrun*(1) prints one object for every ending, a usage error included. Unless
marked "only", each key below is always there, with *null* or *[]* where there is nothing to
say; what was not measured is *null*, never 0. Later releases may add keys and values. A JSON
Schema is installed as _share/agentrun/result.schema.json_.

# THE ENDING

*schema*, *id*
	1, and 32 hexadecimal digits that no other run has.

*status*
	It rests on the kernel's evidence alone, never on output or an exit code.

[[ ok, failed
:[ the program exited with 0, or with another code
|  signaled
:  a signal ended it
|  timeout, cpu_limit, memory_limit
:  a cap ended it
|  cancelled
:  agentrun got SIGINT, SIGTERM or SIGHUP
|  exec_failed
:  the command was not found, or could not be executed
|  error
:  agentrun could not do what was asked

*exit_code*
	A number for *ok* and *failed*.

*signal*
	A name such as *"SIGSEGV"*, for *signaled* and *cancelled*.

*phase*
	Where the run ended: *setup*, *compile* or *run*.

*error*
	*{"code", "message", "hint"}*: the cause and the fix, which also go to
	standard error as one line. The codes are *usage*, *policy*, *locked*, *host*,
	*not_found*, *not_executable*, *io*, *conflict* and *held*. If the network gateway dies, or a
	step after the program fails, *status* stays the program's, *error* is set, and *agentrun* exits with 125.

*limits_hit*
	Every cap that was seen reached, even on exit 0: *timeout*, *cpu_time*,
	*memory*, *pids*, *disk*, *inodes*, *output*, *net_max*. *disk* and *inodes* are
	sampled every 10 ms, as is *pids* without a cgroup, so a brief touch can be
	missed; the caps themselves are exact.

*denied*
	*{"kind": "syscall", "what", "count"}* for each call that the filter
	refused. *what* is a name such as *mount*, *i386:open* or *syscall_999*.
	Calls that runtimes only probe for, such as *clone3*, are not listed, and
	nor is a change of user or owner, which fails as it does for anyone.

	After those, *{"kind": "network", "what", "count"}* for each refused entry of
	*audit.egress*. *what* is _HOST_:_PORT_, or a bare name for a look-up.

*hints*
	Sentences that say what was refused or reached, and the option that
	changes it. The program can choose only these words in them: a held file's name,
	in quotes; the name of a command on your *PATH*; and hosts and request paths
	with no character that a shell acts on.

*omitted*
	*denied*, *files*, *audit.egress* and *audit.inputs* hold 1000 entries at most, and
	*files* 256K of paths. This object counts the further calls, files and refused
	attempts, as in *{"files": 12}*, and is *{}* if there are none. Its *egress* also
	counts packets that came too fast to be read.

# THE OUTPUT

*stdout*, *stderr*
	Always valid UTF-8. NUL is kept, and invalid bytes become U+FFFD. Control,
	bidirectional and invisible characters are written as escapes. Where bytes
	were dropped, *"\\n[agentrun: N bytes dropped]\\n"* stands between the head
	and the tail. A program can print that too, so go by *cut_at*.

*output.stdout*, *output.stderr*
	*bytes* written in all; how many were *dropped*; *cut_at*, the number of
	Unicode code points before the marker; and *lossy*, true if any byte that
	was kept had to be replaced. With *--format raw* they describe the copy in
	the result; the streams themselves pass whole.

*files*
	What changed in the working directory, sorted by the bytes of *path*. A
	folder is listed only if its mode changed or nothing in it is listed. Paths
	of 4096 bytes or more are counted in *omitted*, a folder of them as one.

[[ path
:[ relative
|  path_base64
:  only for a path that is not UTF-8
|  change
:  added, modified or deleted
|  type
:  file, directory, symlink, fifo, socket or device
|  bytes
:  a regular file's size
|  sha256
:  a regular file's hash
|  held
:  null, or a reason from agentrun-files(7)
|  target
:  only for a symlink
|  base64
:  only with --inline-files

*sha256* is *null* for a file larger than *--disk*, and for sparse files once their
holes add up to that much.

*applied*, *undo*
	With *--apply*: whether the changes that are not held were written, and whether *agentrun undo*
	can take them back. *undo* is false if nothing changed. Both are *null* without *--apply*, and
	then the workspace is never written.

# USAGE

*setup_ms*
	From *agentrun*'s start to the program's, reading the code included.

*wall_ms*, *cpu_ms*
	Of the compiler and the program, with all their processes.

*memory_peak_bytes*
	The cgroup's peak, which includes the sandbox itself and page cache. With
	the watchdog it is the largest sample, in which pages that forks share may
	count more than once, and *null* if the run ended before the first.

*max_rss_bytes*
	The peak of the largest process.

*disk_bytes*
	What the written files took at the end.

# THE AUDIT RECORD

These are the keys of *audit*.

*version*, *started_at*, *tenant*, *request_id*
	*agentrun*'s version, the time in UTC, and the ids that were given.

*argv*, *compile_argv*
	The commands of the run phase and of the compile phase.

*code*
	*language*, *bytes* and *sha256* of the code as it was given; *null* for a
	command.

*env*
	The names of the program's variables, never their values.

*policy*
	Its *name* or path, and one *sha256* over the policies that it extends and then itself.

*locked*
	Whether the run was locked.

*warm*, *preload*
	Whether the sandbox was started before the request came, and what it had then imported.

*isolation*, *rootfs*
	*namespace*, *gvisor* or *vm*; and *host*, a folder, or an image's _NAME_*@sha256:*_HEX_.

*log*
	With *--audit-log*, the receipt: *{"seq", "sha256"}* of the run's end record.

*inputs*
	With *--audit-log*, *{"path", "sha256"}* of each file or link that was put in the working
	directory: by *--in*, by a request, or as the code.

*network*
	What was granted: the values of *allow_net*, *allow_http*, *host_port* and *resolve*,
	and *secrets* as *{"name", "host", "minted"}*. *null* if the options were refused.

*egress*
	*{"host", "port", "allowed", "count", "bytes_sent", "bytes_received", "protocol",
	"reason", "detail"}* for each kind of attempt, the allowed ones first. *detail* is words for a
	person, such as the refused method and path, or *null*. *protocol* is *tcp*, *udp*, or
	*dns* for a refused look-up, whose *port* is *null*. An allowed entry counts connections,
	and its *reason* is *null* or the first failure: *unresolved*, *unreachable*, *proxy*,
	*upstream_tls*, *client_tls*, *secret_command*, *bad_response* or
	*undelivered*. A refused one has:

[[ not_granted, udp
:[ no grant covers it; none can
|  private_address, metadata_address
:  the name has only such addresses
|  wrong_name
:  *host* was asked for over a connection to another
|  http_rule, bad_request
:  no --allow-http covers it; it is malformed or ambiguous
|  clear_text
:  it would have sent a secret over plain HTTP
|  too_many, net_max
:  a bound or the cap was reached

*mounts*
	*{"kind", "source", "target", "method"}* for all that was given beyond the host's base
	system, and all that was masked. *kind* is *workspace*, *in*, *ro*, *tool*,
	*git*, *rootfs* or *mask*; *method* is *overlay*, *copy*, *bind*, *symlink* or *null*.

*limits*
	*timeout_ms*, *cpu_time_ms*, *cpus*, *memory_bytes*, *pids*, *disk_bytes*,
	*inodes*, *max_output_bytes*, *net_rate_bytes* and *net_max_bytes*, as they applied.

*sha256*
	Of the whole of *stdout* and *stderr*, and of the bytes that the program
	took from *stdin*. With *--audit-log*, *inputs* is one hash over every entry of
	*audit.inputs*, listed or omitted: its hash, two spaces, its path and a NUL.

*enforced*
	What enforced each control; all *null* if the program never started.
	*agentrun-hosts*(7) explains the fallbacks.

[[ memory, cpu, cpu_time
:[ cgroup2, cgroup1 or watchdog
|  pids
:  cgroup2, cgroup1 or rlimit
|  disk
:  tmpfs
|  syscalls
:  seccomp-notify; or seccomp, when *denied* stays empty
|  core_dumps
:  rlimit, or null
|  base
:  overlay or bind
|  landlock
:  landlock-v2 to landlock-v6, or null
|  network
:  namespace, or gateway with a grant
|  kernel
:  host, gvisor, qemu-kvm or qemu-tcg
|  workspace
:  overlay, copy, or null without one

# SEE ALSO

*agentrun*(1)
