#include "service/session/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/io/state.h"
#include "base/proc.h"
#include "base/text/text.h"
#include "service/session/definition.h"
#include "service/session/duplicate.h"
#include "spec/layout.h"

enum { NAME_MAX_LENGTH = 100, STATE_SIZE = 160 };
#define OLD_SANDBOX_TIMEOUT (10 * SECOND)

static const char sessions_name[] = "sessions", state_name[] = "state";

/* A first dot is kept for folders that are being made or removed. A first dash would read as an
 * option. */
static bool is_name(const char *name) {
	const size_t length = strspn(name, TEXT_ALNUM "._-");
	return length > 0 && length <= NAME_MAX_LENGTH && name[length] == '\0' && !strchr(".-", *name);
}

static int check_name(const char *name, struct error *err) {
	if (is_name(name))
		return 0;
	error_set(err, ERROR_USAGE, "'%.120s' cannot be a session's name", name);
	return error_hint(err,
	                  "use up to %d letters, digits, '.', '_' and '-', with no '.' or '-' first",
	                  NAME_MAX_LENGTH);
}

int session_store_list(struct strlist *names, struct error *err) {
	auto_close int sessions = state_open(sessions_name, false, err);
	if (sessions < 0)
		return err->errnum == ENOENT ? 0 : -1;
	auto_closedir DIR *folder = file_open_folder(sessions, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));)
		if (is_name(entry->d_name))
			strlist_add(names, entry->d_name);
	if (errno != 0)
		return error_errno(err, ERROR_IO, "list the sessions");
	if (names->count > 0)
		qsort(names->items, names->count, sizeof *names->items, path_order);
	return 0;
}

static int refuse_unknown(const char *name, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	session_store_list(&names, err);
	auto_free char *known = strlist_join(&names, ", ");
	error_set(err, ERROR_USAGE, "there is no session named %s", name);
	err->errnum = ENOENT;
	return error_hint(err, "%s%.300s; agentrun session start %s makes a new one",
	                  names.count > 0 ? "the known ones are " : "there is none yet", known, name);
}

