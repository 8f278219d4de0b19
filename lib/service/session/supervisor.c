#include "service/session/supervisor.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "sandbox/serve.h"
#include "service/session/client.h"

/* An editor's save is several events, and a checkout is thousands, so they are left to gather. */
#define SYNC_DELAY (10 * MILLISECOND)
/* Without inotify, the host is scanned this often while processes run, unless scans are slow. */
#define SCAN_INTERVAL SECOND
enum { SYNC_PAUSE_FACTOR = 4, CALLS_MAX = 256 };

enum slot { SLOT_CONTROL = SERVE_SLOTS, SLOT_HOST, SLOT_DISK, SLOT_CALLS };

/* A client that has connected, and then the worker that serves it. */
struct call {
	int socket;
	pid_t worker; /* 0 until the client has said what it wants */
};

struct supervisor {
	struct session session;
	session_handler *handle;
	int control;
	struct call calls[CALLS_MAX];
	size_t call_count;
	int64_t used_at;
	int64_t sync_at, next_scan; /* the first is INT64_MAX unless the host has changed */
	bool must_stop;
};

/* A failure shows in the next result, whose own sync is then a full scan. */
static void sync_files(struct supervisor *supervisor) {
	struct session *session = &supervisor->session;
	const int64_t began = clock_now();
	mirror_sync(session->mirror, false, &session->hints, &(struct error){ 0 });
	supervisor->sync_at = INT64_MAX;
	supervisor->next_scan = clock_now() + SYNC_PAUSE_FACTOR * (clock_now() - began);
}

