#include "files/git/worktree.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/io/beneath.h"
#include "base/path.h"
#include "base/text/text.h"

/* Reads the path that follows `prefix` on the first line of the file `name`, and returns its real
 * path, resolved from `base`. Returns NULL on any failure. */
static char *read_pointer(const char *base, const char *name, const char *prefix) {
	auto_close int folder = open(base, O_PATH | O_CLOEXEC);
	auto_close int fd = beneath_open(folder, name, O_RDONLY);
	char line[4200] = "";
	if (fd < 0 || pread(fd, line, sizeof line - 1, 0) < 0 || !text_starts_with(line, prefix))
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	const char *path = line + strlen(prefix);
	auto_free char *whole = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", base, path);
	return realpath(whole, NULL);
}

char *worktree_read_pointer(const char *folder) {
	return read_pointer(folder, ".git", "gitdir: ");
}

/* A .git file can point anywhere, so it is trusted only if the repository there points back to
 * it. */
char *worktree_find_repository(const char *top, char **own) {
	auto_free char *own_path = worktree_read_pointer(top);
	auto_free char *back = own_path ? read_pointer(own_path, "gitdir", "") : NULL;
	auto_free char *expected = xasprintf("%s/.git", top);
	if (!back || !text_equal(back, expected) || path_is_within(top, own_path))
		return NULL;
	auto_free char *common = read_pointer(own_path, "commondir", "");
	const char *inside = common ? path_beneath(common, own_path) : NULL;
	if (!inside || fnmatch("worktrees/?*", inside, FNM_PATHNAME) != 0 || path_is_too_wide(common))
		return NULL;
	*own = xstrdup(inside);
	return xstrdup(common);
}

int worktree_open(const char *folder, struct worktree *tree) {
	if (!(tree->path = realpath(folder, NULL)) ||
	    (tree->top = open(tree->path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return -1;
	auto_free char *repository = worktree_find_repository(tree->path, &tree->own);
	if (repository && (tree->repository = open(repository, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return -1;
	return 0;
}

char *worktree_index_path(const struct worktree *tree) {
	return tree->own ? xasprintf(".git/%s/index", tree->own) : xstrdup(".git/index");
}

char *worktree_find_index(const struct worktree *tree, const char *folder) {
	auto_free char *git = path_join(folder, ".git");
	struct stat info;
	if (*folder == '\0' && tree->own)
		return worktree_index_path(tree);
	if (worktree_stat(tree, git, &info) < 0 || S_ISDIR(info.st_mode))
		return path_join(git, "index");
	auto_free char *top = path_absolute(tree->path, folder);
	auto_free char *submodule = S_ISREG(info.st_mode) ? worktree_read_pointer(top) : NULL;
	const char *inside = submodule ? path_beneath(tree->path, submodule) : NULL;
	return inside && text_has_word(inside, "/", ".git") ? path_join(inside, "index") : NULL;
}

int worktree_locate(const struct worktree *tree, const char **path) {
	if (tree->repository < 0 || !text_starts_with(*path, ".git/"))
		return tree->top;
	*path += strlen(".git/");
	return tree->repository;
}

int worktree_open_file(const struct worktree *tree, const char *path, int flags) {
	const int root = worktree_locate(tree, &path);
	return beneath_open(root, path, flags);
}

int worktree_open_folder(const struct worktree *tree, const char *path) {
	const bool is_repository = tree->repository >= 0 && text_equal(path, ".git");
	return worktree_open_file(tree, is_repository ? ".git/" : path, O_PATH | O_DIRECTORY);
}

int worktree_open_parent(const struct worktree *tree, const char *path, const char **name) {
	const int root = worktree_locate(tree, &path);
	return beneath_open_parent(root, path, name);
}

int worktree_stat(const struct worktree *tree, const char *path, struct stat *info) {
	const int root = worktree_locate(tree, &path);
	*info = (struct stat){ 0 };
	return root < 0 ? 0 : beneath_stat(root, path, info);
}

void worktree_close(struct worktree *tree) {
	drop_fd(&tree->top);
	drop_fd(&tree->repository);
	free(tree->path);
	free(tree->own);
	*tree = WORKTREE_INIT;
}
