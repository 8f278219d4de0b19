#include "files/saved.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text/text.h"

#define MAGIC "agentrun-changes "
#define DRAFT_SUFFIX ".agentrun-draft"
enum { VERSION = 2 };
enum { TRAILER_SIZE = sizeof "end \n" - 1 + sizeof(struct digest) - 1, LINE_MAX_BYTES = 400 };
enum { ENTRIES_MAX = 2000000 };

/* An entry's HELD is an index here. */
static const enum hold kept_holds[] = { HOLD_NONE, HOLD_SPECIAL, HOLD_MASKED, HOLD_GUARDED };

static size_t kept_hold_of(const struct change *change) {
	size_t index = COUNT_OF(kept_holds) - 1;
	while (index > 0 && kept_holds[index] != change->held)
		index--;
	return index;
}

/* Hard links: `first` is the 1-based number of the entry that has the bytes, or 0. */
static char *entry_line(int version, const struct change *change, size_t first,
                        size_t path_length) {
	auto_free char *before = file_state_format(&change->before);
	auto_free char *after = file_state_format(&change->after);
	auto_free char *added = version == 1
	                            ? xstrdup("")
	                            : xasprintf(" %zu %" PRIu64 " %" PRIu64, kept_hold_of(change),
	                                        change->old_id, change->new_id);
	return xasprintf("%s %d %s %" PRId64 " %ld %zu %zu%s\n", before, change->raced, after,
	                 change->modified_at.tv_sec, change->modified_at.tv_nsec, first, path_length,
	                 added);
}

static enum hash_method trailer_method(int version) {
	return version == 1 ? HASH_BYTES : HASH_SPARSE;
}

static int write_entry(const struct change_set *set, const struct change *change, size_t first,
                       int fd, struct error *err) {
	auto_free char *line = entry_line(VERSION, change, first, strlen(change->path));
	auto_free char *head =
		xasprintf("%s%s%s", line, change->path, change->link ? change->link : "");
	struct span span = { .fd = -1 };
	if (S_ISREG(change->after.mode) && first == 0 && changes_open(set, change, &span, err) < 0)
		return -1;
	auto_close int from = span.fd;
	if (file_write_all(fd, head, strlen(head)) < 0 ||
	    (from >= 0 && contents_copy(span, fd, HASH_BYTES, NULL) < 0))
		return error_errno(err, ERROR_IO, "save %s", change->path);
	return 0;
}

static int write_set(const struct change_set *set, int fd, struct error *err) {
	auto_forget void *seen = NULL;
	if (dprintf(fd, MAGIC "%d\n", VERSION) < 0)
		return error_errno(err, ERROR_IO, "save the changes");
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		const struct change *first = changes_first_link(&seen, change);
		const size_t number = first == change ? 0 : (size_t)(first - set->items) + 1;
		if (write_entry(set, change, number, fd, err) < 0)
			return -1;
	}
	const struct span body = { fd, 0, lseek(fd, 0, SEEK_CUR) };
	struct digest digest;
	if (body.size < 0 || contents_copy(body, -1, trailer_method(VERSION), &digest) < 0 ||
	    lseek(fd, body.size, SEEK_SET) < 0 || dprintf(fd, "end %s\n", digest.hex) != TRAILER_SIZE ||
	    fsync(fd) < 0)
		return error_errno(err, ERROR_IO, "save the changes");
	return 0;
}

/* Writes to an O_TMPFILE and links it only when complete, so a kill leaves nothing behind. A named
 * draft is still needed where O_TMPFILE is unsupported (NFS), and to replace an existing file,
 * which linkat(2) cannot do. If a kill leaves that draft, the next save removes it. */
