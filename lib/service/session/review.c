/* review.c: lists, applies and reverts a session's changes. Runs in: its supervisor, or a client
 * that has opened it while it is stopped. */
#include <fcntl.h>
#include <string.h>

#include "base/text/escape.h"
#include "files/apply/apply.h"
#include "files/hold/hold.h"
#include "sandbox/serve.h"
#include "service/session/advice.h"
#include "service/session/selection.h"
#include "service/session/session.h"

enum { CONFLICTS_LISTED = 100 };

static void add_all(struct strlist *to, const struct strlist *from) {
	for (size_t i = 0; i < from->count; i++)
		strlist_add(to, from->items[i]);
}

static int list_pending(struct session *session, const struct order *order, bool for_writing,
                        struct change_set *set, struct error *err) {
	struct request request = session->request; /* It borrows all but these two lists. */
	auto_strlist struct strlist trusted = strlist_copy(&request.trusted),
								guarded = strlist_copy(&request.guarded);
	add_all(&trusted, &order->trusted);
	add_all(&guarded, &order->guarded);
	request.trusted = trusted;
	if (mirror_list_pending(session->mirror, for_writing, set, err) < 0)
		return -1;
	if (request.workspace)
		hold_guard(set, request.workdir, &guarded, &request.named);
	request_hold_changes(&request, set, &session->files.host);
	return 0;
}

static int write_to_host(struct session *session, const struct order *order, struct change_set *set,
                         struct answer *answer) {
	const struct request *request = &session->request;
	struct error *err = &answer->error;
	struct apply apply = {
		.set = set,
		.target = &session->files.host,
		.undo = apply_undo_limits(request->no_undo, request->undo_keep_ms, request->undo_max_bytes),
		.run_id = order->label.items[0],
		.command = order->label.items[1],
		.hints = &answer->hints,
	};
	for (size_t i = 0; i < set->count; i++) {
		struct change *change = &set->items[i];
		change->raced &= !order->forces;
		if (change->raced && !change->held && !S_ISDIR(change->before.mode)) {
			auto_free char *choices = advice_for_conflict(session, change->path);
			error_set(err, ERROR_CONFLICT,
			          "%.300s has changed on the host and in the session, so nothing was written",
			          change->path);
			return error_hint(err, "%s", choices);
		}
	}
	if (hold_check_kept(set, apply.target, err) < 0)
		return advice_for_held(session, err);
	if (apply_changes(&apply, err) < 0)
		return -1;
	mirror_note_applied(session->mirror, set);
	answer->is_applied = true;
	answer->has_undo_record = apply.has_record;
	if (order->paths.count == 0)
		session->apply_is_due = false;
	return mirror_sync(session->mirror, false, &answer->hints, err);
}

/* git's data may hold a copy of a held file, whether or not that file is named too. */
static int select_for_apply(const struct session *session, const struct order *order,
                            struct change_set *set, struct answer *answer) {
	if (selection_names_git(order) &&
	    hold_check_kept(set, &session->files.host, &answer->error) < 0)
		return advice_for_held(session, &answer->error);
	return selection_keep(order, &session->files.host, set, answer);
}

/* The hold rules read files that the apply then reads again, so nothing may change in between. */
static int apply(struct session *session, const struct order *order, struct change_set *set,
                 struct answer *answer) {
	struct error *err = &answer->error;
	if (!session->request.workspace) {
		error_set(err, ERROR_USAGE, "the session has no workspace on the host to apply to");
		return error_hint(err, "agentrun session diff prints its changes as a patch");
	}
	if (session->sandbox && serve_freeze(session->sandbox, err) < 0)
		return -1;
	const bool is_done =
		mirror_sync(session->mirror, order->kind == ORDER_APPLY, &answer->hints, err) == 0 &&
		list_pending(session, order, true, set, err) == 0 &&
		select_for_apply(session, order, set, answer) == 0 &&
		write_to_host(session, order, set, answer) == 0;
	if (session->sandbox)
		serve_thaw(session->sandbox);
	return is_done ? 0 : -1;
}

/* Whether a change is held depends on the other pending ones, such as its folder's. */
static void copy_holds(const struct change_set *pending, struct change_set *news) {
	for (struct change *change = news->items; change < news->items + news->count; change++) {
		const struct change *judged = changes_find(pending, change->path);
		change->held = judged ? judged->held : HOLD_NONE;
		change->held_length = judged ? judged->held_length : 0;
	}
}

/* A command that changed nothing is not blamed for an earlier one's changes that still cannot be
 * applied. */
