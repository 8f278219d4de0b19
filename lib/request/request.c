#include "request/request.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "request/language.h"

static int load_code(struct request *request, struct error *err) {
	if (request->file)
		return source_from_file(&request->source, request->file, err);
	if (request->code)
		return source_from_text(&request->source, request->code, err);
	return source_from_stdin(&request->source, err);
}

static int prepare_commands(struct request *request, struct error *err) {
	if (request->language || request->file) {
		/* First, so that a misspelt language is not reported only after reading the code. */
		if (request->language && language_check(&request->policy, request->language, err) < 0)
			return -1;
		if (load_code(request, err) < 0 || language_plan(request, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < request->arguments.count; i++)
		strlist_add(&request->argv, request->arguments.items[i]);
	return 0;
}

static int open_stdin_file(struct request *request, struct error *err) {
	const char *path = request->stdin_path;
	struct stat info;
	/* Without O_NONBLOCK, opening a FIFO would wait for its writer, with no deadline. */
	request->stdin_fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (request->stdin_fd < 0 || fstat(request->stdin_fd, &info) < 0) {
		error_errno(err, ERROR_USAGE, "open the --stdin file %s", path);
		return error_hint(err, "check the path, or use -n for no input");
	}
	if (S_ISDIR(info.st_mode)) {
		error_set(err, ERROR_USAGE, "the --stdin file %.400s is a folder", path);
		return error_hint(err, "name a file in it");
	}
	return 0;
}

static int prepare_stdin(struct request *request, struct error *err) {
	const bool named = request->stdin_path && !text_equal(request->stdin_path, "-");
	if (request->no_stdin && request->stdin_path) {
		error_set(err, ERROR_USAGE, "-n and --stdin contradict each other");
		return error_hint(err, "give one of them");
	}
	if (named)
		return open_stdin_file(request, err);
	const bool holds_code = request->language && !request->code && !request->file;
	if (request->no_stdin || holds_code || (!request->stdin_path && isatty(STDIN_FILENO)))
		return 0;
	request->stdin_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	return request->stdin_fd < 0 ? error_host(err, "take standard input") : 0;
}

int request_prepare(struct request *request, struct error *err) {
	return prepare_stdin(request, err) < 0 ? -1 : prepare_commands(request, err);
}

void request_free(struct request *request) {
	strlist_free(&request->arguments);
	strlist_free(&request->env);
	strlist_free(&request->compile);
	strlist_free(&request->argv);
	source_free(&request->source);
	policy_free(&request->policy);
	drop_fd(&request->stdin_fd);
}
