#include "net/gateway_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "net/gateway/gateway.h"
#include "net/gateway/secrets/secret_helper.h"

#define DELIVERY_MAX (600 * SECOND) /* For a shell, which has no deadline. */
#define EXIT_TIMEOUT (20 * SECOND)
#define COLLECT_TIMEOUT (5 * SECOND)

/* Forks a child that keeps only the descriptors in `kept`. It starts a new session, so that Ctrl-C
 * reaches only the supervisor. */
static pid_t fork_detached(const int *kept, size_t count) {
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP };
	const pid_t child = fork();
	if (child != 0)
		return child;
	const int nothing = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(nothing, fd) < 0)
			_exit(EXIT_FAILURE);
	if (file_close_all_but(kept, count) < 0 || setsid() < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		_exit(EXIT_FAILURE);
	for (size_t i = 0; i < COUNT_OF(caught); i++)
		signal(caught[i], SIG_DFL);
	return 0;
}

static int open_channel(int *ours, int *theirs, struct error *err) {
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_host(err, "make the gateway's channel");
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static bool has_secret_command(const struct network *network) {
	for (size_t i = 0; i < network->secret_count; i++)
		if (network->secrets[i].command)
			return true;
	return false;
}

static int start_secret_helper(struct gateway_process *process, struct gateway *gateway,
                               struct error *err) {
	auto_close int helpers_end = -1;
	if (!has_secret_command(&gateway->spec->network))
		return 0;
	if (open_channel(&helpers_end, &gateway->secret_helper, err) < 0)
		return -1;
	const pid_t child = fork_detached(&helpers_end, 1);
	if (child == 0)
		secret_helper_main(gateway->spec, helpers_end);
	process->secret_helper = MAX(child, 0);
	return child < 0 ? error_host(err, "start the process for --secret-cmd") : 0;
}

static int start_gateway(struct gateway_process *process, struct gateway *gateway,
                         struct error *err) {
	if (open_channel(&process->channel, &gateway->supervisor, err) < 0 ||
	    open_channel(&process->inits_end, &gateway->init, err) < 0)
		return -1;
	/* A gateway that stops reading must not block the supervisor. */
	if (fcntl(process->channel, F_SETFL, O_NONBLOCK) < 0)
		return error_host(err, "make the gateway's channel");
	const int kept[] = { gateway->supervisor, gateway->init, gateway->secret_helper };
	const pid_t child = fork_detached(kept, COUNT_OF(kept));
	if (child == 0)
		gateway_main(gateway);
	process->gateway = MAX(child, 0);
	if (child < 0)
		return error_host(err, "start the network gateway");
	if (madvise(gateway->egress, sizeof *gateway->egress, MADV_DONTFORK) < 0)
		return error_host(err, "keep the network's record from the sandbox");
	return 0;
}

static void drop_channels(struct gateway *gateway) {
	drop_fd(&gateway->supervisor);
	drop_fd(&gateway->init);
	drop_fd(&gateway->secret_helper);
}

int gateway_process_start(struct gateway_process *process, const struct sandbox_spec *spec,
                          struct sandbox_report *report, struct error *err) {
	if (!network_is_granted(&spec->network))
		return 0;
	__attribute__((cleanup(drop_channels))) struct gateway gateway = {
		spec,
		.supervisor = -1,
		.init = -1,
		.secret_helper = -1,
	};
	if (idmap_choose(&gateway.identity, err) < 0 || start_secret_helper(process, &gateway, err) < 0)
		return -1;
	gateway.egress = report->egress = egress_log_create();
	return start_gateway(process, &gateway, err);
}

static int explain_silence(int errnum, struct error *err) {
	if (errnum == EPIPE) {
		error_set(err, ERROR_HOST, "the network gateway has died, so the sandbox has no network");
		return error_hint(err, "start the sandbox again");
	}
	errno = errnum;
	return error_host(err, "get the log from the network gateway");
}

static int tell_gateway(const struct gateway_process *process, enum message_kind kind,
                        struct error *err) {
	if (channel_send(process->channel, &(struct message){ .kind = kind }, NULL, err) < 0)
		return explain_silence(err->errnum, err);
	return 0;
}

static int await_answer(struct gateway_process *process, int64_t deadline, struct error *err) {
	struct message answer;
	int ready;
	do {
		const struct timespec left = clock_until(deadline);
		ready = ppoll(&(struct pollfd){ process->channel, POLLIN, 0 }, 1, &left, NULL);
	} while (ready < 0 && errno == EINTR);
	if (ready <= 0)
		return explain_silence(ready == 0 ? ETIMEDOUT : errno, err);
	if (channel_receive(process->channel, &answer, NULL, err) < 0)
		return explain_silence(err->errnum, err);
	process->owes_answer = false;
	return answer.kind == MESSAGE_COLLECT ? 0 : explain_silence(EPROTO, err);
}

int gateway_process_collect(struct gateway_process *process, struct egress_log *shared,
                            struct egress_log *into, struct error *err) {
	const int64_t deadline = clock_now() + COLLECT_TIMEOUT;
	struct error ignored;
	if (!process->gateway) {
		if (shared)
			egress_log_move(shared, into);
		return 0;
	}
	/* A late answer to an earlier call does not mean that the gateway is paused now. */
	if ((process->owes_answer && await_answer(process, deadline, err) < 0) ||
	    tell_gateway(process, MESSAGE_COLLECT, err) < 0)
		return -1;
	process->owes_answer = true;
	const int outcome = await_answer(process, deadline, err);
	if (outcome == 0)
		egress_log_move(shared, into);
	/* Also after a timeout, or a slow gateway would stay paused. If it has just died, the next call
	 * says so. */
	tell_gateway(process, MESSAGE_CONTINUE, &ignored);
	return outcome;
}

/* Returns its wait status. */
static int stop_gateway(struct gateway_process *process, int64_t deadline) {
	struct error ignored;
	int status = -1;
	for (int ready = -1; ready < 0;) {
		deadline = cancel_signal() ? 0 : MIN(deadline, clock_now() + DELIVERY_MAX);
		channel_send(process->channel, &(struct message){ MESSAGE_STOP, .deadline = deadline },
		             NULL, &ignored);
		const struct timespec left = clock_until(MAX(deadline, clock_now()) + EXIT_TIMEOUT);
		ready = ppoll(&(struct pollfd){ process->channel, 0, 0 }, 1, &left, NULL);
		ready = ready < 0 && errno != EINTR ? 0 : ready;
	}
	kill(process->gateway, SIGKILL); /* Does not change the status if it is already exiting. */
	(void)TEMP_FAILURE_RETRY(waitpid(process->gateway, &status, 0));
	return status;
}

int gateway_process_finish(struct gateway_process *process, int64_t deadline,
                           struct sandbox_report *report, struct error *err) {
	drop_fd(&process->inits_end);
	const int status = process->gateway ? stop_gateway(process, deadline) : 0;
	drop_fd(&process->channel);
	if (process->secret_helper)
		(void)TEMP_FAILURE_RETRY(waitpid(process->secret_helper, NULL, 0));
	if (process->gateway) {
		egress_log_sanitize(report->egress);
		report->hit[LIMIT_NET_MAX] = report->egress->hit_net_max;
	}
	*process = GATEWAY_PROCESS_INIT;
	if (status == 0)
		return 0;
	error_set(err, ERROR_HOST,
	          "the network gateway %s %d during the run, which then had no network",
	          WIFSIGNALED(status) ? "died of signal" : "exited with",
	          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	return error_hint(err, "audit.egress holds what came before; run it again");
}