static int apply_after_command(struct session *session, const struct order *order,
                               struct change_set *pending, struct answer *answer) {
	const bool has_news = answer->changes.count > 0;
	struct error *err = &answer->error;
	answer->is_applied = !session->apply_is_due;
	if (answer->is_applied)
		return 0;
	if (disk_is_full(&session->disk)) {
		error_set(err, ERROR_IO, "the session is at its cap on files, so some may be cut short");
		error_hint(err, "remove files in the session, and the rest is applied");
	} else if (apply(session, order, pending, answer) == 0) {
		return 0;
	}
	if (has_news)
		return -1;
	strlist_adopt(&answer->hints, xasprintf("Earlier changes are still not applied: %s; %s.",
	                                        err->message, err->hint));
	return 0;
}

static int list_news(struct session *session, struct answer *answer) {
	if (mirror_sync(session->mirror, false, &answer->hints, &answer->error) < 0 ||
	    mirror_list_news(session->mirror, RESULT_LIST_MAX, &answer->changes, &answer->error) < 0)
		return -1;
	session->apply_is_due |= answer->changes.count > 0;
	return 0;
}

static int settle_news(struct session *session, const struct order *order, struct answer *answer) {
	auto_changes struct change_set pending = CHANGE_SET_INIT;
	struct change_set *news = &answer->changes;
	const int outcome =
		session->request.applies ? apply_after_command(session, order, &pending, answer) : 0;
	if (news->count > 0 && pending.count == 0)
		list_pending(session, order, false, &pending, &(struct error){ 0 }); /* Only for `held`. */
	copy_holds(&pending, news);
	if (session->request.applies)
		hold_explain(news, &answer->hints);
	return outcome;
}

static int finish_command(struct session *session, const struct order *order,
                          struct answer *answer) {
	struct error lost;
	if (order->is_stuck)
		serve_kill_all(session->sandbox);
	add_all(&answer->hints, &session->hints);
	strlist_free(&session->hints);
	session->is_restarted = false;
	int outcome = list_news(session, answer);
	const int counted = disk_check(&session->disk, &answer->changes, &lost);
	if (outcome == 0)
		outcome = settle_news(session, order, answer);
	if (counted < 0 || serve_collect(session->sandbox, &answer->report, &lost) < 0) {
		answer->error = outcome < 0 ? answer->error : lost;
		session->must_restart = true;
		outcome = -1;
	}
	answer->memory_kills = serve_memory_kills(session->sandbox);
	if (serve_has_lost_guest(session->sandbox))
		strlist_add(&answer->hints, "The session's guest has ended, and all its processes with it. "
		                            "Its files are kept, and the next command starts it again.");
	return outcome;
}

/* A file that is being written could not be hashed. If nothing can be paused, the list is still
 * safe to make. */
static int list_named(struct session *session, const struct order *order, struct answer *answer) {
	if (session->sandbox)
		serve_freeze(session->sandbox, &answer->error);
	if (mirror_sync(session->mirror, true, &answer->hints, &answer->error) < 0 ||
	    list_pending(session, order, order->kind == ORDER_DIFF, &answer->changes, &answer->error) <
	        0)
		return -1;
	return selection_keep(order, &session->files.host, &answer->changes, answer);
}

static int carry_out(struct session *session, const struct order *order, struct answer *answer) {
	if (order->kind == ORDER_FINISH)
		return finish_command(session, order, answer);
	if (order->kind == ORDER_APPLY) {
		const int outcome = apply(session, order, &answer->changes, answer);
		hold_explain(&answer->changes, &answer->hints);
		return outcome;
	}
	if (list_named(session, order, answer) < 0)
		return -1;
	if (order->kind == ORDER_DIFF)
		return 0;
	return mirror_revert(session->mirror, &answer->changes, &answer->hints, &answer->error);
}

static void add_conflicts(struct session *session, struct answer *answer) {
	struct strlist *paths = &answer->conflicts;
	if (!mirror_list_conflicts(session->mirror, CONFLICTS_LISTED, paths) ||
	    answer->error.code == ERROR_CONFLICT)
		return;
	auto_free char *choices = advice_for_conflict(session, paths->items[0]);
	auto_buffer struct buffer name = { 0 };
	escape_json(&name, paths->items[0], strnlen(paths->items[0], 200));
	strlist_adopt(&answer->hints,
	              xasprintf("The host and the session have both changed \"%s\"%s, and %s.",
	                        buffer_text(&name), paths->count > 1 ? " and more" : "", choices));
}

void session_ask(struct session *session, const struct order *order, struct answer *answer) {
	if (session->supervisor >= 0) {
		order_ask(session->supervisor, order, answer);
		return;
	}
	if (carry_out(session, order, answer) == 0)
		answer->error = (struct error){ 0 };
	add_conflicts(session, answer);
}

void session_attach_source(const struct session *session, struct change_set *set) {
	const struct worktree *copy = &session->files.copy;
	worktree_close(&set->source);
	set->source.top = fcntl(copy->top, F_DUPFD_CLOEXEC, 0);
	set->source.repository = fcntl(copy->repository, F_DUPFD_CLOEXEC, 0);
}
