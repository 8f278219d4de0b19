#include "service/session/worker.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "sandbox/serve.h"
#include "service/session/control.h"
#include "spec/wire.h"

static int client = -1;
static pid_t client_pid;

/* The handler of SIGIO. A client that has died counts as one that was terminated. */
static void take_signals(int number) {
	const int saved = errno;
	struct control_message message;
	ssize_t size;
	(void)number;
	while ((size = recv(client, &message, sizeof message, MSG_DONTWAIT)) == sizeof message)
		raise(message.value == SIGINT || message.value == SIGHUP ? (int)message.value : SIGTERM);
	if (size >= 0 || errno != EAGAIN)
		raise(SIGTERM);
	errno = saved;
}

static int follow_client(void) {
	if (sigaction(SIGIO, &(struct sigaction){ .sa_handler = take_signals }, NULL) < 0 ||
	    fcntl(client, F_SETOWN, getpid()) < 0 || fcntl(client, F_SETFL, O_ASYNC) < 0)
		return -1;
	take_signals(SIGIO); /* One may have come already. */
	return 0;
}

/* The store's lock and the control socket must close when the supervisor dies. */
static int close_supervisors_files(const struct session *session) {
	const struct mirror_config *files = &session->files;
	const int kept[] = { client,
		                 session->supervisor,
		                 session->store->folder,
		                 serve_root(session->sandbox),
		                 files->host.top,
		                 files->host.repository,
		                 files->copy.top,
		                 files->copy.repository };
	return file_close_all_but(kept, COUNT_OF(kept));
}

static int take_over(const struct session *session, const struct worker_call *call,
                     struct buffer *bytes) {
	const int *fds = call->fds.fds;
	umask(call->umask);
	if (file_read_all(fds[CALL_WORDS], SIZE_MAX, bytes) < 0 ||
	    (fchdir(fds[CALL_CWD]) < 0 && errno != EACCES))
		return -1;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(fds[CALL_STDIO + fd], fd) < 0)
			return -1;
	auto_free char *terminal = wire_text(bytes, CALL_TERM);
	if (terminal)
		setenv("TERM", terminal, 1);
	return close_supervisors_files(session) < 0 ? -1 : follow_client();
}

void session_worker_main(struct session *session, const struct worker_call *call,
                         session_handler *handle) {
	struct buffer bytes = { 0 };
	client = call->client;
	client_pid = call->client_pid;
	lseek(call->fds.fds[CALL_WORDS], 0, SEEK_SET);
	if (take_over(session, call, &bytes) < 0)
		_exit(EXIT_AGENTRUN_ERROR);
	const struct strlist words = wire_list(&bytes, CALL_WORD);
	const int status = words.count > 0 ? handle(session, words.items) : EXIT_AGENTRUN_ERROR;
	/* The streams go first, so that whoever reads them sees their end when the client exits. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	const struct control_message done = { CONTROL_VERSION, CONTROL_DONE, (uint32_t)status };
	fd_list_send(client, &done, sizeof done, NULL);
	_exit(EXIT_SUCCESS);
}

const char *session_worker_path(struct request *request, const char *path) {
	const char *number =
		path ? path_beneath("/dev/fd", path) ?: path_beneath("/proc/self/fd", path) : NULL;
	if (!number || text_has_word("0 1 2", " ", number))
		return path;
	strlist_adopt(&request->owned, xasprintf("/proc/%d/fd/%s", client_pid, number));
	return request->owned.items[request->owned.count - 1];
}
