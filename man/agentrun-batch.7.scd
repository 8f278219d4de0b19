agentrun-batch(7)

# NAME

agentrun-batch - many requests, warm sandboxes, templates, and more than one machine

# DESCRIPTION

*agentrun batch* [_OPTIONS_] [_FILE_] reads JSON Lines requests from _FILE_ or standard input, runs
each in a fresh sandbox, and prints one result per line. To run a file of requests with a timeout of
10 seconds each:

	agentrun batch -t 10s requests.jsonl > results.jsonl

The file _requests.jsonl_ looks like this:

```
{"request_id": "t1", "language": "python", "code": "print(input())", "stdin": "hi\\n"}
{"request_id": "t2", "argv": ["sh", "check.sh"], "files": {"check.sh": "test -s a", "a": "x"}}
```

*agentrun* answers each request without waiting for the end of the input, so another program can
also drive it as a co-process.

The batch's options are the most that a request can get: each request is treated as if it followed
*--locked*, which *agentrun-policy*(5) describes. A request therefore cannot bring in an interpreter
from outside the base system; give the batch *--tool* for that. *batch* refuses *-l*, *-c*,
*--cases*, *--stdin*, *--request-id*, *--result*, *--save*, *--out* and any format other than
*json*. To get the files that each run writes, use *--inline-files*.

# REQUESTS

A request has either *language* and *code*, or *argv*. It may also have:

*stdin*
	The program's standard input, as a string or as *{"base64": ...}*.

*files*
	An object that maps up to 1000 relative paths, of at most 32 components each, to their
	contents, as a string or as *{"base64": ...}*. The files are put in the working directory
	before the program starts. They are inputs, as with *--in*, so *--apply* does not write them
	back. A file that starts with *#!* is made executable.

*cases*
	Inputs and expected answers, for one build: see *agentrun-cases*(7).

*rootfs*
	The batch's own base system, or one that *--allow-rootfs* names.

*request_id*, *tenant*, *env*, *timeout*, *memory*, ...
	Any policy key whose option may follow *--locked*, except *format*. A cap cannot be higher
	than on the batch's command line. A numeric id must be below 2^53.

The input may contain blank lines, CRLF line ends and byte-order marks. A line that is not a valid
request, or is longer than 32 MiB, gets a result with the status *error*, and the batch continues.

# RESULTS

Results are printed in the order in which the runs finish. Match them to requests by
*audit.request_id*. For a request with no id, that is its line number, counted from 1. Requests with
the same tenant and id are answered in input order.

Up to *--jobs* requests run at once. When one finishes, *agentrun* picks the tenant with the fewest
running requests and starts that tenant's oldest request. Tenants that tie take turns. It chooses
only among the requests that it has read, and it reads at most 1024 requests or 32 MiB ahead, so its
memory use does not grow with the input. While the consumer is not reading results, *agentrun* reads
and starts no more requests.

If standard error is a terminal, *agentrun* shows there the progress, the rate and, once the total
is known, the time left. At the end it always prints the number of results with each status on
standard error.

The exit status is 0 if every request got a result, even if programs failed. It is 125 if the batch
could not start or continue, 141 if the reader closed its output, and 128 + _N_ after signal _N_.

# RESUMING

```
agentrun batch --resume results.jsonl requests.jsonl >> results.jsonl
```

Repeat that command until it exits with 0. Each request then has exactly one result, however the
earlier attempts were stopped. A program whose result had not yet been written runs again, so a
program may run twice.

*--resume* skips one request for each result with the same tenant and id. Between attempts,
therefore, do not change or reorder requests that share an id or have none. If ids are unique, you
can delete a result to make its request run again.

The results file need not exist. If its last line is incomplete, *agentrun* removes that line. Each
result in the file costs 16 bytes of memory. *agentrun* refuses the file, and leaves it unchanged,
if there is no result in its first 1M or if it has a line longer than 1M that is not a result. While
one batch uses the file, a second batch is refused, unless both are shards that only read it.

If the host runs out of processes, file descriptors or disk space, or if the audit log or a granted
path disappears, the batch stops instead of answering every request with that error. A run that
could not be recorded in the audit log gets no result, so it runs again when you resume.

A run that SIGINT, SIGTERM or SIGHUP interrupts also gets no result, and runs again when you resume.
Job schedulers signal a job's processes one at a time, so a program can be killed just before the
batch is. *agentrun* therefore delays the result of a program killed by SIGTERM or SIGKILL for 200
ms, and drops it if the batch is stopped in that time.

