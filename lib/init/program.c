#include "init/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text/text.h"
#include "init/rebuild.h"
#include "init/rlimits.h"
#include "spec/command.h"
#include "spec/layout.h"

/* As a shell finds it: the first that can be run, else the first that exists, else NULL. */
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

static int refuse_missing(const struct request *request, const char *name, struct error *err) {
	if (request->base && !strpbrk(name, " |;&")) {
		error_set(err, ERROR_NOT_FOUND, "command not found in the --rootfs: %.400s", name);
		return error_hint(err, "only that system's own programs are there, on its PATH: %.300s",
		                  request_variable(request, "PATH"));
	}
	if (request->is_locked && !strpbrk(name, " |;&/")) {
		error_set(err, ERROR_NOT_FOUND, "command not found in the sandbox: %.400s", name);
		return error_hint(err, "a locked run has only the base system, and each --tool that was "
		                       "given before the lock");
	}
	if (request->source.language) {
		name = text_equal(name, "wasmtime") ? "wasmtime or wasmer" : name;
		error_set(err, ERROR_NOT_FOUND, "%.200s, which %.100s code needs, is not in the sandbox",
		          name, request->source.language);
		return error_hint(
			err, request->source.names_command
					 ? "install it, or grant it with --tool NAME, or name a language with -l"
					 : "install it so that it is on your PATH, or name another language with -l");
	}
	error_set(err, ERROR_NOT_FOUND, "command not found in the sandbox: %.400s", name);
	if (strpbrk(name, " |;&"))
		return error_hint(err, "no shell reads the command: give each argument as its own word, "
		                       "or use -l sh -c CODE");
	if (strchr(name, '/'))
		return error_hint(
			err,
			"bring the file in with -w DIR or --in FILE, or give a script as FILE, without --");
	return error_hint(err, "install it so that it is on your PATH, or on the sandbox's: %.300s",
	                  request_variable(request, "PATH"));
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

/* The child borrows init's memory until execve, so it calls nothing that allocates. Inlined, vfork
 * could clobber the caller's variables. */
__attribute__((noinline)) static pid_t start(const struct request *request, const char *file,
                                             char *const *argv, int input, volatile int *errnum) {
	sigset_t none;
	sigemptyset(&none);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	const pid_t child = vfork();
	if (child != 0)
		return child;
	if ((!request->is_shell || (setsid() >= 0 && ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0)) &&
	    dup2(input, STDIN_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execve(file, argv, request->env.items);
	*errnum = errno;
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	_exit(EXIT_AGENTRUN_ERROR);
}

static pid_t spawn(const struct request *request, char *const *argv, int input, struct error *err) {
	const bool is_first = request->compile.count == 0 || argv == request->compile.items;
	auto_free char *file =
		find_command(is_first && request->command_path ? request->command_path : argv[0],
	                 request_variable(request, "PATH"));
	if (!file)
		return refuse_missing(request, argv[0], err);
	volatile int errnum = 0;
	const pid_t child = start(request, file, argv, input, &errnum);
	if (child < 0)
		return error_host(err, "start %s", argv[0]);
	return errnum == 0 ? child : refuse_unrunnable(file, errnum, err);
}

static void wake(int number) {
	(void)number;
}

/* False for anything but a REBUILD, which is to say a STOP or the supervisor's end. */
static bool serve_message(int channel) {
	auto_fd_list struct fd_list folder = { 0 };
	struct message message;
	struct error err;
	if (channel_receive(channel, &message, &folder, &err) < 0 || message.kind != MESSAGE_REBUILD)
		return false;
	const struct message answer = { MESSAGE_REBUILT,
		                            .is_intact = rebuild_folder(folder.fds[0], message.name) };
	return channel_send(channel, &answer, NULL, &err) == 0;
}

/* Returns the child's wait status; at the deadline, or if told to stop, that of a SIGKILL. */
static int await_child(int channel, pid_t child, int64_t deadline, bool until_stopped,
                       struct rusage *used) {
	sigset_t none;
	sigemptyset(&none);
	for (;;) {
		int status = 0;
		const pid_t reaped =
			wait4(-1, &status, WNOHANG | __WALL | (until_stopped ? WUNTRACED : 0), used);
		if (reaped == child && (until_stopped || !WIFSTOPPED(status)))
			return status;
		if (clock_now() >= deadline)
			return SIGKILL;
		const struct timespec left = clock_until(reaped > 0 ? 0 : deadline);
		const int ready = ppoll(&(struct pollfd){ channel, POLLIN, 0 }, 1, &left, &none);
		if (ready > 0 ? !serve_message(channel) : ready < 0 && errno != EINTR)
			return SIGKILL;
	}
}

/* Init's exit would do the same, but the kernel would then throw their usage away. */
void program_end_the_rest(void) {
	kill(-1, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		;
}

static int64_t cpu_time_of(const struct rusage *used) {
	return (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * SECOND +
	       (used->ru_utime.tv_usec + used->ru_stime.tv_usec) * MICROSECOND;
}

static void wait_and_reap(int channel, pid_t child, int64_t deadline, struct ending *ending) {
	struct rusage used;
	ending->wait_status = await_child(channel, child, deadline, false, NULL);
	ending->at = clock_now();
	program_end_the_rest();
	ending->cpu_time = ending->max_rss = -1;
	if (getrusage(RUSAGE_CHILDREN, &used) == 0) {
		ending->cpu_time = cpu_time_of(&used);
		ending->max_rss = used.ru_maxrss * 1024;
	}
}

static int run_step(const struct sandbox *box, const struct request *request,
                    const struct strlist *argv, int input, int64_t deadline, struct ending *ending,
                    struct error *err) {
	const pid_t child = spawn(request, argv->items, input, err);
	if (child < 0)
		return -1;
	wait_and_reap(box->channel, child, deadline, ending);
	return 0;
}

static int compile(const struct sandbox *box, const struct request *request, int64_t deadline,
                   struct ending *ending, struct error *err) {
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); /* The input is not its. */
	if (nothing < 0)
		return error_host(err, "open /dev/null");
	if (run_step(box, request, &request->compile, nothing, deadline, ending, err) < 0)
		return -1;
	if (ending->wait_status != 0)
		return 0;
	return channel_send(box->channel, &(struct message){ .kind = MESSAGE_COMPILED }, NULL, err);
}

/* Nothing runs until the supervisor holds what it needs to watch the run, and says so. */
static int await_start(int channel, struct start *start, struct request *request,
                       struct error *err) {
	auto_fd_list struct fd_list orders = { 0 };
	struct message message;
	if (channel_receive(channel, &message, &orders, err) < 0)
		return -1;
	if (message.kind != MESSAGE_START)
		return error_set(err, ERROR_HOST, "set-up was called off");
	*start = message.start;
	return orders.count > 0 ? orders_read(orders.fds[0], request, err) : 0;
}

/* The preloader stops the interpreter once it has imported, and before it opens its program. */
static int run_preloaded(const struct sandbox *box, struct request *request, struct start start,
                         struct ending *ending, struct error *err) {
	auto_free char *modules = strlist_join(&request->service.preload, ",");
	request_set_variable(request, xasprintf("AGENTRUN_PRELOAD=%s", modules));
	request_set_variable(request, xasprintf("PYTHONPATH=" LAYOUT_PRELOADER ":%s",
	                                        request_variable(request, "PYTHONPATH")));
	struct rusage used = { 0 };
	const pid_t child = spawn(request, request->argv.items, STDIN_FILENO, err);
	if (child < 0)
		return -1;
	ending->wait_status = await_child(box->channel, child, start.deadline, true, &used);
	if (!WIFSTOPPED(ending->wait_status))
		return 0;
	if (channel_send(box->channel, &(struct message){ .kind = MESSAGE_PRELOADED }, NULL, err) < 0 ||
	    await_start(box->channel, &start, request, err) < 0)
		return -1;
	const uint64_t spent_ms =
		start.cpu_time_ms > 0 ? (uint64_t)(cpu_time_of(&used) / MILLISECOND) : 0;
	if (rlimits_fit(box, child, start.cpu_time_ms + spent_ms, start.pids, err) < 0)
		return -1;
	if (kill(child, SIGCONT) < 0)
		return error_host(err, "wake the interpreter");
	wait_and_reap(box->channel, child, start.deadline, ending);
	ending->cpu_time = MAX(ending->cpu_time - cpu_time_of(&used), -1);
	return 0;
}

int program_run(const struct sandbox *box, struct ending *ending, struct error *err) {
	struct request request = *box->request;
	struct start start = { 0 };
	sigset_t children;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	if (sigprocmask(SIG_SETMASK, &children, NULL) < 0 ||
	    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = wake }, NULL) < 0)
		return error_host(err, "watch for children");

	*ending = (struct ending){ 0 };
	if (await_start(box->channel, &start, &request, err) < 0)
		return -1;
	if (request.is_warm && request_preloads(&request))
		return run_preloaded(box, &request, start, ending, err);
	if ((request.is_warm && rlimits_fit(box, 0, start.cpu_time_ms, start.pids, err) < 0) ||
	    (request.compile.count > 0 && compile(box, &request, start.deadline, ending, err) < 0))
		return -1;
	if (ending->wait_status != 0)
		return 0;
	return run_step(box, &request, &request.argv, STDIN_FILENO, start.deadline, ending, err);
}

int program_open_pty(struct error *err) {
	auto_close int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	auto_close int slave =
		master < 0 || unlockpt(master) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	for (int fd = 0; fd < 3; fd++)
		if (slave < 0 || dup2(slave, fd) < 0)
			return error_host(err, "make the shell's pty");
	return take_fd(&master);
}
