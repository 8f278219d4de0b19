#include <string.h>

#include "files/apply.h"
#include "files/beneath.h"
#include "files/walk.h"

struct check {
	const struct change_set *set;
	int target;
	enum apply_mode mode;
};

static int conflict(const char *path, const char *what, struct error *err) {
	error_set(err, ERROR_CONFLICT, "%.300s %s, so nothing was written", path, what);
	return error_hint(err, "run again on the folder as it is now, or keep the new files apart with "
	                       "--out DIR");
}

static const struct change *find_written(const struct check *check, const char *path) {
	const struct change *change = changes_find(check->set, path);
	const bool counts =
		change && !change->held && (check->mode == APPLY_CHANGES || change->after.mode);
	return counts ? change : NULL;
}

static enum walk_step check_goes_too(void *context, const struct walk_entry *entry,
                                     struct error *err) {
	if (find_written(context, entry->path))
		return WALK_ON;
	return conflict(entry->path, "would be lost with the folder that a file replaces", err);
}

/* The nearest thing on the way that exists must be a folder, or be about to become one. */
static int check_way(const struct check *check, const char *path, struct error *err) {
	auto_free char *way = xstrdup(path);
	for (char *slash; (slash = strrchr(way, '/'));) {
		struct stat info;
		*slash = '\0';
		const struct change *change = find_written(check, way);
		if (change)
			return S_ISDIR(change->after.mode) ? 0 : conflict(way, "is to be no folder", err);
		if (beneath_stat(check->target, way, &info) < 0)
			return error_errno(err, ERROR_IO, "look at %s", way);
		if (info.st_mode != 0)
			return S_ISDIR(info.st_mode) ? 0
			                             : conflict(way, "is a link or a file, not a folder", err);
	}
	return 0;
}

static int check_change(struct check *check, const struct change *change, bool *needed,
                        struct error *err) {
	struct stat info;
	if (beneath_stat(check->target, change->path, &info) < 0)
		return error_errno(err, ERROR_IO, "look at %s", change->path);
	struct file_state now = file_state_of(&info);
	const bool is_comparable = now.size == change->after.size || now.size == change->before.size;
	if (check->mode == APPLY_CHANGES && is_comparable &&
	    contents_hash(check->target, change->path, &now) < 0)
		return error_errno(err, ERROR_IO, "read %s", change->path);
	*needed = !file_state_equal(&now, &change->after);
	if (!*needed)
		return 0;

	const bool stays_folder =
		S_ISDIR(now.mode) && S_ISDIR(change->after.mode ?: change->before.mode);
	/* An apply that was killed while it swapped a file and a folder has left neither. */
	const bool is_midway =
		now.mode == 0 && S_ISDIR(change->before.mode) != S_ISDIR(change->after.mode);
	if (check->mode == APPLY_COPIES && stays_folder)
		*needed = false;
	else if (check->mode == APPLY_COPIES && now.mode != 0 &&
	         S_ISDIR(now.mode) != S_ISDIR(change->after.mode))
		return conflict(change->path, "is in the way", err);
	else if (check->mode == APPLY_CHANGES &&
	         (stays_folder
	              ? change->raced && change->after.mode != 0
	              : change->raced || !(is_midway || file_state_equal(&now, &change->before))))
		return conflict(change->path, "has changed since the run began", err);

	struct walk walk = { .top = check->target, .visit = check_goes_too, .context = check };
	if (change->after.mode == 0)
		return 0;
	if (S_ISDIR(now.mode) && !S_ISDIR(change->after.mode) &&
	    walk_tree(&walk, change->path, err) < 0)
		return -1;
	return check_way(check, change->path, err);
}

int apply_check(const struct change_set *set, int target, enum apply_mode mode, bool *needed,
                struct error *err) {
	struct check check = { set, target, mode };
	for (size_t i = 0; i < set->count; i++) {
		needed[i] = false;
		if (find_written(&check, set->items[i].path) &&
		    check_change(&check, &set->items[i], &needed[i], err) < 0)
			return -1;
	}
	return 0;
}
