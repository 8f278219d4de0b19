/* peers.c: start-up, steady work, batches and warm sandboxes, each beside a peer. */
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "base/digest.h"
#include "base/strlist.h"
#include "measure.h"

enum { PAUSE_US = 5000, SLOW_STARTS = 31, BATCH_TRIALS = 3 };

/* Each sandbox leaves teardown to the kernel, which must not fall into the next one's time. */
static double time_start(const char *const *argv) {
	usleep(PAUSE_US);
	return time_command(argv, 0);
}

const char *const *words_of(const char *command) {
	struct strlist words = { 0 };
	strlist_split(&words, command, " ");
	return (const char *const *)words.items;
}

static double median_ratio(const char *const *ours, const char *const *theirs, size_t count,
                           double *time) {
	auto_free double *times = xrealloc(NULL, 2 * count, sizeof *times);
	for (size_t i = 0; i < count; i++) {
		times[i] = time_start(ours);
		times[count + i] = time_start(theirs);
	}
	*time = percentile(times, count, 50);
	return *time / percentile(times + count, count, 50);
}

/* A peer that this user cannot run is named, and left out. */
static void start_beside(const char *name, const char *command) {
	const char *const *peer = words_of(command);
	auto_free char *what = xasprintf("  agentrun's over that of %s", name);
	double time;
	int status = 0;
	if (waitpid(start(peer, -1), &status, 0) < 0 || status != 0) {
		printf("%s: not measured, since it does not run here\n", what);
		return;
	}
	const double ratio = median_ratio(WORDS(agentrun, "--", "/bin/true"), peer, SLOW_STARTS, &time);
	auto_free char *theirs = xasprintf("(%.1f ms)", time / ratio);
	report(what, ratio, theirs);
}

