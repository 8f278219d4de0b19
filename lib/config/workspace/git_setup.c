#include "config/workspace/git_setup.h"

#include <string.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"

static bool has_dot_git(const char *folder) {
	auto_free char *path = xasprintf("%s/.git", folder);
	return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A bare repository often contains its worktrees, so everything except git's own files is
 * masked. */
static void mask_other_files(struct grant *grant) {
	auto_closedir DIR *top = file_open_folder(AT_FDCWD, grant->source);
	for (const struct dirent *entry; top && (entry = file_next_entry(top));) {
		auto_free char *as_git = xasprintf(".git/%s", entry->d_name);
		auto_free char *path = path_join(grant->source, entry->d_name);
		const bool is_gits = text_has_word("config info worktrees", " ", entry->d_name) ||
		                     gitdir_classify(&WORKTREE_INIT, as_git).role != GITDIR_SETTING;
		if (!is_gits || has_dot_git(path))
			strlist_add(&grant->masks, entry->d_name);
	}
	auto_closedir DIR *worktrees = top ? file_open_folder(dirfd(top), "worktrees") : NULL;
	for (const struct dirent *entry; worktrees && (entry = file_next_entry(worktrees));) {
		auto_free char *path = xasprintf("%s/worktrees/%s", grant->source, entry->d_name);
		if (has_dot_git(path))
			strlist_adopt(&grant->masks, path_join("worktrees", entry->d_name));
	}
}

void git_setup_prepare(struct request *request) {
	auto_free char *own = NULL;
	const bool is_hidden = strlist_has(&request->masks, ".git");
	auto_free char *repository =
		is_hidden ? NULL : worktree_find_repository(request->workdir, &own);
	if (repository) {
		struct grant *grant = grants_add(&request->grants, GRANT_GIT, repository, repository);
		if (!text_ends_with(repository, "/.git"))
			mask_other_files(grant);
	}
}

static bool has_word_git(const char *text) {
	static const char of_a_name[] = TEXT_ALNUM "._-";
	for (const char *at = text; (at = strstr(at, "git")); at++)
		if ((at == text || !strchr(of_a_name, at[-1])) && strspn(at, of_a_name) == strlen("git"))
			return true;
	return false;
}

bool git_setup_is_used(const struct request *request) {
	for (size_t i = 0; i < request->argv.count; i++)
		if (has_word_git(request->argv.items[i]))
			return true;
	return has_word_git(buffer_text(&request->source.text));
}

/* Running `git config` takes 2 ms, so it is skipped unless the run is likely to use git. */
void git_setup_load_settings(struct request *request) {
	if (request->workspace && (has_dot_git(request->workdir) || request->is_shell ||
	                           request->session.is_started || git_setup_is_used(request)))
		git_settings_load(request->workdir, &request->git);
}

/* The nearest folder above the workspace that holds its repository; or NULL. */
static char *find_top_above(const char *workdir) {
	auto_free char *own = NULL;
	auto_free char *linked = worktree_find_repository(workdir, &own);
	auto_free char *submodule = linked ? NULL : worktree_read_pointer(workdir);
	if (has_dot_git(workdir) && (!submodule || path_is_within(workdir, submodule)))
		return NULL;
	char *folder = xstrdup(workdir);
	for (char *slash; (slash = strrchr(folder, '/')) != folder;) {
		*slash = '\0';
		if (has_dot_git(folder))
			return folder;
	}
	free(folder);
	return NULL;
}

void git_setup_explain(const struct request *request, const char *errors, struct strlist *hints) {
	const bool is_used = git_setup_is_used(request);
	if (!request->workspace)
		return;
	auto_free char *top =
		is_used || strstr(errors, "not a git repository") ? find_top_above(request->workdir) : NULL;
	if (top)
		strlist_adopt(hints, xasprintf("The workspace's git repository begins above it, so git "
		                               "cannot see it; give -w %s, and cd to this folder inside.",
		                               top));
	if (request->git.has_filters && strstr(errors, "filter ") && strstr(errors, " failed"))
		strlist_add(hints, "git stopped because one of your filters did not run inside; bring its "
		                   "program in with --tool NAME, or run that git command on the host.");
	if (request->git.is_unread && is_used)
		strlist_add(hints, "Your git config could not be read with git config --list --show-scope, "
		                   "so git inside had neither your identity nor your filters.");
}
