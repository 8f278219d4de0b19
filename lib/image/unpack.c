#include "image/unpack.h"

#include <limits.h>
#include <search.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/path.h"
#include "base/text/text.h"
#include "base/text/units.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"
enum { ENTRIES_MAX = 2000000, DEPTH_MAX = 256, LINKS_MAX = 40, KEPT_MODES = ACCESSPERMS | S_ISVTX };

struct note {
	char *path; /* relative to the root, with symlinks resolved */
	mode_t mode;
	struct timespec times[2];
};

/* Where an entry goes. */
struct place {
	int folder;
	char *path;
	const char *name; /* the path's last component; empty for the root */
};

static void place_free(struct place *place) {
	drop_fd(&place->folder);
	free(place->path);
}

static void note_free(void *note) {
	free(((struct note *)note)->path);
	free(note);
}

static struct note *note_of(void **tree, const char *path) {
	struct note *note = xrealloc(NULL, 1, sizeof *note);
	*note = (struct note){ .path = xstrdup(path) };
	struct note *known = *(struct note **)xcheck(tsearch(note, tree, path_order));
	if (known != note)
		note_free(note);
	return known;
}

static void note_fresh(struct unpacking *work, const char *path) {
	auto_free char *ancestor = xstrdup(path);
	for (char *slash = ancestor + strlen(ancestor);
	     slash && !tfind(&ancestor, &work->fresh, path_order);) {
		note_of(&work->fresh, ancestor);
		if ((slash = strrchr(ancestor, '/')))
			*slash = '\0';
	}
}

/* Resets any mode recorded for `path`: it belonged to an earlier folder that has been removed. */
static void forget_mode(struct unpacking *work, const char *path) {
	struct note *const *known = tfind(&path, &work->folders, path_order);
	if (known)
		(*known)->mode = 0755;
}

/* Resolves `path` from the folder `*real`, following symlinks within the root, and replaces `*real`
 * with the result. With `makes`, it creates missing folders. Returns -1 with errno set. */
static int descend(struct unpacking *work, char **real, const char *path, bool makes,
                   int *links_left) {
	auto_strlist struct strlist pieces = { 0 };
	strlist_split(&pieces, path, "/");
	if (*path == '/')
		**real = '\0';
	for (size_t i = 0; i < pieces.count; i++) {
		const char *name = pieces.items[i];
		if (text_equal(name, ".."))
			*(strrchr(*real, '/') ?: *real) = '\0';
		if (text_equal(name, "..") || text_equal(name, "."))
			continue;
		auto_close int folder = beneath_open(work->root, *real, O_PATH | O_DIRECTORY);
		auto_free char *link = folder < 0 ? NULL : beneath_read_link(folder, name);
		if (link && --*links_left < 0)
			errno = ELOOP;
		if (link ? *links_left < 0 || descend(work, real, link, makes, links_left) < 0 : folder < 0)
			return -1;
		if (link)
			continue;
		char *next = path_join(*real, name);
		free(*real);
		*real = next;
		if (path_count_slashes(next) >= DEPTH_MAX || work->entries > ENTRIES_MAX)
			return errno = ENAMETOOLONG, -1;
		if (makes && mkdirat(folder, name, 0755) == 0) {
			work->entries++;
			forget_mode(work, next);
		}
	}
	return 0;
}

/* `given` is an entry's name in the archive. Any ".." in it is resolved as text, before
 * symlinks. */
static int find_place(struct unpacking *work, const char *given, bool makes, struct place *place) {
	auto_free char *whole = path_absolute("/", given);
	char *name = strrchr(whole, '/');
	*name++ = '\0';
	auto_free char *folder = xstrdup(whole + (*whole == '/'));
	place->folder = beneath_open(work->root, folder, O_PATH | O_DIRECTORY);
	if (place->folder < 0 &&
	    descend(work, &folder, *whole ? whole : "/", makes, &(int){ LINKS_MAX }) == 0)
		place->folder = beneath_open(work->root, folder, O_PATH | O_DIRECTORY);
	place->path = path_join(folder, name);
	place->name = basename(place->path);
	if (place->folder >= 0 &&
	    (strlen(place->path) >= PATH_MAX || path_count_slashes(place->path) >= DEPTH_MAX))
		return errno = ENAMETOOLONG, -1;
	return place->folder < 0 ? -1 : 0;
}

