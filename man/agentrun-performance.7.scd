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
:[ 1.07 (7.9 ms, 7.4 ms)
:[ 1.0: missed
|  The same, over firejail's, runsc's and no sandbox's
:  0.18, 0.06 and 7.4
:  -
|  Its 99th percentile, over its median
:  1.7
:  3
|  A start from an image, over one from the host
:  0.98
:  1.0
|  A start under gVisor, over bare runsc run
:  0.98 to 1.08 (105 to 150 ms)
:  1.3
|  A start in an emulated VM
:  3.9 s
:  -
|  The workloads' time, over that with no sandbox
:  1.02
:  1.05
|  The rate of -f raw, over that of cat
:  0.58 (0.81 GiB/s)
:  0.5 or more
|  A batch's rate, over xargs -P with bubblewrap
:  0.72 (197 runs/s)
:  1.5 or more: missed
|  Its memory at 100,000 requests, over that at 10,000
:  1.01 (4 MiB)
:  1.1
|  A cold answer that imports pandas, over a preloaded one
:  14 (28 ms preloaded)
:  8 or more
|  A cold answer from /bin/true, over a warm one
:  1.4 (5.3 ms warm)
:  -
|  Own memory while 1 GiB is printed
:  5.1 MiB
:  8 MiB
|  A timeout's lateness
:  under 1 ms; 7 ms with 200 busy processes
:  50 ms
|  CPU alone, over that beside a hostile run
:  1.07
:  2
|  The watchdog's overshoot of -m 64M
:  7 MiB; 12 MiB at worst
:  -
|  What -w on 100,000 files adds
:  3.4 ms
:  10 ms
|  1,000 changes there, over 2,000 files
:  1.04
:  1.5
|  What --allow-net adds to a start
:  3.3 ms
:  10 ms
|  What a CA for secrets or HTTP rules adds
:  12 ms
:  -
|  A download's time, over direct loopback's
:  1.00; 0.97 as plain HTTP
:  2
|  What --audit-log adds to a run
:  1.7 ms
:  -
|  A run at a million records, over a new log
:  0.97
:  1.2
|  verify's memory there, over that at 10,000
:  1.00
:  1.2

A systemd scope makes set-up take two to three times as long (160 to 270 ms, for 80 to 90) in the emulated
guest of *./dev test --hosts*. It has not been measured on real hardware.
*agentrun-hosts*(7) shows how to avoid it.

# WHERE THE TIME GOES

The two targets beside bubblewrap are missed because of the kernel's work on guards that it does not have. The first column
is a start of _/bin/true_, from the medians of 300 runs of a build with *-finstrument-functions*. The second is one run
of a batch, from *perf record* on both CPUs. Tracing slows each by about a tenth. Times are in ms.

[[ *Step*
:- *On a start's path*
:- *CPU in a batch*
|[ Starting agentrun or a worker, and init; their exits
:[ 2.9
:[ 1.1
|  The skeleton and some 45 mounts, and their end
:  2.8
:  2.7
|  The network namespace, and its end
:  none
:  1.2
|  Four cgroups
:  0.4
:  0.7
|  Loading the filter
:  0.6
:  0.5
|  The program
:  1.1
:  0.9
|  The kernel's deferred freeing
:  none
:  0.7
|  All else
:  0.9
:  2.4
|  Idle
:  -
:  1.0

A start keeps two CPUs busy. The supervisor and init share the skeleton; the cgroups and the network namespace are made while
init mounts; and a worker of the kernel takes the mounts down afterwards. A batch has no CPU to spare, so none of that helps it.
Its target allows about 6 ms of CPU a run. The first six rows alone take 7, and nothing is shared between runs to save them.

Under gVisor, *agentrun* is the guest's first process and the program its second. That costs about as much as is saved by
sparing runsc one start of itself and its waits for the kernel's RCU grace periods.

# METHOD

*Start*
	Medians of 500 runs each, or 31 beside the other peers, taken in turns, from fork to exit, with 5 ms
	between them for the kernel's teardown. The peer is *bwrap --unshare-all* with a read-only _/usr_, _/proc_,
	_/dev_ and a tmpfs on _/tmp_. The ratio varies by about 0.03 from one measurement to the next. For an ordinary user
	here, who gets the watchdog and no cgroups, it is 0.99.

*Kinds*
	As for a start: 500 runs from an image that holds only _/bin/true_ and its libraries, 31 under gVisor, and 5 in a VM on
	Debian's Linux 6.1. Bare *runsc run* has no network, cgroup or overlay.

*Steady work*
	The sum of the medians of 3 runs of each script in _test/workloads_, start included. Natively they work on a
	tmpfs too. The stream is 1 GiB from *head* to *cat*, through *agentrun* or another *cat*. Hashing takes over half of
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
