/* doctor: makes one real run, and tells what enforced each control or why nothing could. */
#include <stdio.h>
#include <string.h>

#include "backend/machine.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "print.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "service/run.h"

enum state { STATE_OK, STATE_FALLBACK, STATE_ABSENT, STATE_FAILED, STATE_UNTRIED };
static const char *const state_names[] = { "ok", "fallback", "absent", "failed", "untried" };

struct finding {
	const char *control;
	enum state state;
	const char *mechanism;
	struct error problems[BACKEND_NEEDS_MAX]; /* only a wall can have more than one */
	char runtime[256];                        /* the program that was tried, if any */
};

struct diagnosis {
	struct finding findings[24];
	size_t count;
	struct finding kinds[ISOLATION_COUNT + 1]; /* and then WebAssembly */
};

static void add(struct diagnosis *diagnosis, const char *control, enum state state,
                const char *mechanism, const struct error *problem) {
	struct finding *finding = &diagnosis->findings[diagnosis->count++];
	*finding =
		(struct finding){ control, state, state < STATE_ABSENT ? mechanism : NULL, .runtime = "" };
	if (state != STATE_OK && state != STATE_UNTRIED)
		finding->problems[0] = *problem;
}

/* Set-up takes these in order and stops at the first that fails. */
static void check_stages(struct diagnosis *diagnosis, const struct result *trial) {
	static const struct {
		enum stage stage;
		const char *control, *mechanism;
	} stages[] = {
		{ STAGE_NAMESPACES, "namespaces", "user, mount, pid, network, ipc, uts, cgroup" },
		{ STAGE_IDENTITY, "identity", "an unprivileged id" },
		{ STAGE_MOUNTS, "mounts", "pivot_root into an overlay" },
		{ STAGE_PROC, "proc", "a private /proc" },
		{ STAGE_FILTER, "filter", "seccomp, default deny" },
		{ STAGE_OTHER, "program", "a trial run" },
	};
	const bool failed = trial->status != STATUS_OK;
	const bool is_unplaced = failed && trial->failed_stage == STAGE_OTHER && !trial->enforced.built;
	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		const enum stage stage = stages[i].stage;
		enum state state = STATE_OK;
		if (failed && stage == trial->failed_stage)
			state = STATE_FAILED;
		else if (is_unplaced || (failed && !trial->enforced.built &&
		                         (stage > trial->failed_stage || stage == STAGE_OTHER)))
			state = STATE_UNTRIED;
		add(diagnosis, stages[i].control, state, stages[i].mechanism, &trial->error);
	}
}

/* Cgroups do not depend on the sandbox, so they are tried alone if that could not be built. */
static int try_cgroups(const struct request *request, struct result *trial, struct error *err) {
	struct cgroup cgroup = CGROUP_INIT;
	const bool works = cgroup_find_version(&cgroup.is_v2, err) == 0 &&
	                   cgroup_create(&cgroup, request->cgroup, trial->id, err) == 0 &&
	                   cgroup_caps_set(&cgroup, &request->limits, err) == 0;
	cgroup_describe(&cgroup, &trial->enforced);
	cgroup_remove(&cgroup);
	return works ? 0 : -1;
}

static void check_controls(struct diagnosis *diagnosis, const struct request *request,
                           struct result *trial) {
	const struct enforcement *enforced = &trial->enforced;
	struct error failure, weakness;
	const bool has_caps =
		enforced->memory != BY_NOTHING || try_cgroups(request, trial, &failure) == 0;
	for (enum control control = 0; control < CONTROL_COUNT; control++) {
		const char *name = enforcement_control_name(control);
		const char *mechanism = enforcement_mechanism(enforced, control);
		if (control <= CONTROL_CPU_TIME && !has_caps)
			add(diagnosis, name, STATE_FAILED, NULL, &failure);
		else if (control > CONTROL_CPU_TIME && !enforced->built)
			add(diagnosis, name, STATE_UNTRIED, NULL, NULL);
		else if (enforcement_is_weak(enforced, control, &weakness))
			add(diagnosis, name, mechanism ? STATE_FALLBACK : STATE_ABSENT, mechanism, &weakness);
		else
			add(diagnosis, name, STATE_OK, mechanism, NULL);
	}
}

static size_t count_problems(const struct finding *finding) {
	size_t count = 0;
	while (count < COUNT_OF(finding->problems) && finding->problems[count].code != ERROR_NONE)
		count++;
	return count;
}

static void put_problem(cJSON *object, const struct error *problem) {
	json_put(object, "cause", json_text_or_null(problem->message));
	json_put(object, "fix", json_text_or_null(problem->hint));
}

