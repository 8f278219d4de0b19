#include "service/session/duplicate.h"

#include "base/io/file.h"
#include "files/copy.h"
#include "files/mirror/mirror.h"
#include "spec/layout.h"

static int copy_manifest(int from, int into, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	if (file_load(from, "manifest", &bytes) < 0
	        ? errno != ENOENT
	        : file_create(into, "manifest", buffer_text(&bytes), bytes.size) < 0)
		return error_errno(err, ERROR_IO, "copy the session's manifest");
	return 0;
}

static int copy_folder(const char *files, const char *name, int draft,
                       const struct host_identity *owner, struct error *err) {
	auto_free char *source = path_join(files, name), *target = path_join("files", name);
	auto_close int into = openat(draft, target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct copy copy = { .into = into, .at = "", .is_workspace = true };
	if (into < 0)
		return error_errno(err, ERROR_IO, "open the new session's %s", name);
	if (idmap_own_new_files(owner, err) < 0)
		return -1;
	const int outcome = copy_tree(source, &copy, err);
	idmap_restore(owner);
	if (outcome < 0)
		return error_hint(err, "stop the other session first, or remove files from it");
	if (copy.unreadable == 0)
		return 0;
	error_set(err, ERROR_IO, "the other session has files that cannot be read");
	return error_hint(err, "run chmod -R u+rX on them in that session");
}

static struct worktree open_copy(int folder) {
	return (struct worktree){ .top = openat(folder, "files/sandbox", O_PATH | O_CLOEXEC),
		                      .repository = openat(folder, "files/git", O_PATH | O_CLOEXEC) };
}

/* files/git is empty unless the workspace is a linked worktree. */
static bool has_repository(int folder) {
	auto_closedir DIR *git = file_open_folder(folder, "files/git");
	return git && file_next_entry(git);
}

static int adopt(int original, int draft, struct error *err) {
	auto_worktree struct worktree from = open_copy(original), into = open_copy(draft);
	if (!has_repository(draft)) {
		drop_fd(&from.repository);
		drop_fd(&into.repository);
	}
	const struct mirror_config config = { .host = WORKTREE_INIT, .copy = into, .store = draft };
	struct mirror *mirror;
	const int outcome =
		mirror_open(&config, &mirror, err) < 0 ? -1 : mirror_adopt_duplicate(mirror, &from, err);
	mirror_close(mirror);
	return outcome;
}

/* The manifest is copied first. It is then no newer than the files, which is always safe. */
int duplicate_session(const struct session_store *original, int draft,
                      const struct host_identity *owner, struct error *err) {
	static const char *const stored[] = { LAYOUT_STORED };
	auto_free char *named = path_join(original->path, "files");
	auto_free char *files = file_resolve(named, NULL);
	if (copy_manifest(original->folder, draft, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(stored); i++)
		if (copy_folder(files, stored[i], draft, owner, err) < 0)
			return -1;
	return adopt(original->folder, draft, err);
}
