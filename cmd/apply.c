#include "files/apply/apply.h"

#include "commands.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "config/settings.h"
#include "config/workspace/protected_paths.h"
#include "files/git/gitdir.h"
#include "files/hold/hold.h"
#include "files/saved.h"
#include "preview.h"
#include "print.h"
#include "report/result_json.h"

struct arguments {
	const char *file, *folder, *policy;
	bool is_dry, no_undo;
	struct request request; /* for --trust and the policy */
};

static int refuse(const char *message, const char *word, struct error *err) {
	error_set(err, ERROR_USAGE, "%s%.100s", message, word);
	error_hint(
		err, "write agentrun apply [--dry-run] [-p POLICY] [--trust GLOB]... [--no-undo] FILE DIR");
	return -1;
}

static int parse(char *const *words, struct arguments *given, struct error *err) {
	const struct option_row *trust = option_by_name("trust");
	auto_strlist struct strlist globs = { 0 };
	const struct cmdline_arg args[] = {
		{ "--dry-run", .flag = &given->is_dry }, { "--no-undo", .flag = &given->no_undo },
		{ "--trust", .values = &globs },         { "--policy", .value = &given->policy },
		{ "-p", .value = &given->policy },       { "FILE", .value = &given->file },
		{ "DIR", .value = &given->folder },      { 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_AFTER_SEPARATOR);
	for (size_t i = 0; i < globs.count; i++)
		if (trust->set(trust, &given->request, globs.items[i], err) < 0)
			return -1;
	if (stray)
		return refuse("apply does not understand ", stray, err);
	return given->folder ? 0 : refuse("apply needs a change set and a folder", "", err);
}

static int preview(const struct apply *apply, struct error *err) {
	const struct change_set *set = apply->set;
	auto_free struct finding *findings = xrealloc(NULL, set->count, sizeof *findings);
	const int outcome =
		hold_check(set, apply->target, false, err) < 0 ? -1 : apply_check(apply, findings, err);
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count; i++) {
		auto_buffer struct buffer text = { 0 };
		if (outcome == 0 && !listed[i]->held && !findings[listed[i] - set->items].is_needed)
			continue;
		preview_line(listed[i], &text);
		const bool is_git_data =
			gitdir_classify(apply->target, listed[i]->path).role == GITDIR_DATA;
		if (listed[i]->held ? listed[i]->held < HOLD_FINAL : !is_git_data)
			preview_diff(set, listed[i], apply->target, &text);
		if (print_text(text.data) != EXIT_SUCCESS)
			return error_set(err, ERROR_IO, "the preview is incomplete");
	}
	return outcome;
}

/* Loads the policy. Of its options, apply uses only no-undo, undo-keep and undo-max. */
static int load_policy(struct arguments *given, struct undo_limits *undo, struct error *err) {
	if (policy_open(&given->request.policy, builtin_policies, given->policy, err) < 0)
		return -1;
	auto_request struct request options = request_copy(&given->request);
	if (settings_from_policy_only(&options, "no-undo undo-keep undo-max", err) < 0)
		return -1;
	*undo = apply_undo_limits(given->no_undo || options.no_undo, options.undo_keep_ms,
	                          options.undo_max_bytes);
	return 0;
}

static int apply_saved(struct arguments *given, struct change_set *set, struct apply *apply,
                       struct error *err) {
	struct request *request = &given->request;
	auto_worktree struct worktree target = WORKTREE_INIT;
	if (worktree_open(given->folder, &target) < 0) {
		error_errno(err, ERROR_USAGE, "open the folder %s", given->folder);
		return error_hint(err, "name the workspace that the changes were made in, or a copy of it");
	}
	if (load_policy(given, &apply->undo, err) < 0 || protected_paths_prepare(request, err) < 0 ||
	    saved_read(given->file, set, err) < 0)
		return -1;
	auto_close int lock = given->is_dry ? -1 : apply_lock(&target, apply->hints, err);
	if (!given->is_dry && lock < 0)
		return -1;
	protected_paths_outputs(request);
	hold_guard(set, given->folder, &request->guarded, &request->named);
	request_hold_changes(request, set, &target);
	auto_free char *command = xasprintf("agentrun apply %s", given->file);
	struct apply own = *apply;
	own.target = &target;
	own.command = command;
	if (given->is_dry)
		return preview(&own, err);
	if (hold_check(set, &target, false, err) < 0 || apply_write(&own, err) < 0)
		return -1;
	apply->has_record = own.has_record;
	return 0;
}

static int report(const struct apply *apply, const struct error *err) {
	auto_json cJSON *root = result_json_of_apply(apply->set, apply->hints, err);
	json_put(root, "applied", json_bool(err->code == ERROR_NONE));
	json_put(root, "undo", json_bool(apply->has_record));
	return print_report(root);
}

int command_apply(char *const *words) {
	struct arguments given = { .policy = "default", .request = REQUEST_INIT };
	auto_changes struct change_set set = CHANGE_SET_INIT;
	auto_strlist struct strlist hints = { 0 };
	struct apply apply = { .set = &set, .hints = &hints };
	struct error err;
	if (parse(words, &given, &err) == 0 && apply_saved(&given, &set, &apply, &err) == 0)
		err = (struct error){ 0 };
	hold_explain(&set, &hints);
	const int status = given.is_dry ? EXIT_SUCCESS : report(&apply, &err);
	for (size_t i = 0; given.is_dry && i < hints.count; i++)
		print_notice(hints.items[i]);
	if (err.code != ERROR_NONE)
		print_error(&err);
	request_free(&given.request);
	return err.code == ERROR_NONE ? status : EXIT_AGENTRUN_ERROR;
}
