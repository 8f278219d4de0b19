/* session diff, apply and revert, and the check before session end. Runs in: a session's worker, or
 * the client if the session is stopped. */
#include <string.h>

#include "base/text/text.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "config/workspace/protected_paths.h"
#include "files/git/gitdir.h"
#include "files/git/ignored.h"
#include "patch.h"
#include "print.h"
#include "report/result_json.h"
#include "session.h"

int session_review_parse(const char *verb, char *const *words, struct review_words *parsed,
                         struct error *err) {
	const bool is_apply = text_equal(verb, "apply"), is_diff = text_equal(verb, "diff");
	const struct cmdline_arg args[] = {
		{ "NAME", .value = &parsed->name },
		{ "PATH", .values = &parsed->paths },
		{ "--json", .flag = &parsed->wants_json },
		{ is_apply || is_diff ? "--trust" : NULL, .values = &parsed->globs },
		{ is_apply ? "--force" : NULL, .flag = &parsed->forces },
		{ 0 },
	};
	const char *stray = cmdline_scan(words, args, DASHES_AFTER_SEPARATOR);
	const bool lacks_path = (parsed->forces || !(is_apply || is_diff)) && parsed->paths.count == 0;
	if (!stray && parsed->name && !lacks_path)
		return 0;
	if (stray)
		error_set(err, ERROR_USAGE, "session %s does not understand %.100s", verb, stray);
	else
		error_set(err, ERROR_USAGE, "session %s needs %s", verb,
		          parsed->name ? "the paths to overwrite; . is all of them" : "the session's name");
	return error_hint(err, "write agentrun session %s NAME %s", verb,
	                  is_apply  ? "[--trust GLOB] [--force] [PATH...]"
	                  : is_diff ? "[--json] [--trust GLOB] [PATH...]"
	                            : "PATH...");
}

void session_review_free(struct review_words *parsed) {
	strlist_free(&parsed->paths);
	strlist_free(&parsed->globs);
}

/* A relative path starts at the top of the workspace, as those in a result do. */
static int add_paths(const struct request *request, const struct strlist *given,
                     struct strlist *paths, struct error *err) {
	for (size_t i = 0; i < given->count; i++) {
		auto_free char *whole = path_absolute(request->workdir, given->items[i]);
		if (*given->items[i] == '\0' || !path_is_within(request->workdir, whole)) {
			error_set(err, ERROR_USAGE, "'%.300s' is not in the session's workspace",
			          given->items[i]);
			return error_hint(err, "give a path from the top of %.300s", request->workdir);
		}
		strlist_add(paths, path_beneath(request->workdir, whole));
	}
	return 0;
}

static int make_order(struct session *session, const char *verb, const struct review_words *parsed,
                      struct order *order, struct error *err) {
	const struct option_row *trust = option_by_name("trust");
	auto_request struct request own = REQUEST_INIT;
	order->kind = text_equal(verb, "apply")    ? ORDER_APPLY
	              : text_equal(verb, "revert") ? ORDER_REVERT
	                                           : ORDER_DIFF;
	order->forces = parsed->forces;
	for (size_t i = 0; i < parsed->globs.count; i++)
		if (trust->set(trust, &own, parsed->globs.items[i], err) < 0)
			return -1;
	protected_paths_outputs(&own);
	order->trusted = strlist_copy(&own.trusted);
	order->guarded = strlist_copy(&own.guarded);
	strlist_add(&order->label, "");
	strlist_adopt(&order->label, xasprintf("agentrun session apply %s", session->store->name));
	return add_paths(&session->request, &parsed->paths, &order->paths, err);
}

static int print_answer(const struct order *order, const struct answer *answer, const char *patch) {
	auto_json cJSON *root = result_json_of_apply(&answer->changes, &answer->hints, &answer->error);
	json_put(root, "conflicts", json_texts(&answer->conflicts));
	if (order->kind == ORDER_APPLY) {
		json_put(root, "applied", json_bool(answer->is_applied));
		json_put(root, "undo", json_bool(answer->has_undo_record));
	}
	if (patch)
		json_put(root, "patch", json_text(patch));
	const int status = print_report(root);
	if (answer->error.code == ERROR_NONE)
		return status;
	print_error(&answer->error);
	return EXIT_AGENTRUN_ERROR;
}

static int print_diff(struct session *session, const struct order *order, bool wants_json,
                      struct answer *answer) {
	auto_buffer struct buffer text = { 0 };
	session_attach_source(session, &answer->changes);
	if (answer->error.code == ERROR_NONE)
		patch_write(&answer->changes, &session->files.host, order->paths.count > 0, &text,
		            &answer->error);
	if (wants_json)
		return print_answer(order, answer, buffer_text(&text));
	for (size_t i = 0; i < answer->hints.count; i++)
		print_notice(answer->hints.items[i]);
	if (answer->error.code == ERROR_NONE)
		return print_text(buffer_text(&text));
	print_error(&answer->error);
	return EXIT_AGENTRUN_ERROR;
}

/* git's own data is held when an apply would refuse it, and is still work that would be lost. */
static int check_nothing_is_lost(struct session *session, const struct order *order,
                                 struct answer *answer) {
	struct change_set *set = &answer->changes;
	auto_free bool *keep = ignored_find(session->files.host.path, set);
	auto_free char *held_edit = NULL;
	for (size_t i = 0; i < set->count; i++) {
		const struct change *change = &set->items[i];
		const bool counts =
			!keep[i] && !S_ISDIR(change->after.mode) && !gitdir_is_object(change->path);
		keep[i] = counts && (!change->held || change->held == HOLD_GIT);
		if (counts && !keep[i] && change->kind == CHANGE_MODIFIED && !held_edit)
			held_edit = xasprintf("Held edits are dropped, such as that to %.300s.", change->path);
	}
	changes_filter(set, keep);
	if (answer->error.code == ERROR_NONE && set->count == 0) {
		if (held_edit && session->supervisor < 0) /* This is the last look. */
			print_notice(held_edit);
		return EXIT_SUCCESS;
	}
	if (answer->error.code == ERROR_NONE)
		error_set(&answer->error, ERROR_CONFLICT,
		          "the session has %zu %s not applied, such as %.200s", set->count,
		          set->count == 1 ? "change that is" : "changes that are",
		          set->items[set->count - 1].path);
	error_hint(&answer->error,
	           "keep its changes with agentrun session %s %s, or drop them with agentrun "
	           "session end %s --force",
	           session->request.workspace ? "apply" : "diff", session->store->name,
	           session->store->name);
	return print_answer(order, answer, NULL);
}

int session_review(struct session *session, const char *verb, char *const *words) {
	__attribute__((cleanup(session_review_free))) struct review_words parsed = { 0 };
	auto_order struct order order = { 0 };
	auto_answer struct answer answer = ANSWER_INIT;
	const bool is_end = text_equal(verb, "end");
	struct error err;
	if (is_end &&
	    session->files.host.top < 0) /* There is nothing that its files could be applied to. */
		return EXIT_SUCCESS;
	if ((!is_end && session_review_parse(verb, words, &parsed, &err) < 0) ||
	    make_order(session, verb, &parsed, &order, &err) < 0)
		return print_failure(&err);
	session_ask(session, &order, &answer);
	if (is_end)
		return check_nothing_is_lost(session, &order, &answer);
	return order.kind == ORDER_DIFF ? print_diff(session, &order, parsed.wants_json, &answer)
	                                : print_answer(&order, &answer, NULL);
}