static bool escapes_root(const char *path) {
	auto_strlist struct strlist pieces = { 0 };
	int depth = 0;
	strlist_split(&pieces, path, "/");
	for (size_t i = 0; i < pieces.count && depth >= 0; i++)
		depth += text_equal(pieces.items[i], "..") ? -1 : !text_equal(pieces.items[i], ".");
	return depth < 0;
}

static int erase_within(struct unpacking *work, const char *path);

/* A whiteout removes only files of earlier layers, wherever it comes in its own layer. */
static int erase(struct unpacking *work, int folder, const char *path) {
	if (!tfind(&path, &work->fresh, path_order))
		return remove_tree(folder, basename(path));
	return erase_within(work, path) < 0 && errno != ENOTDIR && errno != ELOOP && errno != ENOENT
	           ? -1
	           : 0;
}

static int erase_within(struct unpacking *work, const char *path) {
	auto_close int fd = beneath_open(work->root, path, O_PATH | O_DIRECTORY);
	auto_closedir DIR *folder = fd < 0 ? NULL : file_open_folder(fd, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		auto_free char *child = path_join(path, entry->d_name);
		if (erase(work, fd, child) < 0)
			return -1;
	}
	return errno != 0 ? -1 : 0;
}

static int white_out(struct unpacking *work, const struct place *place) {
	const char *name = place->name + strlen(WHITEOUT);
	const size_t length = (size_t)(place->name - place->path);
	auto_free char *folder = xcheck(strndup(place->path, length > 0 ? length - 1 : 0));
	auto_free char *path = path_join(folder, name);
	if (text_equal(place->name, OPAQUE))
		return erase_within(work, folder);
	if (!path_is_plain(name))
		return errno = EINVAL, -1;
	return erase(work, place->folder, path);
}

/* Without AT_SYMLINK_FOLLOW, linkat does not follow a symlink in the last component. */
static int make_hard_link(struct unpacking *work, const char *target, const struct place *place) {
	__attribute__((cleanup(place_free))) struct place source = { .folder = -1 };
	if (find_place(work, target, false, &source) < 0)
		return -1;
	if (text_equal(source.path, place->path))
		return 0;
	return remove_tree(place->folder, place->name) < 0
	           ? -1
	           : linkat(source.folder, source.name, place->folder, place->name, 0);
}

