#include "files/apply/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/io/state.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "files/apply/duplicate.h"

#define STORE "undo"
#define UNFINISHED ".part" /* The suffix of a record that is being written or removed. */
enum { KEY_LENGTH = 16, ENTRY_BYTES = 512 };

/* The fields of a record's name, which is "TIME-EXPIRY-BYTES-LIMIT-KEY". */
struct record {
	int64_t expires_at; /* seconds since 1970 */
	uint64_t bytes, max_bytes;
	const char *key;
};

static struct digest key_of(const char *folder) {
	struct digest key = digest_of(folder, strlen(folder));
	key.hex[KEY_LENGTH] = '\0';
	return key;
}

static bool parse_name(const char *name, struct record *record) {
	char *end;
	if (strtoll(name, &end, 10) <= 0 || *end != '-')
		return false;
	record->expires_at = strtoll(end + 1, &end, 10);
	if (*end != '-')
		return false;
	record->bytes = strtoull(end + 1, &end, 10);
	if (*end != '-')
		return false;
	record->max_bytes = strtoull(end + 1, &end, 10);
	record->key = end + 1;
	return *end == '-';
}

static int newest_first(const void *a, const void *b) {
	return strcmp(*(char *const *)b, *(char *const *)a);
}

static int list_all(int store, struct strlist *names) {
	auto_closedir DIR *folder = file_open_folder(store, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));)
		strlist_add(names, entry->d_name);
	if (errno != 0)
		return -1;
	if (names->count > 0)
		qsort(names->items, names->count, sizeof *names->items, newest_first);
	return 0;
}

/* Renames the record before removing it, so that a partly removed one is never used. */
static void discard(int store, const char *name) {
	auto_free char *doomed =
		xasprintf("%s%s", name, text_ends_with(name, UNFINISHED) ? "" : UNFINISHED);
	if (renameat(store, name, store, doomed) == 0)
		remove_tree(store, doomed);
}

/* Removes expired records, and the oldest ones that exceed the size limit. Another folder's record
 * is measured against its own limit if that is higher, so that one project's low limit does not
 * evict another's records. */
static void prune(int store, const char *key, uint64_t max_bytes) {
	auto_strlist struct strlist names = { 0 };
	const time_t now = time(NULL);
	uint64_t total = 0;
	list_all(store, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct record record;
		if (!parse_name(names.items[i], &record))
			continue;
		const uint64_t limit =
			text_starts_with(record.key, key) ? max_bytes : MAX(max_bytes, record.max_bytes);
		if (record.expires_at <= now || (total += record.bytes) > limit)
			discard(store, names.items[i]);
	}
}

/* Each step counts as ENTRY_BYTES plus its file's blocks, so the size limit also bounds the number
 * of files. */
static int measure(const struct transaction *work, uint64_t *bytes) {
	*bytes = 16 * ENTRY_BYTES;
	for (size_t i = 0; i < work->journal.count; i++) {
		const struct step *step = &work->journal.steps[i];
		struct stat info = { 0 };
		if (step->before.mode != 0 &&
		    fstatat(work->stagings[step->staging], journal_names(i).old, &info,
		            AT_SYMLINK_NOFOLLOW) < 0 &&
		    errno != ENOENT)
			return -1;
		*bytes += ENTRY_BYTES + (uint64_t)info.st_blocks * S_BLKSIZE;
	}
	return 0;
}

static int copy_files(const struct transaction *work, int record) {
	void *copies = NULL;
	int outcome = duplicate_node(work->stagings[0], JOURNAL_FILE, record, JOURNAL_FILE, &copies);
	for (size_t i = 0; i < work->journal.count && outcome == 0; i++) {
		const struct step *step = &work->journal.steps[i];
		const struct step_names names = journal_names(i);
		if (step->before.mode != 0 &&
		    duplicate_node(work->stagings[step->staging], names.old, record, names.old, &copies) <
		        0 &&
		    errno != ENOENT)
			outcome = -1;
	}
	const int errnum = errno;
	duplicate_forget(&copies);
	errno = errnum;
	return outcome < 0 ? -1 : syncfs(record);
}

/* The record may already exist, if an interrupted apply had copied it before it was killed. */
static int copy_record(const struct transaction *work, int store, const char *name) {
	auto_free char *draft = xasprintf("%s" UNFINISHED, name);
	if (faccessat(store, name, F_OK, 0) == 0)
		return 0;
	auto_close int record = remove_tree(store, draft) < 0 || mkdirat(store, draft, S_IRWXU) < 0
	                            ? -1
	                            : beneath_open(store, draft, O_RDONLY | O_DIRECTORY);
	if (record >= 0 && copy_files(work, record) == 0 && renameat(store, draft, store, name) == 0)
		return 0;
	const int errnum = errno;
	remove_tree(store, draft);
	errno = errnum;
	return -1;
}

static enum records_outcome refuse(struct error *err) {
	error_hint(err, "set XDG_STATE_HOME to a folder of your own with room, or add --no-undo");
	return RECORDS_FAILED;
}

enum records_outcome records_keep(const struct transaction *work, struct error *err) {
	const struct journal *journal = &work->journal;
	auto_close int store = state_open(STORE, true, err);
	uint64_t bytes;
	if (store < 0 ||
	    (measure(work, &bytes) < 0 && error_errno(err, ERROR_IO, "measure the old files")))
		return refuse(err);
	if (bytes > journal->undo.max_bytes) {
		error_set(err, ERROR_IO, "what they replaced takes more than %s",
		          units_format(UNIT_BYTES, journal->undo.max_bytes).text);
		error_hint(err, "raise --undo-max");
		return RECORDS_FAILED;
	}
	const struct digest key = key_of(work->target->path);
	const int64_t expires_at =
		(journal->time / MILLISECOND + (int64_t)journal->undo.keep_ms + 999) / 1000;
	auto_free char *name =
		xasprintf("%019" PRId64 "-%" PRId64 "-%" PRIu64 "-%" PRIu64 "-%s", journal->time,
	              expires_at, bytes, journal->undo.max_bytes, key.hex);
	const bool is_moved =
		work->staging_count == 1 && renameat(work->target->top, CHANGES_STAGING, store, name) == 0;
	if (!is_moved && copy_record(work, store, name) < 0) {
		error_errno(err, ERROR_IO, "keep the old files");
		return refuse(err);
	}
	prune(store, key.hex, journal->undo.max_bytes);
	return is_moved ? RECORDS_MOVED : RECORDS_COPIED;
}

int records_list(const char *folder, int *store, struct strlist *names, struct error *err) {
	auto_strlist struct strlist all = { 0 };
	const struct digest key = key_of(folder);
	if ((*store = state_open(STORE, false, err)) < 0)
		return err->errnum == ENOENT ? 0 : -1;
	if (list_all(*store, &all) < 0)
		return error_errno(err, ERROR_IO, "list the undo records");
	for (size_t i = 0; i < all.count; i++) {
		struct record record;
		if (parse_name(all.items[i], &record) && text_equal(record.key, key.hex) &&
		    record.expires_at > time(NULL))
			strlist_add(names, all.items[i]);
	}
	return 0;
}

void records_remove(const char *name) {
	auto_close int store = state_open(STORE, false, &(struct error){ 0 });
	if (store >= 0)
		discard(store, name);
}
