agentrun-performance(7)

# NAME

agentrun-performance - what a run costs, and how that is measured

# DESCRIPTION

The usual cost of *agentrun* is its start-up: a run of _/bin/true_ takes 7.9 ms on the machine
described below. To measure the figures on your own machine, run this in the source tree:

```
./dev bench
```

# FIGURES

These figures come from a virtual machine with two AMD EPYC cores, Linux 7.3 and cgroup v1. They
were measured as root, with bubblewrap 0.12, firejail 0.9.72 and the runsc of 2022-12-19. A measure
of the form "A / B" is the ratio of A to B. A target is an upper limit unless it says "or more".

The throughput of *-f raw* was measured with OpenSSL's SHA-256. *agentrun* uses only libsodium's,
which is slower, so expect less than the table shows.

[[ *Measure*
:- *Figure*
:- *Target*
|< Time to run /bin/true: agentrun / bubblewrap
:[ 1.07 (7.9 ms, 7.4 ms)
:[ 1.0: missed
|  The same: agentrun / firejail, runsc and no sandbox
:  0.18, 0.06 and 7.4
:  -
|  The same: agentrun's 99th percentile / its median
:  1.7
:  3
|  Start time: from an image / from the host's system
:  0.98
:  1.0
|  Start time: under gVisor / plain runsc run
:  0.98 to 1.08 (105 to 150 ms)
:  1.3
|  Start time in an emulated VM
:  3.9 s
:  -
|  Time of the workloads: agentrun / no sandbox
:  1.02
:  1.05
|  Throughput: -f raw / cat
:  0.58 (0.81 GiB/s)
:  0.5 or more
|  Runs per second: batch / xargs -P with bubblewrap
:  0.72 (197 runs/s)
:  1.5 or more: missed
|  Memory of a batch: 100,000 requests / 10,000
:  1.01 (4 MiB)
:  1.1
|  Response time of code that imports pandas: cold / preloaded
:  14 (28 ms preloaded)
:  8 or more
|  Response time of /bin/true: cold / warm
:  1.4 (5.3 ms warm)
:  -
|  Time of /bin/true in a running session / bubblewrap's start
:  0.70 (4.7 ms)
:  0.5: missed
|  Time that a session's files add to a command / git status
:  0.02 on 20,000 files; 0.01 on 200,000
:  1 on 20,000
|  Time of an edit that a session applies / git status
:  0.26 on 20,000 files; 0.04 on 200,000
:  -
|  Time of session start
:  1.0 s on 20,000 files; 17 s on 200,000
:  -
|  Memory of agentrun while the program prints 1 GiB
:  5.1 MiB
:  8 MiB
|  Delay in enforcing a timeout
:  under 1 ms; 7 ms with 200 busy processes
:  50 ms
|  CPU time that a run gets: alone / beside a hostile run
:  1.07
:  2
|  Overshoot of -m 64M under the watchdog
:  7 MiB; 12 MiB at worst
:  -
|  Time added by -w on 100,000 files
:  3.4 ms
:  10 ms
|  Time added by -w and 1,000 changes: on 100,000 files / on 2,000
:  1.04
:  1.5
|  Start time added by --allow-net
:  3.3 ms
:  10 ms
|  Time added by the CA for secrets or HTTP rules
:  12 ms
:  -
|  Download time: through the gateway / directly over loopback
:  1.00; 0.97 as plain HTTP
:  2
|  Time added to a run by --audit-log
:  1.7 ms
:  -
|  Time of a run: with a log of a million records / with a new log
:  0.97
:  1.2
|  Memory of verify: a million records / 10,000
:  1.00
:  1.2

Requesting a systemd scope makes set-up take two to three times as long: 160 to 270 ms instead of 80
to 90, in the emulated guest of *./dev test --hosts*. This has not been measured on real hardware.
*agentrun-hosts*(7) shows how to avoid the cost.

# WHERE THE TIME GOES

*agentrun* misses the two targets that compare it with bubblewrap because the kernel does work for
protections that bubblewrap does not have. In the table, the first column of figures is the time on
the critical path of one run of _/bin/true_. It comes from the medians of 300 runs of a build with
*-finstrument-functions*. The second is the CPU time of one run in a batch, from *perf record* on
both CPUs. Tracing slows each by about a tenth. Times are in ms.

[[ *Step*
:- *Critical path of a run*
:- *CPU in a batch*
|< Starting and exiting agentrun (or a batch worker) and init
:[ 2.9
:[ 1.1
|  Creating and removing the root directory tree and some 45 mounts
:  2.8
:  2.7
|  Creating and removing the network namespace
:  none
:  1.2
|  Four cgroups
:  0.4
:  0.7
|  Loading the seccomp filter
:  0.6
:  0.5
|  The program
:  1.1
:  0.9
|  The kernel's deferred freeing
:  none
:  0.7
|  Everything else
:  0.9
:  2.4
|  Idle
:  -
:  1.0

A single run uses two CPUs in parallel while it starts. The supervisor (the *agentrun* process
outside the sandbox) and the sandbox's init share the work of creating the root directory tree. The
cgroups and the network namespace are created while init sets up the mounts.

After the run, a kernel worker thread removes the mounts, so the caller does not wait for that.
_lib/base/io/deferred\_close.c_ arranges this, on Linux 6.9 or later, by leaving the last reference
to the mount namespace to the garbage collector for Unix sockets. It is kept because a plain
*close*(2) made a start 1.115 times as long, in 500 paired rounds of *true*.

A batch already keeps every CPU busy, so it gains nothing from that parallelism. Its target allows
about 6 ms of CPU per run. The first six rows alone take 7 ms, and runs share nothing that would
reduce that.

Under gVisor, *agentrun* is the guest's first process and the program is its second. The extra
process costs about as much time as *agentrun* saves by avoiding one of runsc's restarts of itself,
and runsc's waits for the kernel's RCU grace periods.

# METHOD

*Start*
	The time from fork to exit. Each figure is the median of 500 runs, or of 31 in the
	comparisons with the other sandboxes. The commands take turns, with 5 ms between runs for
	the kernel's teardown. bubblewrap runs as *bwrap --unshare-all* with a read-only _/usr_,
	_/proc_, _/dev_ and a tmpfs on _/tmp_. The ratio varies by about 0.03 from one measurement
	to the next. An ordinary user on this machine gets the watchdog instead of cgroups, and a
	ratio of 0.99.

*Images, gVisor and the VM*
	Measured in the same way: 500 runs from an image that contains only _/bin/true_ and its
	libraries, 31 under gVisor, and 5 in a VM with Debian's Linux 6.1. Plain *runsc run* has no
	network, cgroup or overlay.

*Workloads and throughput*
	Each script in _test/workloads_ runs 3 times, and the medians, which include start-up, are
	added together. Without the sandbox, the scripts also work on a tmpfs. For throughput,
	*head* sends 1 GiB to *cat*, either through *agentrun* or through another *cat*.
	*agentrun* hashes the whole stream with libsodium's SHA-256, and that time is included.

*Batch*
	The rate is the median of 5 batches of 500 runs, with one job per CPU. Memory is the peak
	resident size of the batch process. In the memory test only one request in twenty runs; the
	others are invalid, and the workers refuse them.

*Warm sandboxes*
	The time from a request to its response, as the median of 15. Each request is sent after the
	pool of warm sandboxes has refilled.

*Sessions*
	Measured as for a start: 500 commands in a session with no workspace, and 31 in one with
	*--apply* on a git repository of one-line files. Starting the client and starting
	_/bin/true_ together take 0.4 of bubblewrap's time, before any work is done.

*Memory of agentrun*
	The larger of the peak resident sizes of the supervisor and of init, in the *json* and *raw*
	formats.

*Timeout delay*
	The time from the deadline to *agentrun*'s exit, minus the time of an empty run, as the
	median of 15.

*CPU share*
	The CPU time that one busy process gets in 2 s, alone and beside a run with 200 busy
	processes.

*Overshoot*
	*dd* fills a 1 GiB buffer under *--cgroup none*, 15 times. The figure is its peak resident
	size minus the cap. The overshoot grows with the speed and number of CPUs, and with the time
	that a sample takes. On a busy machine it has reached 25 MiB.

*Workspace*
	The median of 15 runs with *-w* minus the median without it, with the two taking turns. The
	workspaces have 1,000 empty files in each directory, and use an overlay.

*Network*
	The added start time is the median of 500 runs with the option minus the median without it,
	with the two taking turns. The download is 1 GiB with the rate cap lifted, timed by the
	client, as the median of 15. It is measured through *--host-port*, and as HTTP to a name
	pinned with *--resolve*.

*Audit log*
	Medians of 101 runs each, taking turns, with no signing key. Most of the cost is two waits
	for the disk, so the figure depends on the disk.

# SEE ALSO

*agentrun*(1)
