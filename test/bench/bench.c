/* bench AGENTRUN [PART]: measures agentrun beside a peer in the same run, and says of each figure
 * whether it meets its target. agentrun-performance(7) explains the method. */
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "audit/log_line.h"
#include "base/text/text.h"
#include "measure.h"

static const char spinners[] = "for i in $(seq 200); do while :; do :; done & done; wait";

static void own_memory(const char *format) {
	const pid_t supervisor = start(
		WORDS(agentrun, "-t", "10m", "-f", format, "--", "head", "-c", "1G", "/dev/zero"), -1);
	auto_free char *children = xasprintf("task/%d/children", supervisor);
	int64_t peak = 0;
	int status = 0;
	while (waitpid(supervisor, &status, WNOHANG) == 0) {
		const int64_t outer = field_of(supervisor, "status", "VmHWM:");
		const int64_t inner =
			field_of((pid_t)field_of(supervisor, children, ""), "status", "VmHWM:");
		peak = MAX(peak, MAX(outer, inner));
		usleep(5000);
	}
	if (status != 0)
		die("printing 1 GiB");
	auto_free char *what =
		xasprintf("supervisor's or init's peak while 1 GiB is printed, %s", format);
	judge(what, (double)peak / 1024, "MiB", 8);
}

/* From the deadline to agentrun's exit, with an empty run's time taken off. */
static void lateness(const char *what, const char *script) {
	double late[TRIALS];
	for (size_t i = 0; i < TRIALS; i++)
		late[i] = time_command(WORDS(agentrun, "-t", "500ms", "--", "sh", "-c", script), 124) -
		          500 - time_command(WORDS(agentrun, "--", "/bin/true"), 0);
	judge(what, percentile(late, TRIALS, 50), "ms", 50);
}

static void overshoot(void) {
	double beyond[TRIALS];
	for (size_t i = 0; i < TRIALS; i++)
		beyond[i] = usage_of(WORDS(agentrun, "--cgroup", "none", "-m", "64M", "--", "dd", "bs=1G",
		                           "count=1", "if=/dev/zero", "of=/dev/null"),
		                     "max_rss_bytes") /
		                MIB -
		            64;
	report("watchdog's overshoot of -m 64M, median", percentile(beyond, TRIALS, 50), "MiB");
	report("watchdog's overshoot of -m 64M, worst", percentile(beyond, TRIALS, 100), "MiB");
}

static double quiet_cpu_beside(const char *script) {
	const pid_t neighbour = start(WORDS(agentrun, "--", "sh", "-c", script), -1);
	sleep(1);
	const double cpu =
		usage_of(WORDS(agentrun, "-t", "2", "--", "sh", "-c", "while :; do :; done"), "cpu_ms");
	kill(neighbour, SIGTERM);
	waitpid(neighbour, NULL, 0);
	return cpu;
}

static void fair_share(void) {
	judge("a quiet run's CPU alone, over that beside 200 spinners",
	      quiet_cpu_beside("true") / quiet_cpu_beside(spinners), "", 2);
}

/* Median times, in turns, of a run that adds `changes` files in `folder` and of one without -w. */
static double workspace_cost(const char *folder, const char *changes) {
	double with[TRIALS], without[TRIALS];
	auto_free char *script = xasprintf("seq %s | xargs -r touch", changes);
	for (size_t i = 0; i < TRIALS; i++) {
		with[i] = time_command(WORDS(agentrun, "-w", folder, "--", "sh", "-c", script), 0);
		without[i] = time_command(WORDS(agentrun, "--", "sh", "-c", "seq 0 | xargs -r touch"), 0);
	}
	return percentile(with, TRIALS, 50) - percentile(without, TRIALS, 50);
}

/* Each trial rewrites 200 files, so that every one of them goes into the undo record. */
static double undo_cost(const char *folder) {
	static const char script[] = "for f in $(seq 200); do echo x >>d1/$f; done";
	double with[TRIALS], without[TRIALS];
	for (size_t i = 0; i < TRIALS; i++) {
		with[i] =
			time_command(WORDS(agentrun, "-w", folder, "--apply", "--", "sh", "-c", script), 0);
		without[i] = time_command(
			WORDS(agentrun, "-w", folder, "--apply", "--no-undo", "--", "sh", "-c", script), 0);
	}
	return percentile(with, TRIALS, 50) / percentile(without, TRIALS, 50);
}

