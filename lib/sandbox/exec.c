/* exec.c: sends init a command. wait.c follows it from there. */
#include "backend/backend.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/files/copy_in.h"
#include "sandbox/state.h"

static int check_strictness(const struct sandbox *sandbox, struct error *err) {
	struct error cause;
	if (!sandbox->spec->is_strict || enforcement_is_strict(&sandbox->report.enforced, &cause))
		return 0;
	error_set(err, ERROR_HOST, "--strict refuses a weaker fallback: %s", cause.message);
	return error_hint(err, "%s", cause.hint);
}

/* Whether the program's process is older than its caps. */
static bool has_early_process(const struct sandbox *sandbox) {
	return sandbox->is_claimed || sandbox->spec->template;
}

/* Changes and usage are counted from here. */
int sandbox_prepare_first_command(struct sandbox *sandbox, struct error *err) {
	const struct sandbox_spec *spec = sandbox->spec;
	if (sandbox->report.started_at != 0)
		return 0;
	if (!spec->is_prestarted &&
	    (run_files_seal(&sandbox->files, err) < 0 ||
	     (spec->hashes_inputs &&
	      copy_in_hash_inputs(&sandbox->files, &sandbox->report.inputs, err) < 0)))
		return -1;
	if (check_strictness(sandbox, err) < 0 ||
	    usage_start(&sandbox->sampler, has_early_process(sandbox), err) < 0)
		return -1;
	return cancel_signal() ? error_set(err, ERROR_HOST, "cancelled during set-up") : 0;
}

static int send_start(struct sandbox *sandbox, struct message *message,
                      const struct command *command, const struct fd_list *fds, struct error *err) {
	struct sandbox_report *report = &sandbox->report;
	const bool is_first = report->started_at == 0;
	/* Killing the previous command lifted the cap on CPU. */
	const struct limits outer = backend_outer_limits(&sandbox->spec->runtime, report->limits);
	if (sandbox->process.killed_at && cgroup_caps_set(&sandbox->cgroup, &outer, err) < 0)
		return -1;
	const int64_t now = clock_now();
	report->deadline = command->timeout == INT64_MAX ? INT64_MAX : now + command->timeout;
	sandbox->process = (struct process){ sandbox->process.stdio, .flags = command->flags };
	if (!is_first && sandbox_must_end(sandbox)) {
		sandbox->process.killed_at = clock_now(); /* sandbox_wait reports the cause. */
		return 0;
	}
	message->start.flags = command->flags;
	message->start.deadline = report->deadline;
	message->start.has_new_limits = is_first && has_early_process(sandbox);
	message->start.cpu_time_ms = report->limits.cpu_time_ms;
	message->start.pids = report->limits.pids;
	if (channel_send(sandbox->channel, message, fds, err) < 0)
		return -1;
	report->started_at = is_first ? now : report->started_at;
	report->enforced.built = true;
	return 0;
}

/* No file can be put after the last command, and the caller may have few descriptors. A command
 * that stops itself is different: it gets its files and caps before it is continued. */
static void close_handles_if_last(struct sandbox *sandbox, const struct command *command) {
	if (!(command->flags & COMMAND_LAST) || (command->flags & COMMAND_MAY_STOP))
		return;
	sandbox->written = take_fd(&sandbox->handles.fds[HANDLE_SCRATCH]);
	fd_list_close(&sandbox->handles);
}

int sandbox_exec(struct sandbox *sandbox, const struct command *command, struct stdio *stdio,
                 struct error *err) {
	const bool has_pty = spec_has_hosts_pty(sandbox->spec);
	auto_buffer struct buffer bytes = { 0 };
	close_handles_if_last(sandbox, command);
	if (sandbox_prepare_first_command(sandbox, err) < 0)
		return -1;
	command_encode(command, &bytes);
	auto_close int file = file_open_holding(bytes.data, bytes.size);
	if (file < 0)
		return error_host(err, "pass the command to the sandbox");
	if (has_pty ? !stdio->is_open && stdio_open_terminal(stdio, take_fd(&sandbox->pty), err) < 0
	            : stdio_open_pipes(stdio, &sandbox->identity, err) < 0)
		return -1;
	const struct fd_list fds = {
		{ file, stdio->input.pipe[0], stdio->write_ends[0], stdio->write_ends[1] },
		has_pty ? EXEC_STDIO : EXEC_FD_COUNT,
	};
	struct message message = { MESSAGE_EXEC, .start.size = bytes.size };
	if (sandbox->spec->has_terminal && !has_pty &&
	    stdio_relay_terminal(stdio, sandbox->channel, &message.start, err) < 0)
		return -1;
	sandbox->process.stdio = stdio;
	return send_start(sandbox, &message, command, &fds, err);
}

int sandbox_continue(struct sandbox *sandbox, const struct command *command, struct error *err) {
	close_handles_if_last(sandbox, command);
	if (sandbox_prepare_first_command(sandbox, err) < 0)
		return -1;
	return send_start(sandbox, &(struct message){ .kind = MESSAGE_CONTINUE }, command, NULL, err);
}