static cJSON *findings_json(const struct finding *findings, size_t count) {
	cJSON *object = json_object();
	for (const struct finding *finding = findings; finding < findings + count; finding++) {
		cJSON *item = json_put(object, finding->control, json_object());
		json_put(item, "state", json_text(state_names[finding->state]));
		json_put(item, "enforced_by", json_text(finding->mechanism));
		if (*finding->runtime != '\0')
			json_put(item, "runtime", json_text(finding->runtime));
		put_problem(item, &finding->problems[0]);
		cJSON *all = json_put(item, "problems", json_array());
		for (size_t i = 0; i < count_problems(finding); i++)
			put_problem(json_push(all, json_object()), &finding->problems[i]);
	}
	return object;
}

static int print_as_json(const struct diagnosis *diagnosis, bool can_run, bool is_strict) {
	auto_json cJSON *root = json_object();
	json_put(root, "schema", json_count(1));
	json_put(root, "version", json_text(AGENTRUN_VERSION));
	json_put(root, "ok", json_bool(can_run));
	json_put(root, "strict", json_bool(is_strict));
	json_put(root, "controls", findings_json(diagnosis->findings, diagnosis->count));
	json_put(root, "isolation", findings_json(diagnosis->kinds, COUNT_OF(diagnosis->kinds)));
	return print_report(root);
}

static void add_findings(const struct finding *findings, size_t count, struct buffer *text) {
	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = &findings[i];
		const struct error *problems = finding->problems;
		buffer_printf(text, "%-11s %-9s %s%s", finding->control, state_names[finding->state],
		              finding->mechanism ? finding->mechanism : "-",
		              *finding->runtime ? ", with " : "");
		escape_line(text, finding->runtime);
		buffer_add_text(text, "\n");
		/* Controls with the same cause are adjacent, so print the cause once, after the last. */
		if (i + 1 < count && count_problems(finding) == 1 &&
		    text_equal(problems->message, finding[1].problems->message))
			continue;
		for (size_t at = 0; at < count_problems(finding); at++) {
			buffer_add_text(text, "    cause: ");
			escape_line(text, problems[at].message);
			buffer_add_text(text, "\n    fix:   ");
			escape_line(text, problems[at].hint);
			buffer_add_text(text, "\n");
		}
	}
}

static int print_as_text(const struct diagnosis *diagnosis, bool can_run, bool is_strict) {
	auto_buffer struct buffer text = { 0 };
	add_findings(diagnosis->findings, diagnosis->count, &text);
	buffer_add_text(&text, "\n--isolation:\n");
	add_findings(diagnosis->kinds, COUNT_OF(diagnosis->kinds), &text);
	buffer_printf(&text, "\n%s\n",
	              !can_run    ? "agentrun cannot run code here."
	              : is_strict ? "agentrun runs here, with --strict too."
	                          : "agentrun runs here, but --strict would refuse.");
	return print_text(text.data);
}

/* Tries a real run behind one wall. It is absent if anything that it needs is missing. */
static struct finding try_backend(const struct request *original, enum isolation isolation) {
	auto_request struct request request = request_copy(original);
	auto_result struct result trial;
	result_start(&trial);
	request.isolation = isolation;
	request.kernel = backend_boots_kernel(isolation) ? request.kernel : NULL;
	const struct backend_options options = { isolation, .kernel = request.kernel,
		                                     .network = &request.network };
	struct finding finding = { .control = backend_name(isolation), STATE_ABSENT };
	if (backend_list_missing(&options, finding.problems) > 0 ||
	    request_prepare(&request, finding.problems) < 0)
		return finding;
	run_execute(&request, &trial);
	finding.state = trial.status == STATUS_OK ? STATE_OK : STATE_FAILED;
	finding.mechanism =
		trial.status == STATUS_OK ? enforcement_mechanism(&trial.enforced, CONTROL_KERNEL) : NULL;
	finding.problems[0] = trial.error;
	snprintf(finding.runtime, sizeof finding.runtime, "%s", request.runtime.path ?: "");
	/* Emulation works, but is not the wall that a virtual machine should be. */
	if (trial.status == STATUS_OK && request.runtime.kernel && !request.runtime.uses_kvm)
		machine_check_kvm(false, finding.problems);
	return finding;
}

