#include "files/changes.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text/text.h"

struct change *changes_add(struct change_set *set, const char *path) {
	set->items = xgrow(set->items, set->count, sizeof *set->items);
	set->items[set->count] = (struct change){ .path = xstrdup(path) };
	return &set->items[set->count++];
}

static void change_free(struct change *change) {
	free(change->path);
	free(change->link);
	free(change->base64);
	if (change->replacement > 0)
		close(change->replacement);
}

void changes_filter(struct change_set *set, const bool *keep) {
	size_t kept = 0;
	for (size_t i = 0; i < set->count; i++) {
		if (keep[i])
			set->items[kept++] = set->items[i];
		else
			change_free(&set->items[i]);
	}
	set->count = kept;
}

void changes_sort(struct change_set *set) {
	if (set->count > 0)
		qsort(set->items, set->count, sizeof *set->items, path_order);
}

struct change *changes_find(const struct change_set *set, const char *path) {
	if (set->count == 0)
		return NULL;
	return bsearch(&path, set->items, set->count, sizeof *set->items, path_order);
}

static int by_inode(const void *a, const void *b) {
	const ino_t left = ((const struct change *)a)->inode, right = ((const struct change *)b)->inode;
	return (left > right) - (left < right);
}

const struct change *changes_first_link(void **seen, const struct change *change) {
	if (change->inode == 0)
		return change;
	return *(const struct change **)xcheck(tsearch(change, seen, by_inode));
}

static void keep(void *change) {
	(void)change;
}

void changes_forget(void **seen) {
	tdestroy(*seen, keep);
	*seen = NULL;
}

int changes_open(const struct change_set *set, const struct change *change, struct span *span,
                 struct error *err) {
	const int fd = set->from == FROM_SAVED || change->replacement > 0
	                   ? fcntl(change->replacement ?: set->source.top, F_DUPFD_CLOEXEC, 0)
	                   : worktree_open_file(&set->source, change->path, O_RDONLY);
	*span = (struct span){ fd, change->offset, change->after.size };
	return fd < 0 ? error_errno(err, ERROR_IO, "read the new %s", change->path) : 0;
}

bool changes_read(const struct change_set *set, const struct change *change, size_t limit,
                  struct buffer *into) {
	struct span span;
	struct error ignored;
	if (!S_ISREG(change->after.mode) || changes_open(set, change, &span, &ignored) < 0)
		return false;
	auto_close int fd = span.fd;
	const size_t size = MIN((size_t)span.size, limit);
	buffer_reserve(into, size);
	if (file_read_exactly(fd, into->data + into->size, size, span.offset) < 0)
		return false;
	into->data[into->size += size] = '\0';
	return true;
}

size_t changes_end_of(const struct change_set *set, size_t index) {
	size_t low = index + 1, high = set->count;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		if (path_is_within(set->items[index].path, set->items[middle].path))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int in_byte_order(const void *a, const void *b) {
	return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

struct change **changes_listed(const struct change_set *set, size_t *count) {
	struct change **listed = xrealloc(NULL, set->count, sizeof(struct change *));
	*count = 0;
	for (size_t i = 0; i < set->count; i++) {
		struct change *change = &set->items[i];
		const bool has_contents =
			i + 1 < set->count && path_is_within(change->path, change[1].path);
		if (change->kind == CHANGE_MODIFIED || !has_contents)
			listed[(*count)++] = change;
	}
	qsort(listed, *count, sizeof(struct change *), in_byte_order);
	return listed;
}

bool changes_is_image_name(const char *path) {
	static const char *const endings[] = { ".png", ".jpg", ".jpeg" };
	const char *dot = strrchr(path, '.');
	for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
		if (strcasecmp(dot, endings[i]) == 0)
			return true;
	return false;
}

bool changes_has_image_name(const struct change *change) {
	return S_ISREG(change->after.mode) && changes_is_image_name(change->path);
}

void changes_free(struct change_set *set) {
	for (size_t i = 0; i < set->count; i++)
		change_free(&set->items[i]);
	free(set->items);
	worktree_close(&set->source);
	*set = CHANGE_SET_INIT;
}

bool changes_is_cache(const struct change *change) {
	auto_strlist struct strlist names = { 0 };
	if (!change->held)
		return false;
	strlist_split(&names, change->path, "/");
	for (size_t i = 0; i < names.count; i++)
		if (text_has_word("__pycache__ .hypothesis", " ", names.items[i]) ||
		    (*names.items[i] == '.' && text_ends_with(names.items[i], "cache")))
			return true;
	return false;
}
