#include "service/warm.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/settings.h"
#include "config/spec.h"
#include "sandbox/diagnose.h"
#include "sandbox/files/mount_sources.h"
#include "service/run.h"
#include "spec/layout.h"
#include "spec/wire.h"

#define PRELOAD_TIMEOUT (120 * SECOND)
enum { EXIT_CANNOT_FORK = 3 }; /* of agentrun_template.py */
/* A child counts toward the template's caps until it has joined its own sandbox. */
enum { MEMORY_PER_FORK = 4 << 20, TASKS_PER_FORK = 3 };

struct warm {
	struct request trial; /* the server's own options, which the spec borrows from */
	struct result record; /* for its id and its age */
	struct sandbox_spec spec;
	struct sandbox *sandbox;
	struct stdio stdio;
	uint64_t preload_memory, preload_tasks;
	struct digest mounts;
};

static bool is_mounted(const struct grant *grant) {
	return grant->kind != GRANT_WORKSPACE && grant->kind != GRANT_INPUT;
}

static bool refuse(const char *cause, const char *fix, struct error *why_not) {
	error_set(why_not, ERROR_USAGE, "a sandbox cannot be started ahead %s", cause);
	error_hint(why_not, "%s", fix);
	return false;
}

static bool has_path_in_workspace(const struct request *request) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, request_variable(request, "PATH"), ":");
	for (size_t i = 0; i < folders.count; i++)
		if (path_is_within(request->workdir, folders.items[i]))
			return true;
	return false;
}

static bool would_be_copied(const struct request *request, const struct grant *grant) {
	__attribute__((cleanup(spec_free))) struct sandbox_spec spec = spec_from_request(request, NULL);
	return mount_sources_would_copy(&spec, grant);
}

/* A run must see the working directory as it is when the request arrives, so a warm sandbox has to
 * copy it in at that time. */
bool warm_is_possible(const struct request *trial, struct error *why_not) {
	if (trial->network_options.commands.count > 0)
		return refuse("with --secret-cmd, whose command is told of the request", "use --secret",
		              why_not);
	if (request_preloads(trial) && has_path_in_workspace(trial))
		return refuse("to preload from a Python in the workspace", "keep the venv outside it",
		              why_not);
	for (size_t i = 0; i < trial->grants.count; i++) {
		const struct grant *grant = &trial->grants.items[i];
		if (grant->kind == GRANT_GIT ||
		    (is_mounted(grant) && path_is_within(trial->workdir, grant->target)))
			return refuse("with a git worktree, or a mount in the working directory",
			              "use --in, or give --ro a place under /mnt", why_not);
		if (is_mounted(grant) && grant->masks.count > 0)
			return refuse("with a mount that has agentrun's own state folder in it",
			              "mount a smaller folder, or set XDG_STATE_HOME", why_not);
		if (grant->kind == GRANT_WORKSPACE && !would_be_copied(trial, grant))
			return refuse("on a workspace that comes through an overlay, as a large one does",
			              "--workspace-mode copy has it copied for each request", why_not);
	}
	return true;
}

/* Changes when the source of a mount is replaced. */
static struct digest identify_mounts(const struct grants *grants) {
	auto_buffer struct buffer text = { 0 };
	struct stat info;
	for (size_t i = 0; i < grants->count; i++)
		if (is_mounted(&grants->items[i]) && stat(grants->items[i].source, &info) == 0)
			buffer_printf(&text, "%zu %ju %ju\n", i, (uintmax_t)info.st_dev,
			              (uintmax_t)info.st_ino);
	return digest_of(text.data, text.size);
}

bool warm_can_fork(const struct request *trial, struct error *why_not) {
	if (trial->runtime.path)
		error_set(why_not, ERROR_USAGE, "a template cannot fork into a guest");
	else if (trial->network.secret_count > 0 || network_adds_roots(&trial->network))
		error_set(why_not, ERROR_USAGE,
		          "a template would import its modules without the run's secrets and certificates");
	else
		return true;
	return false;
}