/* Both runtimes also read a module as text. */
static struct finding try_wasm(void) {
	auto_strlist struct strlist words = { 0 };
	strlist_split(&words, "-n,-l,wasm,-c,(module (func (export \"_start\")))", ",");
	auto_request struct request request = REQUEST_INIT;
	auto_result struct result trial;
	struct finding finding = { .control = "wasm", STATE_ABSENT };
	enum cmdline_action action;
	result_start(&trial);
	if (cmdline_parse(words.items, &request, &action, &trial.error) == 0 &&
	    request_prepare(&request, &trial.error) == 0)
		run_execute(&request, &trial);
	if (trial.status == STATUS_OK) {
		finding.state = STATE_OK;
		finding.mechanism = text_equal(request.argv.items[0], "wasmer") ? "wasmer" : "wasmtime";
	} else if (trial.error.code == ERROR_NOT_FOUND) {
		error_set(finding.problems, ERROR_HOST, "neither wasmtime nor wasmer is on your PATH");
		error_hint(finding.problems, "run: cargo install --locked wasmtime-cli");
	} else {
		finding.state = STATE_FAILED;
		error_set(finding.problems, ERROR_HOST, "the runtime did not run an empty module");
		error_hint(finding.problems, "run agentrun -l wasm -c '(module)' to see what it says");
	}
	return finding;
}

static int examine(char *const *trial_words, bool as_json) {
	auto_request struct request original = REQUEST_INIT;
	struct diagnosis diagnosis = { 0 };
	enum cmdline_action action;
	struct error err;
	const int parsed = cmdline_parse(trial_words, &original, &action, &err);
	auto_request struct request request = request_copy(&original);
	auto_result struct result trial;
	result_start(&trial);
	request.kernel = NULL;
	if (parsed < 0 || request_prepare(&request, &err) < 0) {
		print_error(&err);
		return EXIT_AGENTRUN_ERROR;
	}
	run_execute(&request, &trial);
	const bool can_run = trial.status == STATUS_OK;
	if (!can_run && trial.error.code == ERROR_NONE)
		error_set(&trial.error, ERROR_HOST, "the command `true` did not succeed inside");

	check_stages(&diagnosis, &trial);
	check_controls(&diagnosis, &request, &trial);
	for (enum isolation kind = 0; kind < ISOLATION_COUNT; kind++)
		diagnosis.kinds[kind] =
			can_run ? try_backend(&original, kind)
					: (struct finding){ .control = backend_name(kind), STATE_UNTRIED };
	diagnosis.kinds[ISOLATION_COUNT] =
		can_run ? try_wasm() : (struct finding){ .control = "wasm", STATE_UNTRIED };
	const bool is_strict = can_run && enforcement_is_strict(&trial.enforced, &err);
	const int status = (as_json ? print_as_json : print_as_text)(&diagnosis, can_run, is_strict);
	return status == EXIT_SUCCESS && !can_run ? EXIT_FAILURE : status;
}

static int print_apparmor_profile(void) {
	auto_free char *binary = realpath("/proc/self/exe", NULL);
	if (!binary || strpbrk(binary, "\"\\\n*?[]{}^@")) {
		print_notice("AppArmor would misread this binary's path; copy it to /usr/local/bin first");
		return EXIT_AGENTRUN_ERROR;
	}
	auto_free char *profile = xasprintf("# Lets agentrun, and nothing else, make user namespaces.\n"
	                                    "abi <abi/4.0>,\n\n"
	                                    "profile agentrun \"%s\" flags=(unconfined) {\n"
	                                    "  userns,\n"
	                                    "}\n",
	                                    binary);
	return print_text(profile);
}

int command_doctor(char *const *words) {
	auto_strlist struct strlist trial_words = { 0 }, cgroups = { 0 }, kernels = { 0 };
	bool as_json = false;
	const struct cmdline_arg args[] = {
		{ "--json", .flag = &as_json },
		{ "--cgroup", .values = &cgroups },
		{ "--kernel", .values = &kernels },
		{ 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_STDIN);
	if (stray && text_has_word("-h --help", " ", stray))
		return command_help();
	if (stray && text_equal(stray, "--apparmor-profile"))
		return print_apparmor_profile();
	if (stray) {
		print_notice("usage: agentrun doctor [--json] [--cgroup PATH] [--kernel FILE] "
		             "[--apparmor-profile]");
		return EXIT_AGENTRUN_ERROR;
	}
	for (size_t i = 0; i < cgroups.count; i++)
		strlist_adopt(&trial_words, xasprintf("--cgroup=%s", cgroups.items[i]));
	for (size_t i = 0; i < kernels.count; i++)
		strlist_adopt(&trial_words, xasprintf("--kernel=%s", kernels.items[i]));
	strlist_split(&trial_words, "-n -- true", " ");
	return examine(trial_words.items, as_json);
}