int session_store_open(const char *name, struct session_store *store, struct error *err) {
	*store = SESSION_STORE_INIT;
	store->name = name;
	if (check_name(name, err) < 0)
		return -1;
	auto_close int sessions = state_open(sessions_name, false, err);
	if (sessions < 0)
		return err->errnum == ENOENT ? refuse_unknown(name, err) : -1;
	store->folder = openat(sessions, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (store->folder < 0)
		return errno == ENOENT ? refuse_unknown(name, err)
		                       : error_errno(err, ERROR_IO, "open the session %s", name);
	auto_free char *top = state_path();
	store->path = xasprintf("%s/%s/%s", top, sessions_name, name);
	return 0;
}

void session_store_close(struct session_store *store) {
	drop_fd(&store->lock);
	drop_fd(&store->folder);
	free(store->path);
	store->path = NULL;
}

static int make_folder(int parent, const char *name, mode_t mode,
                       const struct host_identity *owner) {
	if (mkdirat(parent, name, mode) < 0 || fchmodat(parent, name, mode, 0) < 0)
		return -1;
	return owner->is_callers ? 0 : fchownat(parent, name, owner->uid, owner->gid, 0);
}

static int make_files(int folder, const struct host_identity *owner) {
	static const char *const stored[] = { LAYOUT_STORED };
	if (make_folder(folder, "files", 0700, owner) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(stored); i++) {
		auto_free char *path = path_join("files", stored[i]);
		const mode_t mode = text_ends_with(path, "tmp")    ? 01777
		                    : text_ends_with(path, "home") ? 0700
		                                                   : 0755;
		if (make_folder(folder, path, mode, owner) < 0)
			return -1;
	}
	return 0;
}

/* Removes what a killed start or end has left. One that is under way holds a lock on its folder. */
static void sweep(int sessions) {
	auto_closedir DIR *folder = file_open_folder(sessions, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		auto_close int left =
			*entry->d_name == '.' ? openat(sessions, entry->d_name, O_RDONLY | O_CLOEXEC) : -1;
		if (left >= 0 && flock(left, LOCK_EX | LOCK_NB) == 0)
			remove_tree(sessions, entry->d_name);
	}
}

/* Makes and locks a folder under a lock on `sessions`, so that no sweep comes in between. */
static int make_draft(int sessions, const char *name) {
	if (flock(sessions, LOCK_EX) < 0)
		return -1;
	sweep(sessions);
	auto_close int draft =
		mkdirat(sessions, name, 0700) < 0 ? -1 : openat(sessions, name, O_RDONLY | O_CLOEXEC);
	const bool is_locked = draft >= 0 && flock(draft, LOCK_EX) == 0;
	flock(sessions, LOCK_UN);
	return is_locked ? take_fd(&draft) : -1;
}

static int fill_draft(int draft, const struct session_definition *definition,
                      const struct session_store *original, struct error *err) {
	struct host_identity owner;
	if (idmap_choose_lasting(&owner, err) < 0)
		return -1;
	if (draft < 0 || make_files(draft, &owner) < 0 || definition_write(draft, definition) < 0 ||
	    (original && file_create(draft, state_name, "", 0) < 0))
		return error_errno(err, ERROR_IO, "make the session's folder");
	return original ? duplicate_session(original, draft, &owner, err) : 0;
}

int session_store_create(const char *name, const struct session_definition *definition,
                         const struct session_store *original, struct error *err) {
	if (check_name(name, err) < 0)
		return -1;
	auto_close int sessions = state_open(sessions_name, true, err);
	auto_free char *draft_name = xasprintf(".%s", definition->id);
	if (sessions < 0)
		return -1;
	if (faccessat(sessions, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	const mode_t callers_umask = umask(077);
	auto_close int draft = make_draft(sessions, draft_name);
	int outcome = fill_draft(draft, definition, original, err);
	umask(callers_umask);
	/* A session's folder is never empty, so this cannot replace one. */
	if (outcome == 0 && renameat(sessions, draft_name, sessions, name) == 0)
		return 1;
	if (outcome == 0 && errno != ENOTEMPTY && errno != EEXIST)
		outcome = error_errno(err, ERROR_IO, "name the session %s", name);
	remove_tree(sessions, draft_name);
	return outcome;
}

int session_store_remove(struct session_store *store, struct error *err) {
	auto_close int sessions = state_open(sessions_name, false, err);
	auto_free char *doomed = xasprintf(".%s.%" PRId64, store->name, clock_read(CLOCK_REALTIME));
	if (sessions < 0)
		return -1;
	if (flock(store->folder, LOCK_EX) < 0 ||
	    renameat(sessions, store->name, sessions, doomed) < 0 || remove_tree(sessions, doomed) < 0)
		return error_errno(err, ERROR_IO, "remove the session %s", store->name);
	return 0;
}

static int64_t start_time_of(int64_t process) {
	auto_free char *path = xasprintf("/proc/%" PRId64 "/stat", process);
	return proc_stat_sum(AT_FDCWD, path, PROC_STARTTIME, PROC_STARTTIME);
}

static bool is_of_this_boot(const struct buffer *state) {
	auto_free char *line = xasprintf("\nboot %s\n", proc_boot_id());
	return strstr(buffer_text(state), line) != NULL;
}

/* Init becomes a zombie only after every other process of its namespace is gone. */
static bool is_old_init_alive(const struct buffer *state) {
	const int64_t init = text_field(buffer_text(state), "init ");
	auto_free char *path = xasprintf("/proc/%" PRId64 "/status", init);
	auto_buffer struct buffer status = { 0 };
	return is_of_this_boot(state) && start_time_of(init) == text_field(state->data, "started ") &&
	       file_load(AT_FDCWD, path, &status) == 0 && !strstr(status.data, "\nState:\tZ");
}

int session_store_try_lock(struct session_store *store, struct error *err) {
	auto_close int lock = openat(store->folder, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	auto_buffer struct buffer state = { 0 };
	struct stat opened, named;
	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
		           ? 0
		           : error_errno(err, ERROR_IO, "lock the session %s", store->name);
	if (fstat(store->folder, &opened) < 0 || stat(store->path, &named) < 0 ||
	    !file_is_same(&opened, &named))
		return refuse_unknown(store->name, err); /* It has just been ended. */
	if (lock < 0)
		return error_errno(err, ERROR_IO, "lock the session %s", store->name);
	file_load(store->folder, state_name, &state);
	for (const int64_t deadline = clock_now() + OLD_SANDBOX_TIMEOUT; is_old_init_alive(&state);
	     usleep(1000))
		if (clock_now() > deadline || cancel_signal())
			return error_set(err, ERROR_HOST,
			                 "the old processes of the session %s are still exiting", store->name);
	store->lock = take_fd(&lock);
	return 1;
}

struct session_state session_store_read_state(const struct session_store *store) {
	auto_buffer struct buffer text = { 0 };
	struct stat info = { 0 };
	const bool exists = file_load(store->folder, state_name, &text) == 0;
	const int64_t commands = text_field(buffer_text(&text), "commands ");
	fstatat(store->folder, exists ? state_name : ".", &info, 0);
	return (struct session_state){
		.commands = commands > 0 ? (uint64_t)commands : 0,
		.is_filled = exists,
		.has_run = text.size > 0,
		.has_rebooted = text.size > 0 && !is_of_this_boot(&text),
		.used_at = info.st_mtim,
	};
}

/* One write of a fixed size, which a kill cannot cut short. */
int session_store_write_state(const struct session_store *store, uint64_t commands, pid_t init,
                              struct error *err) {
	static int64_t started;
	started = started ?: start_time_of(init);
	auto_free char *lines =
		xasprintf("commands %" PRIu64 "\nboot %s\ninit %d\nstarted %" PRId64 "\n", commands,
	              proc_boot_id(), init, started);
	auto_free char *text = xasprintf("%-*s\n", STATE_SIZE - 1, lines);
	auto_close int fd = openat(store->folder, state_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 || file_write_all(fd, text, strlen(text)) < 0
	           ? error_errno(err, ERROR_IO, "record the use of the session %s", store->name)
	           : 0;
}

int session_store_owner(const struct session_store *store, struct host_identity *owner,
                        struct error *err) {
	struct stat info;
	if (fstatat(store->folder, "files", &info, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, ERROR_IO, "look at the files of the session %s", store->name);
	if (info.st_uid != geteuid()) {
		*owner = (struct host_identity){ info.st_uid, info.st_gid, false };
		return 0;
	}
	if (idmap_choose(owner, err) < 0)
		return -1;
	if (owner->is_callers)
		return 0;
	error_set(err, ERROR_HOST, "the files of the session %s belong to root, as no sandbox's may",
	          store->name);
	return error_hint(err, "copy them to a new session with agentrun session start NEW --from %s",
	                  store->name);
}
