#include "files/apply.h"

#include <fcntl.h>

#include "base/text.h"
#include "commands.h"
#include "files/hold.h"
#include "files/saved.h"
#include "preview.h"
#include "print.h"
#include "report/changes_json.h"
#include "report/result_json.h"
#include "request/cmdline.h"
#include "request/guard.h"
#include "request/options.h"

struct order {
	const char *file, *folder, *policy;
	bool is_dry;
	struct request request; /* for --trust and the policy */
};

static int refuse(const char *message, const char *word, struct error *err) {
	error_set(err, ERROR_USAGE, "%s%.100s", message, word);
	error_hint(err, "write agentrun apply [--dry-run] [-p POLICY] [--trust GLOB]... FILE DIR");
	return -1;
}

static int parse(char *const *words, struct order *order, struct error *err) {
	const struct option_row *trust = option_by_name("trust");
	for (bool has_options = true; *words; words++) {
		const char *glob = NULL;
		if (has_options && text_equal(*words, "--"))
			has_options = false;
		else if (has_options && text_equal(*words, "--dry-run"))
			order->is_dry = true;
		else if (has_options && (cmdline_take_value(&words, "--trust", &glob) ||
		                         cmdline_take_value(&words, "--policy", &order->policy) ||
		                         cmdline_take_value(&words, "-p", &order->policy)))
			;
		else if ((has_options && **words == '-') || order->folder)
			return refuse("apply does not understand ", *words, err);
		else
			*(order->file ? &order->folder : &order->file) = *words;
		if (glob && trust->set(trust, &order->request, glob, err) < 0)
			return -1;
	}
	return order->folder ? 0 : refuse("apply needs a change set and a folder", "", err);
}

static int preview(const struct change_set *set, int target, struct error *err) {
	auto_free bool *needed = xrealloc(NULL, set->count, sizeof *needed);
	const int outcome = apply_check(set, target, APPLY_CHANGES, needed, err);
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count; i++) {
		auto_buffer struct buffer text = { 0 };
		if (outcome == 0 && !listed[i]->held && !needed[listed[i] - set->items])
			continue;
		preview_line(listed[i], &text);
		if (!hold_git_data(listed[i]->path) || listed[i]->held)
			preview_diff(set, listed[i], target, &text);
		if (print_text(text.data) != EXIT_SUCCESS)
			return error_set(err, ERROR_IO, "the preview is incomplete");
	}
	return outcome;
}

static int carry_out(struct order *order, struct change_set *set, struct error *err) {
	struct request *request = &order->request;
	auto_close int target = open(order->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (target < 0) {
		error_errno(err, ERROR_USAGE, "open the folder %s", order->folder);
		return error_hint(err, "name the workspace that the changes were made in, or a copy of it");
	}
	if (policy_open(&request->policy, builtin_policies, order->policy, err) < 0 ||
	    guard_prepare(request, err) < 0 || saved_read(order->file, set, err) < 0)
		return -1;
	guard_outputs(request);
	hold_guard(set, order->folder, &request->guarded, &request->named);
	hold_judge(set, target, &request->policy, &request->trusted);
	return order->is_dry ? preview(set, target, err)
	                     : apply_changes(set, target, APPLY_CHANGES, err);
}

static int report(const struct change_set *set, const struct strlist *hints,
                  const struct error *err) {
	auto_json cJSON *root = json_object();
	uint64_t omitted = 0;
	json_put(root, "schema", json_count(1));
	json_put(root, "status", json_text(err->code == ERROR_NONE ? "ok" : "error"));
	json_put(root, "files", changes_json(set, &omitted));
	json_put(root, "hints", json_texts(hints));
	cJSON *counts = json_put(root, "omitted", json_object());
	if (omitted > 0)
		json_put(counts, "files", json_count(omitted));
	json_put(root, "error", result_json_error(err));
	return print_report(root);
}

int command_apply(char *const *words) {
	struct order order = { .policy = "default", .request = REQUEST_INIT };
	auto_changes struct change_set set = CHANGE_SET_INIT;
	auto_strlist struct strlist hints = { 0 };
	struct error err;
	if (parse(words, &order, &err) == 0 && carry_out(&order, &set, &err) == 0)
		err = (struct error){ 0 };
	hold_explain(&set, &hints);
	const int status = order.is_dry ? EXIT_SUCCESS : report(&set, &hints, &err);
	for (size_t i = 0; order.is_dry && i < hints.count; i++)
		print_notice(hints.items[i]);
	if (err.code != ERROR_NONE)
		print_error(&err);
	request_free(&order.request);
	return err.code == ERROR_NONE ? status : EXIT_AGENTRUN_ERROR;
}
