#include "janitor.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "session.h"

/* It leaves the owner's process group, family and streams, since a client may kill the first two
 * and wait for the end of the last. The signals that end the owner must not cancel its work. */
static _Noreturn void become_janitor(const char *name, int owner) {
	const int nothing = open("/dev/null", O_RDWR);
	struct error err = { 0 };
	char byte;
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	const pid_t child = setsid() < 0 ? -1 : fork();
	if (child != 0)
		_exit(child < 0 ? errno : EXIT_SUCCESS);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	file_close_all_but(&owner, 1);
	(void)TEMP_FAILURE_RETRY(read(owner, &byte, 1));
	if (session_remove(name, &err) == 0 || err.errnum == ENOENT)
		err = (struct error){ 0 };
	file_write_all(owner, (const char *)&err, sizeof err);
	_exit(EXIT_SUCCESS);
}

int janitor_start(const char *name, struct error *err) {
	int ends[2] = { -1, -1 }, status = 0;
	const pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	auto_close int janitor = ends[0], owner = ends[1];
	if (child == 0) {
		close(janitor);
		become_janitor(name, owner);
	}
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0)
		return take_fd(&janitor);
	errno = WEXITSTATUS(status) ?: errno;
	return error_host(err, "start the process that ends the private session");
}

int janitor_finish(int janitor, struct error *err) {
	auto_close int fd = janitor;
	shutdown(fd, SHUT_WR);
	if (TEMP_FAILURE_RETRY(recv(fd, err, sizeof *err, MSG_WAITALL)) == sizeof *err)
		return err->code == ERROR_NONE ? 0 : -1;
	error_set(err, ERROR_HOST, "the process that ends the private session was killed");
	return error_hint(err, "find its name with agentrun session list, and end it");
}
