#include "files/saved.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text.h"

#define MAGIC "agentrun-changes "
#define VERSION "1"
enum { TRAILER_SIZE = sizeof "end \n" - 1 + sizeof(struct digest) - 1, LINE_MAX_BYTES = 320 };
enum { ENTRIES_MAX = 2000000 };

/* Hard links: `first` is the 1-based number of the entry that has the bytes, or 0. */
static char *entry_line(const struct change *change, size_t first, size_t path_length) {
	const struct file_state *before = &change->before, *after = &change->after;
	return xasprintf("%o %" PRId64 " %s %d %o %" PRId64 " %s %" PRId64 " %ld %zu %zu\n",
	                 before->mode, before->size, before->sha256.hex[0] ? before->sha256.hex : "-",
	                 change->raced, after->mode, after->size,
	                 after->sha256.hex[0] ? after->sha256.hex : "-", change->modified_at.tv_sec,
	                 change->modified_at.tv_nsec, first, path_length);
}

static int write_entry(const struct change_set *set, const struct change *change, size_t first,
                       int fd, struct error *err) {
	auto_free char *line = entry_line(change, first, strlen(change->path));
	auto_free char *head =
		xasprintf("%s%s%s", line, change->path, change->link ? change->link : "");
	struct span span = { .fd = -1 };
	if (S_ISREG(change->after.mode) && first == 0 && changes_open(set, change, &span, err) < 0)
		return -1;
	auto_close int from = span.fd;
	if (file_write_all(fd, head, strlen(head)) < 0 ||
	    (from >= 0 && contents_copy(span, fd, NULL) < 0))
		return error_errno(err, ERROR_IO, "save %s", change->path);
	return 0;
}

static int write_set(const struct change_set *set, int fd, struct error *err) {
	static const char heading[] = MAGIC VERSION "\n";
	auto_free size_t *numbers = xrealloc(NULL, set->count, sizeof *numbers);
	auto_forget void *seen = NULL;
	size_t written = 0;
	if (file_write_all(fd, heading, sizeof heading - 1) < 0)
		return error_errno(err, ERROR_IO, "save the changes");
	for (size_t i = 0; i < set->count; i++) {
		const struct change *change = &set->items[i];
		if (change->held >= HOLD_FINAL)
			continue;
		const struct change *first = changes_first_link(&seen, change);
		numbers[i] = ++written;
		if (write_entry(set, change, first == change ? 0 : numbers[first - set->items], fd, err) <
		    0)
			return -1;
	}
	struct digest digest;
	if (contents_copy((struct span){ fd, 0, lseek(fd, 0, SEEK_CUR) }, -1, &digest) < 0 ||
	    dprintf(fd, "end %s\n", digest.hex) != TRAILER_SIZE || fsync(fd) < 0)
		return error_errno(err, ERROR_IO, "save the changes");
	return 0;
}

int saved_write(const struct change_set *set, const char *path, struct error *err) {
	auto_free char *draft = xasprintf("%s.XXXXXX", path);
	auto_close int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, ERROR_IO, "write %s", path);
	int outcome = write_set(set, fd, err);
	if (outcome == 0 && rename(draft, path) < 0)
		outcome = error_errno(err, ERROR_IO, "write %s", path);
	if (outcome < 0)
		unlink(draft);
	return outcome;
}

/* The one place that moves through the file, and checks its bounds. */
static bool take(struct span *rest, int64_t size, struct span *taken) {
	if (size < 0 || size > rest->size)
		return false;
	*taken = (struct span){ rest->fd, rest->offset, size };
	*rest = (struct span){ rest->fd, rest->offset + size, rest->size - size };
	return true;
}

/* `text` has room for PATH_MAX bytes, and gets no NUL but its last. */
static bool take_text(struct span *rest, int64_t size, char *text) {
	struct span span;
	if (size >= PATH_MAX || !take(rest, size, &span) ||
	    pread(span.fd, text, (size_t)size, span.offset) != size)
		return false;
	text[size] = '\0';
	return strlen(text) == (size_t)size;
}

static bool take_line(struct span *rest, char *line) {
	const ssize_t size = pread(rest->fd, line, LINE_MAX_BYTES, rest->offset);
	const char *end = size > 0 ? memchr(line, '\n', (size_t)size) : NULL;
	return end && take_text(rest, end - line + 1, line);
}

static bool read_state(char *const *words, struct file_state *state) {
	*state = (struct file_state){ (mode_t)strtoul(words[0], NULL, 8),
		                          strtoll(words[1], NULL, 10),
		                          { "" } };
	if (strlen(words[2]) == sizeof state->sha256.hex - 1)
		memcpy(state->sha256.hex, words[2], sizeof state->sha256.hex);
	return (state->mode & ~(mode_t)(S_IFMT | ACCESSPERMS | S_ISVTX)) == 0 && state->size >= 0;
}

