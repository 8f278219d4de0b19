#include "init/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text/text.h"
#include "init/tags.h"

static const char *search_path(const struct strlist *env) {
	for (size_t i = 0; i < env->count; i++)
		if (text_starts_with(env->items[i], "PATH="))
			return env->items[i] + strlen("PATH=");
	return "";
}

/* Searches as a shell does: the first executable match, else the first that exists, else NULL. */
static char *find_command(const char *name, const char *path) {
	struct stat info;
	if (strchr(name, '/'))
		return stat(name, &info) == 0 || errno == EACCES ? xstrdup(name) : NULL;
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, path, ":");
	char *found = NULL;
	for (size_t i = 0; i < folders.count; i++) {
		auto_free char *file = xasprintf("%s/%s", folders.items[i], name);
		if (stat(file, &info) < 0 || S_ISDIR(info.st_mode))
			continue;
		if (access(file, X_OK) == 0) {
			free(found);
			return xstrdup(file);
		}
		if (!found)
			found = xstrdup(file);
	}
	return found;
}

static int refuse_unrunnable(const char *file, int errnum, struct error *err) {
	errno = errnum;
	error_errno(err, ERROR_NOT_EXECUTABLE, "execute %s", file);
	if (errnum == ENOENT)
		return error_hint(err, "its #! interpreter or its loader is not in the sandbox");
	if (errnum == E2BIG)
		return error_hint(err, "pass less in arguments and variables; use --stdin FILE for data");
	return error_hint(err, "name a program, or a script that has a #! line and is executable");
}

static bool connect_streams(const int *stdio, const struct start *order) {
	const bool has_terminal = order->flags & COMMAND_TERMINAL;
	if (((has_terminal || order->tag != 0) && setsid() < 0) ||
	    (has_terminal && ioctl(stdio[STDIN_FILENO], TIOCSCTTY, 0) < 0))
		return false;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(stdio[fd], fd) < 0)
			return false;
	return true;
}

/* With SIGXFSZ ignored, a write past the limit fails as one to a full disk does. */
static bool set_session_limits(const struct start *order) {
	struct rlimit size;
	if (order->tag == 0)
		return true;
	if (getrlimit(RLIMIT_FSIZE, &size) < 0)
		return false;
	size.rlim_cur = size.rlim_max = MIN(size.rlim_max, order->max_file_bytes);
	return tags_set(order->tag) == 0 && setrlimit(RLIMIT_FSIZE, &size) == 0 &&
	       signal(SIGXFSZ, SIG_IGN) != SIG_ERR;
}

/* The child shares init's memory until execve, so it calls nothing that allocates. If this were
 * inlined, the child could overwrite the caller's variables. */
__attribute__((noinline)) static pid_t start(const struct command *command, const char *file,
                                             const int *stdio, const struct start *order,
                                             volatile int *errnum) {
	sigset_t none;
	sigemptyset(&none);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	const pid_t child = vfork();
	if (child != 0)
		return child;
	if (connect_streams(stdio, order) && set_session_limits(order) &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execve(file, command->argv.items, command->env.items);
	*errnum = errno;
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	_exit(EXIT_AGENTRUN_ERROR);
}

pid_t spawn_command(const struct command *command, const int stdio[3], const struct start *order,
                    struct error *err) {
	const char *name = command->argv.items[0];
	int streams[] = { stdio[0], stdio[1], stdio[2] };
	auto_close int nothing = -1;
	if ((order->flags & COMMAND_NO_STDIN) &&
	    (streams[STDIN_FILENO] = nothing = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
		return error_host(err, "open /dev/null");
	if (command->cwd && chdir(command->cwd) < 0) {
		error_errno(err, ERROR_USAGE, "start in %s", command->cwd);
		return error_hint(err, "give -C a folder that exists inside the sandbox");
	}
	auto_free char *file = find_command(command->path ?: name, search_path(&command->env));
	if (!file)
		return error_set(err, ERROR_NOT_FOUND, "command not found in the sandbox: %.400s", name);
	volatile int errnum = 0;
	const pid_t child = start(command, file, streams, order, &errnum);
	if (child < 0)
		return error_host(err, "start %s", name);
	return errnum == 0 ? child : refuse_unrunnable(file, errnum, err);
}

int spawn_open_pty(struct error *err) {
	auto_close int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	auto_close int slave =
		master < 0 || unlockpt(master) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	for (int fd = 0; fd < 3; fd++)
		if (slave < 0 || dup2(slave, fd) < 0)
			return error_host(err, "make the shell's pty");
	return take_fd(&master);
}
