/* Seeded faults and load. `./dev stress` runs the long versions. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/strlist.h"
#include "base/text/text.h"
#include "harness.h"

static int rounds(int quick, int thorough) {
	return *setting("STRESS") ? thorough : *setting("EMULATED") ? quick / 4 : quick;
}

/* Those whose supervisor is dead and which hold no process, so not the other tests' live ones. */
static const char *orphaned_cgroups(void) {
	return shell("find /sys/fs/cgroup -type d -user $(id -u) -regextype egrep -regex "
	             "'.*/agentrun-[0-9a-f]{32}' "
	             "2>/dev/null | while read -r d; do flock -n $d true 2>/dev/null && echo $d; done")
	    .printed;
}

/* Another test's run may be between its mkdir and its lock, so only a lasting one counts. */
static void expect_no_cgroup_left(void) {
	struct strlist before = { 0 };
	strlist_split(&before, orphaned_cgroups(), "\n");
	const struct run next = AGENTRUN("--", "true");
	expect_ok(next, "");
	const char *after = orphaned_cgroups();
	for (size_t i = 0; i < before.count; i++)
		cr_assert_null(strstr(after, before.items[i]), "left behind: %s", before.items[i]);
}

Test(stress, sigkill_at_any_instant_leaves_nothing) {
	const char *mounts = read_file("/proc/self/mountinfo");
	const struct run timing = AGENTRUN("--", "true");
	const double span_us = 2000 * number_at(&timing, "usage.setup_ms") + 5000;
	unsigned short seed[3] = { 1, 2, 3 };
	setenv("TMPDIR", scratch(), 1);
	cr_assert_eq(chdir(scratch()), 0);
	for (int i = 0; i < rounds(100, 1000); i++) {
		const struct job job = start_agentrun(WORDS("-t", "90", "--", "sleep", marker()), NULL);
		usleep((useconds_t)(erand48(seed) * span_us));
		kill(job.pid, SIGKILL);
		const struct run run = job_finish(job);
		expect_that(run, run.exit == 128 + SIGKILL);
	}
	await_none_marked();
	usleep(500000); /* A process gives up its command line before its cgroup. */
	expect_no_cgroup_left();
	cr_assert_str_eq(read_file("/proc/self/mountinfo"), mounts);
	cr_assert_str_empty(COMMAND("ls", "-A").printed);
}

Test(stress, many_runs_sixteen_at_a_time_neither_fail_nor_leak) {
	struct job jobs[16];
	const int width = COUNT_OF(jobs), total = rounds(160, 10000);
	cr_assert_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0); /* An unreaped init would land here. */
	for (int i = 0; i < total + width; i++) {
		if (i >= width) {
			const struct run run = job_finish(jobs[i % width]);
			expect_ok(run, xasprintf("%d\n", i - width));
			cJSON_Delete((cJSON *)run.json);
		}
		if (i < total)
			jobs[i % width] =
				start_agentrun(WORDS("-t", "2m", "--", "echo", xasprintf("%d", i)), NULL);
	}
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a process was left behind");
	expect_no_cgroup_left();
}

/* What a program can see of its guards. */
static const char guards[] =
	"grep -E '^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk)' /proc/self/status;"
	"nproc; ls /proc/$$/fd /usr/local/etc; echo /proc/[0-9]*; uname -n;"
	"cut -d' ' -f5,6 /proc/self/mountinfo | grep -E '^/(usr|proc|dev|sandbox|tmp|etc/alt)?( |/)';"
	"df -k --output=size,itotal .; grep -E 'core|open files|pending' /proc/self/limits;"
	"cat /proc/sys/user/max_user_namespaces /proc/self/oom_score_adj /proc/cmdline;"
	"cut -d' ' -f6 /proc/$$/stat; tail -n +3 /proc/net/dev | grep -c -v -E 'lo:|0:';"
	"cut -d: -f3 /proc/self/cgroup | sort -u; id -u";

static struct run sabotaged(const char *victim, int call) {
	return shell("sabotage %s %d %s $AGENTRUN_TEST_OPTIONS -n --cpus 1 -m 64M -- sh -c \"$GUARDS\"",
	             victim, call, helper_path("agentrun"));
}

static void expect_fails_closed(const char *victim, int stride) {
	skip_without_saboteur();
	setenv("GUARDS", guards, 1);
	const struct run clean = sabotaged(victim, 0);
	expect_that(clean, text_equal(clean.status, "ok") && strstr(clean.out, "Seccomp:\t2"));
	int refused = 0;
	for (int call = 1;; call += *setting("STRESS") ? 1 : stride) {
		const struct run run = sabotaged(victim, call);
		if (!strstr(run.complained, "sabotaged call"))
			break;
		/* With no result, the loader failed before agentrun began. */
		expect_that(run, run.json || run.exit == 127 || run.exit == 125 || call < 100);
		refused += text_equal(run.status, "error");
		if (*run.out == '\0')
			continue;
		cr_expect_str_eq(run.out, clean.out, "call %d: %s%s", call, run.complained, run.out);
		expect_json(run, "audit.enforced.landlock", json_at(&clean, "audit.enforced.landlock"));
	}
	cr_assert_gt(refused, 10);
}

Test(stress, no_failed_call_of_the_supervisor_lets_the_program_start_unguarded) {
	expect_fails_closed("supervisor", 3);
}

Test(stress, no_failed_call_of_init_lets_the_program_start_unguarded) {
	expect_fails_closed("init", 3);
}

Test(stress, no_failed_call_of_the_envoy_lets_the_program_start_unguarded) {
	expect_fails_closed("envoy", 1);
}
