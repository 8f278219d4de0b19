#include "service/spawner.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/io/fd_list.h"
#include "base/io/file.h"

/* It comes with the worker's socket, and then any descriptors of the template. */
struct order {
	enum worker_kind kind;
	struct template template;
};

static _Noreturn void serve(pid_t server, int socket, worker_entry *entry, struct request *request,
                            const struct service *service) {
	const int dev_null = open("/dev/null", O_RDWR);
	/* The server's stdin and stdout carry its protocol, so no worker may inherit them. */
	if (dup2(dev_null, STDIN_FILENO) < 0 || dup2(dev_null, STDOUT_FILENO) < 0 ||
	    file_close_all_but(&socket, 1) < 0)
		_exit(EXIT_AGENTRUN_ERROR);
	for (;;) {
		auto_fd_list struct fd_list fds = { .fds = { -1 } };
		struct order order;
		if (fd_list_receive(socket, &order, sizeof order, &fds) < 0)
			_exit(EXIT_SUCCESS);
		memcpy(order.template.fds, fds.fds + 1, sizeof order.template.fds);
		const long child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
		if (child == 0) {
			close(socket);
			if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == server)
				entry(fds.fds[0], order.kind, fds.count > 1 ? &order.template : NULL, request,
				      service);
			_exit(EXIT_AGENTRUN_ERROR);
		}
		const pid_t worker = child < 0 ? -errno : (pid_t)child;
		fd_list_send(socket, &worker, sizeof worker, NULL);
	}
}

int spawner_start(struct spawner *spawner, worker_entry *entry, struct request *request,
                  const struct service *service, struct error *err) {
	const pid_t server = getpid();
	int ends[2] = { -1, -1 };
	const pid_t child =
		socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	if (child == 0)
		serve(server, ends[1], entry, request, service);
	drop_fd(&ends[1]);
	if (child > 0) {
		*spawner = (struct spawner){ child, ends[0] };
		return 0;
	}
	drop_fd(&ends[0]);
	return error_host(err, "start the process that starts the runs");
}

static int send_order(int spawner, enum worker_kind kind, const struct template *template,
                      int end) {
	struct order order = { .kind = kind };
	struct fd_list fds = { { end }, 1 };
	if (template) {
		order.template = *template;
		memcpy(fds.fds + 1, template->fds, sizeof template->fds);
		fds.count += TEMPLATE_FD_COUNT;
	}
	return fd_list_send(spawner, &order, sizeof order, &fds);
}

pid_t spawner_spawn(const struct spawner *spawner, enum worker_kind kind,
                    const struct template *template, int *socket, struct error *err) {
	int ends[2] = { -1, -1 };
	pid_t worker = -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
	    send_order(spawner->socket, kind, template, ends[1]) == 0 &&
	    fd_list_receive(spawner->socket, &worker, sizeof worker, NULL) == 0 && worker < 0)
		errno = -worker;
	drop_fd(&ends[1]);
	if (worker > 0) {
		*socket = ends[0];
		return worker;
	}
	drop_fd(&ends[0]);
	if (errno == EPIPE)
		return error_set(err, ERROR_HOST, "the process that starts the runs has been killed");
	return error_host(err, "start a process for the request");
}

void spawner_stop(struct spawner *spawner) {
	if (spawner->pid == 0)
		return;
	drop_fd(&spawner->socket);
	(void)TEMP_FAILURE_RETRY(waitpid(spawner->pid, NULL, 0));
	spawner->pid = 0;
}
