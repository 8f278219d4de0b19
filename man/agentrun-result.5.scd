agentrun-result(5)

# NAME

agentrun-result - the JSON object that tells how a run went

# DESCRIPTION

*agentrun*(1) prints one JSON object however the run ends, even after a usage error. Most callers
need only *status*, *exit_code*, *stdout*, *stderr* and *hints*:

```
$ agentrun -- sh -c 'echo hi; exit 3' |
      jq -c '{status, exit_code, stdout}'
{"status":"failed","exit_code":3,"stdout":"hi\\n"}
```

Every key below is always present, unless it is marked "only". A key that does not apply is *null*
or *[]*. A value that was not measured is *null*, never 0. Later releases may add keys and values. A
JSON Schema is installed as _share/agentrun/result.schema.json_.

# HOW THE RUN ENDED

*schema*, *id*
	*schema* is 1. *id* is 32 hexadecimal digits, unique to this run.

*status*
	One of the values below. *agentrun* bases it only on what the kernel reports. It never
	infers a cause from the program's output or exit code.

[[ ok, failed
:< the program exited with 0 (ok), or with another code (failed)
|  signaled
:  a signal ended the program
|  timeout, cpu_limit, memory_limit
:  that cap ended the run
|  cancelled
:  agentrun received SIGINT, SIGTERM or SIGHUP
|  exec_failed
:  the command was not found, or could not be executed
|  error
:  agentrun could not do what was asked

*exit_code*
	The program's exit code, if the status is *ok* or *failed*.

*signal*
	A signal name such as *"SIGSEGV"*, if the status is *signaled* or *cancelled*.

*phase*
	The phase in which the run ended: *setup*, *compile* or *run*.

*error*
	*{"code", "message", "hint"}*. The message gives the cause and the hint gives the fix.
	*agentrun* also prints both on standard error, as one line. The codes are *usage*, *policy*,
	*locked*, *host*, *not_found*, *not_executable*, *io*, *conflict* and *held*. If the network
	gateway dies, or a step fails after the program has ended, *status* still describes the
	program, but *error* is set and *agentrun* exits with 125.

*limits_hit*
	Every cap that *agentrun* saw the run reach, even if the program exited with 0: *timeout*,
	*cpu_time*, *memory*, *pids*, *disk*, *inodes*, *output*, *net_max*. *disk* and *inodes* are
	sampled every 10 ms, and so is *pids* without a cgroup. One that is reached only briefly may
	therefore be missing from the list, although the cap itself is enforced exactly.

*denied*
	*{"kind": "syscall", "what", "count"}* for each system call that the seccomp filter refused.
	*what* is a name such as *mount*, *i386:open* or *syscall_999*. Calls that runtimes make
	only to test for support, such as *clone3*, are not listed. Neither are attempts to change
	the user or a file's owner, which fail as they do for any unprivileged user.

	These entries are followed by *{"kind": "network", "what", "count"}* for each refused entry
	of *audit.egress*. *what* is _HOST_:_PORT_, or just the name for a DNS look-up.

*hints*
	Sentences that say what was refused or which cap was reached, and which option changes that.
	The program can influence only these parts of a hint: the name of a held file, which is
	quoted; the name of a command on your *PATH*; and host names and request paths, which
	contain no shell metacharacter.

*omitted*
	*denied*, *files*, *audit.egress* and *audit.inputs* list at most 1000 entries each, and
	*files* lists at most 256K of paths. This object counts the calls, files and refused network
	attempts that were left out, as in *{"files": 12}*. It is *{}* if nothing was left out. Its
	*egress* count also includes packets that arrived too fast to be read.

# THE OUTPUT

*stdout*, *stderr*
	The program's output, always as valid UTF-8. NUL is kept, and invalid bytes become U+FFFD.
	Control, bidirectional and invisible characters are written as JSON escapes. If bytes were
	dropped from the middle, the marker *"\\n[agentrun: N bytes dropped]\\n"* appears in their
	place. A program can print the same text, so use *cut_at* to find the real marker.

*output.stdout*, *output.stderr*
	*bytes* is the total that the program wrote, and *dropped* is how many of those were
	dropped. *cut_at* is the number of Unicode code points before the marker. *lossy* is true if
	any byte that was kept had to be replaced. With *--format raw*, these describe the copy in
	the result; the streams themselves are passed through in full.

*files*
	The changes in the working directory, sorted bytewise by *path*. A directory is listed only
	if its mode changed or nothing inside it is listed. Paths of 4096 bytes or more are not
	listed but are counted in *omitted*, where a whole directory of such paths counts as one.
	Each entry has:

[[ path
:< the path, relative to the working directory
|  path_base64
:  its exact bytes; only for a path that is not UTF-8
|  change
:  added, modified or deleted
|  type
:  file, directory, symlink, fifo, socket or device
|  bytes
:  a regular file's size
|  sha256
:  a regular file's hash
|  held
:  null, or why the change is held: see agentrun-files(7)
|  target
:  the link's target; only for a symlink
|  base64
:  the contents; only with --inline-files

*sha256* is *null* for a file larger than *--disk*. It is also *null* for sparse files, once the
total size of their holes reaches *--disk*.

*applied*, *undo*
	With *--apply*, *applied* says whether the changes that are not held were written, and
	*undo* says whether *agentrun undo* can revert them. *undo* is false if nothing changed.
	Without *--apply*, both are *null* and the workspace is never written.

*build*
	The compiler's own *status*, *exit_code*, *signal*, *stdout*, *stderr*, *output* and *usage*,
	or *null* if none ran. Without cases, what it printed also starts the run's streams.

*cases*
	Only with cases: see *agentrun-cases*(7). Each has the keys of *build*, and *name*,
	*limits_hit* and *sha256*. It has *matched* only if it has an expected answer.

*conflicts*
	Only in a session: the paths that both the host and the session have changed.
	*agentrun-sessions*(7) says how the other keys differ there.

*repl*, *images*
	Only with *--repl*. *repl.restarted* is true if the interpreter's variables were lost.
	*images* has *{"type", "base64"}* for each figure.

# USAGE

These are the keys of *usage*.

*setup_ms*
	The time from *agentrun*'s start to the program's start, including reading the code.

*wall_ms*, *cpu_ms*
	The wall-clock time and CPU time of the program, including all its processes. Like the peaks
	below, they leave out the compiler, unless the run ended in its phase.

*memory_peak_bytes*
	The cgroup's peak memory use, which includes the sandbox itself and the page cache. With the
	watchdog, it is the largest sample, which may count pages shared by forked processes more
	than once. It is *null* if the run ended before the watchdog's first sample. On cgroup v2
	before Linux 6.12, it is *null* too if the compiler's peak was the higher.

*max_rss_bytes*
	The peak resident size of the largest process.

*disk_bytes*
	The space that the written files occupied at the end of the run.

# THE AUDIT RECORD

These are the keys of *audit*.

*version*, *started_at*, *tenant*, *request_id*
	*agentrun*'s version, the start time in UTC, and the ids that the caller gave.

*argv*, *compile_argv*
	The commands of the run phase and of the compile phase.

*code*
	The *language*, *bytes* and *sha256* of the code as it was given, or *null* for a command.

*env*
	The names of the program's environment variables, never their values.

*policy*
	*name* is the policy's name or path. *sha256* is one hash over the policies that it extends,
	followed by the policy itself.

*locked*
	Whether the run was locked: see *agentrun-policy*(5).

*session*
	*null*, or *{"name", "id", "command", "restarted"}*. *command* counts from 1.

*cwd*
	The folder in which the program started.

*warm*, *preload*, *forked*
	Whether the sandbox was started before the request arrived, which modules Python had imported
	by then, and whether it was forked from a template: see *agentrun-batch*(7).

*isolation*, *runtime*, *rootfs*
	*isolation* is *namespace*, *gvisor*, *vm*, *firecracker* or *oci*, and *runtime* is the path
	of the program that made that wall, or *null*. *rootfs* is *host*, a directory, or an
	image's _NAME_*@sha256:*_HEX_.

*observed_by*
	Who saw each of *exit*, *timeout*, *cpu_time*, *memory*, *pids*, *disk*, *syscalls*,
	*network* and *files*: *host*, *guest*, or *null* if nobody did. A guest that the program
	has taken over can lie: see *agentrun-isolation*(7).

*log*
	With *--audit-log*, the receipt: the *{"seq", "sha256"}* of the run's end record in the log.

*inputs*
	With *--audit-log*, the *{"path", "sha256"}* of each file or symlink that was put in the
	working directory by *--in*, by a request's *files*, or as the code.

*network*
	The network grants: the values of *allow_net*, *allow_http*, *host_port* and *resolve*, and
	*secrets* as *{"name", "host", "minted"}*. *minted* is true for a secret from
	*--secret-cmd*. *network* is *null* if the options were refused.

*egress*
	The program's network attempts, with the allowed ones first. Attempts of the same kind share
	one entry: *{"host", "port", "allowed", "count", "bytes_sent", "bytes_received", "protocol",
	"reason", "detail"}*. *detail* is human-readable text, such as the refused method and path,
	or *null*. *protocol* is *tcp*, *udp*, or *dns* for a refused look-up, whose *port* is
	*null*.

	In an allowed entry, *count* is the number of connections, and *reason* is *null* or the
	first failure: *unresolved*, *unreachable*, *proxy*, *upstream_tls*, *client_tls*,
	*secret_command*, *bad_response* or *undelivered*. In a refused entry, *reason* is one of
	these:

[[ not_granted
:< no grant covers the destination
|  udp
:  the attempt used UDP, which cannot be granted
|  private_address, metadata_address
:  the name resolves only to private addresses, or to cloud metadata addresses
|  wrong_name
:  the program asked for *host* over a connection to another host
|  http_rule
:  no --allow-http rule covers the request
|  bad_request
:  the request is malformed or ambiguous
|  clear_text
:  the request would have sent a secret over plain HTTP
|  too_many
:  one of the gateway's fixed limits was reached
|  net_max
:  --net-max was reached

*mounts*
	*{"kind", "source", "target", "method"}* for everything that the sandbox was given in
	addition to the host's base system, and for every masked path. *kind* is *workspace*, *in*,
	*ro*, *tool*, *git*, *rootfs* or *mask*. *method* is *overlay*, *copy*, *bind*, *symlink* or
	*null*.

*limits*
	The caps that were in effect: *timeout_ms*, *cpu_time_ms*, *cpus*, *memory_bytes*, *pids*,
	*disk_bytes*, *inodes*, *max_output_bytes*, *net_rate_bytes* and *net_max_bytes*.

*sha256*
	*stdout* and *stderr* are hashes of the complete streams. *stdin* is the hash of the bytes
	that the program read. With *--audit-log*, *inputs* is one hash over all the entries of
	*audit.inputs*, including omitted ones. Each entry contributes its hash, two spaces, its
	path and a NUL.

*enforced*
	The mechanism that enforced each control. All values are *null* if the program never
	started. *agentrun-hosts*(7) explains the fallbacks.

[[ memory, cpu, cpu_time
:< cgroup2, cgroup1 or watchdog
|  pids
:  cgroup2, cgroup1 or rlimit
|  disk
:  tmpfs, or watchdog in a session
|  syscalls
:  seccomp-notify, seccomp-trace (gVisor), or seccomp, which lists no refused calls in *denied*
|  core_dumps
:  rlimit, or null
|  base
:  overlay or bind
|  landlock
:  landlock-v2 to landlock-v6, or null
|  network
:  namespace, or gateway if the run has a network grant
|  kernel
:  host, gvisor, qemu-kvm, qemu-tcg or firecracker
|  workspace
:  overlay, copy, or null if the run has no workspace

# SEE ALSO

*agentrun*(1)
