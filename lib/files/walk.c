#include "files/walk.h"

#include <limits.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"

/* A folder still to enter: its name, and how much of the current path leads to it. The stack holds
 * each name before its header, so that memory grows with names and not with whole paths. */
struct pending {
	size_t parent_length, name_length;
};

static void push(struct buffer *stack, size_t parent_length, const char *name) {
	buffer_add_text(stack, name);
	buffer_add(stack, &(struct pending){ parent_length, strlen(name) }, sizeof(struct pending));
}

static void pop(struct buffer *stack, struct buffer *path) {
	struct pending next;
	memcpy(&next, stack->data + stack->size - sizeof next, sizeof next);
	const size_t start = stack->size - sizeof next - next.name_length;
	buffer_cut(path, next.parent_length);
	buffer_add(path, stack->data + start, next.name_length);
	buffer_cut(stack, start);
}

static int unlock(const struct walk_entry *entry) {
	const mode_t needed = S_IRUSR | S_IXUSR;
	if ((entry->info.st_mode & needed) == needed)
		return 0;
	return fchmodat(entry->folder, entry->name, S_IRWXU, 0) < 0 && errno != EPERM ? -1 : 0;
}

static enum walk_step visit(struct walk *walk, struct walk_entry *entry, struct error *err) {
	if (fstatat(entry->folder, entry->name, &entry->info, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? WALK_SKIP : error_errno(err, ERROR_IO, "look at %s", entry->path);
	const enum walk_step step = walk->visit(walk->context, entry, err);
	if (step != WALK_ON || !S_ISDIR(entry->info.st_mode))
		return step == WALK_ON ? WALK_SKIP : step;
	if (walk->unlocks && unlock(entry) < 0)
		return error_errno(err, ERROR_IO, "unlock %s", entry->path);
	return WALK_ON;
}

static int scan(struct walk *walk, struct buffer *path, struct buffer *stack, struct error *err) {
	auto_close int fd = beneath_open(walk->top, path->data, O_RDONLY | O_DIRECTORY);
	auto_closedir DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder && (errno == ENOENT || (walk->is_live && (errno == ENOTDIR || errno == ELOOP))))
		return 0;
	if (!folder)
		return error_errno(err, ERROR_IO, "list the folder ./%s", path->data);
	take_fd(&fd);
	buffer_add_text(path, path->size > 0 ? "/" : "");
	const size_t length = path->size;
	for (const struct dirent *found; (found = file_next_entry(folder));) {
		buffer_cut(path, length);
		buffer_add_text(path, found->d_name);
		if (path->size >= PATH_MAX) {
			walk->too_long++;
			continue;
		}
		struct walk_entry entry = { .path = path->data,
			                        .folder = dirfd(folder),
			                        .name = found->d_name };
		const enum walk_step step = visit(walk, &entry, err);
		if (step == WALK_FAIL || step == WALK_STOP)
			return step == WALK_STOP ? 1 : -1;
		if (step == WALK_ON)
			push(stack, length, found->d_name);
	}
	return errno == 0 ? 0 : error_errno(err, ERROR_IO, "list a folder");
}

int walk_tree(struct walk *walk, const char *start, struct error *err) {
	auto_buffer struct buffer path = { 0 }, stack = { 0 };
	int outcome = 0;
	push(&stack, 0, start);
	while (outcome == 0 && stack.size > 0) {
		pop(&stack, &path);
		outcome = scan(walk, &path, &stack, err);
	}
	return outcome;
}
