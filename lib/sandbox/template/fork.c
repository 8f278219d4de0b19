/* fork.c: has a template fork a child into a sandbox, and checks the child before it may go on.
 *
 * The template gets the sandbox's PID namespace and one end of a socket pair. On that pair its
 * child finds an order, with the descriptors that it needs. Once it is confined it answers with its
 * pid and its filter's listener, or else with why it failed. Runs in: the supervisor. */
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/state.h"
#include "seccomp/filter.h"

#define FORK_TIMEOUT (60 * SECOND)
enum { ANSWER_BYTES = 256 };

static void append_fds(struct fd_list *list, const int *fds, size_t count) {
	memcpy(list->fds + list->count, fds, count * sizeof *fds);
	list->count += count;
}

/* The order is a line of numbers and then the filter's code. */
static int send_order(const struct sandbox *sandbox, const struct stdio *stdio, int link,
                      struct error *err) {
	const struct readiness *ready = &sandbox->report.enforced.sandbox;
	const struct filter *filter = &sandbox->spec->filters->by_mode[ready->filter_mode];
	const int streams[] = { stdio->input.pipe[0], stdio->write_ends[0], stdio->write_ends[1] };
	auto_fd_list struct fd_list cgroups = { 0 };
	auto_buffer struct buffer order = { 0 };
	struct fd_list fds = { 0 };
	if (cgroup_open_entries(&sandbox->cgroup, &cgroups, err) < 0)
		return -1;
	append_fds(&fds, streams, COUNT_OF(streams));
	append_fds(&fds, cgroups.fds, cgroups.count);
	append_fds(&fds, sandbox->entrance.fds + ENTRANCE_USER,
	           sandbox->entrance.count - ENTRANCE_USER);
	buffer_printf(&order, "%zu %d %u", cgroups.count, SYS_seccomp, ready->filter_flags);
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &sandbox->notifier.emulator.cpus))
			buffer_printf(&order, " %zu", cpu);
	buffer_add_text(&order, "\n");
	buffer_add(&order, filter->code, filter->length * sizeof *filter->code);
	if (fd_list_send(link, order.data, order.size, &fds) < 0)
		return error_host(err, "write the template's order");
	return 0;
}

static int ask_template(struct sandbox *sandbox, const struct stdio *stdio, struct error *err) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make a channel to the template");
	auto_close int link = ends[0], childs = ends[1];
	const struct fd_list fds = { { sandbox->entrance.fds[ENTRANCE_PID], childs }, 2 };
	if (send_order(sandbox, stdio, link, err) < 0)
		return -1;
	if (fd_list_send(sandbox->spec->template->fds[TEMPLATE_SOCKET], "", 1, &fds) < 0)
		return error_host(err, "reach the template");
	return take_fd(&link);
}

static int receive(int link, char answer[ANSWER_BYTES], struct fd_list *fds) {
	if (cancel_poll(&(struct pollfd){ link, POLLIN, 0 }, 1, clock_now() + FORK_TIMEOUT) > 0)
		return fd_list_receive(link, answer, ANSWER_BYTES, fds);
	errno = ETIMEDOUT;
	return -1;
}

/* The template closes its end last, once it has reaped the child's parent. */
static int await_child(int link, unsigned *pid, struct fd_list *listener, struct error *err) {
	char answer[ANSWER_BYTES + 1] = "", unused[ANSWER_BYTES];
	if (receive(link, answer, listener) < 0 || receive(link, unused, NULL) == 0 || errno != EPIPE)
		return error_set(err, ERROR_HOST, "the template's child died or hung during set-up");
	if (text_to_number(answer, INT32_MAX, pid))
		return 0;
	return error_set(err, ERROR_HOST, "the template's child could not join the sandbox: %s",
	                 answer);
}

/* What the kernel says counts, since an imported module could have replaced a function that the
 * child called. */
static bool is_confined(const struct sandbox *sandbox, unsigned pid) {
	static const char *const wanted[] = {
		"\nPPid:\t1\n",
		"\nThreads:\t1\n",
		"\nNoNewPrivs:\t1\n",
		"\nSeccomp:\t2\n",
		"\nCapPrm:\t0000000000000000\n",
		"\nCapBnd:\t0000000000000000\n",
	};
	auto_free char *path = xasprintf("%u/status", pid);
	auto_buffer struct buffer status = { 0 };
	if (file_load(sandbox->sampler.proc, path, &status) < 0 ||
	    text_field(status.data, "Uid:") != sandbox->identity.uid)
		return false;
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		if (!strstr(status.data, wanted[i]))
			return false;
	return true;
}

int sandbox_fork(struct sandbox *sandbox, struct stdio *stdio, struct error *err) {
	auto_fd_list struct fd_list listener = { 0 };
	auto_close int link = stdio_open_pipes(stdio, &sandbox->identity, err) < 0
	                          ? -1
	                          : ask_template(sandbox, stdio, err);
	unsigned pid = 0;
	fd_list_close(&sandbox->entrance);
	if (link < 0 || await_child(link, &pid, &listener, err) < 0)
		return -1;
	if (!is_confined(sandbox, pid) || (listener.count == 1) != (sandbox->notifier.listener >= 0))
		return error_set(err, ERROR_HOST, "the template's child is not confined");
	/* The program is under the child's filter. Init makes no call that its own refuses. */
	drop_fd(&sandbox->notifier.listener);
	sandbox->notifier.listener = listener.count > 0 ? take_fd(&listener.fds[0]) : -1;
	sandbox->process = (struct process){ stdio, .is_stopped = true };
	return channel_send(sandbox->channel, &(struct message){ MESSAGE_ADOPT, .adopted = (pid_t)pid },
	                    NULL, err);
}

int sandbox_offer_template(struct sandbox *sandbox, struct template *template, struct error *err) {
	cgroup_caps_lift_rate(&sandbox->cgroup);
	template->identity = sandbox->identity;
	template->fds[TEMPLATE_USER_NAMESPACE] = sandbox->entrance.fds[ENTRANCE_USER];
	template->fds[TEMPLATE_PID_NAMESPACE] = sandbox->entrance.fds[ENTRANCE_PID];
	return sandbox_continue(sandbox,
	                        &(struct command){ .timeout = INT64_MAX, .flags = COMMAND_LAST }, err);
}