/* All that decides how an interpreter starts, and what its imports find. */
static struct digest fingerprint_of(const struct request *request) {
	auto_buffer struct buffer text = { 0 };
	wire_add_list(&text, 'a', &request->argv);
	wire_add_list(&text, 'c', &request->compile);
	wire_add_list(&text, 'e', &request->env);
	wire_add(&text, 'd', request->start_dir ?: request->workdir);
	for (size_t i = 0; i < request->grants.count; i++) {
		wire_add(&text, 's', request->grants.items[i].source);
		wire_add(&text, 't', request->grants.items[i].target);
	}
	buffer_printf(&text, "%s %" PRIu64 " %d", identify_mounts(&request->grants).hex,
	              request->limits.millicpus, request->source.language != NULL);
	return digest_of(text.data, text.size);
}

bool warm_template_suits(const struct template *template, const struct request *request) {
	struct error why_not;
	/* The server learns of a template's death only once its keeper has exited. */
	const bool is_alive = poll(&(struct pollfd){ template->fds[TEMPLATE_SOCKET], 0, 0 }, 1, 0) == 0;
	return is_alive && text_equal(template->fingerprint.hex, fingerprint_of(request).hex) &&
	       warm_is_possible(request, &why_not);
}

static char *last_line(const struct capture *capture) {
	const char *text = buffer_text(capture->ring.size > 0 ? &capture->ring : &capture->head);
	auto_strlist struct strlist lines = { 0 };
	strlist_split(&lines, text, "\n");
	return xstrdup(lines.count > 0 ? lines.items[lines.count - 1] : "");
}

static int check_preload(struct warm *warm, const struct command_result *ended, struct error *err) {
	struct output *outputs = warm->stdio.outputs;
	output_move(&outputs[0]);
	output_move(&outputs[1]);
	const struct capture *out = &outputs[0].capture, *errors = &outputs[1].capture;
	auto_free char *said = last_line(errors->bytes > 0 ? errors : out);
	if (ended->is_stopped && out->bytes + errors->bytes == 0)
		return sandbox_measure(warm->sandbox, &warm->preload_memory, &warm->preload_tasks, err);
	if (ended->is_stopped) {
		error_set(err, ERROR_USAGE, "--preload printed what a cold run might not: %.300s", said);
		return error_hint(err,
		                  "leave that module out, or quiet it, as with -e PYTHONWARNINGS=ignore");
	}
	if (ended->status == STATUS_FAILED && ended->exit_code == EXIT_CANNOT_FORK)
		return error_set(err, ERROR_USAGE, "%.400s", said);
	if (ended->status == STATUS_MEMORY_LIMIT) {
		error_set(err, ERROR_USAGE, "--preload needs more memory than the cap");
		return error_hint(err, "raise --memory");
	}
	error_set(err, ERROR_USAGE, "--preload failed: %.400s",
	          *said ? said : "Python did not get through it in 2 minutes, or ignores PYTHONPATH");
	return error_hint(err,
	                  "name modules that the sandbox's Python has; --tool python3 brings your own");
}

/* The preloader in the root imports the modules, and stops Python before it opens its program.
 * `setting` is a further variable for it, or NULL. */
static int preload(struct warm *warm, const char *setting, struct error *err) {
	const struct request *trial = &warm->trial;
	auto_strlist struct strlist env = { 0 };
	auto_free char *modules = strlist_join(&trial->service.preload, ",");
	for (size_t i = 0; i < trial->env.count; i++)
		if (!text_starts_with(trial->env.items[i], "PYTHONPATH="))
			strlist_add(&env, trial->env.items[i]);
	strlist_adopt(&env, xasprintf("AGENTRUN_PRELOAD=%s", modules));
	if (setting)
		strlist_add(&env, setting);
	strlist_adopt(&env, xasprintf("PYTHONPATH=" LAYOUT_PRELOADER ":%s",
	                              request_variable(trial, "PYTHONPATH")));
	struct command command = spec_run_command(trial);
	struct command_result ended;
	command.env = env;
	command.timeout = PRELOAD_TIMEOUT;
	command.flags |= COMMAND_MAY_STOP;
	if (sandbox_exec(warm->sandbox, &command, &warm->stdio, err) < 0 ||
	    sandbox_wait(warm->sandbox, &ended, err) < 0)
		return err->code == ERROR_NOT_FOUND
		           ? spec_explain_missing(trial, command.argv.items[0], err)
		           : -1;
	return check_preload(warm, &ended, err);
}

