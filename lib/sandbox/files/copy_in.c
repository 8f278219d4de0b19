#include "sandbox/files/copy_in.h"

#include <inttypes.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/copy.h"
#include "init/mount/shares.h"
#include "sandbox/root/skeleton.h"
#include "spec/layout.h"

struct copying {
	const struct sandbox_spec *spec;
	struct run_files *files;
	struct sandbox_report *report;
	int scratch, workdir;
};

/* NULL for a share whose changes are not collected. */
static struct baseline *baseline_of(const struct copying *work, const struct grant *grant) {
	return grant->kind == GRANT_WORKSPACE ? &work->files->workdir
	       : grant->kind == GRANT_GIT     ? &work->files->repository
	                                      : NULL;
}

static int copy_in_overlay(const struct copying *work, size_t index, struct error *err) {
	const struct grants *grants = &work->spec->grants;
	const struct grant *grant = &grants->items[index];
	const struct share_folder masks = shares_mask_folder(grants, index);
	struct baseline *baseline = baseline_of(work, grant);
	if (baseline)
		baseline->is_overlay = true;
	if (*masks.name == '\0')
		return 0;
	auto_close int layer = beneath_open(work->scratch, masks.name, O_PATH);
	if (layer < 0)
		return error_host(err, "open the masks of %s", grant->source);
	if (mask_layer_fill(layer, work->spec, grant, err) < 0)
		return -1;
	if (!baseline || grant->kind != GRANT_WORKSPACE)
		return 0;
	auto_free char *merged = xasprintf("../%s", shares_overlay_folder(index).name);
	work->files->masks.top = take_fd(&layer);
	work->files->workdir.merged = openat(work->scratch, merged, O_PATH | O_CLOEXEC);
	return work->files->workdir.merged < 0 ? error_host(err, "open the workspace's overlay") : 0;
}

static int copy_in_base(struct copying *work, struct error *err) {
	auto_close int image = open(work->spec->base, O_PATH | O_CLOEXEC),
				   upper = beneath_open(work->scratch, "upper", O_RDONLY);
	auto_strlist struct strlist own = { 0 };
	skeleton_list_own(work->spec, image, &own);
	return copy_tree(work->spec->base, &(struct copy){ upper, "", .masks = &own }, err);
}

static int copy_in_share(struct copying *work, size_t index, struct error *err) {
	const struct grants *grants = &work->spec->grants;
	const struct grant *grant = &grants->items[index];
	const enum share_method method = work->report->methods[index];
	struct baseline *baseline = baseline_of(work, grant);
	if (grant->kind == GRANT_BASE)
		return work->spec->copies_base ? copy_in_base(work, err) : 0;
	if (baseline && work->spec->store)
		return 0;
	if (method != SHARE_COPY && method != SHARE_OVERLAY && method != SHARE_FILE_COPY)
		return 0;
	auto_close int top = beneath_open(work->scratch, shares_folder(grants, index).name, O_RDONLY);
	struct copy copy = {
		.into = top,
		.at = method == SHARE_FILE_COPY ? SHARES_FILE : "",
		.masks = spec_masks(work->spec, grant),
		.manifest = baseline ? &baseline->manifest : NULL,
		.is_workspace = baseline != NULL,
	};
	struct stat info;
	if (top < 0 || stat(grant->source, &info) < 0 ||
	    (S_ISDIR(info.st_mode) && fchmod(top, (info.st_mode & ACCESSPERMS) | S_IRWXU) < 0))
		return error_errno(err, ERROR_IO, "prepare %s", grant->source);
	if (method == SHARE_OVERLAY ? copy_in_overlay(work, index, err) < 0
	                            : copy_tree(grant->source, &copy, err) < 0)
		return -1;
	work->report->unreadable += copy.unreadable;
	if (grant->kind == GRANT_GIT) {
		work->files->repository.masks = &grant->masks;
		work->files->inside.repository = take_fd(&top);
	}
	return 0;
}

static int make_parents(const struct copying *work, const char *path, struct error *err) {
	struct baseline *baseline = &work->files->workdir;
	return copy_make_parents(work->workdir, path, baseline->is_overlay ? baseline->host : -1,
	                         &baseline->manifest, err);
}

