#include "worker.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"

static _Noreturn void work(pid_t server, int pipe, worker_job *job, void *context) {
	struct buffer answer = { 0 };
	const int nothing = open("/dev/null", O_RDWR);
	/* The server's streams are its protocol's. */
	if (dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
	    file_close_all_but(&pipe, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 ||
	    getppid() != server)
		_exit(EXIT_AGENTRUN_ERROR);
	job(context, &answer);
	_exit(file_write_all(pipe, answer.data, answer.size) < 0 ? EXIT_AGENTRUN_ERROR : EXIT_SUCCESS);
}

int worker_start(struct worker *worker, worker_job *job, void *context, struct error *err) {
	const pid_t server = getpid();
	int ends[2] = { -1, -1 };
	const pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	if (child == 0)
		work(server, ends[1], job, context);
	drop_fd(&ends[1]);
	if (child > 0) {
		*worker = (struct worker){ .pid = child, .pipe = ends[0] };
		return 0;
	}
	drop_fd(&ends[0]);
	return error_host(err, "start a process for the request");
}

bool worker_read(struct worker *worker) {
	char chunk[65536];
	const ssize_t size = TEMP_FAILURE_RETRY(read(worker->pipe, chunk, sizeof chunk));
	if (size > 0)
		buffer_add(&worker->answer, chunk, (size_t)size);
	return size > 0;
}

void worker_cancel(const struct worker *worker) {
	if (worker->pid > 0)
		kill(worker->pid, SIGTERM);
}

bool worker_finish(struct worker *worker) {
	int status = -1;
	while (worker_read(worker))
		;
	drop_fd(&worker->pipe);
	(void)TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	worker->pid = 0;
	return status == 0;
}