# WARM SANDBOXES

For *batch* and *mcp*, *--warm* _N_ keeps _N_ unused sandboxes started and waiting. Each serves one
request, and is then destroyed and replaced. One that stays unused is replaced after 10 minutes. This
shortens the time to an answer; it does not raise the rate of a batch that keeps every CPU busy.

A request's files, caps and timeout take effect when it arrives, and the workspace and the *--in*
files are copied at that time. In the result, *audit.warm* is true.

A request gets a new sandbox instead if:

- no warm sandbox is ready;
- it has *cases*, or lowers *cpus*, *net_rate* or *net_max*;
- with an *--isolation* other than *namespace*, it lowers *memory*, *pids*, *disk* or *inodes*.

No request is warm or preloaded, and *agentrun* prints the reason on standard error, if the options
include any of these: *--secret-cmd*, a workspace that would use an overlay, a git worktree, a mount
inside the working directory, or *--preload* from a venv in the workspace.

# PRELOADED PYTHON

```
agentrun batch --preload python:numpy,pandas requests.jsonl
```

One Python, the _template_, starts and imports the modules. For each request it is forked into a
fresh sandbox, where the child takes on every protection before it reads the program. The template
is never sent a byte of a request, and a run can neither see nor signal it. In the result,
*audit.forked* is true and *audit.preload* names the modules. The template is replaced every 10
minutes, and when it dies.

Python opens the program's file itself, so tracebacks, the exit status, *\_\_main\_\_*, threads,
*multiprocessing* and *atexit* work as in a cold run, which is one that starts its own Python.
*random*, numpy's global generator and OpenSSL are reseeded. If a file in the working directory, or
up to three levels below it, could shadow a module that is already imported, Python is restarted.

A request runs cold if it is not Python code, or if it sets *env*, *cwd*, *cpus* or *rootfs*. The
server does not start if a module cannot be imported, or writes output while it is imported.

A preloaded run differs from a cold one in these ways:

- An environment variable that the code sets cannot affect the imports, which have happened.
- What the modules imported is there already. Code that says _import urllib_ and then uses
  _urllib.parse_ may pass where it would fail cold, and its own later _struct.py_ is not found.
- The modules count toward an address-space limit that the code sets itself.
- An edit to a preloaded module shows only in the next template.
- _/proc/self/environ_ shows the preload, and _/proc/self/exe_ is the template's file.
- When a forked program ends, the preloaded modules' own objects are not finalized.

## What forked runs share

Runs from one template have the same address layout and the same seed for string hashes, and so the
same order of sets. They also have the same state in any other generator that a module seeded on
import. What one hostile run learns of these holds for the others. Pages that a run shares with the
template do not count toward its memory cap until it writes to them.

With *--no-fork*, each warm sandbox starts its own Python and imports the modules again, and runs
share nothing. The modules' memory and threads then count toward the caps, and a request that lowers
*memory* or *pids* to less than about twice what they use runs cold.

*agentrun* does the same by itself, and says why on standard error, behind another wall, with
*--secret* or *--ca-file*, if Python lacks *ctypes*, and if the modules keep threads, processes,
open files or writable shared memory.

# MANY MACHINES

*--shard* _I_/_N_ runs one input line in every _N_, starting at line _I_. Lines are counted from 0,
including blank lines. Give each machine its own audit log, because the log's hash chain relies on
*flock*(2), which may not work across machines.

With Slurm, use the script _array.sbatch_, which is installed in _share/agentrun_:

```
sbatch --array=0-15 --cpus-per-task=8 array.sbatch requests.jsonl out -t 10s
```

Each task appends to _out/results-TASK.jsonl_, and each node to _out/audit-NODE.log_. A task that is
requeued or submitted again resumes where it stopped. To keep the runs in the job's cgroup, the
script enforces the caps with the watchdog (see *agentrun-hosts*(7)), unless you add *--cgroup*.

GNU parallel can do the same. Add *-S* _HOST_,... *--workdir .* to spread the work over hosts that
share the directory:

```
seq 0 3 | parallel --retries 3 'agentrun batch --shard {}/4 --jobs 2 \\
    --audit-log "audit-$(hostname).log" --resume results-{}.jsonl \\
    requests.jsonl >> results-{}.jsonl'
```

# SEE ALSO

*agentrun*(1), *agentrun-result*(5), *agentrun-policy*(5), *agentrun-cases*(7),
*agentrun-performance*(7)
