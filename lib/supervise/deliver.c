#include "supervise/deliver.h"

#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "base/base64.h"
#include "base/file.h"
#include "files/apply.h"
#include "files/hold.h"
#include "files/saved.h"

/* The folder itself, or the nearest one above it that exists, must take new files. */
static int check_folder(const char *option, const char *path, bool may_be_missing,
                        struct error *err) {
	auto_free char *copy = xstrdup(path);
	char *folder = copy;
	while (may_be_missing && access(folder, F_OK) < 0 && errno == ENOENT && strlen(folder) > 1)
		folder = dirname(folder);
	auto_free char *inside = xasprintf("%s/.", folder);
	if (access(inside, W_OK) == 0 || (may_be_missing && errno == ENOENT && access(".", W_OK) == 0))
		return 0;
	error_errno(err, ERROR_IO, "write into %s for %s", path, option);
	return error_hint(err, "name a place in a folder that you can write to");
}

int deliver_check(const struct request *request, struct error *err) {
	if (request->out_path && check_folder("--out", request->out_path, true, err) < 0)
		return -1;
	if (request->applies && check_folder("--apply", request->workdir, false, err) < 0)
		return -1;
	if (!request->save_path)
		return 0;
	struct stat info;
	if (stat(request->save_path, &info) == 0 && !S_ISREG(info.st_mode)) {
		error_set(err, ERROR_USAGE, "--save %.400s is not a regular file", request->save_path);
		return error_hint(err, "name a file, which agentrun apply can read later");
	}
	auto_free char *path = xstrdup(request->save_path);
	return check_folder("--save", dirname(path), false, err);
}

/* In the order of `files`, passing over any that no longer fits. */
static int inline_files(const struct request *request, struct change_set *set, struct error *err) {
	uint64_t room = request->inline_bytes;
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count && i < RESULT_LIST_MAX; i++) {
		struct change *change = listed[i];
		const size_t size = (size_t)change->after.size;
		struct span span;
		if (!S_ISREG(change->after.mode) || change->held == HOLD_SIZE || size > room ||
		    (request->inlines_only_images && !changes_has_image_name(change)))
			continue;
		if (changes_open(set, change, &span, err) < 0)
			return -1;
		auto_close int fd = span.fd;
		auto_buffer struct buffer bytes = { 0 };
		if (file_read_all(fd, size, &bytes) < 0)
			return error_errno(err, ERROR_IO, "read the program's %s", change->path);
		change->base64 = base64_encode(buffer_text(&bytes), bytes.size);
		room -= size;
	}
	return 0;
}

static int copy_out(const struct request *request, struct change_set *set, struct error *err) {
	auto_close int folder = file_make_folder(AT_FDCWD, request->out_path) < 0
	                            ? -1
	                            : open(request->out_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return error_errno(err, ERROR_IO, "make the --out folder %s", request->out_path);
	hold_guard(set, request->out_path, &request->guarded, &request->named);
	hold_judge(set, folder, &request->policy, &request->trusted);
	return apply_changes(set, folder, APPLY_COPIES, err);
}

static int write_out(const struct request *request, int workspace, struct result *result,
                     struct error *err) {
	struct change_set *set = &result->changes;
	if (set->unnamed > 0) {
		error_set(err, ERROR_IO,
		          "%" PRIu64
		          " changed paths are too long or too many to write, so nothing was written",
		          set->unnamed);
		return error_hint(err,
		                  "keep each path under 4096 bytes, and all of them together under 64M");
	}
	/* Saved first, so that a conflict loses none of the program's work. */
	if ((request->save_path && saved_write(set, request->save_path, err) < 0) ||
	    (request->out_path && copy_out(request, set, err) < 0))
		return -1;
	if (!request->applies)
		return 0;
	if (request->out_path)
		hold_judge(set, workspace, &request->policy, &request->trusted);
	/* A shell's status is only that of whatever was typed last. */
	const bool is_wanted =
		result->status == STATUS_OK || (request->is_shell && result->status == STATUS_FAILED);
	if (is_wanted && result->error.code == ERROR_NONE)
		return apply_changes(set, workspace, APPLY_CHANGES, err);
	if (set->count > 0)
		strlist_add(&result->hints, "Nothing was applied, since the run did not succeed; --save "
		                            "FILE keeps the changes of any run.");
	return 0;
}

int deliver_changes(const struct request *request, struct baseline *baseline, struct result *result,
                    struct error *err) {
	struct change_set *set = &result->changes;
	const bool writes = request->out_path || request->save_path || request->applies;
	if (compare_trees(baseline, writes, RESULT_LIST_MAX, set, err) < 0) {
		changes_free(set);
		return -1;
	}
	if (request->workspace)
		hold_guard(set, request->workdir, &request->guarded, &request->named);
	hold_judge(set, baseline->workspace, &request->policy, &request->trusted);
	if (request->inline_bytes > 0 && inline_files(request, set, err) < 0)
		return -1;
	if (!writes)
		return 0;
	const int outcome = write_out(request, baseline->workspace, result, err);
	hold_explain(set, &result->hints);
	for (size_t i = 0; i < request->grants.count; i++) {
		if (request->grants.items[i].kind == GRANT_GIT) {
			strlist_add(&result->hints, "The workspace is a git worktree, so any commit made "
			                            "inside was discarded; commit on the host.");
			break;
		}
	}
	return outcome;
}
