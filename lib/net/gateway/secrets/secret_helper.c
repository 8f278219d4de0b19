#include "net/gateway/secrets/secret_helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

enum { TIMEOUT_SECONDS = 30, EXIT_NO_SHELL = 127 };

static bool is_valid_request(const struct network *network, struct secret_request *order) {
	struct destination *place = &order->place;
	char normal[HOST_NAME_SIZE];
	place->name[sizeof place->name - 1] = '\0';
	return order->secret < network->secret_count && network->secrets[order->secret].command &&
	       (*place->name == '\0' || host_normalize(place->name, strlen(place->name), normal)) &&
	       secrets_cover(&network->secrets[order->secret], place);
}

/* Executes the secret's command. Its stderr is discarded, since a trace could contain the
 * secret. */
static _Noreturn void exec_command(const struct sandbox_spec *spec,
                                   const struct secret_request *order, int output) {
	const struct secret *secret = &spec->network.secrets[order->secret];
	const struct host_label host = host_label(&order->place);
	const char *const variables[][2] = {
		{ "AGENTRUN_TENANT", spec->tenant }, { "AGENTRUN_REQUEST_ID", spec->request_id },
		{ "AGENTRUN_HOST", host.text },      { "AGENTRUN_SECRET", secret->variable },
		{ "AGENTRUN_RUN_ID", spec->id },
	};
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (setenv(variables[i][0], variables[i][1] ? variables[i][1] : "", true) < 0)
			_exit(EXIT_NO_SHELL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (setsid() >= 0 && dup2(output, STDOUT_FILENO) >= 0)
		execl("/bin/sh", "sh", "-c", secret->command, NULL);
	_exit(EXIT_NO_SHELL);
}

/* Reads the command's output until the command exits, not until EOF, because a background process
 * that it started may keep the pipe open. Returns why the command must be killed, or NULL. */
static const char *collect(int channel, int process, int output, struct buffer *printed) {
	const int64_t deadline = clock_now() + TIMEOUT_SECONDS * SECOND;
	struct pollfd slots[] = { { channel, 0, 0 }, { process, POLLIN, 0 }, { output, POLLIN, 0 } };
	for (;;) {
		const struct timespec left = clock_until(deadline);
		char bytes[4096];
		const int ready = ppoll(slots, COUNT_OF(slots), &left, NULL);
		if (ready < 0 && errno == EINTR)
			continue;
		if (ready <= 0)
			return ready == 0 ? "took more than 30 seconds" : "could not be waited for";
		if (slots[0].revents)
			return "outlived the gateway";
		const ssize_t size = read(output, bytes, sizeof bytes);
		if (size > 0)
			buffer_add(printed, bytes, (size_t)size);
		else if (slots[1].revents)
			return NULL;
		else if (size == 0)
			slots[2].fd = -1;
		if (printed->size > 2 * SECRET_MAX)
			return "printed more than 16K";
	}
}

static void fill_answer(int status, const struct buffer *printed, struct secret_reply *answer) {
	const size_t size = secrets_trim(printed->data, printed->size);
	const char *fault = secrets_fault(printed->data, size);
	answer->has_value = status == 0 && !fault;
	if (answer->has_value)
		memcpy(answer->text, buffer_text(printed), size);
	else if (WIFSIGNALED(status))
		snprintf(answer->text, sizeof answer->text, "died of signal %d", WTERMSIG(status));
	else if (status != 0)
		snprintf(answer->text, sizeof answer->text, "exited with %d", WEXITSTATUS(status));
	else
		snprintf(answer->text, sizeof answer->text, "printed a value that %s", fault);
}

static void run_command(const struct sandbox_spec *spec, int channel,
                        const struct secret_request *order, struct secret_reply *answer) {
	auto_buffer struct buffer printed = { 0 };
	const char *fault = "could not be started";
	int ends[2] = { -1, -1 }, status = 0;
	const pid_t child =
		pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
	if (child == 0)
		exec_command(spec, order, ends[1]);
	drop_fd(&ends[1]);
	auto_close int output = ends[0];
	auto_close int process = child < 0 ? -1 : (int)syscall(SYS_pidfd_open, child, 0);
	if (process >= 0)
		fault = collect(channel, process, output, &printed);
	if (child > 0 && fault) {
		kill(child, SIGKILL); /* The child may not have called setsid yet. */
		kill(-child, SIGKILL);
	}
	if (child > 0 && waitpid(child, &status, 0) < 0)
		fault = "was lost";
	if (fault)
		snprintf(answer->text, sizeof answer->text, "%s", fault);
	else
		fill_answer(status, &printed, answer);
}

void secret_helper_main(const struct sandbox_spec *spec, int channel) {
	struct secret_request order;
	while (read(channel, &order, sizeof order) == sizeof order &&
	       is_valid_request(&spec->network, &order)) {
		struct secret_reply answer = { .ticket = order.ticket };
		run_command(spec, channel, &order, &answer);
		if (write(channel, &answer, sizeof answer) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}
