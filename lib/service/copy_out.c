#include "service/copy_out.h"

#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/cancel.h"
#include "base/io/file.h"
#include "base/text/base64.h"
#include "config/workspace/git_setup.h"
#include "files/apply/apply.h"
#include "files/hold/hold.h"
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

int copy_out_check(const struct request *request, struct error *err) {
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

/* A conflict is found by its ctime, and on these file systems another machine's clock sets that.
 * Touching the folder is the one way to read that clock. */
static void use_servers_clock(int folder, struct timespec *began) {
	const uint32_t ceph = 0x00c36400, cifs = 0xff534d42, smb2 = 0xfe534d42, fuse = 0x65735546,
				   lustre = 0x0bd00bd0;
	const uint32_t remote[] = { NFS_SUPER_MAGIC, V9FS_MAGIC, ceph, cifs, smb2, fuse, lustre };
	const struct timespec only_atime[] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } };
	struct statfs kind;
	struct stat info;
	for (size_t i = fstatfs(folder, &kind) < 0 ? 0 : COUNT_OF(remote); i-- > 0;)
		if (remote[i] == (uint32_t)kind.f_type &&
		    (utimensat(folder, ".", only_atime, 0) == 0 || utimensat(folder, ".", NULL, 0) == 0) &&
		    fstat(folder, &info) == 0)
			*began = info.st_ctim;
}

int copy_out_begin(const struct request *request, struct worktree *host, struct timespec *began,
                   struct strlist *hints, struct error *err) {
	if (copy_out_check(request, err) < 0)
		return -1;
	if (request->workspace && worktree_open(request->workdir, host) < 0)
		return error_errno(err, ERROR_IO, "open the workspace %s", request->workdir);
	if (request->workspace && (request->applies || request->save_path))
		use_servers_clock(host->top, began);
	if (!request->workspace || !apply_is_unfinished(host->top))
		return 0;
	if (!request->applies) {
		strlist_add(hints, "An apply to the workspace was under way or had been cut off, "
		                   "so the run may have seen half of it; the next --apply settles it.");
		return 0;
	}
	auto_close int lock = apply_lock(host, hints, err);
	clock_gettime(CLOCK_REALTIME, began);
	use_servers_clock(host->top, began);
	return lock < 0 ? -1 : 0;
}

/* Inlines files in the order of the result's `files`, skipping any that exceeds the remaining
 * room. */
int copy_out_inline(const struct request *request, struct change_set *set, struct error *err) {
	uint64_t room = request->inline_bytes;
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count && i < RESULT_LIST_MAX; i++) {
		struct change *change = listed[i];
		const size_t size = (size_t)change->after.size;
		struct span span;
		if (!S_ISREG(change->after.mode) || size > room ||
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

static int copy_out(const struct request *request, struct result *result, struct error *err) {
	auto_worktree struct worktree folder = WORKTREE_INIT;
	struct change_set *set = &result->changes;
	if (file_make_folder(AT_FDCWD, request->out_path) < 0 ||
	    worktree_open(request->out_path, &folder) < 0)
		return error_errno(err, ERROR_IO, "make the --out folder %s", request->out_path);
	hold_guard(set, request->out_path, &request->guarded, &request->named);
	request_hold_changes(request, set, &folder);
	struct apply apply = {
		.set = set, .target = &folder, .mode = APPLY_COPIES, .hints = &result->file_hints
	};
	return apply_changes(&apply, err);
}

static int apply_to_workspace(const struct request *request, struct sandbox *sandbox,
                              const struct worktree *host, struct result *result,
                              struct error *err) {
	auto_free char *command = strlist_join(&request->argv, " ");
	struct apply apply = {
		.set = &result->changes,
		.target = host,
		.undo = apply_undo_limits(request->no_undo, request->undo_keep_ms, request->undo_max_bytes),
		.run_id = result->id,
		.command = request->source.language && !request->file ? buffer_text(&request->source.text)
		                                                      : command,
		.hints = &result->file_hints,
	};
	const bool ran_git = sandbox_ran_git(sandbox) || git_setup_is_used(request);
	if (hold_check(apply.set, apply.target, ran_git, err) < 0 || apply_changes(&apply, err) < 0)
		return -1;
	result->is_applied = true;
	result->has_undo_record = apply.has_record;
	return 0;
}

static int write_out(const struct request *request, struct sandbox *sandbox,
                     const struct worktree *host, struct result *result, struct error *err) {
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
	    (request->out_path && copy_out(request, result, err) < 0))
		return -1;
	if (!request->applies)
		return 0;
	if (request->out_path)
		request_hold_changes(request, set, host);
	/* A shell's status is only that of whatever was typed last. */
	const bool is_wanted =
		result->status == STATUS_OK || (request->is_shell && result->status == STATUS_FAILED);
	if (is_wanted && result->error.code == ERROR_NONE)
		return apply_to_workspace(request, sandbox, host, result, err);
	if (set->count > 0)
		strlist_add(&result->file_hints,
		            "Nothing was applied, since the run did not succeed; its changes are discarded "
		            "unless --save FILE keeps them.");
	return 0;
}

int copy_out_changes(const struct request *request, struct sandbox *sandbox,
                     const struct worktree *host, struct result *result, struct error *err) {
	struct change_set *set = &result->changes;
	const bool writes = request_writes_changes(request);
	if (result->status == STATUS_CANCELLED && (request->out_path || request->save_path))
		cancel_acknowledge();
	if (sandbox_diff(sandbox, writes, set, err) < 0) {
		changes_free(set);
		if (err->errnum == EINTR)
			error_set(err, ERROR_IO, "a signal came while the run's changes were being read");
		return writes && *err->hint == '\0' ? error_hint(err, "nothing was saved or written") : -1;
	}
	if (request->workspace)
		hold_guard(set, request->workdir, &request->guarded, &request->named);
	request_hold_changes(request, set, host);
	if (request->inline_bytes > 0 && copy_out_inline(request, set, err) < 0)
		return -1;
	if (!writes)
		return 0;
	const int outcome = write_out(request, sandbox, host, result, err);
	hold_explain(set, &result->file_hints);
	return outcome;
}
