/* sandbox.c: creates, stops and destroys a sandbox, and puts files into it. exec.c runs its
 * commands. */
#include "sandbox/sandbox.h"

#include <signal.h>
#include <sys/wait.h>

#include "backend/backend.h"
#include "base/io/beneath.h"
#include "base/io/deferred_close.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/mount/procfs_view.h"
#include "init/mount/scratch.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/files/lost_writes.h"
#include "sandbox/state.h"
#include "sandbox/usage/processes.h"
#include "seccomp/filter.h"

/* Allows the disk cap on top of what the scratch space holds now. */
static int cap_scratch(const struct sandbox *sandbox, struct error *err) {
	return scratch_cap(sandbox->handles.fds[HANDLE_SCRATCH_CONTROL], sandbox->sampler.scratch,
	                   &sandbox->report.limits, err);
}

static int end_starting_limits(const struct sandbox *sandbox, struct error *err) {
	const struct limits outer =
		backend_outer_limits(&sandbox->spec->runtime, sandbox->report.limits);
	return cap_scratch(sandbox, err) < 0 ? -1 : cgroup_caps_set(&sandbox->cgroup, &outer, err);
}

int sandbox_create(const struct sandbox_spec *spec, struct sandbox **created, struct error *err) {
	struct sandbox *sandbox = *created = xrealloc(NULL, 1, sizeof *sandbox);
	*sandbox = (struct sandbox){
		.spec = spec,
		.report = { .limits = spec->limits, .usage = USAGE_INIT },
		.cgroup = CGROUP_INIT,
		.sampler = { .cgroup = &sandbox->cgroup,
		             .report = &sandbox->report,
		             .spec = spec,
		             .guests_memory = -1,
		             .peak_file = -1,
		             .scratch = -1,
		             .proc = -1 },
		.notifier = { .listener = -1,
		              .denied = spec->filters->denied,
		              .files = &sandbox->files,
		              .emulator.helps = spec->filters->helps },
		.gateway = GATEWAY_PROCESS_INIT,
		.files = RUN_FILES_INIT,
		.cache = ROOT_CACHE_INIT,
		.channel = -1,
		.user_namespace = -1,
		.mounts = -1,
		.pty = -1,
		.written = -1,
		.offline_sockets = { -1, -1 },
	};
	if (run_files_begin(&sandbox->files, spec, err) < 0 ||
	    gateway_process_start(&sandbox->gateway, spec, &sandbox->report, err) < 0 ||
	    setup_sandbox(sandbox, err) < 0)
		return -1;
	return spec->runtime.nests ? end_starting_limits(sandbox, err) : 0;
}

int sandbox_claim(struct sandbox *sandbox, const struct sandbox_spec *spec, struct error *err) {
	struct sandbox_report *report = &sandbox->report;
	const int *handles = sandbox->handles.fds;
	const uint64_t fitted_cpus = report->limits.millicpus;
	sandbox->spec = sandbox->sampler.spec = spec;
	sandbox->is_claimed = true;
	report->started_at = 0;
	report->usage = USAGE_INIT;
	report->limits = spec->limits;
	report->limits.millicpus = fitted_cpus;
	const struct limits outer = backend_outer_limits(&spec->runtime, report->limits);
	if (run_files_begin(&sandbox->files, spec, err) < 0 ||
	    scratch_lift_caps(handles[HANDLE_SCRATCH_CONTROL], err) < 0 ||
	    copy_in_grants(handles[HANDLE_SCRATCH], spec, &sandbox->identity, &sandbox->files, report,
	                   err) < 0 ||
	    cap_scratch(sandbox, err) < 0 || cgroup_caps_set(&sandbox->cgroup, &outer, err) < 0)
		return -1;
	return procfs_view_revise(&report->limits, handles[HANDLE_COVERS], err);
}

int sandbox_put(struct sandbox *sandbox, const struct given_file *file, struct error *err) {
	const int *handles = sandbox->handles.fds;
	auto_free char *path = path_absolute(sandbox->spec->workdir, file->path);
	if (scratch_lift_caps(handles[HANDLE_SCRATCH_CONTROL], err) < 0 ||
	    copy_in_file(handles[HANDLE_ROOT], path, file, &sandbox->identity, err) < 0)
		return -1;
	if (*file->path != '/' && sandbox->report.started_at == 0)
		manifest_add(&sandbox->files.workdir.manifest, file->path)->state.sha256 =
			digest_of(file->bytes.data, file->bytes.size);
	return cap_scratch(sandbox, err);
}

