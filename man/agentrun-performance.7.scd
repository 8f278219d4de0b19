agentrun-performance(7)

# NAME

agentrun-performance - what a run costs, and how that is measured

# DESCRIPTION

The usual cost of *agentrun* is its start-up: a run of _/bin/true_ takes 4.8 ms on the machine
described below. To measure the figures on your own machine, run this in the source tree:

```
./dev bench
```

# FIGURES

These figures come from virtual machines with two AMD EPYC cores, Linux 7.3 and cgroup v1, with
bubblewrap 0.12, firejail 0.9.72 and the runsc of 2022-12-19. Such machines differ in speed by up to
a factor of two, so compare ratios and not times. A measure of the form "A / B" is the ratio of A to
B. A target is an upper limit unless it says "or more".

## Starts and evaluations

An ordinary user on these machines gets the watchdog instead of cgroups.

[[ *Measure*
:- *As root*
:- *As a user*
:- *Target*
|< Time to run /bin/true: agentrun / bubblewrap
:[ 1.15 (4.8 ms)
:[ 1.09
:[ 0.9: missed
|  Runs of /bin/true per second: batch / xargs -P with bubblewrap
:  0.81 (270)
:  0.90
:  1.5 or more: missed
|  The same: the bare kernel calls / xargs -P with bubblewrap
:  1.49
:  1.74
:  -
|  Small Python programs per second: forked / no sandbox
:  2.05 (151)
:  2.19
:  1.5 or more
|  Programs that import pandas per second: forked / no sandbox
:  13.1 (70)
:  13.5
:  15 or more: missed
|  Time of a C++ solution on 100 cases: --cases / no sandbox
:  1.34 (1.3 s)
:  1.28
:  1.5
|  Memory of a batch: 100,000 requests / 10,000
:  1.10 (5 MiB)
:  1.06
:  1.1

The ratio for the cases depends on how long the compiler takes. It was 1.65 on a machine with slower
starts.

## Everything else, as root

The throughput of *-f raw* was measured with OpenSSL's SHA-256. *agentrun* uses only libsodium's,
which is slower, so expect less than the table shows.

[[ *Measure*
:- *Figure*
:- *Target*
|< Time to run /bin/true: agentrun / firejail, runsc and no sandbox
:[ 0.18, 0.06 and 7.9
:[ -
|  The same: agentrun's 99th percentile / its median
:  1.3
:  3
|  Start time: from an image / from the host's system
:  0.98
:  1.0
|  Start time: under gVisor / plain runsc run
:  1.23 (155 ms, with the other core busy)
:  1.3
|  Time of the workloads: agentrun / no sandbox
:  1.02
:  1.05
|  Throughput: -f raw / cat
:  0.58 (0.81 GiB/s)
:  0.5 or more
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

A command that may start others gets the caller's toolchains. With pyenv, rustup and Go on *PATH*,
that adds 4.7 ms to a start; with only the system's, 0.3 ms. These are medians of 400 runs of _sh_.

Requesting a systemd scope makes set-up take two to three times as long: 160 to 270 ms instead of 80
to 90, in the emulated guest of *./dev test --hosts*. This has not been measured on real hardware.
*agentrun-hosts*(7) shows how to avoid the cost.

# WHERE THE TIME GOES

*agentrun* misses the targets that compare it with bubblewrap because the kernel does work for
protections that bubblewrap does not have. The _bare kernel calls_ are the least that such a sandbox
needs: the namespaces, the cgroups, three mounts, the filter and the program. They have no
supervisor, init, devices, _/etc_ or result, and as root they too fall short of the batch's target.

The table shows the shares of CPU time in a batch of _/bin/true_ as root, from *perf record* on both
CPUs.

[[ *Step*
:- *Share*
|< Creating and removing the network namespace
:] 12%
|  Creating and removing 22 mounts
:  12%
|  Starting and ending a worker and init
:  10%
|  The program
:  8%
|  Four cgroups
:  6%
|  Loading the seccomp filter
:  6%
|  The kernel's deferred freeing
:  6%
|  agentrun's own code
:  5%
|  Checking that the cached root is current
:  2%
|  The rest of the kernel
:  26%
|  Idle
:  7%

In a forked run that imports pandas, 34% goes to the sandbox, 25% to copying the pages that the
program touches, 28% to two forks and their exits, and 13% to Python. Huge pages gained nothing.

The cases of a run do not overlap. Making the next sandbox meanwhile would leave the running case
unwatched, and add to its measured time.

A single run uses two CPUs in parallel while it starts. The supervisor (the *agentrun* process
outside the sandbox) and the sandbox's init share the work of creating the root directory tree. The
cgroups and the network namespace are created while init sets up the mounts.

After the run, a kernel worker thread removes the mounts, so the caller does not wait for that.
_lib/base/io/deferred\_close.c_ arranges this, on Linux 6.9 or later, by leaving the last reference
to the mount namespace to the garbage collector for Unix sockets. It is kept because a plain
*close*(2) made a start 1.115 times as long, in 500 paired rounds of *true*.

A batch already keeps every CPU busy, so it gains nothing from that parallelism.

Under gVisor, *agentrun*'s tracer and init start before the program. *agentrun* makes up for most of
that by avoiding one of runsc's restarts of itself, and runsc's waits for the kernel's RCU grace
periods.

# METHOD

*Start*
	The time from fork to exit. Each figure is the median of 500 runs, or of 31 in the
	comparisons with the other sandboxes. The commands take turns, with 5 ms between runs for
	the kernel's teardown. bubblewrap runs as *bwrap --unshare-all* with a read-only _/usr_,
	_/proc_, _/dev_ and a tmpfs on _/tmp_. The ratio varies by about 0.03 from one measurement
	to the next.

*Images and gVisor*
	Measured in the same way: 500 runs from an image that contains only _/bin/true_ and its
	libraries, and 31 under gVisor. Plain *runsc run* has no network, cgroup or overlay.
	*agentrun-isolation*(7) has the cost of each wall.

*Workloads and throughput*
	Each script in _test/workloads_ runs 3 times, and the medians, which include start-up, are
	added together. Without the sandbox, the scripts also work on a tmpfs. For throughput,
	*head* sends 1 GiB to *cat*, either through *agentrun* or through another *cat*.
	*agentrun* hashes the whole stream with libsodium's SHA-256, and that time is included.

*Batch*
	The rate is the median of 3 batches of 2,000 runs, with one job per CPU. Memory is the peak
	resident size of the batch process. In the memory test only one request in twenty runs; the
	others are invalid, and the workers refuse them.

*Evaluations*
	A batch with *--preload* runs 2,000 different programs and prints every result; its time
	includes the template's start. It takes turns with *xargs -P* over *python3*, which runs the
	same programs, or 100 of those that import pandas. Each figure is the median of 3. The small
	programs are a function and its assertions, and the others group a small table. The C++
	solution sorts 1,001 numbers, and is compared, as the median of 15, with one compilation and
	a shell loop over *cmp*.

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

# THE SAME VERDICTS

The 164 problems of OpenAI's HumanEval were run with plain *python3*, in a cold batch, and with
*--preload python:typing*, each with 3 s. A verdict is the exit status and the type of the
exception, or that a cap ended the run. The three ways agreed on all 656 programs.

[[ *Solution*
:- *Passed, in each way*
|< The reference
:] 164
|  Replaced with _return None_
:  0
|  With one operator inverted
:  1
|  Cut in half
:  0

The reference solutions took 1.9 s with no sandbox, 2.8 s cold and 1.3 s forked, two at a time.
*agentrun-examples*(7) shows how to make such requests.

# SEE ALSO

*agentrun*(1)
