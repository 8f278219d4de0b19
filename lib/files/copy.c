#include "files/copy.h"

#include <search.h>
#include <string.h>

#include "base/cancel.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/changes.h"

static bool is_masked(const struct strlist *masks, const char *path) {
	return (masks && strlist_has(masks, path)) || text_starts_with(basename(path), CHANGES_STAGING);
}

/* False if access is denied or the entry is gone. Any other error recurs when the entry is opened,
 * and fails the copy there. */
static bool is_readable(const struct walk_entry *entry) {
	const int needed = S_ISDIR(entry->info.st_mode) ? R_OK | X_OK : R_OK;
	return S_ISLNK(entry->info.st_mode) ||
	       faccessat(entry->folder, entry->name, needed, AT_EACCESS) == 0 ||
	       (errno != EACCES && errno != EPERM && errno != ENOENT);
}

static enum walk_step survey_entry(void *context, const struct walk_entry *entry,
                                   struct error *err) {
	struct survey *survey = context;
	const struct stat *info = &entry->info;
	(void)err;
	if (is_masked(survey->masks, entry->path))
		return WALK_SKIP;
	survey->has_other_owners |=
		info->st_uid != survey->owner.st_uid || info->st_gid != survey->owner.st_gid;
	survey->entries++;
	if (S_ISREG(info->st_mode)) /* Divide the size among the file's hard links. */
		survey->bytes += info->st_blocks * S_BLKSIZE / (int64_t)(info->st_nlink ?: 1);
	if (survey->entries > survey->most_entries || survey->bytes > survey->most_bytes)
		return WALK_STOP;
	return S_ISDIR(info->st_mode) && !is_readable(entry) ? WALK_SKIP : WALK_ON;
}

int copy_survey(int top, struct survey *survey, struct error *err) {
	struct walk walk = { .top = top, .visit = survey_entry, .context = survey };
	const int outcome = walk_tree(&walk, "", err);
	survey->is_whole = outcome == 0 && walk.too_long == 0;
	return outcome < 0 ? -1 : 0;
}

/* A file with several names, and where its copy is. */
struct linked {
	dev_t device;
	ino_t inode;
	char path[];
};

struct folder {
	char *path;
	struct stat info;
};

struct copier {
	struct copy *copy;
	const char *origin;
	void *linked; /* a tsearch tree */
	struct folder *folders;
	size_t folder_count;
};

static int by_identity(const void *a, const void *b) {
	return memcmp(a, b, offsetof(struct linked, path));
}

/* The path at which this inode was already copied. If there is none, records `path` and returns
 * NULL. */
static const char *earlier_name(struct copier *copier, const struct stat *info, const char *path) {
	if (info->st_nlink < 2)
		return NULL;
	struct linked *fresh = xcheck(calloc(1, sizeof *fresh + strlen(path) + 1));
	fresh->device = info->st_dev;
	fresh->inode = info->st_ino;
	memcpy(fresh->path, path, strlen(path) + 1);
	const struct linked *known =
		*(struct linked **)xcheck(tsearch(fresh, &copier->linked, by_identity));
	if (known == fresh)
		return NULL;
	free(fresh);
	return known->path;
}

static int copy_file(const struct walk_entry *entry, int parent, const char *name) {
	auto_close int from = beneath_open(entry->folder, entry->name, O_RDONLY);
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	auto_close int to = from < 0 ? -1 : openat(parent, name, flags, 0600);
	if (to < 0 || contents_clone(from, entry->info.st_size, to) < 0)
		return -1;
	return fchmod(to, entry->info.st_mode & ACCESSPERMS);
}

static int copy_node(struct copier *copier, const struct walk_entry *entry, const char *path) {
	const struct stat *info = &entry->info;
	const char *name;
	auto_close int parent = beneath_open_parent(copier->copy->into, path, &name);
	if (parent < 0)
		return -1;
	if (S_ISDIR(info->st_mode)) {
		copier->folders = xgrow(copier->folders, copier->folder_count, sizeof *copier->folders);
		copier->folders[copier->folder_count++] = (struct folder){ xstrdup(path), *info };
		if (mkdirat(parent, name, 0700) == 0)
			return 0;
		auto_close int existing = beneath_open(parent, name, O_RDONLY | O_DIRECTORY);
		return existing < 0 ? -1 : fchmod(existing, 0700);
	}
	if (!copier->copy->is_workspace && unlinkat(parent, name, 0) < 0 && errno != ENOENT)
		return -1;
	const char *twin = S_ISREG(info->st_mode) ? earlier_name(copier, info, path) : NULL;
	if (twin)
		return linkat(copier->copy->into, twin, parent, name, 0);
	auto_free char *target = NULL;
	if (S_ISLNK(info->st_mode) && !(target = beneath_read_link(entry->folder, entry->name)))
		return -1;
	if (target ? symlinkat(target, parent, name) < 0 : copy_file(entry, parent, name) < 0)
		return -1;
	return utimensat(parent, name, (struct timespec[]){ info->st_atim, info->st_mtim },
	                 AT_SYMLINK_NOFOLLOW);
}