static void accept_client(struct supervisor *supervisor) {
	auto_close int client = accept4(supervisor->control, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	if (client >= 0 &&
	    getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 &&
	    peer.uid == geteuid())
		supervisor->calls[supervisor->call_count++] = (struct call){ take_fd(&client), 0 };
}

static int reply(int client, enum control_kind kind, size_t value) {
	const struct control_message message = { CONTROL_VERSION, kind, (uint32_t)value };
	return fd_list_send(client, &message, sizeof message, NULL);
}

/* The host's edits are brought in first, so that the command sees them. */
static void prepare_command(struct supervisor *supervisor) {
	struct session *session = &supervisor->session;
	struct error err;
	if (mirror_sync(session->mirror, false, &session->hints, &err) < 0 && session->hints.count == 0)
		strlist_adopt(&session->hints,
		              xasprintf("The command may have missed edits of the host: %s.", err.message));
	session->memory_kills = serve_memory_kills(session->sandbox);
	session_store_write_state(session->store, ++session->commands, serve_init_pid(session->sandbox),
	                          &err);
}

/* Replaces the client's socket with one to its new worker. Returns whether there is one. */
static bool start_worker(struct supervisor *supervisor, struct call *call,
                         struct worker_call *handed) {
	struct ucred peer = { 0 };
	int ends[2];
	getsockopt(call->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
	handed->client_pid = peer.pid;
	if (reply(call->socket, CONTROL_ACCEPTED, 0) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	const pid_t worker = fork();
	if (worker == 0) {
		supervisor->session.supervisor = ends[1];
		session_worker_main(&supervisor->session, handed, supervisor->handle);
	}
	close(ends[1]);
	close(call->socket);
	*call = (struct call){ ends[0], MAX(worker, 0) };
	return worker > 0;
}

/* Returns whether the call goes on. */
static bool handle_client(struct supervisor *supervisor, struct call *call) {
	struct session *session = &supervisor->session;
	struct worker_call handed = { .client = call->socket };
	struct control_message message;
	const bool is_whole = fd_list_receive(call->socket, &message, sizeof message, &handed.fds) == 0;
	auto_fd_list struct fd_list fds = handed.fds;
	if (!is_whole)
		return false;
	handed.umask = message.value & ACCESSPERMS;
	/* Unanswered, the client starts another supervisor, which opens the new folder. */
	supervisor->must_stop |= message.kind == CONTROL_STOP || !session_is_in_place(session);
	if (supervisor->must_stop || serve_has_lost_guest(session->sandbox))
		return false;
	if (message.version != CONTROL_VERSION || fds.count != CALL_FD_COUNT) {
		reply(call->socket, CONTROL_DONE, serve_count_processes(session->sandbox));
		return false;
	}
	if (message.kind == CONTROL_COMMAND)
		prepare_command(supervisor);
	return start_worker(supervisor, call, &handed);
}

/* Returns whether the call goes on. */
static bool handle_worker(struct supervisor *supervisor, const struct call *call) {
	struct session *session = &supervisor->session;
	auto_fd_list struct fd_list fds = { .fds = { -1 } };
	auto_order struct order order = { 0 };
	auto_answer struct answer answer = ANSWER_INIT;
	struct message message;
	struct error err;
	if (channel_receive(call->socket, &message, &fds, &err) < 0)
		return false;
	if (message.kind == MESSAGE_EXEC) {
		supervisor->must_stop |= serve_forward(session->sandbox, &message, &fds, &err) < 0;
		return true;
	}
	if (order_read(fds.fds[0], &order, &answer.error) == 0)
		session_ask(session, &order, &answer);
	supervisor->must_stop |= session->must_restart;
	if (order_reply(call->socket, &answer, &err) < 0)
		shutdown(call->socket, SHUT_WR); /* The worker then reports the loss, and exits. */
	return true;
}

/* A worker closes its socket only by exiting. */
static void serve_calls(struct supervisor *supervisor, const struct pollfd *slots, size_t count) {
	for (size_t i = count; i-- > 0;) {
		struct call *call = &supervisor->calls[i];
		if (!slots[i].revents ||
		    (call->worker ? handle_worker(supervisor, call) : handle_client(supervisor, call)))
			continue;
		close(call->socket);
		if (call->worker) {
			kill(call->worker, SIGKILL);
			(void)TEMP_FAILURE_RETRY(waitpid(call->worker, NULL, 0));
			supervisor->used_at = clock_now();
		}
		*call = supervisor->calls[--supervisor->call_count];
	}
}

/* When to bring in the host's changes with no command to prompt it. That matters only to processes
 * that are running, such as a file watcher. */
static int64_t next_sync(const struct supervisor *supervisor) {
	const struct session *session = &supervisor->session;
	if (!serve_is_busy(session->sandbox) || session->files.host.top < 0)
		return INT64_MAX;
	return mirror_host_fd(session->mirror) < 0 ? supervisor->next_scan + SCAN_INTERVAL
	                                           : MAX(supervisor->sync_at, supervisor->next_scan);
}

static int64_t idle_deadline(const struct supervisor *supervisor) {
	return supervisor->call_count > 0
	           ? INT64_MAX
	           : supervisor->used_at +
	                 (int64_t)supervisor->session.definition.idle_ms * MILLISECOND;
}

static int wait_for_events(const struct supervisor *supervisor, struct pollfd *slots) {
	const struct session *session = &supervisor->session;
	const bool is_busy = serve_is_busy(session->sandbox);
	int64_t wake = serve_interest(session->sandbox, slots);
	slots[SLOT_CONTROL] =
		(struct pollfd){ supervisor->call_count < CALLS_MAX ? supervisor->control : -1, POLLIN, 0 };
	slots[SLOT_HOST] = (struct pollfd){ is_busy && supervisor->sync_at == INT64_MAX
		                                    ? mirror_host_fd(session->mirror)
		                                    : -1,
		                                POLLIN, 0 };
	slots[SLOT_DISK] = (struct pollfd){ session->disk.result, POLLIN, 0 };
	for (size_t i = 0; i < supervisor->call_count; i++)
		slots[SLOT_CALLS + i] = (struct pollfd){ supervisor->calls[i].socket, POLLIN, 0 };
	wake = MIN(MIN(wake, next_sync(supervisor)), idle_deadline(supervisor));
	return cancel_poll(slots, SLOT_CALLS + supervisor->call_count,
	                   is_busy ? MIN(wake, session->disk.next_sample) : wake);
}

/* Without its guest, the session stays only until the commands that were running have results. */
static bool is_spent(const struct supervisor *supervisor) {
	for (size_t i = 0; i < supervisor->call_count; i++)
		if (supervisor->calls[i].worker)
			return false;
	return serve_has_lost_guest(supervisor->session.sandbox);
}

static int serve_once(struct supervisor *supervisor, struct error *err) {
	struct session *session = &supervisor->session;
	struct pollfd slots[SLOT_CALLS + CALLS_MAX];
	serve_thaw(session->sandbox);
	if (wait_for_events(supervisor, slots) < 0 || serve_events(session->sandbox, slots, err) < 0)
		return -1;
	const bool has_count = slots[SLOT_DISK].revents != 0;
	if ((has_count ||
	     (serve_is_busy(session->sandbox) && clock_now() >= session->disk.next_sample)) &&
	    disk_sample(&session->disk, has_count, err) < 0)
		return -1;
	if (slots[SLOT_HOST].revents)
		supervisor->sync_at = clock_now() + SYNC_DELAY;
	if (clock_now() >= next_sync(supervisor))
		sync_files(supervisor);
	serve_calls(supervisor, slots + SLOT_CALLS, supervisor->call_count);
	if (slots[SLOT_CONTROL].revents)
		accept_client(supervisor);
	return supervisor->must_stop || is_spent(supervisor) || clock_now() >= idle_deadline(supervisor)
	           ? -1
	           : 0;
}

int supervisor_main(const char *name, session_handler *handle) {
	static struct supervisor supervisor;
	auto_session_store struct session_store store = SESSION_STORE_INIT;
	struct error err;
	supervisor = (struct supervisor){ .handle = handle, .control = -1, .sync_at = INT64_MAX };
	umask(022);
	fcntl(CLIENT_LOCK_FD, F_SETFD, FD_CLOEXEC);
	fcntl(CLIENT_READY_FD, F_SETFD, FD_CLOEXEC);
	const bool has_store = session_store_open(name, &store, &err) == 0;
	const bool is_ready = has_store && session_open(&supervisor.session, &store, true, &err) == 0 &&
	                      (supervisor.control = client_listen(&store, &err)) >= 0;
	file_write_all(CLIENT_READY_FD, (const char *)(is_ready ? &(struct error){ 0 } : &err),
	               sizeof err);
	close(CLIENT_READY_FD);
	for (supervisor.used_at = clock_now(); is_ready && serve_once(&supervisor, &err) == 0;)
		;
	drop_fd(&supervisor.control);
	for (size_t i = 0; i < supervisor.call_count; i++)
		close(supervisor.calls[i].socket);
	if (has_store)
		session_close(&supervisor.session);
	return is_ready ? EXIT_SUCCESS : EXIT_AGENTRUN_ERROR;
}