/* Looking at every tracked file takes time, so that is done only where git is likely to run. */
static int place_git_index(const struct copying *work, struct error *err) {
	const struct sandbox_spec *spec = work->spec;
	struct run_files *files = work->files;
	const struct worktree inside = { .top = work->workdir,
		                             .repository = work->files->inside.repository };
	const int view = files->workdir.is_overlay ? files->host.top : work->workdir;
	const struct index_copy copy = {
		.host = &files->host,
		.inside = &inside,
		.workdir = &files->workdir,
		.repository = &files->repository,
		.view = spec->expects_git ? view : -1,
		.id = LAYOUT_ID,
	};
	return index_copy_in(&files->index, &copy, err);
}

/* Registers the copied files with the move tracker. Under an overlay, a file is registered only
 * when the program renames it. */
static void follow_copies(const struct copying *work) {
	const struct manifest *manifest = &work->files->workdir.manifest;
	if (work->files->workdir.is_overlay || !work->spec->tracks_moves)
		return;
	for (size_t i = 0; i < manifest->count; i++)
		move_tracker_follow(&work->files->moves, work->workdir, manifest->items[i].path);
}

static int place_input(struct copying *work, const struct grant *grant, struct error *err) {
	struct copy copy = {
		.into = work->workdir,
		.at = path_beneath(work->spec->workdir, grant->target),
		.masks = &grant->masks,
		.manifest = &work->files->workdir.manifest,
	};
	if (make_parents(work, copy.at, err) < 0 || copy_tree(grant->source, &copy, err) < 0)
		return -1;
	work->report->unreadable += copy.unreadable;
	return 0;
}

/* Creates a mount point in the working directory and adds it to the manifest, so that it is not
 * reported as a change by the program. */
static int place_mount_point(const struct copying *work, const struct grant *grant,
                             const char *path, struct error *err) {
	const struct baseline *baseline = &work->files->workdir;
	struct stat source, present, lower = { 0 };
	if (stat(grant->source, &source) < 0 || beneath_stat(work->workdir, path, &present) < 0 ||
	    (baseline->is_overlay && beneath_stat(baseline->host, path, &lower) < 0))
		return error_errno(err, ERROR_IO, "look at %s", grant->target);
	if (present.st_mode != 0 || lower.st_mode != 0)
		return 0;
	auto_free char *within = xasprintf("%s%s", path, S_ISDIR(source.st_mode) ? "/" : "");
	if (make_parents(work, within, err) < 0)
		return -1;
	if (S_ISDIR(source.st_mode))
		return 0;
	const char *name;
	auto_close int parent = beneath_open_parent(work->workdir, path, &name);
	if (parent < 0 || mknodat(parent, name, S_IFREG | 0644, 0) < 0)
		return error_errno(err, ERROR_IO, "make a mount point at %s", grant->target);
	manifest_add(&work->files->workdir.manifest, path)->state.sha256 = digest_of("", 0);
	return 0;
}

static int place_given(const struct copying *work, const struct given_file *file,
                       struct error *err) {
	const char *name, *bytes = buffer_text(&file->bytes);
	if (make_parents(work, file->path, err) < 0)
		return -1;
	auto_close int parent = beneath_open_parent(work->workdir, file->path, &name);
	if (parent < 0 || (unlinkat(parent, name, 0) < 0 && errno != ENOENT) ||
	    file_create(parent, name, bytes, file->bytes.size) < 0 ||
	    (text_starts_with(bytes, "#!") && fchmodat(parent, name, 0755, 0) < 0)) {
		error_errno(err, ERROR_IO, "put %s into the sandbox", file->path);
		return error_hint(err, "a file cannot take a folder's place, or lie behind a link");
	}
	manifest_add(&work->files->workdir.manifest, file->path)->state.sha256 =
		digest_of(bytes, file->bytes.size);
	return 0;
}