static enum walk_step copy_entry(void *context, const struct walk_entry *entry, struct error *err) {
	struct copier *copier = context;
	struct copy *copy = copier->copy;
	const mode_t mode = entry->info.st_mode;
	if (is_masked(copy->masks, entry->path) || !(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)))
		return WALK_SKIP;
	if (!is_readable(entry)) {
		copy->unreadable++;
		return WALK_SKIP;
	}
	auto_free char *path = path_join(copy->at, entry->path);
	auto_free char *origin = path_join(copier->origin, entry->path);
	if (cancel_signal() || copy_node(copier, entry, path) < 0) {
		error_errno(err, ERROR_IO, "copy %s into the sandbox", origin);
		return error_hint(err, "a file cannot take a folder's place, or lie behind a link");
	}
	if (copy->manifest) {
		struct manifest_entry *noted = manifest_add(copy->manifest, path);
		noted->is_workspaces = copy->is_workspace;
		noted->host_inode = entry->info.st_ino;
		noted->origin = copy->is_workspace ? NULL : xstrdup(origin);
	}
	return WALK_ON;
}

static int copy_mode_and_times(int top, const char *path, const struct stat *info) {
	auto_close int fd = beneath_open(top, path, O_RDONLY | O_DIRECTORY);
	if (fd < 0 || futimens(fd, (struct timespec[]){ info->st_atim, info->st_mtim }) < 0)
		return -1;
	/* The caller could read the original, perhaps as group or other; the sandbox's user owns the
	 * copy, so it needs u+rx. */
	return fchmod(fd, (info->st_mode & ALLPERMS & ~(mode_t)S_ISUID) | S_IRUSR | S_IXUSR);
}

static int refuse_size(const char *path, struct error *err) {
	error_set(
		err, ERROR_USAGE,
		"%.300s would have to be copied, and has over 4G, over %d entries or a path of 4096 bytes",
		path, COPY_MAX_ENTRIES);
	return error_hint(err,
	                  "give a smaller folder, or mask its large parts with --hide; -w and --ro "
	                  "need no copy of a folder with no mounts beneath it, on Linux 6.6 or later");
}

static int copy_folder(struct copier *copier, int top, const struct stat *info, struct error *err) {
	struct survey survey = { COPY_MAX_ENTRIES, COPY_MAX_BYTES, .masks = copier->copy->masks };
	struct walk walk = { .top = top, .visit = copy_entry, .context = copier };
	if (copy_survey(top, &survey, err) < 0)
		return -1;
	if (!survey.is_whole)
		return refuse_size(copier->origin, err);
	const struct walk_entry itself = { "", top, ".", *info };
	if ((*copier->copy->at != '\0' && copy_entry(copier, &itself, err) == WALK_FAIL) ||
	    walk_tree(&walk, "", err) < 0)
		return -1;
	/* Modes and times are set last: filling a folder needs write access and changes its mtime. */
	for (size_t i = copier->folder_count; i-- > 0;)
		if (copy_mode_and_times(copier->copy->into, copier->folders[i].path,
		                        &copier->folders[i].info) < 0)
			return error_errno(err, ERROR_IO, "set the mode of %s", copier->folders[i].path);
	return 0;
}

int copy_tree(const char *path, struct copy *copy, struct error *err) {
	struct copier copier = { .copy = copy, .origin = path };
	struct walk_entry entry = { .path = "" };
	auto_close int root = open("/", O_PATH | O_CLOEXEC);
	auto_close int top = beneath_open(root, path + 1, O_PATH);
	auto_close int parent = beneath_open_parent(root, path + 1, &entry.name);
	if (top < 0 || parent < 0 || fstat(top, &entry.info) < 0)
		return error_errno(err, ERROR_IO, "open %s", path);
	entry.folder = parent;
	int outcome;
	if (S_ISDIR(entry.info.st_mode))
		outcome = copy_folder(&copier, top, &entry.info, err);
	else if (entry.info.st_blocks * S_BLKSIZE > COPY_MAX_BYTES)
		outcome = refuse_size(path, err);
	else
		outcome = copy_entry(&copier, &entry, err) == WALK_FAIL ? -1 : 0;
	tdestroy(copier.linked, free);
	for (size_t i = 0; i < copier.folder_count; i++)
		free(copier.folders[i].path);
	free(copier.folders);
	return outcome;
}

int copy_make_parents(int into, const char *path, int model, struct manifest *manifest,
                      struct error *err) {
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		auto_free char *folder = xcheck(strndup(path, (size_t)(slash - path)));
		struct stat twin = { 0 };
		const char *name;
		auto_close int parent = beneath_open_parent(into, folder, &name);
		if (parent >= 0 && mkdirat(parent, name, 0755) < 0 && errno == EEXIST)
			continue;
		if (parent < 0 || (model >= 0 && beneath_stat(model, folder, &twin) < 0) ||
		    (S_ISDIR(twin.st_mode) && copy_mode_and_times(into, folder, &twin) < 0)) {
			error_errno(err, ERROR_IO, "make the folder %s in the sandbox", folder);
			return error_hint(err, "choose a place that is not behind a file or a link");
		}
		if (manifest)
			manifest_add(manifest, folder)->is_workspaces = S_ISDIR(twin.st_mode);
	}
	return 0;
}
