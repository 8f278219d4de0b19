#include "service/child.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io/fd_list.h"
#include "base/io/file.h"

int child_spawn(struct child *child, const struct spawner *spawner, enum worker_kind kind,
                const struct template *template, struct error *err) {
	*child = CHILD_INIT;
	const pid_t pid = spawner_spawn(spawner, kind, template, &child->socket, err);
	child->pid = pid < 0 ? 0 : pid;
	return pid < 0 ? -1 : 0;
}

int child_send_job(const struct child *child, const struct job *job) {
	const struct job_header header = { job->label, job->message.size };
	if (file_write_all(child->socket, (const char *)&header, sizeof header) < 0)
		return -1;
	return file_write_all(child->socket, job->message.data, job->message.size);
}

/* A status is far smaller than a socket's buffer, so it arrives in one piece. */
struct worker_status child_receive_status(const struct child *child) {
	struct worker_status status;
	struct fd_list fds = { 0 };
	if (fd_list_receive(child->socket, &status, sizeof status, &fds) == 0) {
		memcpy(status.template.fds, fds.fds, sizeof status.template.fds);
		return status;
	}
	fd_list_close(&fds);
	status.kind = WORKER_FAILED;
	error_set(&status.cause, ERROR_HOST, "the supervisor of a warm sandbox died");
	return status;
}

static bool has_whole_answer(const struct buffer *reply, struct answer_header *header) {
	if (reply->size < sizeof *header)
		return false;
	memcpy(header, reply->data, sizeof *header);
	return reply->size - sizeof *header == header->size;
}

bool child_read_answer(struct child *child) {
	struct answer_header header;
	char chunk[65536];
	if (has_whole_answer(&child->reply, &header))
		return false;
	const ssize_t size = TEMP_FAILURE_RETRY(read(child->socket, chunk, sizeof chunk));
	if (size > 0)
		buffer_add(&child->reply, chunk, (size_t)size);
	return size > 0 && !has_whole_answer(&child->reply, &header);
}

bool child_take_answer(struct child *child, struct result_summary *summary, struct buffer *answer) {
	struct answer_header header;
	while (child_read_answer(child))
		;
	const bool is_whole = has_whole_answer(&child->reply, &header);
	if (is_whole) {
		*summary = header.summary;
		buffer_add(answer, child->reply.data + sizeof header, header.size);
	}
	buffer_free(&child->reply);
	return is_whole;
}

void child_cancel(const struct child *child) {
	if (child->pid > 0)
		kill(child->pid, SIGTERM);
}

void child_reap(struct child *child) {
	if (child->pid == 0)
		return;
	drop_fd(&child->socket);
	(void)TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	buffer_free(&child->reply);
	*child = CHILD_INIT;
}