int saved_write(const struct change_set *set, const char *path, struct error *err) {
	auto_free char *draft = xasprintf("%s" DRAFT_SUFFIX, path), *copy = xstrdup(path);
	unlink(draft);
	auto_close int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	const bool is_named = fd < 0;
	if (is_named && (fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
		return error_errno(err, ERROR_IO, "write %s", path);
	auto_free char *self = xasprintf("/proc/self/fd/%d", fd);
	int outcome = write_set(set, fd, err);
	if (outcome == 0 && !is_named && linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
		return 0;
	if (outcome == 0 &&
	    ((!is_named && linkat(AT_FDCWD, self, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) < 0) ||
	     rename(draft, path) < 0))
		outcome = error_errno(err, ERROR_IO, "write %s", path);
	if (outcome == 0)
		return 0;
	unlink(draft);
	return error_hint(err, "the changes were not saved");
}

/* The one place that moves through the file, and checks its bounds. */
static bool take(struct span *rest, int64_t size, struct span *taken) {
	if (size < 0 || size > rest->size)
		return false;
	*taken = (struct span){ rest->fd, rest->offset, size };
	*rest = (struct span){ rest->fd, rest->offset + size, rest->size - size };
	return true;
}

/* Reads `size` bytes as a string, and fails if they hold a NUL. `text` has room for PATH_MAX
 * bytes. */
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

/* Parses leniently, then accepts the line only if formatting the result gives the same text. */
static bool read_line(int version, const char *line, struct change *change, size_t *first,
                      size_t *path_length) {
	enum { BEFORE = 0, RACED = 3, AFTER, SECONDS = 7, NANOSECONDS, FIRST, PATH_LENGTH };
	enum { HELD = PATH_LENGTH + 1, OLD_ID, NEW_ID, WORDS };
	auto_strlist struct strlist list = { 0 };
	strlist_split(&list, line, " \n");
	char *const *words = list.items;
	if (list.count != (version == 1 ? HELD : WORDS) ||
	    !file_state_parse(words + BEFORE, &change->before) ||
	    !file_state_parse(words + AFTER, &change->after))
		return false;
	change->raced = text_equal(words[RACED], "1");
	change->modified_at = (struct timespec){ strtoll(words[SECONDS], NULL, 10),
		                                     strtol(words[NANOSECONDS], NULL, 10) };
	*first = strtoul(words[FIRST], NULL, 10);
	*path_length = strtoul(words[PATH_LENGTH], NULL, 10);
	if (version > 1) {
		change->held = kept_holds[strtoul(words[HELD], NULL, 10) % COUNT_OF(kept_holds)];
		change->old_id = strtoull(words[OLD_ID], NULL, 10);
		change->new_id = strtoull(words[NEW_ID], NULL, 10);
	}
	auto_free char *again = entry_line(version, change, *first, *path_length);
	return text_equal(line, again) && *path_length < PATH_MAX &&
	       change->after.method != HASH_GIT_INDEX &&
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
		if (!take(rest, after->size, &span) || contents_copy(span, -1, after->method, &digest) < 0)
			return false;
		change->offset = span.offset;
	} else if (S_ISLNK(after->mode)) {
		if (after->size == 0 || !take_text(rest, after->size, target))
			return false;
		change->link = xstrdup(target);
		digest = digest_of(target, strlen(target));
	} else if (after->size != 0 ||
	           !(S_ISDIR(after->mode) || after->mode == 0 || change->held >= HOLD_FINAL)) {
		return false;
	}
	return text_equal(digest.hex, after->sha256.hex);
}

/* Checks that paths are sorted and unique, and that nothing is created beneath a file or a
 * symlink. */
static bool fits_in_tree(const struct change_set *set, const char *path,
                         const struct change *change) {
	if (!path_is_plain(path) ||
	    (set->count > 0 && path_compare(set->items[set->count - 1].path, path) >= 0))
		return false;
	auto_free char *ancestor = xstrdup(path);
	for (char *slash; change->after.mode != 0 && (slash = strrchr(ancestor, '/'));) {
		*slash = '\0';
		const struct change *above = changes_find(set, ancestor);
		if (above)
			return S_ISDIR(above->after.mode);
	}
	return true;
}

static bool read_entry(int version, struct span *rest, struct change_set *set) {
	char line[PATH_MAX], path[PATH_MAX];
	struct change parsed = { 0 };
	size_t first = 0, path_length = 0;
	if (set->count == ENTRIES_MAX || !take_line(rest, line) ||
	    !read_line(version, line, &parsed, &first, &path_length) ||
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

static bool has_valid_trailer(int version, struct span whole, struct span *body) {
	char trailer[PATH_MAX];
	struct digest digest;
	if (!take(&whole, whole.size - TRAILER_SIZE, body) ||
	    !take_text(&whole, TRAILER_SIZE, trailer) || !text_starts_with(trailer, "end ") ||
	    contents_copy(*body, -1, trailer_method(version), &digest) < 0)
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
	set->from = FROM_SAVED;
	set->source.top = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (set->source.top < 0 || fstat(set->source.top, &info) < 0) {
		error_errno(err, ERROR_USAGE, "open the change set %s", path);
		return error_hint(err, "name a file that --save wrote");
	}
	const struct span whole = { set->source.top, 0, info.st_size };
	struct span rest = whole;
	if (!S_ISREG(info.st_mode) || !take_line(&rest, line) || !text_starts_with(line, MAGIC))
		return refuse(path, "is not a saved change set", "name a file that --save wrote", set, err);
	const int version = line[strlen(MAGIC)] - '0';
	if (version < 1 || version > VERSION || !text_equal(line + strlen(MAGIC) + 1, "\n"))
		return refuse(path, "is damaged or of a later version",
		              "copy it again, or use a later agentrun", set, err);
	if (!has_valid_trailer(version, whole, &rest) || !take_line(&rest, line))
		return refuse(path, "is damaged or cut short", again, set, err);
	while (rest.size > 0)
		if (!read_entry(version, &rest, set))
			return refuse(path, "has an entry that agentrun would not have written", again, set,
			              err);
	return 0;
}
