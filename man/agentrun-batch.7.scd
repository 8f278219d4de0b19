agentrun-batch(7)

# NAME

agentrun-batch - many requests, warm sandboxes, and more than one machine

# DESCRIPTION

*agentrun batch* [_OPTIONS_] [_FILE_] reads JSON Lines requests from _FILE_ or standard input, runs each
in a fresh sandbox, and prints one result a line. It answers each line as it comes, so it also serves
as a co-process.

```
{"request_id": "t1", "language": "python", "code": "print(input())", "stdin": "hi\\n"}
{"request_id": "t2", "argv": ["sh", "check.sh"], "files": {"check.sh": "test -s a", "a": "x"}}
```

The command line locks every request, as *agentrun-policy*(5) describes. So an interpreter outside the base
system needs *--tool*. *-l*, *-c*, *--stdin*, *--request-id*, *--result*, *--save*, *--out* and any format but
*json* are refused. To get each run's files, use *--inline-files*.

# REQUESTS

A request has *language* and *code*, or else *argv*. It may also have:

*stdin*
	Text, or *{"base64": ...}*.

*files*
	Up to 1000 relative paths of at most 32 pieces, each with its contents in either of those forms. They are put in the
	working directory first, as *--in* does, so *--apply* does not write them back. One that starts with *#!* is executable.

*request_id*, *tenant*, *env*, *timeout*, *memory*, ...
	Any key of a policy that may follow a lock, but *format*. No cap can exceed the command line's. An id
	that is a number must be below 2^53.

Blank lines, CRLF and byte-order marks are fine. A line that is no request, or is over 32 MiB, gets an
*error* result, and the rest go on.

# RESULTS

Results come as they finish. Match them by *audit.request_id*, which is the number of the line, from 1, if
the request has none. Requests with the same tenant and id are answered in their order.

*--jobs* requests run at once. The next is the oldest of the tenant that has the fewest running, and tenants
that tie take turns. That holds among the requests that have been read, which are the next 1024 or 32 MiB, so
memory does not grow with the input. While results go unread, no request is read or started.

If standard error is a terminal, it shows the progress, the rate and, once the total is known, the time left.
It always gets a count by status at the end.

The exit status is 0 if every request got a result, whatever the results say; 125 if the batch could not start
or go on; 141 if its reader left; and 128 + _N_ after signal _N_.

# RESUMING

```
agentrun batch --resume results.jsonl requests.jsonl >> results.jsonl
```

Repeat that command until it exits with 0. However it was stopped, each request then has exactly one result.
A program whose result was not yet written runs again, so it may run twice.

Results are matched to requests by tenant and id, one for one. So between attempts, do not change or move requests that
share an id or have none. Where ids are unique, delete a result to have its request run again.

The file need not exist. A last line that was cut short is removed from it, and each result in it takes 16 bytes of memory.
A file with no result in its first 1M, or with a longer line that is no result, is refused and left as it is.
A second batch on the same file is refused while the first runs, unless both are shards that only read it.

If the host runs out of processes, files or disk, or loses the log or a granted path, the batch stops rather than answer
each request with that error. A run that the audit log could not record gets no result, and is resumed.

A run that SIGINT, SIGTERM or SIGHUP cuts off gets no result, so that it is resumed. Schedulers signal a job's
processes one by one, so a result of SIGTERM or SIGKILL is held for 200 ms, and dropped if the batch is then stopped too.

# WARM SANDBOXES

For *batch* and *mcp*, *--warm* _N_ keeps _N_ unused sandboxes started. With *--preload python:*_MODULE_,... each
has also started Python and imported those. It has run nothing else, serves one request, and is destroyed and
replaced. An unused one is replaced after 10 minutes.

The request's files, caps and clock apply from when it arrives, and the workspace and *--in* are copied then.
*audit.warm* is true, and *audit.preload* names the modules. Python opens the program itself, so tracebacks, the
exit status, *\_\_main\_\_* and random seeds are those of a cold run. If a file in the working directory, or up to three
folders down, could hide a module that is already imported, Python starts again.

What does differ: the modules' memory and threads count toward the caps even if the code does not import them,
a variable that the code sets comes too late for their import, and the process's own CPU clock and _/proc/self/environ_
show the preload.

A request runs cold if:

- no sandbox is ready;
- it lowers *cpus*, *net_rate* or *net_max*;
- with *--preload*, it is not Python code, sets *env*, or lowers *memory* or *pids* to less than about twice what the
  preload holds;
- under gVisor or in a VM, it lowers *memory*, *pids*, *disk* or *inodes*.

All requests run cold, and standard error says why, with *--secret-cmd*, a workspace that would come through an
overlay, a git worktree, a mount in the working directory, or *--preload* from a venv in the workspace.

The server reads its first request once all _N_ are ready. It does not start if a module cannot be imported, or
prints anything as it is.

# MANY MACHINES

*--shard* _I_/_N_ takes one line in every _N_, from line _I_, counted from 0, blank lines included. Give each machine
an audit log of its own, since the chain relies on *flock*(2), which may not hold across machines.

With Slurm, use _array.sbatch_, which is installed in _share/agentrun_:

```
sbatch --array=0-15 --cpus-per-task=8 array.sbatch requests.jsonl out -t 10s
```

Each task appends to _out/results-TASK.jsonl_, and each node to _out/audit-NODE.log_. A task that is requeued, or
submitted again, resumes. The caps are the watchdog's unless you add *--cgroup*, so that the runs stay in the job's cgroup.

GNU parallel can do the same. Add *-S* _HOST_,... *--workdir .* to spread it over hosts that share the folder:

```
seq 0 3 | parallel --retries 3 'agentrun batch --shard {}/4 --jobs 2 \\
    --audit-log "audit-$(hostname).log" --resume results-{}.jsonl \\
    requests.jsonl >> results-{}.jsonl'
```

# SEE ALSO

*agentrun*(1), *agentrun-result*(5), *agentrun-policy*(5), *agentrun-performance*(7)
