#include "config/spec.h"

#include <string.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/sections.h"
#include "config/workspace/git_setup.h"
#include "sandbox/files/mount_sources.h"

struct sandbox_spec spec_from_request(const struct request *request, const char *id) {
	const struct policy *policy = &request->policy;
	struct sandbox_spec spec = {
		.id = id,
		.tenant = request->tenant,
		.request_id = request->request_id,
		.limits = request->limits,
		.cgroup = request->cgroup,
		.is_strict = request->strict,
		.runtime = request->runtime,
		.base = request->base,
		.base_is_image = request->image.root != NULL,
		.skeleton = builtin_skeleton,
		.git = &request->git,
		.workdir = request->workdir,
		.has_workspace = request->workspace || request->works_in_image,
		.workspace_mode = request->workspace_mode,
		.grants = request->grants,
		.masks = &request->masks,
		.credentials = &request->credentials,
		.given = request->given,
		.given_count = request->given_count,
		.expects_git = request->workspace && (request->is_shell || git_setup_is_used(request)),
		.tracks_moves = request->applies || request->save_path,
		.hashes_inputs = request->audit_log != NULL,
		.filters = &policy->filters,
		.network = request->network,
		.has_terminal = request->is_shell,
		.template = request->template,
	};
	spec.copies_base = mount_sources_must_copy_base(&spec);
	policy_collect(policy, "base", "show", &spec.base_shown);
	policy_collect(policy, "base", "generated", &spec.base_generated);
	policy_collect(policy, "base", "hide", &spec.base_hidden);
	if (request->cases.folder && path_is_within("/usr", request->cases.folder))
		strlist_add(&spec.base_hidden, request->cases.folder);
	if (!policy->filters.by_mode[0].code) {
		spec.calls = xcheck(calloc(1, sizeof *spec.calls));
		sections_collect_calls(policy, spec.calls);
	}
	return spec;
}

void spec_free(struct sandbox_spec *spec) {
	strlist_free(&spec->base_shown);
	strlist_free(&spec->base_generated);
	strlist_free(&spec->base_hidden);
	if (spec->calls)
		filter_free_lists(spec->calls);
	free(spec->calls);
}

static int64_t timeout_of(const struct request *request) {
	const uint64_t milliseconds = request->limits.timeout_ms;
	return milliseconds > 0 ? (int64_t)milliseconds * MILLISECOND : INT64_MAX;
}

/* A session's init stays in the previous command's folder. */
static char *start_dir_of(const struct request *request) {
	return request->start_dir ?: request->session.is_started ? request->workdir : NULL;
}

struct command spec_compile_command(const struct request *request) {
	return (struct command){
		.argv = request->compile,
		.env = request->env,
		.path = request->command_path,
		.cwd = start_dir_of(request),
		.timeout = timeout_of(request),
		.flags = COMMAND_NO_STDIN, /* The compiler must not consume the program's input. */
	};
}

struct command spec_run_command(const struct request *request) {
	return (struct command){
		.argv = request->argv,
		.env = request->env,
		.path = request->compile.count == 0 ? request->command_path : NULL,
		.cwd = start_dir_of(request),
		.timeout = timeout_of(request),
		.flags = (request->session.is_started ? 0U : COMMAND_LAST) |
		         (request->is_shell ? COMMAND_TERMINAL : 0U) |
		         (request->session.repl ? COMMAND_INTERRUPTIBLE : 0U),
	};
}

int spec_explain_missing(const struct request *request, const char *name, struct error *err) {
	if (request->base && !strpbrk(name, " |;&")) {
		error_set(err, ERROR_NOT_FOUND, "command not found in the --rootfs: %.400s", name);
		return error_hint(err, "only that system's own programs are there, on its PATH: %.300s",
		                  request_variable(request, "PATH"));
	}
	if (request->session.is_started && !strpbrk(name, " |;&/")) {
		error_set(err, ERROR_NOT_FOUND, "command not found in the session: %.400s", name);
		return error_hint(err,
		                  "give its path, or -e PATH=...; a program of yours outside /usr needs "
		                  "--tool NAME at the session's start");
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
