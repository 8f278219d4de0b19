#include "harness.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "base/text/utf8.h"

#define PATIENCE (120 * SECOND)

const char *setting(const char *name) {
	const char *value = getenv(xasprintf("AGENTRUN_TEST_%s", name));
	return value ? value : "";
}

const char *helper_path(const char *name) {
	cr_assert_str_not_empty(setting("BIN"), "start the tests with ./dev test");
	return xasprintf("%s/%s", setting("BIN"), name);
}

bool records_calls(void) {
	return text_equal(setting("SYSCALLS"), "seccomp-notify");
}

void skip_without_listener(void) {
	if (!records_calls())
		cr_skip_test("the suite runs under another listener, so the supervisor has none");
}

void skip_without_saboteur(void) {
	skip_if_emulated();
#ifndef __x86_64__
	cr_skip_test("the saboteur knows only x86-64's registers");
#endif
}

bool has_cgroups(void) {
	return text_starts_with(setting("MEMORY"), "cgroup");
}

void skip_if_emulated(void) {
	if (*setting("EMULATED") && !*setting("EVERYTHING"))
		cr_skip_test("too slow under emulation; AGENTRUN_TEST_EVERYTHING=1 runs it");
}

const char *short_timeout(void) {
	return *setting("EMULATED") ? "5s" : "1s";
}

/* The folder's remover outlives a test that crashes. */
const char *scratch(void) {
	static char folder[] = "/tmp/agentrun-test-XXXXXX";
	static bool is_made;
	int alive[2];
	if (is_made)
		return folder;
	cr_assert(mkdtemp(folder) && chmod(folder, 0755) == 0 && pipe2(alive, O_CLOEXEC) == 0);
	is_made = true;
	if (fork() == 0) {
		dup2(alive[0], STDIN_FILENO);
		close_range(3, ~0U, 0);
		setsid();
		execl("/bin/sh", "sh", "-c", "read -r _; chmod -Rf u+rwx \"$0\"; rm -rf \"$0\"", folder,
		      NULL);
		_exit(1);
	}
	close(alive[0]);
	return folder;
}

const char *scratch_file(const char *name, const char *text) {
	char *path = xasprintf("%s/%s", scratch(), name);
	cr_assert_eq(file_create(AT_FDCWD, path, text, strlen(text)), 0, "%s", path);
	return path;
}

const char *read_file(const char *path) {
	struct buffer text = { 0 };
	cr_assert_eq(file_load(AT_FDCWD, path, &text), 0, "%s: %s", path, strerror(errno));
	return text.data;
}

static void add_words(struct strlist *list, const char *const *words) {
	while (*words)
		strlist_add(list, *words++);
}

static struct strlist way_into_world;

void enter_world(void) {
	int lifeline[2], ready[2];
	const bool is_root = geteuid() == 0;
	const char *folder = scratch();
	cr_assert(pipe2(lifeline, O_CLOEXEC) == 0 && pipe2(ready, O_CLOEXEC) == 0);
	const pid_t world = fork();
	if (world == 0) {
		dup2(lifeline[0], STDIN_FILENO);
		dup2(ready[1], STDOUT_FILENO);
		close_range(3, ~0U, 0);
		_exit(execlp("unshare", "unshare", is_root ? "-nm" : "-cnm", "--keep-caps",
		             "/usr/bin/python3", helper_path("world.py"), folder, NULL));
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &(char){ 0 }, 1), 1, "the test's network did not come up");
	strlist_split(
		&way_into_world,
		xasprintf("nsenter -t %d %s --preserve-credentials", world, is_root ? "-n -m" : "-U -n -m"),
		" ");
	for (const char *const *name =
	         WORDS("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY", "SSL_CERT_FILE");
	     *name; name++)
		unsetenv(*name);
}

void enter_world_natively(void) {
	skip_if_emulated();
	enter_world();
}

const char *world_root(void) {
	return xasprintf("%s/ca.pem", scratch());
}

const char *world_log(void) {
	return read_file(xasprintf("%s/log", scratch()));
}

