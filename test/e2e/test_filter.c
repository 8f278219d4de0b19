/* The seccomp filter: what is refused, how it is answered, and what is recorded. */
#include <sys/syscall.h>

#include "base/text/text.h"
#include "harness.h"

static void expect_denied(const struct run *run, const char *call, const char *hint) {
	expect_json(*run, "denied",
	            records_calls()
	                ? xasprintf("[{\"kind\":\"syscall\",\"what\":\"%s\",\"count\":1}]", call)
	                : "[]");
	if (records_calls())
		expect_in(*run, text_at(run, "hints.0"), hint);
}

static void expect_refused(const char *probe, const char *answer, const char *call,
                           const char *hint, const char *outside) {
	const struct run guarded = PROBE(probe);
	expect_ok(guarded, answer);
	expect_denied(&guarded, call, hint);
	const struct run control = COMMAND(helper_path("probe"), probe);
	expect_printed(control, outside);
}

Test(filter, new_namespaces_are_refused) {
	expect_refused("new_user_namespace", "EPERM\n", "unshare", "namespace", "done\n");
	expect_refused("cloned_namespace", "EPERM\n", "clone", "namespace", "done\n");
}

Test(filter, tracing_needs_the_debug_policy) {
	const struct run guarded = PROBE("trace_child");
	expect_ok(guarded, "EPERM\n");
	expect_denied(&guarded, "ptrace", "--policy debug");
	const struct run control = PROBE("trace_child", "-p", "debug");
	expect_ok(control, "done\n");
	expect_json(control, "denied", "[]");
}

Test(filter, only_ordinary_sockets_exist) {
	expect_refused("uevent_socket", "EPERM\n", "socket", "Unix, TCP, UDP", "done\n");
	const struct run allowed = PROBE("route_socket");
	expect_ok(allowed, "done\n");
}

Test(filter, faked_typing_is_refused_whatever_the_high_bits) {
	expect_refused("fake_typing", "ENOTTY\n", "ioctl", "terminal", "EBADF\n");
	expect_refused("fake_typing_high_bits", "ENOTTY\n", "ioctl", "terminal", "EBADF\n");
}

Test(filter, foreign_abis_are_refused) {
	if (!text_equal(COMMAND(helper_path("probe"), "foreign_abi").printed, "done\n"))
		cr_skip_test("this kernel runs no 32-bit x86 calls");
	expect_refused("foreign_abi", "ENOSYS\n", "i386:getpid", "64 bits", "done\n");
}

/* With junk for arguments the kernel's own answers are EFAULT, EINVAL or EBADF. */
Test(filter, the_kernels_risky_parts_are_closed) {
	static const struct {
		long number;
		const char *name;
	} calls[] = {
		{ SYS_mount, "mount" },
		{ SYS_umount2, "umount2" },
		{ SYS_chroot, "chroot" },
		{ SYS_setns, "setns" },
		{ SYS_open_tree, "open_tree" },
		{ SYS_bpf, "bpf" },
		{ SYS_keyctl, "keyctl" },
		{ SYS_add_key, "add_key" },
		{ SYS_userfaultfd, "userfaultfd" },
		{ SYS_perf_event_open, "perf_event_open" },
		{ SYS_io_uring_enter, "io_uring_enter" },
		{ SYS_process_vm_readv, "process_vm_readv" },
	};
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		const struct run run = PROBE(xasprintf("call_with_junk %ld", calls[i].number));
		expect_ok(run, "EPERM\n");
		expect_denied(&run, calls[i].name, calls[i].name);
	}
	const struct run control = PROBE(xasprintf("call_with_junk %d", SYS_close));
	expect_ok(control, "EBADF\n");
}

Test(filter, an_unknown_call_is_missing_and_recorded) {
	const struct run run = PROBE("call_with_junk 9999");
	expect_ok(run, "ENOSYS\n");
	expect_denied(&run, "syscall_9999", "policy");
}

Test(filter, what_runtimes_probe_for_is_missing_and_not_recorded) {
	static const char *const numbers[] = { "435" /* clone3 */, "425" /* io_uring_setup */ };
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		const struct run run = PROBE(xasprintf("call_with_junk %s", numbers[i]));
		expect_ok(run, "ENOSYS\n");
		expect_json(run, "denied", "[]");
	}
	const struct run control = COMMAND(helper_path("probe"), "call_with_junk", "435");
	expect_printed(control, "E2BIG\n");
}

Test(filter, the_core_limit_stays_at_the_value_that_stops_a_helper) {
	const struct run control = COMMAND(helper_path("probe"), "lower_core_limit");
	expect_printed(control, "0 done\n");
	if (text_equal(shell("ulimit -Hc").printed, "0\n"))
		cr_skip_test("the caller's hard limit on core files is 0");
	const struct run guarded = PROBE("lower_core_limit");
	expect_ok(guarded, "1 done\n");
}

Test(filter, ordinary_tools_are_refused_nothing) {
	const struct run run =
		SH("cp -a /usr/bin/env a && cp a b && dd if=b of=c status=none && sync && "
	       "tar cf t c && tar xf t && install -m 700 c d && nice true && "
	       "script -qc true /dev/null </dev/null && ! chown 0 a 2>e && cat e");
	expect_ok(run, "chown: changing ownership of 'a': Operation not permitted\n");
	expect_json(run, "denied", "[]");
}

Test(filter, without_a_cgroup_affinity_cannot_be_widened) {
	skip_without_listener();
	const struct run guarded = PROBE("widen_affinity", "--cpus", "1", "--cgroup", "none");
	expect_ok(guarded, "1 done\n");
	expect_json(guarded, "denied", "[]");
	if (text_equal(COMMAND(helper_path("probe"), "widen_affinity").printed, "1 done\n"))
		cr_skip_test("the control needs a second CPU");
}

Test(filter, without_a_cgroup_a_memory_file_lies_on_the_capped_tmpfs) {
	const struct run run = PROBE("memory_file", "--cgroup", "none");
	expect_ok(run, records_calls() ? "done\n" : "ENOSYS\n");
	const struct run large = HOG("memory_file", "--cgroup", "none", "--disk", "4M");
	expect_in(large, large.out, records_calls() ? "No space left" : "not implemented");
}