static int make_folder(struct unpacking *work, const struct place *place,
                       const struct note *wanted) {
	struct stat info;
	struct note *note = note_of(&work->folders, place->path);
	note->mode = wanted->mode;
	memcpy(note->times, wanted->times, sizeof note->times);
	if (*place->name == '\0' ||
	    (fstatat(place->folder, place->name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
	     S_ISDIR(info.st_mode)))
		return 0;
	return remove_tree(place->folder, place->name) < 0 ? -1
	                                                   : mkdirat(place->folder, place->name, 0755);
}

static int refuse_entry(struct archive_entry *entry, struct error *err) {
	const bool is_hosts = errno == ENOSPC || errno == EDQUOT || errno == EIO;
	error_errno(err, ERROR_IO, "unpack %.300s", libarchive.entry_pathname(entry));
	return error_hint(err, is_hosts ? "make room, or set XDG_DATA_HOME to another disk"
	                                : "the archive is damaged, or is no root file system");
}

static int make_entry(struct unpacking *work, struct tarball *tarball, struct archive_entry *entry,
                      const struct place *place, struct error *err) {
	const struct timespec time = { libarchive.entry_mtime(entry),
		                           libarchive.entry_mtime_nsec(entry) };
	const struct note wanted = { NULL, libarchive.entry_perm(entry) & KEPT_MODES, { time, time } };
	const mode_t type = libarchive.entry_filetype(entry);
	const char *twin = libarchive.entry_hardlink(entry);
	if (twin || type == S_IFDIR)
		return (twin ? make_hard_link(work, twin, place) : make_folder(work, place, &wanted)) < 0
		           ? refuse_entry(entry, err)
		           : 0;
	if (remove_tree(place->folder, place->name) < 0)
		return refuse_entry(entry, err);
	if (type == S_IFLNK) {
		if (symlinkat(libarchive.entry_symlink(entry) ?: "", place->folder, place->name) < 0)
			return refuse_entry(entry, err);
	} else if (type == S_IFREG) {
		auto_close int file =
			openat(place->folder, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (file < 0 || fchmod(file, wanted.mode) < 0)
			return refuse_entry(entry, err);
		if (tarball_copy(tarball, file, libarchive.entry_size(entry), err) < 0)
			return -1;
	}
	utimensat(place->folder, place->name, wanted.times, AT_SYMLINK_NOFOLLOW);
	return 0;
}

/* Checks the entry's paths and declared size, before any of its data is read. */
static int check_entry(struct unpacking *work, struct archive_entry *entry, struct error *err) {
	const char *path = libarchive.entry_pathname(entry), *twin = libarchive.entry_hardlink(entry);
	const uint64_t size = (uint64_t)libarchive.entry_size(entry);
	if (escapes_root(path) || (twin && escapes_root(twin))) {
		error_set(err, ERROR_IO, "the archive's %.300s leads out of its root", path);
		return error_hint(err, "no tool makes such an entry by chance: do not trust this archive");
	}
	if (size > work->most_bytes - work->bytes) {
		error_set(err, ERROR_IO, "the archive holds more than %s",
		          units_format(UNIT_BYTES, work->most_bytes).text);
		return error_hint(err, "raise that with --max-size SIZE");
	}
	work->bytes += size;
	if (++work->entries <= ENTRIES_MAX)
		return 0;
	error_set(err, ERROR_IO, "the archive has more than %d entries", ENTRIES_MAX);
	return error_hint(err, "unpack it yourself, and use --rootfs DIR");
}

static int unpack_entry(struct unpacking *work, struct tarball *tarball,
                        struct archive_entry *entry, bool is_layer, struct error *err) {
	__attribute__((cleanup(place_free))) struct place place = { .folder = -1 };
	const char *path = libarchive.entry_pathname(entry);
	auto_free char *plain = path_absolute("/", path);
	const bool is_whiteout = is_layer && text_starts_with(basename(plain), WHITEOUT);
	if (check_entry(work, entry, err) < 0)
		return -1;
	if (find_place(work, path, !is_whiteout, &place) < 0)
		return is_whiteout && (errno == ENOENT || errno == ENOTDIR) ? 0 : refuse_entry(entry, err);
	if (is_whiteout)
		return white_out(work, &place) < 0 ? refuse_entry(entry, err) : 0;
	if (*place.name == '\0' && libarchive.entry_filetype(entry) != S_IFDIR)
		return errno = EISDIR, refuse_entry(entry, err);
	if (is_layer)
		note_fresh(work, place.path);
	return make_entry(work, tarball, entry, &place, err);
}

int unpack_tarball(struct unpacking *work, struct tarball *tarball, bool is_layer,
                   struct digest *digest, struct error *err) {
	struct archive_entry *entry;
	int outcome = tarball_open(tarball, err);
	while (outcome == 0 && (outcome = tarball_next(tarball, &entry, err)) > 0)
		outcome = unpack_entry(work, tarball, entry, is_layer, err);
	if (outcome == 0)
		outcome = tarball_finish(tarball, digest, err);
	tarball_close(tarball);
	tdestroy(work->fresh, note_free);
	work->fresh = NULL;
	return outcome;
}

struct note_list {
	const struct note **items;
	size_t count;
};

static void list_note(const void *node, VISIT visit, void *context) {
	struct note_list *list = context;
	if (visit != postorder && visit != leaf)
		return;
	list->items = xgrow(list->items, list->count, sizeof(void *));
	list->items[list->count++] = *(const struct note *const *)node;
}

/* Deepest folders first, because a folder's mode may deny access to what is inside it. */
int unpack_finish(struct unpacking *work, struct error *err) {
	struct note_list list = { 0 };
	int outcome = 0;
	twalk_r(work->folders, list_note, &list);
	while (outcome == 0 && list.count-- > 0) {
		const struct note *note = list.items[list.count];
		auto_close int folder = beneath_open(work->root, note->path, O_RDONLY | O_DIRECTORY);
		const mode_t mode = note->mode | (*note->path ? 0 : S_IRWXU);
		if (folder >= 0 && (futimens(folder, note->times) < 0 || fchmod(folder, mode) < 0))
			outcome = error_errno(err, ERROR_IO, "set the mode of %s", note->path);
	}
	free(list.items);
	return outcome;
}

void unpack_free(struct unpacking *work) {
	tdestroy(work->folders, note_free);
	drop_fd(&work->root);
}
