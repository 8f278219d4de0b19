/* Hosts that forbid or lack something: the run fails closed or names its fallback, and `doctor`
 * gives the same diagnosis. */
#include "base/text/text.h"
#include "harness.h"

static struct run doctor(const char *host, const char *options) {
	return shell("%s %s doctor --json %s", host, helper_path("agentrun"), options);
}

static void expect_diagnosis(const char *kind, const char *control, const char *cause,
                             const char *fix) {
	const struct run run = shell("pretend %s agentrun --cgroup none -- echo ran", kind);
	expect_that(run, text_equal(run.status, "error") && run.exit == 125 && *run.out == '\0');
	expect_json(run, "error.code", "\"host\"");
	expect_in(run, text_at(&run, "error.message"), cause);
	expect_in(run, text_at(&run, "error.hint"), fix);

	const struct run report = doctor(xasprintf("pretend %s", kind), "--cgroup none");
	expect_that(report, report.exit == 1 && cJSON_IsFalse(member(&report, "ok")));
	expect_json(report, xasprintf("controls.%s.state", control), "\"failed\"");
	expect_json(report, xasprintf("controls.%s.cause", control), json_at(&run, "error.message"));
	expect_json(report, xasprintf("controls.%s.fix", control), json_at(&run, "error.hint"));
}

Test(hosts, a_namespace_that_forbids_nothing_works) {
	const struct run run = shell("pretend enter_namespaces agentrun --cgroup none -- echo ran");
	expect_ok(run, "ran\n");
}

Test(hosts, user_namespaces_switched_off) {
	expect_diagnosis("userns_off", "namespaces", "switched off", "user.max_user_namespaces=");
}

Test(hosts, network_namespaces_switched_off) {
	expect_diagnosis("netns_off", "namespaces", "switched off", "user.max_net_namespaces=");
}

Test(hosts, user_namespaces_used_up) {
	expect_diagnosis("userns_used_up", "namespaces", "used up", "raise user.max_user_namespaces");
}

Test(hosts, a_containers_seccomp_profile) {
	expect_diagnosis("container_profile", "namespaces", "seccomp profile", "allow clone");
}

Test(hosts, a_containers_masked_proc) {
	expect_diagnosis("masked_proc", "proc", "masked", "systempaths=unconfined");
}

Test(hosts, without_clone3_the_caps_are_the_same) {
	const struct run run = shell("pretend no_clone3 agentrun -m 16M -- "
	                             "dd if=/dev/zero of=/dev/null bs=128M count=20");
	expect_status(run, "memory_limit");
	cr_assert_str_eq(text_at(&run, "audit.enforced.memory"), setting("MEMORY"));
}

Test(hosts, with_no_cgroup_the_watchdog_caps_memory) {
	const struct run run =
		SH("dd if=/dev/zero of=/dev/null bs=256M count=20", "-m", "64M", "--cgroup", "none");
	expect_status(run, "memory_limit");
	expect_json(run, "audit.enforced.memory", "\"watchdog\"");
	expect_json(run, "audit.enforced.pids", "\"rlimit\"");
}

Test(hosts, a_named_cgroup_that_cannot_be_used_is_an_error) {
	const struct run run = SH("echo ran", "--cgroup", scratch());
	expect_that(run, text_equal(run.status, "error") && *run.out == '\0');
	expect_in(run, text_at(&run, "error.hint"), "--cgroup");
}

Test(hosts, under_another_listener_calls_are_still_refused) {
	skip_without_listener();
	const struct run run = shell("pretend listener agentrun -- unshare -U true");
	expect_in(run, run.err, "Operation not permitted");
	expect_json(run, "audit.enforced.syscalls", "\"seccomp\"");
	const struct run report = doctor("pretend listener", setting("OPTIONS"));
	expect_json(report, "controls.syscalls.state", "\"fallback\"");
	expect_json(report, "strict", "false");
}

Test(hosts, strict_refuses_each_fallback) {
	const struct run watchdog = SH("echo ran", "--strict", "--cgroup", "none");
	expect_that(watchdog, text_equal(watchdog.status, "error") && *watchdog.out == '\0');
	expect_in(watchdog, text_at(&watchdog, "error.message"), "--strict");
	if (!has_cgroups())
		cr_skip_test("the rest needs a cgroup");
	const char *host = records_calls() ? "pretend listener" : "";
	const struct run listener = shell("%s agentrun --strict -- echo ran", host);
	expect_that(listener, text_equal(listener.status, "error") && *listener.out == '\0');
	expect_in(listener, text_at(&listener, "error.message"), "listener");
	skip_without_listener();
	const struct run control = SH("echo ran", "--strict");
	expect_ok(control, "ran\n");
}

Test(hosts, doctor_agrees_with_a_run) {
	const struct run run = AGENTRUN("--", "true"), report = doctor("", setting("OPTIONS"));
	expect_that(report, report.exit == 0 && cJSON_IsTrue(member(&report, "ok")));
	for (const cJSON *control = member(&run, "audit.enforced")->child; control;
	     control = control->next)
		if (!text_equal(control->string, "workspace"))
			expect_json(report, xasprintf("controls.%s.enforced_by", control->string),
			            cJSON_PrintUnformatted(control));
	if (!has_cgroups())
		expect_in(report, text_at(&report, "controls.memory.fix"), "--cgroup");
	const struct run text = shell("%s doctor $AGENTRUN_TEST_OPTIONS", helper_path("agentrun"));
	expect_in(text, text.printed, "agentrun runs here");
}

Test(hosts, the_apparmor_profile_names_this_binary) {
	const struct run run = COMMAND(helper_path("agentrun"), "doctor", "--apparmor-profile");
	expect_in(run, run.printed,
	          xasprintf("\"%s\" flags=(unconfined) {\n  userns,", helper_path("agentrun")));
}
