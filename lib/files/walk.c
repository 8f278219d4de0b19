#include "files/walk.h"

#include <string.h>

#include "base/file.h"

struct walk {
	walk_visitor *visit;
	void *context;
	struct buffer path; /* of the current folder, with a final slash; empty at the top */
	/* A stack of names, each ended by NUL: folders to enter, and ".." for each to leave. */
	struct buffer pending;
};

static void push(struct walk *walk, const char *name) {
	buffer_add(&walk->pending, name, strlen(name) + 1);
}

/* Where the last piece of `text` starts, given that each piece ends with `end`. */
static size_t last_piece(const struct buffer *text, char end) {
	const char *before = memrchr(text->data, end, text->size - 1);
	return before ? (size_t)(before - text->data) + 1 : 0;
}

static DIR *unlock_and_open(int dir, const char *name) {
	const mode_t needed = S_IRUSR | S_IXUSR;
	struct stat info;
	if (fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	if (S_ISDIR(info.st_mode) && (info.st_mode & needed) != needed &&
	    fchmodat(dir, name, S_IRWXU, 0) < 0 && errno != EPERM) /* Root needs no key. */
		return NULL;
	return file_open_folder(dir, name);
}

static int scan(struct walk *walk, DIR *folder) {
	struct buffer *path = &walk->path;
	const size_t length = path->size;
	struct stat info;
	size_t count = 0;
	for (const struct dirent *entry; (entry = file_next_entry(folder)); count++) {
		if (fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
			return -1;
		if (S_ISDIR(info.st_mode)) {
			push(walk, entry->d_name);
			continue;
		}
		buffer_add_text(path, entry->d_name);
		walk->visit(walk->context, path->data, path->size, &info);
		buffer_cut(path, length);
	}
	if (errno != 0)
		return -1;
	if (count > 0 || length == 0)
		return 0;
	buffer_cut(path, length - 1);
	walk->visit(walk->context, path->data, path->size, &(struct stat){ .st_mode = S_IFDIR });
	buffer_add_text(path, "/");
	return 0;
}

/* Takes the step on top of the stack. */
static int advance(struct walk *walk, DIR **folder) {
	const size_t top = last_piece(&walk->pending, '\0');
	const char *name = walk->pending.data + top;
	const bool leaves = strcmp(name, "..") == 0;
	DIR *next = unlock_and_open(dirfd(*folder), name);
	if (!next)
		return -1;
	closedir(*folder);
	*folder = next;
	if (leaves)
		buffer_cut(&walk->path, last_piece(&walk->path, '/'));
	else
		buffer_printf(&walk->path, "%s/", name);
	buffer_cut(&walk->pending, top);
	if (leaves)
		return 0;
	push(walk, "..");
	return scan(walk, next);
}

int walk_tree(int top, walk_visitor *visit, void *context, struct error *err) {
	struct walk walk = { .visit = visit, .context = context };
	fchmod(top, S_IRWXU); /* If this was needed and fails, so does the next line. */
	auto_closedir DIR *folder = file_open_folder(top, ".");
	int outcome = folder ? scan(&walk, folder) : -1;
	while (outcome == 0 && walk.pending.size > 0)
		outcome = advance(&walk, &folder);
	if (outcome < 0)
		error_errno(err, ERROR_IO, "list the program's files");
	buffer_free(&walk.path);
	buffer_free(&walk.pending);
	return outcome;
}