/* One that is only unpacked finds its files through overlays, in a namespace of this process's. */
static void start_beside_firejail(void) {
	static const char overlay[] =
		"for top in /etc /usr; do mount -t overlay -o lowerdir=$0$top:$top overlay $top; done; "
		"mount -t tmpfs tmpfs /run";
	const char *unpacked = getenv("FIREJAIL_UNPACKED");
	const pid_t child = fork();
	if (child != 0) {
		waitpid(child, NULL, 0);
		return;
	}
	if (unpacked && unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
		time_command(SCRIPT(overlay, unpacked), 0);
	start_beside("firejail",
	             "firejail --quiet --noprofile --net=none --private --seccomp /bin/true");
	_exit(0);
}

void measure_start(void) {
	static double ours[STARTS], theirs[STARTS];
	const char *const *bubblewrap = words_of(BWRAP " /bin/true");
	for (int i = -WARM_UP; i < STARTS; i++) {
		ours[MAX(i, 0)] = time_start(WORDS(agentrun, "--", "/bin/true"));
		theirs[MAX(i, 0)] = time_start(bubblewrap);
	}
	const double median = percentile(ours, STARTS, 50), peer = percentile(theirs, STARTS, 50);
	report("start of /bin/true, median: agentrun", median, "ms");
	report("start of /bin/true, median: bubblewrap", peer, "ms");
	judge("  ratio of medians", median / peer, "", 0.9);
	judge("  agentrun's 99th percentile over its median", percentile(ours, STARTS, 99) / median, "",
	      3);
	start_beside("no sandbox", "/bin/true");
	start_beside_firejail();
	start_beside("runsc", "runsc --rootless --network=none --ignore-cgroups do /bin/true");
}

/* Each is compared with the default wall, in turns. A wall that cannot run here is skipped. */
static void measure_wall(const char *name, const char *options, size_t trials) {
	static const char *const works[][2] = {
		{ "a start", "true" },
		{ "200 short processes", "for i in $(seq 200); do /bin/true; done" },
		{ "a loop in Python", "/usr/bin/python3 -c 'for i in range(10**7): pass'" },
	};
	auto_free char *probe = xasprintf("$0 %s -- true >/dev/null 2>&1 && echo runs; :", options);
	auto_buffer struct buffer said = { 0 };
	read_output(SCRIPT(probe, agentrun), &said);
	dprintf(STDOUT_FILENO, "%s%s\n", name,
	        said.size > 0 ? "" : ": skipped; agentrun doctor says why");
	for (size_t i = 0; i < COUNT_OF(works) && said.size > 0; i++) {
		auto_free char *walled = xasprintf("exec $0 %s -t 5m -l sh -c \"$1\"", options),
					   *what = xasprintf("  %s", works[i][0]);
		double time;
		const double ratio =
			median_ratio(SCRIPT(walled, agentrun, works[i][1]),
		                 SCRIPT("exec $0 -l sh -c \"$1\"", agentrun, works[i][1]), trials, &time);
		report(what, time, "ms");
		report("    over the default wall's", ratio, "");
	}
}

void measure_walls(void) {
	enum { TRIALS_OF_A_MACHINE = 3, TRIALS_OF_OTHERS = 9 };
	measure_wall("crun", "--isolation oci --runtime crun", TRIALS_OF_OTHERS);
	measure_wall("runc", "--isolation oci --runtime runc", TRIALS_OF_OTHERS);
	measure_wall("gVisor", "--isolation gvisor", TRIALS_OF_OTHERS);
	measure_wall("gVisor with no tracer", "--isolation gvisor -p debug", TRIALS_OF_OTHERS);
	measure_wall("QEMU, on KVM if there is any", "--isolation vm --kernel $GUEST_KERNEL",
	             TRIALS_OF_A_MACHINE);
	measure_wall("Firecracker", "--isolation firecracker --kernel $GUEST_KERNEL",
	             TRIALS_OF_A_MACHINE);
}

void measure_kinds(void) {
	static const char prepare[] =
		"cd $1; tar -ch /bin/true $(ldd /bin/true | grep -o '/[^ ]*') 2>/dev/null | $0 image "
		"import small -; "
		"echo "
		"'{\"ociVersion\":\"1.0.0\",\"root\":{\"path\":\"/\"},\"process\":{\"cwd\":\"/"
		"\",\"args\":[\"/bin/true\"]}}' >config.json";
	char folder[] = "/tmp/agentrun-bench-XXXXXX";
	double time;
	if (!mkdtemp(folder) || setenv("XDG_DATA_HOME", folder, true) < 0)
		die("mkdtemp");
	time_command(SCRIPT(prepare, agentrun, folder), 0);
	const char *const *plain = WORDS(agentrun, "--", "/bin/true");
	judge(
		"a start from an image, over one from the host",
		median_ratio(WORDS(agentrun, "--rootfs", "small", "--", "/bin/true"), plain, STARTS, &time),
		"", 1);
	const double ratio =
		median_ratio(WORDS(agentrun, "--isolation", "gvisor", "--", "/bin/true"),
	                 WORDS("runsc", "--rootless", "--network=none", "--ignore-cgroups", "--root",
	                       folder, "run", "--bundle", folder, "bare"),
	                 SLOW_STARTS, &time);
	report("a start under gVisor", time, "ms");
	judge("  over bare runsc run", ratio, "", 1.3);
	time_command(WORDS("rm", "-rf", folder), 0);
}

/* Natively each gets the sandbox's variables, and a new folder on a tmpfs, as it does inside. */
static void workloads(void) {
	static const char native[] =
		"cd $(mktemp -d -p /dev/shm); mkdir home tmp work; cd work; env -i HOME=${PWD%/*}/home "
		"TMPDIR=${PWD%/*}/tmp PATH=/usr/local/bin:/usr/bin:/bin USER=$(id -un) LANG=C.UTF-8 "
		"TERM=dumb "
		"PYTHONUNBUFFERED=1 MPLBACKEND=agg sh $0 2>&1 | cat; rm -rf ${PWD%/*}";
	static const char inside[] =
		"PATH=/usr/local/bin:/usr/bin:/bin $1 -f raw -p debug -t 4m $0 2>&1 | cat";
	enum { ROUNDS = 3 };
	double total[2] = { 0 };
	glob_t found;
	if (glob(WORKLOADS "/*.sh", 0, NULL, &found) != 0)
		die("finding the workloads");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		double times[2][ROUNDS];
		bool is_ok = true;
		for (size_t turn = 0; turn < 2 * (size_t)ROUNDS; turn++) {
			auto_buffer struct buffer said = { 0 };
			const int64_t began = clock_now();
			read_output(SCRIPT(turn % 2 ? inside : native, found.gl_pathv[i], agentrun), &said);
			times[turn % 2][turn / 2] = milliseconds_since(began);
			is_ok &= strstr(buffer_text(&said), "ok\n") != NULL;
		}
		if (!is_ok)
			printf("  left out, since it fails on one side: %s\n", basename(found.gl_pathv[i]));
		for (size_t side = 0; side < 2 && is_ok; side++)
			total[side] += percentile(times[side], ROUNDS, 50);
	}
	globfree(&found);
	report("the workloads in all, with no sandbox", total[0] / 1000, "s");
	judge("  inside, over that", total[1] / total[0], "", 1.05);
}

static double hash_a_gibibyte(void) {
	static const char chunk[65536];
	const int64_t began = clock_now();
	struct hasher hasher;
	hasher_start(&hasher);
	for (size_t done = 0; done < 1 << 30; done += sizeof chunk)
		hasher_add(&hasher, chunk, sizeof chunk);
	return milliseconds_since(began);
}

