#include "config/request.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/text.h"
#include "config/options.h"
#include "config/program/language.h"
#include "config/program/rootfs.h"
#include "config/program/stores.h"
#include "config/program/toolchain.h"
#include "config/secrets.h"
#include "config/workspace/git_setup.h"
#include "config/workspace/masks.h"
#include "config/workspace/protected_paths.h"
#include "config/workspace/workspace.h"
#include "files/hold/hold.h"
#include "spec/layout.h"

struct request request_copy(const struct request *original) {
	struct request copy = *original;
	copy.is_copy = true;
	copy.owned = (struct strlist){ 0 };
	copy.arguments = strlist_copy(&original->arguments);
	copy.inherited = strlist_copy(&original->inherited);
	copy.env_past_lock = strlist_copy(&original->env_past_lock);
	copy.warnings = strlist_copy(&original->warnings);
	for (const struct option_row *option = option_rows; option->name; option++) {
		struct strlist *list = (void *)((char *)&copy + option->field);
		if (option->kind == OPTION_LIST)
			*list = strlist_copy(list);
	}
	return copy;
}

void request_lock(struct request *request) {
	if (!request->is_locked)
		request->ceiling = request->limits;
	request->is_locked = true;
}

static int load_code(struct request *request, struct error *err) {
	if (request->file && request->session.is_started && workspace_has_file(request)) {
		auto_close int fd = workspace_open_in_session(request, err);
		return fd < 0 ? -1 : source_from_open_file(&request->source, fd, request->file, err);
	}
	if (request->file && request->is_locked) {
		auto_close int fd = workspace_open_file(request, err);
		return fd < 0 ? -1 : source_from_open_file(&request->source, fd, request->file, err);
	}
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
	for (size_t i = 0; i < request->given_count && request->source.place == SOURCE_IN_WORKDIR;
	     i++) {
		if (text_equal(request->given[i].path, request->source.name)) {
			error_set(err, ERROR_USAGE, "the code is saved as %s, and so is one of the files",
			          request->source.name);
			return error_hint(err, "give that file another name, or run it as a command");
		}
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

const char *request_variable(const struct request *request, const char *name) {
	for (size_t i = 0; i < request->env.count; i++) {
		const char *entry = request->env.items[i];
		if (text_starts_with(entry, name) && entry[strlen(name)] == '=')
			return entry + strlen(name) + 1;
	}
	return "";
}

void request_set_variable(struct request *request, char *entry) {
	struct strlist *env = &request->env;
	const size_t prefix = strcspn(entry, "=") + 1;
	for (size_t i = 0; i < env->count; i++) {
		if (strncmp(env->items[i], entry, prefix) == 0) {
			free(env->items[i]);
			env->items[i] = entry;
			return;
		}
	}
	strlist_adopt(env, entry);
}

static void extend_search_path(struct request *request, const char *name, const char *folder) {
	const char *value = request_variable(request, name);
	request_set_variable(request, xasprintf("%s=%s%s%s", name, value, *value ? ":" : "", folder));
}

static void extend_for_code(struct request *request) {
	/* Code that is stored outside the workspace should still import the workspace's modules. */
	if (request->source.place == SOURCE_APART) {
		auto_free char *modules = xasprintf("%s/node_modules", request->workdir);
		extend_search_path(request, "PYTHONPATH", request->workdir);
		extend_search_path(request, "NODE_PATH", modules);
	}
}

static void extend_for_plots(struct request *request) {
	if (text_equal(request_variable(request, "MPLBACKEND"), "module://agentrun_plots"))
		extend_search_path(request, "PYTHONPATH", LAYOUT_PYTHON_MODULES);
}

static int prepare_shell(struct request *request, struct error *err) {
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_set(err, ERROR_USAGE, "agentrun shell needs a terminal");
		return error_hint(err, "for a script, use agentrun -l bash");
	}
	if (text_equal(request_variable(request, "TERM"), "dumb") && getenv("TERM"))
		request_set_variable(request, xasprintf("TERM=%s", getenv("TERM")));
	strlist_add(&request->argv, rootfs_has_program(request, "/bin/bash") ? "/bin/bash" : "/bin/sh");
	request->stdin_path = "-";
	return 0;
}

static int prepare_backend(struct request *request, struct error *err) {
	const struct backend_options options = {
		.isolation = request->isolation,
		.runtime = request->runtime_name,
		.kernel = request->kernel,
		.accelerator = request->accelerator,
		.network = &request->network,
		.image = request->image.root ? &request->image : NULL,
	};
	if (backend_prepare(&options, &request->runtime, err) < 0)
		return -1;
	/* An overlay can rename a folder only with init's help, and a guest's init gives none.
	 */
	if (request->runtime.path && (request->workspace || request->works_in_image) &&
	    request->workspace_mode == WORKSPACE_AUTO)
		request->workspace_mode = WORKSPACE_COPY;
	const char *tmpdir = request->runtime.sessions_tmpdir;
	if (tmpdir && request->session.name && *request_variable(request, "TMPDIR") == '\0')
		request_set_variable(request, xasprintf("TMPDIR=%s", tmpdir));
	return 0;
}

int request_prepare(struct request *request, struct error *err) {
	if (request->session.name && !request->session.is_started) {
		error_set(err, ERROR_USAGE, "-s names a session, and this would be a one-shot run");
		return error_hint(err, "put -s NAME first");
	}
	if (request->session.repl) {
		error_set(err, ERROR_USAGE, "--repl needs a session");
		return error_hint(err, "run agentrun session start NAME, and add -s NAME");
	}
	if (rootfs_prepare(request, err) < 0 ||
	    (request->is_shell && prepare_shell(request, err) < 0) || prepare_stdin(request, err) < 0 ||
	    workspace_prepare(request, err) < 0 || protected_paths_prepare(request, err) < 0 ||
	    prepare_commands(request, err) < 0 || toolchain_prepare(request, err) < 0 ||
	    masks_hide_state(request, err) < 0 || cases_prepare(request, err) < 0 ||
	    protected_paths_check_key(request, err) < 0 ||
	    network_prepare(&request->network, &request->network_options, err) < 0 ||
	    secrets_set_variables(request, err) < 0 || prepare_backend(request, err) < 0)
		return -1;
	extend_for_code(request);
	extend_for_plots(request);
	stores_prepare(request);
	git_setup_load_settings(request);
	if (request->grants.count <= GRANTS_MAX)
		return 0;
	error_set(err, ERROR_USAGE, "the run needs %zu mounts and inputs, and %d is the limit",
	          request->grants.count, GRANTS_MAX);
	return error_hint(err, "give a folder instead of each file in it");
}

int request_prepare_files(struct request *request, struct error *err) {
	if (rootfs_prepare(request, err) < 0 || workspace_prepare(request, err) < 0 ||
	    protected_paths_prepare(request, err) < 0)
		return -1;
	return masks_hide_state(request, err);
}

int request_prepare_command(struct request *request, struct error *err) {
	workspace_choose_start(request);
	if ((request->is_shell && prepare_shell(request, err) < 0) || prepare_stdin(request, err) < 0 ||
	    prepare_commands(request, err) < 0 || secrets_check_command(request, err) < 0)
		return -1;
	extend_for_code(request);
	return 0;
}

void request_hold_changes(const struct request *request, struct change_set *set,
                          const struct worktree *target) {
	struct hold_lists lists = { .trusted = &request->trusted };
	if (set->count == 0)
		return;
	policy_collect(&request->policy, "hold", "harmless", &lists.harmless);
	policy_collect(&request->policy, "hold", "names", &lists.names);
	policy_collect(&request->policy, "hold", "whole", &lists.whole);
	hold_judge(set, target, &lists);
	strlist_free(&lists.harmless);
	strlist_free(&lists.names);
	strlist_free(&lists.whole);
}

void request_free(struct request *request) {
	struct strlist *const lists[] = {
		&request->arguments,     &request->env,      &request->compile,
		&request->argv,          &request->inputs,   &request->read_only,
		&request->tools,         &request->hidden,   &request->shown,
		&request->trusted,       &request->masks,    &request->inherited,
		&request->owned,         &request->guarded,  &request->named,
		&request->env_past_lock, &request->warnings, &request->allowed_rootfs,
	};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_free(lists[i]);
	for (size_t i = 0; i < request->given_count; i++) {
		free(request->given[i].path);
		buffer_free(&request->given[i].bytes);
	}
	free(request->given);
	free(request->command_path);
	free(request->workdir);
	free(request->start_dir);
	free(request->base);
	backend_free_runtime(&request->runtime);
	strlist_free(&request->credentials.patterns);
	strlist_free(&request->credentials.examples);
	image_free(&request->image);
	cases_free(&request->cases);
	network_free(&request->network, &request->network_options);
	git_settings_free(&request->git);
	grants_free(&request->grants);
	source_free(&request->source);
	strlist_free(&request->service.preload);
	if (!request->is_copy)
		policy_free(&request->policy);
	drop_fd(&request->stdin_fd);
}
