#include "service/worker.h"

#include <string.h>
#include <sys/socket.h>

#include "base/cancel.h"
#include "base/io/file.h"
#include "config/settings.h"
#include "service/run.h"
#include "service/warm.h"

static void receive(int server, void *bytes, size_t size) {
	if (size > 0 && (cancel_signal() || recv(server, bytes, size, MSG_WAITALL) != (ssize_t)size))
		_exit(EXIT_AGENTRUN_ERROR);
}

static struct job receive_job(int server) {
	struct job_header header;
	receive(server, &header, sizeof header);
	const struct buffer text = { xrealloc(NULL, header.size + 1, 1), header.size, header.size + 1 };
	receive(server, text.data, text.size);
	text.data[text.size] = '\0';
	return (struct job){ header.label, text };
}

/* `label` is static because the request keeps pointers into it until the next job. */
static int read_job(int server, const struct service *service, struct request *request,
                    struct error *err) {
	static struct label label;
	const enum format format = request->format;
	size_t fault_at;
	const struct job job = receive_job(server);
	auto_buffer struct buffer text = job.message;
	label = job.label;
	auto_json cJSON *message = json_read(&text, JSON_MESSAGE, &fault_at, err);
	int outcome = message ? settings_from_request(
								request, service->find_request(message, &request->warnings), err)
	                      : -1;
	explicit_bzero(text.data, text.size); /* It may hold expected answers. */
	job_label(request, &label);
	if (outcome == 0 && request->format != format) {
		error_set(err, ERROR_USAGE, "a request cannot choose the format of its answer");
		outcome = error_hint(err, "leave \"format\" out");
	}
	request->format = format;
	return outcome < 0 ? -1 : request_prepare(request, err);
}

/* A failure is ignored: the server then sees a worker that died. */
static void send_answer(int server, struct result_summary summary, const struct buffer *text) {
	const struct answer_header header = { summary, text->size };
	auto_buffer struct buffer reply = { 0 };
	buffer_add(&reply, &header, sizeof header);
	buffer_add(&reply, text->data, text->size);
	file_write_all(server, reply.data, reply.size);
}

static _Noreturn void answer(int server, const struct service *service,
                             const struct request *request, const struct result *result,
                             struct sandbox *used) {
	const struct result_summary summary = { result->status, result->signal,
		                                    result_exit_status(result),
		                                    result->enforced.built ? 0 : result->error.errnum,
		                                    result->log_failure };
	struct buffer text = { 0 };
	service->answer(request, result, &text);
	send_answer(server, summary, &text);
	sandbox_destroy(used);
	_exit(EXIT_SUCCESS);
}

static _Noreturn void work_cold(int server, const struct template *template,
                                struct request *request, const struct service *service) {
	struct result result;
	struct error err;
	result_start(&result);
	if (read_job(server, service, request, &err) < 0) {
		result_fail(&result, &err);
		answer(server, service, request, &result, NULL);
	}
	if (template && warm_template_suits(template, request))
		request->template = template;
	struct sandbox *used = run_execute_cold(request, &result);
	answer(server, service, request, &result, used);
}

static _Noreturn void forward(int server, const struct request *request,
                              const struct service *service) {
	const struct job job = receive_job(server);
	struct buffer text = { 0 };
	const struct result_summary summary = { .exit_status = service->forward(request, &job, &text) };
	send_answer(server, summary, &text);
	_exit(EXIT_SUCCESS);
}

static void send_status(int server, struct worker_status status) {
	/* A failure is ignored: if the server is gone, the next read reports it. */
	file_write_all(server, (const char *)&status, sizeof status);
}

static _Noreturn void work_warm(int server, const struct template *template,
                                const struct request *original, const struct service *service) {
	struct worker_status status = { .kind = WORKER_FAILED };
	struct warm *warm = warm_up(original, template, &status.cause);
	if (!warm) {
		send_status(server, status);
		_exit(EXIT_AGENTRUN_ERROR);
	}
	for (status.kind = WORKER_READY; send_status(server, status), warm_await(warm, server);
	     status.kind = WORKER_DECLINED) {
		auto_request struct request request = request_copy(original);
		struct result result;
		struct error err;
		result_start(&result);
		warm_share_placeholders(warm, &request);
		if (read_job(server, service, &request, &err) < 0 || !warm_suits(warm, &request))
			continue;
		send_status(server, (struct worker_status){ .kind = WORKER_TAKEN });
		struct sandbox *used = warm_execute(warm, &request, &result);
		answer(server, service, &request, &result, used);
	}
	warm_discard(warm);
	_exit(EXIT_SUCCESS);
}

static _Noreturn void keep_template(int server, const struct request *original) {
	struct worker_status status = { .kind = WORKER_FAILED };
	const size_t forks = (original->service.jobs ?: 1) + original->service.warm;
	struct warm *warm = warm_up_template(original, forks, &status.template, &status.cause);
	if (!warm) {
		send_status(server, status);
		_exit(EXIT_AGENTRUN_ERROR);
	}
	struct fd_list fds = { .count = TEMPLATE_FD_COUNT };
	memcpy(fds.fds, status.template.fds, sizeof status.template.fds);
	status.kind = WORKER_READY;
	fd_list_send(server, &status, sizeof status, &fds);
	drop_fd(&status.template.fds[TEMPLATE_SOCKET]);
	warm_await_end(warm);
	warm_discard(warm);
	_exit(EXIT_SUCCESS);
}

void worker_main(int server, enum worker_kind kind, const struct template *template,
                 struct request *request, const struct service *service) {
	if (service->forward)
		forward(server, request, service);
	if (kind == WORKER_KEEPER)
		keep_template(server, request);
	if (kind == WORKER_WARM)
		work_warm(server, template, request, service);
	work_cold(server, template, request, service);
}
