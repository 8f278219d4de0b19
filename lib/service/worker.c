#include "service/worker.h"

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
	int outcome =
		message ? settings_from_request(request, service->find_request(message), err) : -1;
	job_label(request, &label);
	if (outcome == 0 && request->format != format) {
		error_set(err, ERROR_USAGE, "a request cannot choose the format of its answer");
		outcome = error_hint(err, "leave \"format\" out");
	}
	request->format = format;
	return outcome < 0 ? -1 : request_prepare(request, err);
}

static _Noreturn void answer(int server, const struct service *service,
                             const struct request *request, const struct result *result) {
	const struct result_summary summary = { result->status, result->signal,
		                                    result_exit_status(result),
		                                    result->enforced.built ? 0 : result->error.errnum,
		                                    result->log_failure };
	struct buffer reply = { 0 };
	buffer_add(&reply, &summary, sizeof summary);
	service->answer(request, result, &reply);
	_exit(file_write_all(server, reply.data, reply.size) < 0 ? EXIT_AGENTRUN_ERROR : EXIT_SUCCESS);
}

static _Noreturn void work_cold(int server, struct request *request,
                                const struct service *service) {
	struct result result;
	struct error err;
	result_start(&result);
	if (read_job(server, service, request, &err) == 0)
		run_execute(request, &result);
	else
		result_fail(&result, &err);
	answer(server, service, request, &result);
}

static _Noreturn void forward(int server, const struct request *request,
                              const struct service *service) {
	const struct job job = receive_job(server);
	struct buffer text = { 0 };
	const struct result_summary summary = { .exit_status = service->forward(request, &job, &text) };
	const bool is_sent = file_write_all(server, (const char *)&summary, sizeof summary) == 0 &&
	                     file_write_all(server, text.data, text.size) == 0;
	_exit(is_sent ? EXIT_SUCCESS : EXIT_AGENTRUN_ERROR);
}

static void send_status(int server, struct worker_status status) {
	/* A failure is ignored: if the server is gone, the next read reports it. */
	file_write_all(server, (const char *)&status, sizeof status);
}

static _Noreturn void work_warm(int server, const struct request *original,
                                const struct service *service) {
	struct worker_status status = { .kind = WORKER_FAILED };
	struct warm *warm = warm_up(original, &status.cause);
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
		warm_execute(warm, &request, &result);
		answer(server, service, &request, &result);
	}
	warm_discard(warm);
	_exit(EXIT_SUCCESS);
}

void worker_main(int server, bool is_warm, struct request *request, const struct service *service) {
	if (service->forward)
		forward(server, request, service);
	if (is_warm)
		work_warm(server, request, service);
	work_cold(server, request, service);
}
