agentrun-performance(7)

# NAME

agentrun-performance - what a run costs, and how that is measured

# FIGURES

*./dev bench* prints these. They are from a virtual machine with two Ice Lake cores,
Linux 7.3 and cgroup v1, as root, with bubblewrap 0.12.

[[ *Measure*
:- *Figure*
:- *Target*
|[ Start of /bin/true, over bubblewrap's
:[ 1.48 (10.0 ms, 6.8 ms)
:[ 1.5
|  Its 99th percentile, over its median
:  1.4
:  -
|  Own memory while 1 GiB is printed
:  3.3 MiB
:  8 MiB
|  A timeout's lateness
:  under 1 ms; 10 ms with 200 busy processes
:  50 ms
|  CPU alone, over that beside a hostile run
:  1.15
:  2
|  The watchdog's overshoot of -m 64M
:  9 MiB; 13 MiB at worst
:  -
|  What -w on 100,000 files adds
:  3.6 ms
:  10 ms
|  1,000 changes there, over 2,000 files
:  1.08
:  1.5
|  What --allow-net adds to a start
:  2.4 ms
:  10 ms
|  What a CA for secrets or HTTP rules adds
:  9.0 ms
:  -
|  A download's time, over direct loopback's
:  1.36; 1.14 as plain HTTP
:  2
|  What --audit-log adds to a run
:  1.0 ms
:  -
|  A run at a million records, over a new log
:  0.99
:  1.2
|  verify's memory there, over the same
:  0.98
:  1.2

A systemd scope took set-up from 101 ms to 246 ms, so to 2.4 times, in the emulated
guest of *./dev test --hosts*. It has not been measured on real hardware.
*agentrun-hosts*(7) shows how to avoid it.

# METHOD

*Start*
	Medians of 500 runs each, taken in turns, from fork to exit. The peer is
	*bwrap --unshare-all* with a read-only _/usr_, _/proc_, _/dev_ and a tmpfs on
	_/tmp_. The ratio varies by about 0.05 from one measurement to the next.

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