/* Whatever the numbers parsed as, the line counts only if it is how they would be written. */
static bool read_line(const char *line, struct change *change, size_t *first, size_t *path_length) {
	enum { BEFORE = 0, RACED = 3, AFTER, SECONDS = 7, NANOSECONDS, FIRST, PATH_LENGTH, WORDS };
	auto_strlist struct strlist list = { 0 };
	strlist_split(&list, line, " \n");
	char *const *words = list.items;
	if (list.count != WORDS || !read_state(words + BEFORE, &change->before) ||
	    !read_state(words + AFTER, &change->after))
		return false;
	change->raced = text_equal(words[RACED], "1");
	change->modified_at = (struct timespec){ strtoll(words[SECONDS], NULL, 10),
		                                     strtol(words[NANOSECONDS], NULL, 10) };
	*first = strtoul(words[FIRST], NULL, 10);
	*path_length = strtoul(words[PATH_LENGTH], NULL, 10);
	auto_free char *again = entry_line(change, *first, *path_length);
	return text_equal(line, again) && *path_length < PATH_MAX &&
	       (unsigned long)change->modified_at.tv_nsec < 1000000000;
}

static bool read_bytes(struct span *rest, struct change_set *set, size_t first) {
	struct change *change = &set->items[set->count - 1];
	const struct file_state *after = &change->after;
	struct digest digest = { "" };
	char target[PATH_MAX];
	struct span span;
	if (first > 0) {
		struct change *twin = first < set->count ? &set->items[first - 1] : NULL;
		if (!twin || !S_ISREG(after->mode) || !file_state_equal(&twin->after, after))
			return false;
		change->inode = twin->inode = twin->inode ?: first;
		change->offset = twin->offset;
		return true;
	}
	if (S_ISREG(after->mode)) {
		if (!take(rest, after->size, &span) || contents_copy(span, -1, &digest) < 0)
			return false;
		change->offset = span.offset;
	} else if (S_ISLNK(after->mode)) {
		if (after->size == 0 || !take_text(rest, after->size, target))
			return false;
		change->link = xstrdup(target);
		digest = digest_of(target, strlen(target));
	} else if (after->size != 0 || !(S_ISDIR(after->mode) || after->mode == 0)) {
		return false;
	}
	return text_equal(digest.hex, after->sha256.hex);
}

/* In order, each once, and nothing new beneath what is to be a file or a link. */
static bool fits_in_tree(const struct change_set *set, const char *path,
                         const struct change *change) {
	if (!path_is_plain(path) ||
	    (set->count > 0 && path_compare(set->items[set->count - 1].path, path) >= 0))
		return false;
	auto_free char *way = xstrdup(path);
	for (char *slash; change->after.mode != 0 && (slash = strrchr(way, '/'));) {
		*slash = '\0';
		const struct change *above = changes_find(set, way);
		if (above)
			return S_ISDIR(above->after.mode);
	}
	return true;
}

static bool read_entry(struct span *rest, struct change_set *set) {
	char line[PATH_MAX], path[PATH_MAX];
	struct change parsed = { 0 };
	size_t first = 0, path_length = 0;
	if (set->count == ENTRIES_MAX || !take_line(rest, line) ||
	    !read_line(line, &parsed, &first, &path_length) ||
	    !take_text(rest, (int64_t)path_length, path) || !fits_in_tree(set, path, &parsed))
		return false;
	struct change *change = changes_add(set, path);
	parsed.path = change->path;
	parsed.old_mode = parsed.before.mode;
	parsed.kind = parsed.after.mode == 0    ? CHANGE_DELETED
	              : parsed.before.mode == 0 ? CHANGE_ADDED
	                                        : CHANGE_MODIFIED;
	*change = parsed;
	return read_bytes(rest, set, first);
}

static bool has_true_trailer(struct span whole, struct span *body) {
	char trailer[PATH_MAX];
	struct digest digest;
	if (!take(&whole, whole.size - TRAILER_SIZE, body) ||
	    !take_text(&whole, TRAILER_SIZE, trailer) || !text_starts_with(trailer, "end ") ||
	    contents_copy(*body, -1, &digest) < 0)
		return false;
	auto_free char *wanted = xasprintf("end %s\n", digest.hex);
	return text_equal(trailer, wanted);
}

static int refuse(const char *path, const char *cause, const char *fix, struct change_set *set,
                  struct error *err) {
	changes_free(set);
	error_set(err, ERROR_USAGE, "%.300s %s, so nothing was written", path, cause);
	return error_hint(err, "%s", fix);
}

int saved_read(const char *path, struct change_set *set, struct error *err) {
	static const char again[] = "copy it again, byte for byte, or make it anew with --save";
	struct stat info;
	char line[PATH_MAX];
	set->is_saved = true;
	set->source = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (set->source < 0 || fstat(set->source, &info) < 0) {
		error_errno(err, ERROR_USAGE, "open the change set %s", path);
		return error_hint(err, "name a file that --save wrote");
	}
	const struct span whole = { set->source, 0, info.st_size };
	struct span rest = whole;
	if (!S_ISREG(info.st_mode) || !take_line(&rest, line) || !text_starts_with(line, MAGIC))
		return refuse(path, "is not a saved change set", "name a file that --save wrote", set, err);
	if (!text_equal(line, MAGIC VERSION "\n"))
		return refuse(path, "is damaged or of a later version",
		              "copy it again, or use a later agentrun", set, err);
	if (!has_true_trailer(whole, &rest) || !take_line(&rest, line))
		return refuse(path, "is damaged or cut short", again, set, err);
	while (rest.size > 0)
		if (!read_entry(&rest, set))
			return refuse(path, "has an entry that agentrun would not have written", again, set,
			              err);
	return 0;
}
