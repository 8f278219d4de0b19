#include "sandbox/files/run_files.h"

#include <sys/stat.h>

#include "base/path.h"
#include "files/ref_races.h"
#include "spec/outcome.h"

int run_files_begin(struct run_files *files, const struct sandbox_spec *spec, struct error *err) {
	if (spec->has_workspace && !spec->is_prestarted && !spec->store) {
		const struct grant *workspace = spec->grants.items;
		while (workspace->kind != GRANT_WORKSPACE)
			workspace++;
		if (worktree_open(workspace->source, &files->host) < 0)
			return error_errno(err, ERROR_IO, "open the workspace %s", spec->workdir);
		index_watch_start(&files->index, &files->host, spec->masks);
	}
	files->workdir.host = files->host.top;
	files->workdir.masks = spec->masks;
	files->repository.host = files->host.repository;
	files->workdir.began = files->repository.began = spec->files_as_of;
	files->workdir.disk_cap = files->repository.disk_cap = spec->limits.disk;
	return 0;
}

int run_files_seal(struct run_files *files, struct error *err) {
	if (manifest_seal(&files->workdir.manifest, files->inside.top) < 0 ||
	    manifest_seal(&files->repository.manifest, files->inside.repository) < 0)
		return error_errno(err, ERROR_IO, "note what the working directory holds");
	return 0;
}

/* A linked worktree's repository joins the set under .git/, where files/git/worktree.h finds it
 * again. */
static int add_repository(struct baseline *baseline, bool writes, struct change_set *set,
                          struct error *err) {
	auto_changes struct change_set own = CHANGE_SET_INIT;
	const struct change *pointer = changes_find(set, ".git");
	if (pointer && S_ISDIR(pointer->after.mode)) {
		error_set(err, ERROR_HELD,
		          "the program made a new repository in place of the worktree's "
		          ".git file, so its changes are discarded");
		return error_hint(err, "run git init in a folder of its own");
	}
	own.source.top = set->source.repository;
	const int outcome = compare_trees(baseline, writes, RESULT_LIST_MAX, &own, err);
	own.source.top = -1;
	for (struct change *change = own.items; outcome == 0 && change < own.items + own.count;
	     change++) {
		if (change->held == HOLD_MASKED) /* For example, the workspace's own mount point. */
			continue;
		auto_free char *path = path_join(".git", change->path);
		struct change *added = changes_add(set, path);
		char *copied_path = added->path;
		*added = *change;
		added->path = copied_path;
		added->old_id = added->new_id = 0; /* Inode numbers from another file system. */
		change->link = NULL;
	}
	set->unnamed += own.unnamed;
	changes_sort(set);
	return outcome;
}

int run_files_compare(struct run_files *files, bool writes, struct change_set *set,
                      struct error *err) {
	set->source = files->inside;
	files->inside = WORKTREE_INIT;
	const int view = files->workdir.is_overlay ? files->workdir.merged : set->source.top;
	if (index_copy_out(&files->index, &set->source, writes ? view : -1, err) < 0 ||
	    compare_trees(&files->workdir, writes, RESULT_LIST_MAX, set, err) < 0 ||
	    (files->repository.masks && add_repository(&files->repository, writes, set, err) < 0))
		return -1;
	move_tracker_resolve(&files->moves, view, set);
	index_settle_changes(&files->index, &files->host, set);
	if (writes && files->host.top >= 0)
		ref_races_mark(&files->host, set, files->workdir.began);
	return 0;
}

void run_files_free(struct run_files *files) {
	struct baseline *const baselines[] = { &files->workdir, &files->repository };
	for (size_t i = 0; i < COUNT_OF(baselines); i++) {
		manifest_free(&baselines[i]->manifest);
		drop_fd(&baselines[i]->merged);
	}
	drop_fd(&files->masks.top);
	move_tracker_free(&files->moves);
	index_watch_free(&files->index);
	worktree_close(&files->host);
	worktree_close(&files->inside);
}
