#include "service/session/client.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/fd_list.h"
#include "base/io/file.h"
#include "spec/wire.h"

#define RETRY_INTERVAL (2 * MILLISECOND)
enum { STARTS_MAX = 5 };

/* By descriptor, since a socket's address has room for only 107 bytes. */
static struct sockaddr_un socket_address_of(const struct session_store *store) {
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET,
	         store->folder);
	return address;
}

int client_listen(const struct session_store *store, struct error *err) {
	const struct sockaddr_un address = socket_address_of(store);
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	unlinkat(store->folder, CONTROL_SOCKET, 0);
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
	    fchmodat(store->folder, CONTROL_SOCKET, 0600, 0) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_errno(err, ERROR_IO, "make the socket of the session %s", store->name);
	return take_fd(&fd);
}

/* Sends a first message, and returns the socket once it is answered; or -1 if nobody is there. */
static int exchange(const struct session_store *store, enum control_kind kind,
                    const struct fd_list *fds, struct control_message *reply) {
	const struct sockaddr_un address = socket_address_of(store);
	const mode_t mask = umask(0);
	const struct control_message message = { CONTROL_VERSION, kind, mask };
	umask(mask);
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
	    fd_list_send(fd, &message, sizeof message, fds) < 0 ||
	    cancel_poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, INT64_MAX) < 0 ||
	    fd_list_receive(fd, reply, sizeof *reply, NULL) < 0)
		return -1;
	return take_fd(&fd);
}

/* It leaves the caller's terminal, folder and streams, since it outlives them all. */
static _Noreturn void become_supervisor(const struct session_store *store, int ready) {
	const int lock = fcntl(store->lock, F_DUPFD, CLIENT_READY_FD + 1),
			  pipe = fcntl(ready, F_DUPFD, CLIENT_READY_FD + 1);
	const int nothing = open("/dev/null", O_RDWR);
	if (setsid() < 0 || fork() != 0)
		_exit(EXIT_SUCCESS);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	if (dup2(lock, CLIENT_LOCK_FD) >= 0 && dup2(pipe, CLIENT_READY_FD) >= 0 && chdir("/") == 0 &&
	    file_close_all_but((int[]){ CLIENT_LOCK_FD, CLIENT_READY_FD }, 2) == 0)
		execl("/proc/self/exe", "agentrun", CLIENT_SUPERVISOR_WORD, store->name, NULL);
	_exit(EXIT_AGENTRUN_ERROR);
}

/* Hands the lock to a new supervisor, and waits for its first word. One that dies without a word is
 * no error here, since the caller tries again. */
static int spawn_supervisor(struct session_store *store, struct error *err) {
	struct error cause = { 0 };
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_host(err, "start the session's supervisor");
	auto_close int ready = ends[0];
	const pid_t child = fork();
	if (child == 0)
		become_supervisor(store, ends[1]);
	drop_fd(&ends[1]);
	drop_fd(&store->lock);
	if (child < 0)
		return error_host(err, "start the session's supervisor");
	(void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (cancel_poll(&(struct pollfd){ ready, POLLIN, 0 }, 1, INT64_MAX) < 0 ||
	    read(ready, &cause, sizeof cause) != sizeof cause || cause.code == ERROR_NONE)
		return 0;
	*err = cause;
	return -1;
}

/* Returns the answered socket in *fd. That stays -1 if the session is stopped and `starts` is not
 * set, and the store's lock is then held. */
static int reach(struct session_store *store, enum control_kind kind, const struct fd_list *fds,
                 bool starts, int *fd, struct error *err) {
	struct control_message reply;
	for (int started = 0; (*fd = exchange(store, kind, fds, &reply)) < 0;) {
		if (cancel_signal())
			return error_set(err, ERROR_HOST, "cancelled while waiting for the session");
		const int has_lock = session_store_try_lock(store, err);
		if (has_lock < 0 || (has_lock && !starts))
			return has_lock < 0 ? -1 : 0;
		if (has_lock && started++ == STARTS_MAX)
			return error_set(err, ERROR_HOST, "the supervisor of the session %s keeps dying",
			                 store->name);
		if (has_lock ? spawn_supervisor(store, err) < 0
		             : cancel_poll(NULL, 0, clock_now() + RETRY_INTERVAL) < 0 && !cancel_signal())
			return -1;
	}
	if (reply.version == CONTROL_VERSION || kind == CONTROL_STOP)
		return 0;
	error_set(err, ERROR_HOST, "another version of agentrun is running the session %s",
	          store->name);
	return error_hint(err, "run agentrun session stop %s, which keeps its files", store->name);
}

/* Signals are blocked outside ppoll, so that each is passed on. */
static int await_status(int fd, struct error *err) {
	struct control_message message = { 0 };
	sigset_t all, original;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &original);
	do {
		if (cancel_is_pending())
			fd_list_send(fd,
			             &(struct control_message){ CONTROL_VERSION, CONTROL_SIGNAL,
			                                        (uint32_t)cancel_signal() },
			             sizeof message, NULL);
		cancel_acknowledge();
	} while (ppoll(&(struct pollfd){ fd, POLLIN, 0 }, 1, NULL, &original) < 0 && errno == EINTR);
	sigprocmask(SIG_SETMASK, &original, NULL);
	if (fd_list_receive(fd, &message, sizeof message, NULL) == 0 && message.kind == CONTROL_DONE)
		return (int)(message.value & UINT8_MAX);
	error_set(err, ERROR_HOST, "the session's process for this command was killed");
	return error_hint(err, "the session's files are kept; run the command again");
}

int client_call(struct session_store *store, const struct client_call *call, struct error *err) {
	auto_buffer struct buffer words = { 0 };
	wire_add(&words, CALL_WORD, call->verb);
	for (char *const *word = call->words; *word; word++)
		wire_add(&words, CALL_WORD, *word);
	if (getenv("TERM"))
		wire_add(&words, CALL_TERM, getenv("TERM"));
	auto_close int file = file_open_holding(words.data, words.size);
	auto_close int here = open(".", O_PATH | O_CLOEXEC);
	auto_close int fd = -1;
	if (here < 0)
		here = open("/", O_PATH | O_CLOEXEC);
	if (file < 0 || here < 0)
		return error_host(err, "pass the command to the session");
	const struct fd_list fds = { { file, here, call->stdio[0], call->stdio[1], call->stdio[2] },
		                         CALL_FD_COUNT };
	if (reach(store, call->kind, &fds, call->kind == CONTROL_COMMAND, &fd, err) < 0)
		return -1;
	return fd < 0 ? 0 : await_status(fd, err);
}

int client_start(struct session_store *store, struct error *err) {
	auto_close int fd = -1;
	return reach(store, CONTROL_STATUS, NULL, true, &fd, err);
}

int client_stop(struct session_store *store, struct error *err) {
	while (store->lock < 0) {
		auto_close int fd = -1;
		if (reach(store, CONTROL_STOP, NULL, false, &fd, err) < 0)
			return -1;
	}
	return 0;
}

int client_count_processes(const struct session_store *store) {
	struct control_message reply;
	auto_close int fd = exchange(store, CONTROL_STATUS, NULL, &reply);
	return fd < 0 ? -1 : (int)(reply.value & INT32_MAX);
}