static void workspaces(void) {
	static const char fill[] =
		"cd $0; for size in 2 100; do for d in $(seq $size); do mkdir -p $size/d$d; "
		"(cd $size/d$d; seq 1000 | xargs touch); done; done; sync -f .";
	char folder[] = "/tmp/agentrun-bench-XXXXXX";
	if (!mkdtemp(folder))
		die("mkdtemp");
	time_command(WORDS("sh", "-c", fill, folder), 0);
	auto_free char *small = xasprintf("%s/2", folder), *large = xasprintf("%s/100", folder);
	judge("-w on 100,000 files, no change: added", workspace_cost(large, "0"), "ms", 10);
	judge("  1,000 changes there, over the same on 2,000 files",
	      workspace_cost(large, "1000") / workspace_cost(small, "1000"), "", 1.5);
	setenv("XDG_STATE_HOME", folder, true);
	judge("an apply of 200 files, over one with --no-undo", undo_cost(small), "", 1.05);
	time_command(WORDS("rm", "-rf", folder), 0);
}

static void granted_start(const char *what, const char *option, const char *value, double most) {
	static double with[STARTS], without[STARTS];
	for (int i = -WARM_UP; i < STARTS; i++) {
		with[MAX(i, 0)] = time_command(WORDS(agentrun, option, value, "--", "/bin/true"), 0);
		without[MAX(i, 0)] = time_command(WORDS(agentrun, "--", "/bin/true"), 0);
	}
	const double added = percentile(with, STARTS, 50) - percentile(without, STARTS, 50);
	if (most > 0)
		judge(what, added, "ms", most);
	else
		report(what, added, "ms");
}