static void raw_stream(void) {
	enum { ROUNDS = 3 };
	double plain[ROUNDS], raw[ROUNDS], hash[ROUNDS];
	for (size_t i = 0; i < ROUNDS; i++) {
		plain[i] = time_command(SCRIPT("head -c 1G /dev/zero | cat | cat", "sh"), 0);
		raw[i] = time_command(SCRIPT("$0 -f raw -- head -c 1G /dev/zero | cat", agentrun), 0);
		hash[i] = hash_a_gibibyte();
	}
	const double time = percentile(raw, ROUNDS, 50);
	report("1 GiB through -f raw", 1000 / time, "GiB/s");
	judge_least("  over the rate through cat", percentile(plain, ROUNDS, 50) / time, "", 0.5);
	report("  over the rate of its hash alone", percentile(hash, ROUNDS, 50) / time, "");
}

void measure_steady(void) {
	workloads();
	raw_stream();
}

/* Starts a batch that reads from the socket and answers on it. */
static FILE *start_batch(const char *options, pid_t *batch) {
	auto_free char *script = xasprintf("exec $0 batch %s <&1 2>/dev/null", options);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		die("socketpair");
	*batch = start(SCRIPT(script, agentrun), ends[1]);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static void expect_answer(FILE *batch, const char *part) {
	auto_free char *line = NULL;
	if (getline(&line, &(size_t){ 0 }, batch) < 0 || !strstr(line, part))
		die("a request");
}

/* The batch itself is all that lasts. It does the same for a request that its worker refuses as
 * for one that runs, so only one in twenty runs. */
static double batch_memory(size_t requests) {
	pid_t pid;
	FILE *batch = start_batch("", &pid);
	const pid_t feeder = fork();
	for (size_t i = 0; feeder == 0 && i < requests; i++)
		dprintf(fileno(batch), "{\"tenant\":\"t%zu\",\"argv\":[%s]}\n", i,
		        i % 20 ? "" : "\"true\"");
	if (feeder == 0)
		_exit(0);
	for (size_t i = 0; i < requests; i++)
		expect_answer(batch, "\"status\"");
	const double peak = (double)field_of(pid, "status", "VmHWM:");
	waitpid(feeder, NULL, 0);
	fclose(batch);
	waitpid(pid, NULL, 0);
	return peak / 1024;
}

void measure_batch(void) {
	static const char ours[] = "yes '{\"argv\":[\"/bin/true\"]}' | head -$1 | $0 batch 2>&1 "
							   ">/dev/null | grep -q \" $1 ok\"";
	static const char theirs[] = "seq $1 | xargs -P $(nproc) -n 1 " BWRAP " /bin/true";
	auto_free char *count = xasprintf("%d", REQUESTS);
	double times[3][BATCH_TRIALS];
	for (size_t i = 0; i < BATCH_TRIALS; i++) {
		times[0][i] = time_command(SCRIPT(ours, agentrun, count), 0);
		times[1][i] = time_command(SCRIPT(theirs, agentrun, count), 0);
		times[2][i] = time_bare_sandboxes(REQUESTS, (size_t)get_nprocs());
	}
	const double time = percentile(times[0], BATCH_TRIALS, 50);
	const double peer = percentile(times[1], BATCH_TRIALS, 50);
	report("a batch of /bin/true", REQUESTS * 1000 / time, "runs/s");
	judge_least("  over xargs -P with bubblewrap", peer / time, "", 1.5);
	report("  the bare kernel calls' rate, over bubblewrap's",
	       peer / percentile(times[2], BATCH_TRIALS, 50), "");
	const double few = batch_memory(10000);
	report("its own memory at 10,000 requests", few, "MiB");
	judge("  at 100,000, over that", batch_memory(100000) / few, "", 1.1);
}

/* From the request to the answer, once the pool has had time to fill again. */
static double answer_time(const char *options, const char *request, const char *part) {
	double times[TRIALS];
	pid_t pid;
	FILE *batch = start_batch(options, &pid);
	for (size_t i = 0; i < TRIALS; i++) {
		usleep(strstr(options, "preload") ? 2000000 : 100000);
		const int64_t began = clock_now();
		dprintf(fileno(batch), "%s\n", request);
		expect_answer(batch, part);
		times[i] = milliseconds_since(began);
	}
	fclose(batch);
	waitpid(pid, NULL, 0);
	return percentile(times, TRIALS, 50);
}

void measure_warm(void) {
	static const char pandas[] =
		"{\"language\":\"python\",\"code\":\"import pandas; print(pandas.Series([6]).sum() * 7)\"}";
	static const char nothing[] = "{\"argv\":[\"/bin/true\"]}";
	const double warm = answer_time("--preload python:pandas", pandas, "\"stdout\":\"42");
	report("an answer from code that imports pandas, preloaded", warm, "ms");
	judge_least("  cold, over that", answer_time("", pandas, "\"stdout\":\"42") / warm, "", 8);
	const double ready = answer_time("--warm 1", nothing, "\"warm\":true");
	report("an answer from /bin/true, warm", ready, "ms");
	report("  cold, over that", answer_time("", nothing, "\"warm\":false") / ready, "");
}
