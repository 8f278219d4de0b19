/* plan.c: orders an apply's steps so that a git repository is consistent after each one. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "files/apply/transaction.h"
#include "files/git/gitdir.h"

/* rename(2) cannot cross a mount or a btrfs subvolume, which has its own device number. So each
 * such volume needs its own staging folder. */
struct volume {
	uint64_t mount;
	dev_t device;
	size_t top_length; /* length of the path of its topmost folder */
};

struct planner {
	const struct worktree *target;
	struct journal *journal;
	struct volume volumes[PATH_MAX / 2 + 1]; /* of the folders on the current path, by depth */
};

static struct step *add_step(struct planner *planner, const char *path) {
	struct journal *journal = planner->journal;
	const struct volume *volume = &planner->volumes[path_count_slashes(path)];
	auto_free char *top = xcheck(strndup(path, volume->top_length));
	size_t staging = 0;
	while (staging < journal->folders.count && strcmp(journal->folders.items[staging], top) != 0)
		staging++;
	if (staging == journal->folders.count)
		strlist_add(&journal->folders, top);
	journal->steps = xgrow(journal->steps, journal->count, sizeof *journal->steps);
	journal->steps[journal->count] = (struct step){ .path = xstrdup(path), .staging = staging };
	return &journal->steps[journal->count++];
}

/* Notes the volume of the folder at `path`. *info stays zeroed if there is no such folder. */
static int enter(struct planner *planner, const char *path, struct stat *info) {
	const size_t depth = *path == '\0' ? 0 : path_count_slashes(path) + 1;
	auto_close int folder = worktree_open_folder(planner->target, path);
	struct volume *volume = &planner->volumes[depth];
	struct statx more;
	*info = (struct stat){ 0 };
	if (depth > 0)
		*volume = volume[-1];
	if (folder < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstat(folder, info) < 0 || statx(folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &more) < 0)
		return -1;
	if (volume->mount != more.stx_mnt_id || volume->device != info->st_dev)
		*volume = (struct volume){ more.stx_mnt_id, info->st_dev, strlen(path) };
	return 0;
}

static mode_t new_folder_mode(void) {
	const mode_t mask = umask(0);
	umask(mask);
	return S_IFDIR | (ACCESSPERMS & ~mask);
}

/* Adds a step for each parent folder that is missing (a held folder is never created as a change)
 * or that the caller owns but cannot write to. The apply makes the latter writable for a while, as
 * the program had to. */
static int enter_parents(struct planner *planner, const char *path, const char *previous) {
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		auto_free char *folder = xcheck(strndup(path, (size_t)(slash - path)));
		struct stat info;
		if (path_is_within(folder, previous))
			continue;
		if (enter(planner, folder, &info) < 0)
			return -1;
		if (info.st_mode != 0 && ((info.st_mode & S_IWUSR) || info.st_uid != geteuid()))
			continue;
		struct step *step = add_step(planner, folder);
		step->old = journal_stamp(&info);
		step->before = file_state_of(&info);
		step->after.mode = step->before.mode ?: new_folder_mode();
	}
	return 0;
}

static int add_change(struct planner *planner, const struct change *change, struct stamp found) {
	struct step *step = add_step(planner, change->path);
	struct stat unused;
	step->change = change;
	step->old = found;
	step->after = change->after;
	if (S_ISDIR(found.mode))
		step->before = file_state_of(&(struct stat){ .st_mode = found.mode });
	else if (found.mode != 0)
		step->before = change->before.mode != 0 && !S_ISDIR(change->before.mode)
		                   ? change->before
		                   : (struct file_state){ .mode = found.mode & S_IFMT };
	if (!S_ISDIR(found.mode) && !S_ISDIR(change->after.mode))
		return 0;
	return enter(planner, change->path, &unused);
}

/* The phases of an apply, in order. Files are added before any are deleted, and git objects before
 * anything that refers to them. A git index comes after the files, because it caches their
 * inodes. */
enum phase {
	PHASE_FOLDERS_AND_OBJECTS,
	PHASE_FILES,
	PHASE_INDEXES,
	PHASE_DELETIONS,
	PHASE_OVER_FOLDERS
};

static enum phase phase_of(const struct step *step) {
	if (step->after.mode == 0)
		return PHASE_DELETIONS;
	if (S_ISDIR(step->after.mode))
		return PHASE_FOLDERS_AND_OBJECTS;
	if (S_ISDIR(step->before.mode))
		return PHASE_OVER_FOLDERS;
	if (gitdir_is_index(step->path))
		return PHASE_INDEXES;
	return gitdir_is_object(step->path) ? PHASE_FOLDERS_AND_OBJECTS : PHASE_FILES;
}

/* Deletions run backwards: contents before their folder, and git's refs before its objects. */
static int by_phase(const void *a, const void *b) {
	const enum phase left = phase_of(a), right = phase_of(b);
	if (left != right)
		return left < right ? -1 : 1;
	return left == PHASE_DELETIONS ? path_order(b, a) : path_order(a, b);
}

static void count_listed(const struct change_set *set, const struct finding *findings,
                         struct journal *journal) {
	size_t count = 0;
	auto_free struct change **listed = changes_listed(set, &count);
	for (size_t i = 0; i < count; i++)
		journal->counts[listed[i]->kind] += findings[listed[i] - set->items].is_needed;
}

int plan_steps(const struct apply *apply, const struct finding *findings, struct journal *journal,
               struct error *err) {
	struct planner planner = { .target = apply->target, .journal = journal };
	const char *previous = "";
	strlist_add(&journal->folders, "");
	if (enter(&planner, "", &(struct stat){ 0 }) < 0)
		return error_errno(err, ERROR_IO, "look at %s", apply->target->path);
	for (size_t i = 0; i < apply->set->count; i++) {
		const struct change *change = &apply->set->items[i];
		if (!findings[i].is_needed)
			continue;
		if (enter_parents(&planner, change->path, previous) < 0 ||
		    add_change(&planner, change, findings[i].stamp) < 0)
			return error_errno(err, ERROR_IO, "look at the way to %s", change->path);
		previous = change->path;
	}
	if (journal->count > 0)
		qsort(journal->steps, journal->count, sizeof *journal->steps, by_phase);
	count_listed(apply->set, findings, journal);
	return 0;
}
