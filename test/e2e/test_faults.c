/* Promises 4 and 6 under faults: signals, a hostile caller, and many runs at once. */
#include <pthread.h>
#include <signal.h>

#include "base/text/text.h"
#include "harness.h"

static struct job start_sleeper(const char *timeout) {
	const struct job job = start_agentrun(
		WORDS("-t", timeout, "-l", "sh", "-c", xasprintf("echo so far; sleep %s", marker())), NULL);
	await_sleeper();
	return job;
}

Test(faults, a_signal_cancels_the_run_and_keeps_its_output) {
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const struct job job = start_sleeper("90");
		kill(job.pid, signals[i]);
		const struct run run = job_finish(job);
		expect_that(run, text_equal(run.status, "cancelled") && run.exit == 128 + signals[i]);
		expect_that(run, text_equal(run.out, "so far\n") && count_marked() == 0);
		expect_json(run, "signal", xasprintf("\"SIG%s\"", sigabbrev_np(signals[i])));
	}
}

Test(faults, a_signal_while_the_code_is_read_gives_a_result_too) {
	const struct run run =
		shell("mkfifo never; exec 3<>never; agentrun -l sh <never & "
	          "until grep -q '^SigCgt.*400[13]$' /proc/$!/status && "
	          "grep -q '^State:.S' /proc/$!/status; do sleep .1; done; kill $!; wait $!");
	expect_that(run, text_equal(run.status, "cancelled") && run.exit == 143);
	expect_json(run, "phase", "\"setup\"");
}

/* Only the envoy calls bind. A stop would hang the run, so the test sends what would kill it. */
Test(faults, a_signal_for_the_whole_group_spares_the_envoy) {
	skip_if_emulated();
	const struct run run = shell(
		"strace -f -o trace -e trace=bind -e inject=bind:signal=USR1:when=1 agentrun -- echo ran");
	expect_ok(run, "ran\n");
	expect_printed(shell("grep -c AF_NETLINK trace"), "1\n");
}

Test(faults, the_callers_real_time_priority_is_not_inherited) {
	if (shell("chrt -f 1 true").exit != 0)
		cr_skip_test("this user cannot have a real-time priority");
	const struct run run = shell("chrt -f 1 agentrun -- sh -c 'chrt -p $$ | grep -o SCHED.*'");
	expect_ok(run, "SCHED_OTHER\n");
}

Test(faults, sigkill_takes_the_program_along) {
	const struct job job = start_sleeper("90");
	kill(job.pid, SIGKILL);
	job_finish(job);
	await_none_marked();
}

Test(faults, a_stopped_agentrun_does_not_extend_the_deadline) {
	const struct job job = start_sleeper(*setting("EMULATED") ? "10" : "2");
	kill(job.pid, SIGSTOP);
	for (int i = 0; i < 1000 && find_sleeper(); i++)
		usleep(20000);
	const bool outlived = find_sleeper();
	kill(job.pid, SIGCONT);
	const struct run run = job_finish(job);
	expect_that(run, !outlived && text_equal(run.status, "timeout"));
}

Test(faults, the_program_cannot_end_or_stop_init) {
	const struct run run = SH("for s in KILL STOP TERM SEGV; do kill -$s 1; done; echo on");
	expect_ok(run, "on\n");
}

Test(faults, the_program_cannot_slow_init_down) {
	const char *script = "for how in 'chrt -i -p 0' 'renice 19 -p' 'prlimit --nofile=9 -p'; do "
						 "$how $WHO >/dev/null 2>&1 && echo done || echo no; done | xargs";
	const struct run guarded =
		SH(xasprintf("WHO=1; %s; renice 19 -g 1 2>&1 | grep -c not", script));
	expect_ok(guarded, "no no no\n1\n");
	const struct run control = SH(xasprintf("sleep 9 & WHO=$!; %s", script));
	expect_ok(control, "done done done\n");
}

Test(faults, a_stopped_agentrun_does_not_hide_spent_cpu_time) {
	const char *script = xasprintf("sleep %s; while :; do :; done", marker());
	const struct job job =
		start_agentrun(WORDS("--cpu-time", "1", "-t", "90", "-l", "sh", "-c", script), NULL);
	const pid_t sleeper = await_sleeper();
	const char *shell_path =
		xasprintf("/proc/%jd",
	              (intmax_t)text_field(read_file(xasprintf("/proc/%d/status", sleeper)), "PPid:"));
	kill(job.pid, SIGSTOP);
	kill(sleeper, SIGKILL);
	for (int i = 0; i < 2000 && access(shell_path, F_OK) == 0; i++)
		usleep(50000);
	kill(job.pid, SIGCONT);
	const struct run run = job_finish(job);
	expect_status(run, "cpu_limit");
}

