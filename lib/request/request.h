/* request.h: everything that one run is asked to do. Runs in: the supervisor; the caller is
 * trusted. Plain strings point into the command line or the policy. */
#pragma once

#include "request/limits.h"
#include "request/policy.h"
#include "request/source.h"

enum format { FORMAT_JSON, FORMAT_RAW };

struct request {
	/* What was asked for. */
	const char *language;
	const char *code;
	const char *file;
	struct strlist arguments; /* FILE's, or else the whole command */
	struct strlist env;       /* NAME=VALUE, each name once */
	struct limits limits;
	bool strict;
	const char *cgroup;
	const char *stdin_path;
	bool no_stdin;
	const char *tenant;
	const char *request_id;
	enum format format;
	const char *result_path;
	const char *policy_name;
	struct policy policy;

	/* What request_prepare makes of it. */
	struct source source;
	struct strlist compile; /* empty unless the language is compiled */
	struct strlist argv;
	int stdin_fd; /* -1 for no input */
};

#define REQUEST_INIT ((struct request){ .stdin_fd = -1 })

/* Reads the code, opens the input and settles the commands. */
int request_prepare(struct request *request, struct error *err);
void request_free(struct request *request);

#define auto_request __attribute__((cleanup(request_free)))