static int copy_in(struct copying *work, struct error *err) {
	const struct grants *grants = &work->spec->grants;
	for (size_t i = 0; i < grants->count; i++)
		if (copy_in_share(work, i, err) < 0)
			return -1;
	follow_copies(work);
	if (work->spec->has_workspace && !work->spec->store && place_git_index(work, err) < 0)
		return -1;
	for (const struct grant *grant = grants->items; grant < grants->items + grants->count;
	     grant++) {
		const char *path = path_beneath(work->spec->workdir, grant->target);
		if (grant->kind == GRANT_INPUT ? place_input(work, grant, err) < 0
		                               : grant->kind == GRANT_READ_ONLY && path &&
		                                     place_mount_point(work, grant, path, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < work->spec->given_count; i++)
		if (place_given(work, &work->spec->given[i], err) < 0)
			return -1;
	return 0;
}

int copy_in_grants(int scratch, const struct sandbox_spec *spec,
                   const struct host_identity *identity, struct run_files *files,
                   struct sandbox_report *report, struct error *err) {
	auto_close int workdir = beneath_open(scratch, "sandbox", O_RDONLY);
	struct copying work = { spec, files, report, scratch, workdir };
	if (workdir < 0)
		return error_errno(err, ERROR_IO, "open the working directory");
	if (idmap_own_new_files(identity, err) < 0)
		return -1;
	const int outcome = copy_in(&work, err);
	idmap_restore(identity);
	return outcome;
}

/* From outside its mount namespace, unlink(2) would detach a mount instead of failing. */
static int unlink_unless_mounted(int parent, const char *name) {
	struct statx info;
	if (statx(parent, name, AT_SYMLINK_NOFOLLOW, 0, &info) < 0)
		return errno == ENOENT ? 0 : -1;
	errno = EBUSY;
	return info.stx_attributes & STATX_ATTR_MOUNT_ROOT ? -1 : unlinkat(parent, name, 0);
}

/* An earlier command may have planted symlinks, so none is followed. */
static int place_file(int root, const char *path, const struct given_file *file) {
	const char *name;
	auto_free char *folder = path_absolute(path, "..");
	auto_close int above = beneath_open_parent(root, folder + 1, &name);
	if (above >= 0)
		mkdirat(above, name, 0755); /* If this fails and matters, the next step says why. */
	auto_close int parent = beneath_open_parent(root, path + 1, &name);
	if (parent < 0 || unlink_unless_mounted(parent, name) < 0 ||
	    file_create(parent, name, buffer_text(&file->bytes), file->bytes.size) < 0)
		return -1;
	return file->is_program ? fchmodat(parent, name, 0755, 0) : 0;
}

int copy_in_file(int root, const char *path, const struct given_file *file,
                 const struct host_identity *identity, struct error *err) {
	if (idmap_own_new_files(identity, err) < 0)
		return -1;
	const int outcome = place_file(root, path, file) < 0
	                        ? error_errno(err, ERROR_IO, "put %s into the sandbox", path)
	                        : 0;
	idmap_restore(identity);
	return outcome;
}

int copy_in_hash_inputs(const struct run_files *files, struct inputs *inputs, struct error *err) {
	const struct manifest *manifest = &files->workdir.manifest;
	struct hasher all;
	hasher_start(&all);
	for (size_t i = 0; i < manifest->count; i++) {
		const struct manifest_entry *entry = &manifest->items[i];
		struct file_state state = entry->state;
		if (entry->is_workspaces || !(S_ISREG(state.mode) || S_ISLNK(state.mode)))
			continue;
		if (!*state.sha256.hex && contents_hash(files->inside.top, entry->path, &state) < 0)
			return error_errno(err, ERROR_IO, "hash the input %s", entry->path);
		auto_free char *line = xasprintf("%s  %s", state.sha256.hex, entry->path);
		hasher_add(&all, line, strlen(line) + 1);
		if (inputs->paths.count == RESULT_LIST_MAX) {
			inputs->omitted++;
		} else {
			strlist_add(&inputs->paths, entry->path);
			strlist_add(&inputs->hashes, state.sha256.hex);
		}
	}
	inputs->sha256 = hasher_finish(&all);
	return 0;
}