/* A sparse file can be larger than the disk cap. */
int sandbox_get(struct sandbox *sandbox, const char *path, struct buffer *bytes,
                struct error *err) {
	auto_close int file = beneath_open(sandbox->handles.fds[HANDLE_ROOT], path + 1, O_RDONLY);
	const uint64_t limit = sandbox->report.limits.disk;
	struct stat info;
	if (file < 0 || fstat(file, &info) < 0)
		return error_errno(err, ERROR_IO, "take %s out of the sandbox", path);
	if (!S_ISREG(info.st_mode) || (uint64_t)info.st_size > limit)
		return error_set(err, ERROR_IO, "%s is no regular file, or is larger than --disk", path);
	return file_read_all(file, limit, bytes) < 0 ? error_errno(err, ERROR_IO, "read %s", path) : 0;
}

void sandbox_restart_peaks(struct sandbox *sandbox) {
	usage_restart_peaks(&sandbox->sampler, sandbox->process.ending.guest.memory_peak);
}

const struct sandbox_report *sandbox_peek(const struct sandbox *sandbox) {
	return &sandbox->report;
}

int sandbox_measure(const struct sandbox *sandbox, uint64_t *memory, uint64_t *tasks,
                    struct error *err) {
	struct processes_memory held = { 0 };
	if (processes_memory(sandbox->sampler.proc, sandbox->sampler.device, false, &held, err) < 0)
		return -1;
	*memory = (uint64_t)held.private_bytes;
	*tasks = (uint64_t)held.tasks;
	return 0;
}

int sandbox_death_fd(const struct sandbox *sandbox) {
	return sandbox->channel;
}

bool sandbox_ran_out_of_memory(const struct sandbox *sandbox) {
	return cgroup_killed_for_memory(&sandbox->cgroup, &sandbox->report.limits);
}

/* The kernel lets init be reaped only after every other process of its namespace. */
static void reap_init(struct sandbox *sandbox) {
	if (sandbox->init != 0)
		(void)TEMP_FAILURE_RETRY(waitpid(sandbox->init, NULL, __WALL));
	sandbox->init = 0;
}

void sandbox_kill_init(struct sandbox *sandbox) {
	if (sandbox->init == 0)
		return;
	notify_abandon(&sandbox->notifier, sandbox->process.has_exited);
	kill(sandbox->init, SIGKILL);
	cgroup_caps_lift_rate(&sandbox->cgroup);
	reap_init(sandbox);
}

int sandbox_stop(struct sandbox *sandbox, struct sandbox_report *report, struct error *err) {
	const struct process *process = &sandbox->process;
	/* After the last command init is alone and exiting, which can overlap the caller's work. */
	if (!process->has_exited || !(process->flags & COMMAND_LAST))
		sandbox_kill_init(sandbox);
	int *const fds[] = {
		&sandbox->channel,           &sandbox->user_namespace, &sandbox->pty,
		&sandbox->notifier.listener, &sandbox->sampler.proc,   &sandbox->sampler.guests_memory,
		&sandbox->sampler.peak_file
	};
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		drop_fd(fds[i]);
	if (process->has_exited && sandbox->written >= 0)
		lost_writes_find(sandbox->written, sandbox->spec, sandbox->report.lost_file,
		                 sizeof sandbox->report.lost_file);
	drop_fd(&sandbox->written);
	fd_list_close(&sandbox->handles);
	fd_list_close(&sandbox->entrance);
	for (size_t i = 0; i < OFFLINE_SOCKETS; i++)
		offline_packets_finish(&sandbox->offline_sockets[i], &sandbox->report.egress);
	const int64_t deadline = process->killed_at ? 0 : sandbox->report.deadline;
	const int outcome = gateway_process_finish(&sandbox->gateway, deadline, &sandbox->report, err);
	*report = sandbox->report;
	return outcome;
}

int sandbox_diff(struct sandbox *sandbox, bool for_writing, struct change_set *set,
                 struct error *err) {
	if (!sandbox->notifier.has_broken_folder)
		return run_files_compare(&sandbox->files, for_writing, set, err);
	error_set(err, ERROR_IO,
	          "the renaming of a folder broke off halfway, so the run's changes are discarded");
	return error_hint(err, "raise --disk, --inodes or --timeout, or use --workspace-mode copy");
}

bool sandbox_ran_git(const struct sandbox *sandbox) {
	return sandbox->files.index.saw_refresh;
}

void sandbox_destroy(struct sandbox *sandbox) {
	if (!sandbox)
		return;
	drop_fd(&sandbox->sampler.scratch);
	run_files_free(&sandbox->files);
	reap_init(sandbox);
	cgroup_remove(&sandbox->cgroup);
	root_cache_close(&sandbox->cache);
	deferred_close(&sandbox->mounts);
	free(sandbox);
}