static struct warm *warm_new(const struct request *original) {
	struct warm *warm = xrealloc(NULL, 1, sizeof *warm);
	*warm = (struct warm){ .trial = request_copy(original) };
	result_start(&warm->record);
	stdio_start(&warm->stdio, false, original->limits.max_output);
	return warm;
}

/* `forks` is 0 unless the sandbox is to be a template. */
static int build(struct warm *warm, const struct template *template, size_t forks,
                 struct error *err) {
	struct sandbox_spec *spec = &warm->spec;
	if (settings_for_trial(&warm->trial, err) < 0)
		return -1;
	if (template && warm_template_suits(template, &warm->trial))
		warm->trial.template = template;
	*spec = spec_from_request(&warm->trial, warm->record.id);
	spec->is_prestarted = true;
	spec->copies_base = false;
	spec->workspace_mode = WORKSPACE_COPY;
	spec->limits.cpu_time_ms = 0;
	if (forks > 0) {
		spec->is_template = true;
		spec->is_strict = false; /* Each of its runs is checked. */
		spec->network = (struct network){ 0 };
		spec->limits.memory += forks * MEMORY_PER_FORK;
		spec->limits.pids += forks * TASKS_PER_FORK;
	}
	warm->mounts = identify_mounts(&spec->grants);
	if (sandbox_create(spec, &warm->sandbox, err) == 0)
		return 0;
	diagnose_failure(sandbox_peek(warm->sandbox)->failed_stage, err);
	return -1;
}

static int start_interpreter(struct warm *warm, struct error *err) {
	if (warm->trial.template)
		return sandbox_fork(warm->sandbox, &warm->stdio, err);
	return request_preloads(&warm->trial) ? preload(warm, NULL, err) : 0;
}

struct warm *warm_up(const struct request *original, const struct template *template,
                     struct error *err) {
	struct warm *warm = warm_new(original);
	if (build(warm, template, 0, err) == 0 && start_interpreter(warm, err) == 0)
		return warm;
	warm_discard(warm);
	return NULL;
}

