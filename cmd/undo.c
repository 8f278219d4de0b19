/* undo: takes back the latest apply to a folder, or lists the applies that can be taken back. */
#include "files/apply/undo.h"

#include "base/clock.h"
#include "commands.h"
#include "config/cmdline.h"
#include "print.h"
#include "report/changes_json.h"
#include "report/result_json.h"

static int parse(char *const *words, const char **folder, bool *lists, struct error *err) {
	const struct cmdline_arg args[] = {
		{ "--list", .flag = lists },
		{ "DIR", .value = folder },
		{ 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_AFTER_SEPARATOR);
	if (!stray)
		return 0;
	error_set(err, ERROR_USAGE, "undo does not understand %.100s", stray);
	return error_hint(err, "write agentrun undo [--list] [DIR]");
}

static cJSON *apply_json(const struct journal *journal) {
	cJSON *item = json_object();
	json_put(item, "time",
	         json_time((struct timespec){ journal->time / SECOND, journal->time % SECOND }));
	json_put(item, "id", json_text_or_null(journal->run_id));
	json_put(item, "command", json_text(journal->command));
	for (enum change_kind kind = 0; kind < COUNT_OF(journal->counts); kind++)
		json_put(item, changes_kind_name(kind), json_count(journal->counts[kind]));
	return item;
}

static int list(const struct worktree *target) {
	__attribute__((cleanup(undo_history_free))) struct undo_history history = { 0 };
	auto_json cJSON *root = json_object();
	struct error err;
	if (undo_list(target, &history, &err) < 0)
		return print_failure(&err);
	json_put(root, "schema", json_count(1));
	json_put(root, "status", json_text("ok"));
	cJSON *applies = json_put(root, "applies", json_array());
	for (size_t i = 0; i < history.count; i++)
		json_push(applies, apply_json(&history.heads[i]));
	return print_report(root);
}

static int undo_apply(const struct worktree *target) {
	auto_journal struct journal undone = { 0 };
	auto_changes struct change_set set = CHANGE_SET_INIT;
	auto_strlist struct strlist hints = { 0 };
	struct error err;
	const bool is_done = undo_latest(target, &undone, &set, &hints, &err) == 0;
	if (is_done)
		err = (struct error){ 0 };
	auto_json cJSON *root = result_json_of_apply(&set, &hints, &err);
	json_put(root, "undone", is_done ? apply_json(&undone) : json_null());
	const int status = print_report(root);
	if (!is_done)
		print_error(&err);
	return is_done ? status : EXIT_AGENTRUN_ERROR;
}

int command_undo(char *const *words) {
	auto_worktree struct worktree target = WORKTREE_INIT;
	const char *folder = NULL;
	bool lists = false;
	struct error err;
	if (parse(words, &folder, &lists, &err) < 0)
		return print_failure(&err);
	if (worktree_open(folder ?: ".", &target) == 0)
		return lists ? list(&target) : undo_apply(&target);
	error_errno(&err, ERROR_USAGE, "open the folder %s", folder ?: ".");
	error_hint(&err, "name the folder that -w named");
	return print_failure(&err);
}
