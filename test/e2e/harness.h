/* harness.h: runs the real binary and reads what it printed. Each test is a process of its own, so
 * nothing here is freed. test/run.sh lists the variables that describe the host under test. */
#pragma once

#include <cJSON.h>
#include <criterion/criterion.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

#include "base/alloc.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct run {
	int exit;            /* as a shell would give it */
	const char *printed; /* standard output, whole */
	size_t printed_size;
	const char *complained; /* standard error, whole */
	/* Set when standard output is a result, which is then kept for the check of its shape. */
	const cJSON *json;
	const char *status, *out, *err;
};

struct job {
	pid_t pid;
	int printed, complained;
};

/* `input` is a path for standard input, or NULL for none. */
struct job job_start(const char *const *words, const char *input);
struct run job_finish(struct job job);
struct job start_agentrun(const char *const *words, const char *input);
struct run run_helper(const char *helper, const char *name, const char *const *options);

#define COMMAND(...) job_finish(job_start(WORDS(__VA_ARGS__), NULL))
#define AGENTRUN(...) job_finish(start_agentrun(WORDS(__VA_ARGS__), NULL))
/* A script for the sandbox's shell, then options. */
#define SH(script, ...) AGENTRUN("-l", "sh", "-c", script, ##__VA_ARGS__)
#define PYTHON(code, ...) AGENTRUN("-l", "python", "-c", code, ##__VA_ARGS__)
/* Python that can use client.py's functions. */
#define CLIENT(code, ...) \
	PYTHON(xasprintf("%s\n%s", read_file(helper_path("client.py")), code), ##__VA_ARGS__)
/* One of probe.c's or hog.c's programs inside, then options. */
#define PROBE(name, ...) \
	run_helper("probe", name, WORDS("--stdin", helper_path("probe"), ##__VA_ARGS__))
#define HOG(name, ...) run_helper("hog", name, WORDS("--stdin", helper_path("hog"), ##__VA_ARGS__))
/* A script for the host's shell, run in the scratch folder, with `agentrun` and the helpers on its
 * PATH. That `agentrun` adds the options that the host under test needs. */
printf_like(1) struct run shell(const char *format, ...);

const char *setting(const char *name);
const char *helper_path(const char *name);
/* Whether this host's runs get a seccomp listener. */
bool records_calls(void);
/* Whether this host's runs get cgroups. */
bool has_cgroups(void);
/* Skips a test that would take minutes under emulation. */
void skip_if_emulated(void);
void skip_without_listener(void);
void skip_without_saboteur(void);
/* A duration that gives a program time to start, however slow the host. */
const char *short_timeout(void);

/* A folder of this test's own, which anyone may read. It goes when the test does. */
const char *scratch(void);
const char *scratch_file(const char *name, const char *text);
const char *read_file(const char *path);

/* One of a manual page's literal blocks, from 0; NULL past the last. */
const char *manual_example(const char *page, size_t index);

/* Starts world.py's servers in a private network, where every later job of this test runs too. */
void enter_world(void);
/* The same, but skips the test under emulation. */
void enter_world_natively(void);
/* Its root certificate. */
const char *world_root(void);
/* What those servers have seen. */
const char *world_log(void);

/* A word that no other process has in its command line, made of digits so `sleep` takes it. */
const char *marker(void);
/* The first host process that runs `sleep MARKER`, or 0. */
pid_t find_sleeper(void);
pid_t await_sleeper(void);
/* How many processes have the marker anywhere in their command line. */
int count_marked(void);
void await_none_marked(void);

/* `path` is keys and indexes joined by dots. A missing member fails the test. */
const cJSON *member(const struct run *run, const char *path);
const char *text_at(const struct run *run, const char *path);
double number_at(const struct run *run, const char *path);
/* The member as compact JSON. */
const char *json_at(const struct run *run, const char *path);

/* "CHANGE TYPE PATH;" for each of `files`, with " (REASON)" after a held one. */
const char *summary(const struct run *run);
/* "+HOST:PORT;" for each of `audit.egress`, with "-" if refused, and " REASON" if it has one. */
const char *egress(const struct run *run);

#define expect_egress(run, wanted) \
	cr_assert(strcmp(egress(&(run)), wanted) == 0, "%s\n%.3000s", egress(&(run)), (run).printed)
#define expect_files(run, wanted) expect_that(run, strcmp(summary(&(run)), wanted) == 0)
#define expect_that(run, condition) \
	cr_assert(condition, "%s\nexit %d\n%.3000s\n%.1000s", #condition, (run).exit, (run).printed, \
	          (run).complained)
#define expect_status(run, wanted) expect_that(run, (run).json &&strcmp((run).status, wanted) == 0)
#define expect_json(run, path, wanted) expect_that(run, strcmp(json_at(&(run), path), wanted) == 0)
#define expect_in(run, text, part) expect_that(run, strstr(text, part) != NULL)
#define expect_not_in(run, text, part) expect_that(run, strstr(text, part) == NULL)
#define expect_printed(run, wanted) expect_that(run, strcmp((run).printed, wanted) == 0)
/* A clean success with exactly this output. */
#define expect_ok(run, wanted) \
	expect_that(run, (run).json && (run).exit == 0 && strcmp((run).status, "ok") == 0 && \
	                     strcmp((run).out, wanted) == 0 && *(run).err == '\0')
