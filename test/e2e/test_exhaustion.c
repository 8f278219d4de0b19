/* Promise 2: every one of hog.c's programs is contained, and the result names the cap. */
#include "base/text/text.h"
#include "harness.h"

static void expect_capped(const struct run *run, const char *status, const char *limit,
                          const char *option) {
	expect_not_in(*run, run->out, "escaped");
	expect_status(*run, status);
	expect_json(*run, "limits_hit", xasprintf("[\"%s\"]", limit));
	expect_in(*run, text_at(run, "hints.0"), option);
}

/* The control: under the default caps the same program reaches its own bound. */
static void expect_escape(const char *hog) {
	const struct run control = HOG(hog, "-t", "2m");
	expect_ok(control, "escaped\n");
	expect_json(control, "limits_hit", "[]");
}

static void check_cpu(const char *hog) {
	const struct run run = HOG(hog, "--cpu-time", "400ms");
	expect_capped(&run, "cpu_limit", "cpu_time", "--cpu-time");
	expect_that(run, run.exit == 124 && number_at(&run, "usage.cpu_ms") >= 400);
}

static void check_memory(const char *hog) {
	const struct run run = HOG(hog, "-m", "24M");
	expect_capped(&run, "memory_limit", "memory", "--memory");
	expect_that(run, run.exit == 124 && cJSON_IsNull(member(&run, "exit_code")));
	if (!*setting("EMULATED") || text_equal(hog, "one_block"))
		expect_escape(hog);
}

/* The watchdog cannot count these, so they are refused where it is in charge. */
static void check_unseen_memory(const char *hog) {
	const bool is_emulated = text_equal(hog, "memory_file") && records_calls();
	if (has_cgroups() || is_emulated) {
		check_memory(hog);
		return;
	}
	const struct run run = HOG(hog);
	expect_in(run, run.out, "not implemented");
}

/* cgroup v2 holds TCP back instead of killing, so the program may get nowhere until its end. */
static void check_tcp(const char *hog) {
	if (!text_equal(setting("MEMORY"), "cgroup2")) {
		check_memory(hog);
		return;
	}
	const struct run run = HOG(hog, "-m", "24M", "-t", "10s");
	expect_not_in(run, run.out, "escaped");
	expect_that(run, run.exit == 124 || strstr(run.out, "refused"));
	expect_escape(hog);
}

static void check_disk(const char *hog) {
	const struct run run = HOG(hog, "--disk", "8M");
	expect_capped(&run, "failed", "disk", "--disk");
	expect_in(run, run.out, "No space left");
	expect_that(run, number_at(&run, "usage.disk_bytes") <= 8 << 20);
	expect_escape(hog);
}

static void check_inodes(const char *hog) {
	const struct run run = HOG(hog, "--inodes", "100");
	expect_capped(&run, "failed", "inodes", "--inodes");
	expect_escape(hog);
}

static void check_pids(const char *hog) {
	const struct run run = HOG(hog, "--pids", "20");
	expect_capped(&run, "failed", "pids", "--pids");
	expect_escape(hog);
}

/* Fixed ceilings have no option and leave no evidence, but the program is told no. */
static void check_ceiling(const char *hog) {
	const struct run run = HOG(hog);
	expect_in(run, run.out, "refused");
	if (text_field(shell("ulimit -Hn").printed, "") < 17100 && text_equal(hog, "descriptors"))
		cr_skip_test("the control needs a higher limit on open files");
	if (text_equal(hog, "message_queues")) /* Outside, its queues would stay. */
		return;
	const struct run control = COMMAND(helper_path("hog"), hog);
	expect_printed(control, "escaped\n");
}

#define CONTAINS(hog, kind) \
	Test(exhaustion, hog) { \
		check_##kind(#hog); \
	}

/* clang-format off */
CONTAINS(spin, cpu)
CONTAINS(spin_threads, cpu)
CONTAINS(spin_children, cpu)
CONTAINS(spin_relay, cpu)
CONTAINS(spin_deaf, cpu)
CONTAINS(one_block, memory)
CONTAINS(growing_list, memory)
CONTAINS(doubling_string, memory)
CONTAINS(worker_pool, memory)
CONTAINS(copied_pages, memory)
CONTAINS(headless_thread, memory)
CONTAINS(page_tables, memory)
CONTAINS(shared_mapping, memory)
CONTAINS(posix_memory, memory)
CONTAINS(pipe_buffers, memory)
CONTAINS(unix_buffers, memory)
CONTAINS(tcp_buffers, tcp)
CONTAINS(memory_file, unseen_memory)
CONTAINS(sysv_memory, unseen_memory)
CONTAINS(sysv_messages, unseen_memory)
CONTAINS(big_file, disk)
CONTAINS(log_files, disk)
CONTAINS(every_place, disk)
CONTAINS(deleted_file, disk)
CONTAINS(reserved_file, disk)
CONTAINS(empty_files, inodes)
CONTAINS(nested_folders, inodes)
CONTAINS(hard_links, inodes)
CONTAINS(processes, pids)
CONTAINS(zombies, pids)
CONTAINS(fork_bomb, pids)
CONTAINS(threads, pids)
CONTAINS(descriptors, ceiling)
CONTAINS(ptys, ceiling)
CONTAINS(file_watchers, ceiling)
CONTAINS(queued_signals, ceiling)
CONTAINS(message_queues, ceiling)
/* clang-format on */

Test(exhaustion, cpu_time_is_uncapped_by_default) {
	expect_escape("spin");
}

Test(exhaustion, stop_self) {
	const struct run run = HOG("stop_self", "-t", short_timeout());
	expect_capped(&run, "timeout", "timeout", "--timeout");
}

Test(exhaustion, chatter) {
	const struct run run = HOG("chatter");
	expect_json(run, "limits_hit", "[\"output\"]");
	expect_json(run, "output.stderr.bytes", "8388608");
	expect_that(run, strlen(run.err) < 66000);
}

Test(exhaustion, refused_calls) {
	skip_without_listener();
	const struct run run = HOG("refused_calls");
	expect_json(run, "denied", "[{\"kind\":\"syscall\",\"what\":\"mount\",\"count\":3000}]");
}

Test(exhaustion, unknown_calls) {
	skip_without_listener();
	const struct run run = HOG("unknown_calls");
	expect_that(run, cJSON_GetArraySize(member(&run, "denied")) == 1000);
	expect_json(run, "omitted", "{\"denied\":500}");
	expect_that(run, cJSON_GetArraySize(member(&run, "hints")) == 1);
}
