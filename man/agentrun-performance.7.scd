agentrun-performance(7)

# NAME

agentrun-performance - what a run costs, and how that is measured

# FIGURES

*./dev bench* prints these. They are from a virtual machine with two AMD EPYC cores,
Linux 7.3 and cgroup v1, as root, with bubblewrap 0.12, firejail 0.9.72 and runsc of 2022-12-19.

[[ *Measure*
:- *Figure*
:- *Target*
|[ Start of /bin/true, over bubblewrap's
:[ 1.16 (11.5 ms, 9.9 ms)
:[ 1.0: missed
|  The same, over firejail's, runsc's and no sandbox's
:  0.26, 0.08 and 7.7
:  -
|  Its 99th percentile, over its median
:  1.3
:  3
|  A start from an image, over one from the host
:  1.00
:  1.0
|  A start under gVisor, over bare runsc run
:  1.40 to 1.48 (about 200 ms)
:  1.3: missed
|  A start in an emulated VM
:  5.1 s
:  -
|  The workloads' time, over that with no sandbox
:  1.02 to 1.05
:  1.05
|  The rate of -f raw, over that of cat
:  0.51 (0.54 GiB/s)
:  0.5 or more
|  A batch's rate, over xargs -P with bubblewrap
:  0.70 (127 runs/s)
:  1.5 or more: missed
|  Its memory at 100,000 requests, over that at 10,000
:  0.94 (4 MiB)
:  1.1
|  A cold answer that imports pandas, over a preloaded one
:  24 (35 ms preloaded)
:  8 or more
|  A cold answer from /bin/true, over a warm one
:  2.5 (4.5 ms warm)
:  -
|  Own memory while 1 GiB is printed
:  5.2 MiB
:  8 MiB
|  A timeout's lateness
:  under 1 ms; 8 ms with 200 busy processes
:  50 ms
|  CPU alone, over that beside a hostile run
:  1.10
:  2
|  The watchdog's overshoot of -m 64M
:  5 MiB; 9 MiB at worst
:  -
|  What -w on 100,000 files adds
:  6.1 ms
:  10 ms
|  1,000 changes there, over 2,000 files
:  1.00
:  1.5
|  What --allow-net adds to a start
:  4.6 ms
:  10 ms
|  What a CA for secrets or HTTP rules adds
:  18 ms
:  -
|  A download's time, over direct loopback's
:  1.03; 1.02 as plain HTTP
:  2
|  What --audit-log adds to a run
:  2.5 ms
:  -
|  A run at a million records, over a new log
:  0.96
:  1.2
|  verify's memory there, over that at 10,000
:  1.00
:  1.2

A systemd scope took set-up from 101 ms to 246 ms, so to 2.4 times, in the emulated
guest of *./dev test --hosts*. It has not been measured on real hardware.
*agentrun-hosts*(7) shows how to avoid it.

# WHERE THE TIME GOES

The targets beside bubblewrap are missed because of the kernel's work on guards that it does not have. This is one
start of _/bin/true_, from *perf record* on scheduler events, and one run of a batch, from its samples of both CPUs.
Tracing slows the second by about a fifth. Times are in ms.

[[ *Step*
:- *On a start's path*
:- *CPU in a batch*
|[ Starting agentrun or a worker, and init; their exits
:[ 3.8
:[ 3.2
|  The network namespace, and its end
:  1.2, beside the skeleton
:  1.9
|  The skeleton and some 45 mounts, and their end
:  2.8
:  4.5
|  Four cgroups
:  0.4
:  1.0
|  Loading the filter
:  0.8
:  0.9
|  The program
:  1.4
:  1.0
|  All else, and idle
:  0.7
:  2.7

On a start, the supervisor lays the skeleton out and makes the cgroups while init makes the network
namespace and mounts, and a worker of the kernel takes the mounts down afterwards. A batch keeps every CPU
busy, so none of that helps it. Its target allows 7 ms of CPU a run, and the processes, the network namespace, the
cgroups, the filter and the program need more than that before any mount.

Under gVisor the program is the guest's second process, after *agentrun*, and starting it takes about 22 ms.

# METHOD

*Start*
	Medians of 500 runs each, or 31 beside the other peers, taken in turns, from fork to exit, with 5 ms
	between them for the kernel's teardown. The peer is *bwrap --unshare-all* with a read-only _/usr_, _/proc_,
	_/dev_ and a tmpfs on _/tmp_. The ratio varies by about 0.05 from one measurement to the next.

*Kinds*
	As for a start: 500 runs from an image that holds only _/bin/true_ and its libraries, 31 under gVisor, and 5 in a VM on
	Debian's Linux 6.1. Bare *runsc run* has no network, cgroup or overlay.

*Steady work*
	The sum of the medians of 3 runs of each script in _test/workloads_, start included. Natively they work on a
	tmpfs too. The stream is 1 GiB from *head* to *cat*, through *agentrun* or another *cat*. Hashing takes two fifths of
	its time, and nearly all of it on a host with no OpenSSL 3.

*Batch*
	Medians of 5 times 500 runs, with one job for each CPU. Memory is the batch's peak resident size; there only
	one request in twenty runs, and workers refuse the rest.

*Warm*
	From a request to its answer, the median of 15, once the pool has filled again.

*Own memory*
	The larger of the supervisor's and init's peak resident sizes, in the *json*
	and *raw* formats.

*Lateness*
	From the deadline to *agentrun*'s exit, less the time of an empty run; the
	median of 15.

*CPU share*
	What one busy process gets in 2 s, alone and beside a run with 200 of them.

*Overshoot*
	*dd* fills a 1 GiB buffer under *--cgroup none*, 15 times. The figure is its
	peak resident size less the cap. It grows with the speed and the number of
	CPUs, and with the time that a sample takes: on a busy machine it has been 25 MiB.

*Workspace*
	Medians of 15 runs with *-w*, less those without, taken in turns. The trees
	have 1,000 empty files in each folder, and come through an overlay.

*Network*
	Starts are medians of 500 runs with the option, less those without, taken in turns. The
	download is 1 GiB with the rate lifted, timed by its client, the median of 15: through
	*--host-port*, and as HTTP to a pinned name.

*Log*
	Medians of 101 runs each, taken in turns, with no key. The cost is mostly two waits for the
	disk, so it depends on that.

# SEE ALSO

*agentrun*(1)