/* The template reads its orders on standard input. Returns the other end. */
static int open_orders(struct warm *warm, struct error *err) {
	int ends[2];
	if (stdio_open_pipes(&warm->stdio, &(struct host_identity){ .is_callers = true }, err) < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the template's socket");
	drop_fd(&warm->stdio.input.pipe[0]);
	warm->stdio.input.pipe[0] = ends[1];
	return ends[0];
}

/* The template forks on each of the server's CPUs, and not only on a run's. */
static char *describe_forkers(size_t forks) {
	struct buffer text = { 0 };
	cpu_set_t allowed;
	buffer_printf(&text, "AGENTRUN_TEMPLATE=%zu", forks);
	const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
	for (size_t cpu = 0; is_known && cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			buffer_printf(&text, ",%zu", cpu);
	return text.data;
}

struct warm *warm_up_template(const struct request *original, size_t forks,
                              struct template *template, struct error *err) {
	struct warm *warm = warm_new(original);
	auto_free char *setting = describe_forkers(forks);
	auto_close int orders = build(warm, NULL, forks, err) < 0 ? -1 : open_orders(warm, err);
	if (orders >= 0)
		template->fingerprint = fingerprint_of(&warm->trial);
	if (orders >= 0 && preload(warm, setting, err) == 0 &&
	    sandbox_offer_template(warm->sandbox, template, err) == 0) {
		drop_fd(&warm->stdio.input.pipe[0]);
		template->fds[TEMPLATE_SOCKET] = take_fd(&orders);
		return warm;
	}
	warm_discard(warm);
	return NULL;
}

void warm_await_end(const struct warm *warm) {
	cancel_poll(&(struct pollfd){ sandbox_death_fd(warm->sandbox), POLLIN, 0 }, 1, INT64_MAX);
}

bool warm_await(const struct warm *warm, int fd) {
	struct pollfd slots[] = { { fd, POLLIN, 0 }, { sandbox_death_fd(warm->sandbox), POLLIN, 0 } };
	if (cancel_poll(slots, COUNT_OF(slots), warm->record.began + WARM_MAX_AGE) <= 0)
		return false;
	return slots[0].revents == POLLIN && slots[1].revents == 0 && !cancel_signal() &&
	       text_equal(identify_mounts(&warm->trial.grants).hex, warm->mounts.hex);
}

void warm_share_placeholders(const struct warm *warm, struct request *request) {
	request->network.twin = &warm->trial.network;
}

static bool has_same_grants(const struct grants *a, const struct grants *b) {
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (a->items[i].kind != b->items[i].kind ||
		    !text_equal(a->items[i].source, b->items[i].source) ||
		    !text_equal(a->items[i].target, b->items[i].target))
			return false;
	return a->count == b->count;
}

/* Preloaded modules count toward the caps. So a request may change the memory or process cap only
 * to at least twice what the preload uses, plus 16 MiB for memory. */
static bool can_take_caps(const struct warm *warm, const struct limits *wanted) {
	const struct limits *built = &warm->spec.limits;
	if (warm->spec.runtime.path &&
	    (wanted->memory != built->memory || wanted->pids != built->pids ||
	     wanted->disk != built->disk || wanted->inodes != built->inodes))
		return false;
	return wanted->millicpus == built->millicpus && wanted->net_rate == built->net_rate &&
	       wanted->net_max == built->net_max &&
	       (wanted->memory == built->memory ||
	        wanted->memory >= 2 * warm->preload_memory + (16 << 20)) &&
	       (wanted->pids == built->pids || wanted->pids >= 2 * warm->preload_tasks);
}

bool warm_suits(const struct warm *warm, const struct request *request) {
	const struct request *trial = &warm->trial;
	struct error why_not;
	if (request_preloads(trial) &&
	    !text_equal(fingerprint_of(trial).hex, fingerprint_of(request).hex))
		return false;
	return request->cases.count == 0 && can_take_caps(warm, &request->limits) &&
	       has_same_grants(&trial->grants, &request->grants) && warm_is_possible(request, &why_not);
}

static void warm_free(struct warm *warm) {
	result_free(&warm->record);
	spec_free(&warm->spec);
	request_free(&warm->trial);
	free(warm);
}

struct sandbox *warm_execute(struct warm *warm, struct request *request, struct result *result) {
	memcpy(result->id, warm->record.id, sizeof result->id); /* Its cgroup already has this name. */
	result->is_warm = true;
	request->template = warm->trial.template;
	for (size_t i = 0; i < COUNT_OF(warm->stdio.outputs); i++)
		capture_start(&warm->stdio.outputs[i].capture, request->limits.max_output);
	struct sandbox *used = run_execute_in(warm->sandbox, &warm->stdio, request, result);
	warm_free(warm);
	return used;
}

void warm_discard(struct warm *warm) {
	struct sandbox_report report;
	struct error ignored;
	if (warm->sandbox) {
		sandbox_stop(warm->sandbox, &report, &ignored);
		result_take_report(&warm->record, &report);
		sandbox_destroy(warm->sandbox);
	}
	stdio_finish(&warm->stdio, 0, &warm->record.out, &warm->record.err);
	warm_free(warm);
}