/* Answers whatever comes with a gibibyte, in HTTP's form. */
static _Noreturn void serve_downloads(int listener) {
	static char chunk[1 << 20];
	for (;;) {
		auto_close int client = accept(listener, NULL, NULL);
		if (read(client, chunk, sizeof chunk) > 0)
			dprintf(client, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", 1 << 30);
		for (int i = 0; i < 1024; i++)
			file_write_all(client, chunk, sizeof chunk);
	}
}

/* The client times itself, so the start does not count. */
static double download_seconds(const char *const *argv) {
	auto_buffer struct buffer text = { 0 };
	read_output(argv, &text);
	const double seconds = strtod(buffer_text(&text), NULL);
	if (seconds <= 0)
		die("a download");
	return seconds;
}

/* A name's plain HTTP is parsed on the way, and a host port's bytes are only relayed. */
static void throughput(void) {
	static const char client[] =
		"import socket, sys, time\n"
		"link, room, left = socket.create_connection(sys.argv[1:]), bytearray(1 << 20), 1 << 30\n"
		"link.send(b'GET / HTTP/1.1\\r\\n\\r\\n'); began = time.monotonic()\n"
		"while left > 0: left -= link.recv_into(room) or sys.exit(1)\n"
		"print(time.monotonic() - began)";
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	auto_close int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (bind(listener, &address, sizeof address) < 0 || listen(listener, 1) < 0 ||
	    getsockname(listener, &address, &(socklen_t){ sizeof address }) < 0)
		die("listening");
	const pid_t server = fork();
	if (server == 0)
		serve_downloads(listener);
	auto_free char *port = xasprintf("%d", ntohs(address.sin_port));
	auto_free char *grant = xasprintf("a.test:%s", port);
	double direct[TRIALS], relayed[TRIALS], parsed[TRIALS];
	for (size_t i = 0; i < TRIALS; i++) {
#define DOWNLOAD(host) "/usr/bin/python3", "-c", client, host, port
#define INSIDE agentrun, "-f", "raw", "--net-rate", "1T"
		direct[i] = download_seconds(WORDS(DOWNLOAD("127.0.0.1")));
		relayed[i] =
			download_seconds(WORDS(INSIDE, "--host-port", port, "--", DOWNLOAD("127.0.0.1")));
		parsed[i] = download_seconds(WORDS(INSIDE, "--allow-net", grant, "--resolve",
		                                   "a.test=127.0.0.1", "--", DOWNLOAD("a.test")));
	}
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	const double peer = percentile(direct, TRIALS, 50);
	report("1 GiB over loopback, direct", 1 / peer, "GiB/s");
	judge("  time through the relay, over that", percentile(relayed, TRIALS, 50) / peer, "", 2);
	judge("  the same as plain HTTP to a name", percentile(parsed, TRIALS, 50) / peer, "", 2);
}

static void network(void) {
	unsetenv("https_proxy");
	unsetenv("HTTPS_PROXY");
	granted_start("--allow-net: added to a start", "--allow-net", "a.test", 10);
	granted_start("--allow-http, which makes a CA: added to a start", "--allow-http",
	              "GET a.test/*", 0);
	throughput();
}

/* Writes a whole log of that many records, as if runs had. */
static void write_log(const char *path, uint64_t records) {
	FILE *file = fopen(path, "w");
	struct log_link link = { .prev = log_origin() };
	while (file && link.seq < records) {
		auto_buffer struct buffer line = { 0 };
		link.start = link.seq % 2 ? link.seq : 0;
		link.seq++;
		log_write_line(&link, "{\"id\":\"bench\"}", NULL, &line);
		link.prev = digest_of(line.data, line.size);
		fprintf(file, "%s\n", line.data);
	}
	if (!file || fflush(file) != 0 || fsync(fileno(file)) < 0 || fclose(file) != 0)
		die("writing a log");
}

static double verify_memory(const char *path) {
	struct rusage usage;
	int status = 0;
	if (wait4(start(WORDS(agentrun, "verify", path), -1), &status, 0, &usage) < 0 || status != 0)
		die("verify");
	return (double)usage.ru_maxrss;
}

static void audit_log(void) {
	enum { RUNS = 101 };
	double fresh[RUNS], grown[RUNS], unlogged[RUNS];
	char folder[] = "/tmp/agentrun-bench-XXXXXX";
	if (!mkdtemp(folder))
		die("mkdtemp");
	auto_free char *small = xasprintf("%s/small", folder), *large = xasprintf("%s/large", folder);
	write_log(large, 1000000);
	for (size_t i = 0; i < RUNS; i++) {
		fresh[i] = time_command(WORDS(agentrun, "--audit-log", small, "--", "/bin/true"), 0);
		grown[i] = time_command(WORDS(agentrun, "--audit-log", large, "--", "/bin/true"), 0);
		unlogged[i] = time_command(WORDS(agentrun, "--", "/bin/true"), 0);
	}
	const double logged = percentile(fresh, RUNS, 50);
	report("--audit-log: added to a run", logged - percentile(unlogged, RUNS, 50), "ms");
	judge("  a run at a million records, over that on a new log",
	      percentile(grown, RUNS, 50) / logged, "", 1.2);
	write_log(small, 10000);
	judge("  verify's memory there, over that at 10,000",
	      verify_memory(large) / verify_memory(small), "", 1.2);
	time_command(WORDS("rm", "-rf", folder), 0);
}

static void timeouts(void) {
	lateness("a timeout's lateness, median: one sleeper", "sleep 9");
	lateness("a timeout's lateness, median: 200 spinners", spinners);
}

static void memory(void) {
	own_memory("json");
	own_memory("raw");
	overshoot();
}

int main(int argc, char **argv) {
	static const struct {
		const char *name;
		void (*measure)(void);
	} parts[] = {
		{ "start", measure_start },
		{ "kinds", measure_kinds },
		{ "walls", measure_walls },
		{ "steady", measure_steady },
		{ "batch", measure_batch },
		{ "warm", measure_warm },
		{ "memory", memory },
		{ "timeouts", timeouts },
		{ "share", fair_share },
		{ "workspaces", workspaces },
		{ "network", network },
		{ "log", audit_log },
		{ "sessions", measure_sessions },
		{ "evaluation", measure_evaluation },
	};
	if (argc < 2)
		die("usage: bench AGENTRUN [PART]; it");
	agentrun = argv[1];
	setlinebuf(stdout);
	bool is_known = false;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (argc == 2 || text_equal(argv[2], parts[i].name)) {
			parts[i].measure();
			is_known = true;
		}
	}
	if (is_known)
		return all_met ? EXIT_SUCCESS : EXIT_FAILURE;
	fprintf(stderr, "bench: choose one of these parts:");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		fprintf(stderr, " %s", parts[i].name);
	fprintf(stderr, "\n");
	return 2;
}