struct job job_start(const char *const *words, const char *input) {
	struct strlist argv = { 0 };
	for (size_t i = 0; i < way_into_world.count; i++)
		strlist_add(&argv, way_into_world.items[i]);
	add_words(&argv, words);
	struct job job = {
		.printed = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
		.complained = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
	};
	cr_assert(job.printed >= 0 && job.complained >= 0);
	job.pid = fork();
	cr_assert_geq(job.pid, 0);
	if (job.pid > 0)
		return job;
	dup2(open(input ? input : "/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(job.printed, STDOUT_FILENO);
	dup2(job.complained, STDERR_FILENO);
	close_range(3, ~0U, 0);
	for (int number = 1; number < NSIG; number++) /* nohup and a shell's & ignore some. */
		signal(number, SIG_DFL);
	alarm(600); /* So that a hang fails its test by name. */
	execvp(argv.items[0], argv.items);
	_exit(127);
}

static struct buffer slurp(int fd) {
	struct buffer text = { 0 };
	buffer_add_text(&text, "");
	cr_assert(lseek(fd, 0, SEEK_SET) == 0 && file_read_all(fd, SIZE_MAX, &text) == 0);
	close(fd);
	return text;
}

static void read_result(struct run *run) {
	run->json = cJSON_ParseWithOpts(run->printed, NULL, true);
	expect_that(*run, run->json && utf8_is_valid(run->printed, run->printed_size));
	expect_that(*run, strchr(run->printed, '\n') == run->printed + run->printed_size - 1);
	/* For run.sh, which checks them all against the schema. */
	auto_close int results = open(setting("RESULTS"), O_WRONLY | O_APPEND);
	cr_assert(!*setting("RESULTS") ||
	          file_write_all(results, run->printed, run->printed_size) == 0);
	run->status = text_at(run, "status");
	run->out = text_at(run, "stdout");
	run->err = text_at(run, "stderr");
}

struct run job_finish(struct job job) {
	int status = 0;
	cr_assert_eq(TEMP_FAILURE_RETRY(waitpid(job.pid, &status, 0)), job.pid);
	const struct buffer printed = slurp(job.printed);
	struct run run = {
		.exit = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.printed = printed.data,
		.printed_size = printed.size,
		.complained = slurp(job.complained).data,
		.status = "",
		.out = "",
		.err = "",
	};
	if (text_starts_with(run.printed, "{\"schema\":1,\"id\"") && WIFEXITED(status))
		read_result(&run);
	else if (text_starts_with(run.printed, "{\"schema\":1,")) /* of doctor or apply */
		run.json = cJSON_Parse(run.printed);
	return run;
}

struct job start_agentrun(const char *const *words, const char *input) {
	struct strlist argv = { 0 };
	strlist_add(&argv, helper_path("agentrun"));
	strlist_split(&argv, setting("OPTIONS"), " ");
	add_words(&argv, words);
	return job_start((const char *const *)argv.items, input);
}

struct run run_helper(const char *helper, const char *name, const char *const *options) {
	struct strlist words = { 0 };
	add_words(&words, options);
	add_words(&words, WORDS("--", "sh", "-c", "cat >/tmp/$0 && chmod +x /tmp/$0 && exec /tmp/$0 $1",
	                        helper, name));
	return job_finish(start_agentrun((const char *const *)words.items, NULL));
}

struct run shell(const char *format, ...) {
	char *script = NULL;
	va_list args;
	va_start(args, format);
	cr_assert_geq(vasprintf(&script, format, args), 0);
	va_end(args);
	return COMMAND("sh", "-c",
	               xasprintf("PATH=%s:%s:/usr/local/bin:/usr/bin:/bin; cd %s; %s",
	                         helper_path("wrapped"), setting("BIN"), scratch(), script));
}

const char *marker(void) {
	return xasprintf("100.%07d%s", getpid(), "424242");
}

/* Returns how many command lines hold the marker, and the first that is only a `sleep`. */
static int scan_processes(pid_t *sleeper) {
	auto_closedir DIR *proc = opendir("/proc");
	auto_buffer struct buffer words = { 0 };
	const char *mark = marker();
	int count = 0;
	*sleeper = 0;
	for (const struct dirent *entry; (entry = file_next_entry(proc));) {
		auto_free char *path = xasprintf("%s/cmdline", entry->d_name);
		if (!isdigit(entry->d_name[0]) || file_load(dirfd(proc), path, &words) < 0 ||
		    !memmem(words.data, words.size, mark, strlen(mark)))
			continue;
		count++;
		if (!*sleeper && text_equal(words.data, "sleep"))
			*sleeper = (pid_t)strtol(entry->d_name, NULL, 10);
	}
	return count;
}

pid_t find_sleeper(void) {
	pid_t sleeper;
	scan_processes(&sleeper);
	return sleeper;
}

int count_marked(void) {
	pid_t sleeper;
	return scan_processes(&sleeper);
}

pid_t await_sleeper(void) {
	const int64_t give_up = clock_now() + PATIENCE;
	pid_t sleeper;
	while (!(sleeper = find_sleeper()) && clock_now() < give_up)
		usleep(20000);
	cr_assert_neq(sleeper, 0, "the program never started");
	return sleeper;
}

/* A marked sleep lasts 100 s, so one that is gone well before that was killed. */
void await_none_marked(void) {
	const int64_t give_up = clock_now() + 25 * SECOND;
	while (count_marked() > 0 && clock_now() < give_up)
		usleep(20000);
	cr_assert_eq(count_marked(), 0, "a process outlived its run");
}

const cJSON *member(const struct run *run, const char *path) {
	auto_strlist struct strlist steps = { 0 };
	strlist_split(&steps, path, ".");
	const cJSON *at = run->json;
	for (size_t i = 0; i < steps.count; i++)
		at = cJSON_IsArray(at) ? cJSON_GetArrayItem(at, (int)strtol(steps.items[i], NULL, 10))
		                       : cJSON_GetObjectItemCaseSensitive(at, steps.items[i]);
	if (!at)
		cr_assert_fail("no %s in %.3000s\n%.1000s", path, run->printed, run->complained);
	return at;
}

const char *text_at(const struct run *run, const char *path) {
	const char *text = cJSON_GetStringValue(member(run, path));
	cr_assert_not_null(text, "%s is no string in %.3000s", path, run->printed);
	return text;
}

double number_at(const struct run *run, const char *path) {
	cr_assert(cJSON_IsNumber(member(run, path)), "%s is no number in %.3000s", path, run->printed);
	return member(run, path)->valuedouble;
}

const char *json_at(const struct run *run, const char *path) {
	return cJSON_PrintUnformatted(member(run, path));
}

const char *summary(const struct run *run) {
	const char *text = "";
	for (int i = 0; i < cJSON_GetArraySize(member(run, "files")); i++) {
		const char *held = cJSON_GetStringValue(member(run, xasprintf("files.%d.held", i)));
		text = xasprintf("%s%s %s %s%s;", text, text_at(run, xasprintf("files.%d.change", i)),
		                 text_at(run, xasprintf("files.%d.type", i)),
		                 text_at(run, xasprintf("files.%d.path", i)),
		                 held ? xasprintf(" (%s)", held) : "");
	}
	return text;
}

const char *egress(const struct run *run) {
	const char *text = "";
	const cJSON *item;
	cJSON_ArrayForEach(item, member(run, "audit.egress")) {
		const struct run one = { .json = item, .printed = run->printed, .complained = "" };
		const char *reason = cJSON_GetStringValue(member(&one, "reason"));
		const bool is_allowed = cJSON_IsTrue(member(&one, "allowed"));
		text = xasprintf("%s%s%s:%s%s%s;", text, is_allowed ? "+" : "-", text_at(&one, "host"),
		                 json_at(&one, "port"), reason ? " " : "", reason ? reason : "");
	}
	return text;
}

const char *manual_example(const char *page, size_t index) {
	const char *at = read_file(helper_path(xasprintf("source/man/%s.scd", page)));
	struct buffer text = { 0 };
	for (size_t fences = 0; fences <= 2 * index; fences++, at += strlen("```\n"))
		if (!(at = strstr(at, "```\n")))
			return NULL;
	for (; !text_starts_with(at, "```"); at++)
		buffer_add(&text, at += *at == '\\', 1);
	return text.data;
}