Test(faults, an_interrupt_from_the_terminal_also_ends_the_callers_loop) {
	const struct run run = shell(
		"mkfifo keys; (exec 3>keys; until pgrep -fx 'sleep %s' >/dev/null; do sleep .1; done; "
		"printf '\\003' >&3; sleep 1) & "
		"script -qc 'bash -c \"agentrun -n -- sleep %s; echo went on\"' /dev/null <keys",
		marker(), marker());
	expect_in(run, run.printed, "cancelled");
	expect_not_in(run, run.printed, "went on");
}

static void *start_and_leave(void *job) {
	*(struct job *)job = start_sleeper("90");
	return NULL;
}

Test(faults, the_run_goes_on_when_the_calling_thread_exits) {
	struct job job;
	pthread_t thread;
	cr_assert(pthread_create(&thread, NULL, start_and_leave, &job) == 0);
	pthread_join(thread, NULL);
	usleep(100000);
	cr_assert_eq(kill(await_sleeper(), SIGUSR1), 0);
	const struct run run = job_finish(job);
	expect_that(run, text_equal(run.status, "failed") && run.exit == 128 + SIGUSR1);
}

Test(faults, fifty_runs_at_once_each_have_their_own_tmp) {
	struct job jobs[50];
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = start_agentrun(WORDS("-t", "2m", "-l", "sh", "-c",
		                               xasprintf("echo %zu >/tmp/mine; sleep 1; cat /tmp/mine", i)),
		                         NULL);
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		const struct run run = job_finish(jobs[i]);
		expect_ok(run, xasprintf("%zu\n", i));
	}
}

/* Each script runs $RUN with something wrong around it. */
static void expect_same_verdict(const char *script) {
	const struct run run =
		shell("rm -f r; RUN='agentrun --result r -t %s exit3.sh'; (%s; echo $? >rc); "
	          "chmod 600 r rc; cat r; exit $(cat rc)",
	          !strstr(script, "never") ? "90"
	          : *setting("EMULATED")   ? "25"
	                                   : "4",
	          script);
	cr_assert(run.json && run.exit == 3 && text_equal(run.status, "failed") &&
	              text_equal(run.err, "022 0 0\n"),
	          "%s: exit %d\n%.300s\n%s", script, run.exit, run.printed, run.complained);
}

static void write_exit3(void) {
	scratch_file("exit3.sh",
	             "seq 30000; cat; echo $(($(umask) == 022 ? 22 : 0)) "
	             "$(sed -n 's/^Sig\\(Ign\\|Blk\\):.0*\\(.\\)/\\2/p' /proc/self/status) | "
	             "sed s/^/0/ >&2; exit 3");
}

Test(faults, a_bad_standard_output_changes_no_verdict) {
	write_exit3();
	expect_same_verdict("$RUN >&-");
	expect_same_verdict("$RUN >/dev/full");
	expect_same_verdict("mkfifo left; (exec <left) & exec >left; wait; $RUN");
	expect_same_verdict("mkfifo never; $RUN 1<>never");
}

Test(faults, the_callers_own_state_changes_no_verdict) {
	write_exit3();
	expect_same_verdict("$RUN <&- >&- 2>&-");
	expect_same_verdict("$RUN >/dev/null 0>/dev/null");
	expect_same_verdict("env --ignore-signal $RUN >/dev/null");
	expect_same_verdict("env --block-signal $RUN >/dev/null");
	expect_same_verdict("exec >/dev/null; ulimit -Sn 12; $RUN");
	expect_same_verdict("exec >/dev/null; ulimit -n 24; $RUN");
	expect_same_verdict("umask 777; $RUN >/dev/null");
}

Test(faults, too_few_descriptors_is_an_error_that_says_so) {
	const struct run run = shell("prlimit --nofile=8 %s -- echo ran", helper_path("agentrun"));
	expect_status(run, "error");
	expect_in(run, text_at(&run, "error.hint"), "ulimit -n");
}

Test(faults, a_success_that_nobody_received_is_not_one) {
	const struct run json = shell("agentrun -- true >/dev/full");
	expect_that(json, json.exit == 125 && strstr(json.complained, "No space left"));
	const struct run raw = shell("agentrun -f raw -- echo hi >/dev/full");
	expect_that(raw, raw.exit == 125);
	shell("agentrun --audit-log log --save set -- true; echo "
	      "'{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}' >in");
	for (const char *const *command =
	         WORDS("verify log", "apply set .", "policy", "mcp <in", "batch in", "--help");
	     *command; command++) {
		const struct run lost = shell("agentrun %s >/dev/full", *command);
		expect_that(lost, lost.exit == 125 && strstr(lost.complained, "No space left"));
		const struct run control = shell("agentrun %s >/dev/null", *command);
		expect_that(control, control.exit == 0);
	}
}

Test(faults, raw_output_that_is_never_read_ends_at_the_deadline) {
	const struct run run =
		shell("mkfifo never; agentrun -f raw -t 500ms --result r -- yes 1<>never; cat r");
	expect_status(run, "timeout");
}
