/* pull.c: writes one of the host's changes into the copy. The program may be changing the copy at
 * the same time, so no link is followed, and each path is looked at again just before it is
 * replaced. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>

#include "base/io/beneath.h"
#include "files/git/gitdir.h"
#include "files/mirror/node.h"

enum { IN_PLACE_MAX_BYTES = 16 << 20 };

static const char staged_name[] = "incoming";

/* The folder of the copy that holds a node, made writable for as long as it is open. */
struct parent {
	int fd;
	const char *name;
	mode_t mode; /* to put back, or 0 */
};

static int set_mode(int fd, mode_t mode) {
	auto_free char *link = xasprintf("/proc/self/fd/%d", fd); /* fchmod refuses O_PATH. */
	return chmod(link, mode & ALLPERMS);
}

static void close_parent(struct parent *parent) {
	const int saved = errno;
	if (parent->mode != 0)
		set_mode(parent->fd, parent->mode);
	drop_fd(&parent->fd);
	errno = saved;
}

#define auto_parent __attribute__((cleanup(close_parent)))

static struct parent open_parent(const struct mirror *mirror, const struct node *node) {
	struct parent parent = { 0 };
	struct stat info;
	parent.fd = worktree_open_parent(&mirror->config->copy, node->path, &parent.name);
	if (parent.fd >= 0 && fstat(parent.fd, &info) == 0 && !(info.st_mode & S_IWUSR) &&
	    set_mode(parent.fd, info.st_mode | S_IWUSR) == 0)
		parent.mode = info.st_mode;
	return parent;
}

/* Fails with ESTALE, after noting the change, if the copy is not as it was last seen. */
static int check_unchanged(struct mirror *mirror, struct node *node, const struct parent *parent) {
	struct stat info;
	if (parent->fd < 0 || beneath_stat(parent->fd, parent->name, &info) < 0)
		return -1;
	if (version_of(&info).stamp == node->now[SIDE_COPY].stamp)
		return 0;
	observe_note(mirror, node, SIDE_COPY, &info);
	errno = ESTALE;
	return -1;
}

static void forget_report(struct node *node) {
	if (node->reported)
		version_clear(node->reported);
	free(node->reported);
	node->reported = NULL;
}

int pull_remove(struct mirror *mirror, struct node *node) {
	auto_parent struct parent parent = open_parent(mirror, node);
	if (check_unchanged(mirror, node, &parent) < 0)
		return -1;
	if (unlinkat(parent.fd, parent.name, S_ISDIR(node->now[SIDE_COPY].mode) ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOTEMPTY ? 0 : -1;
	version_clear(&node->now[SIDE_COPY]);
	node->agreed[SIDE_COPY] = STAMP_ABSENT;
	forget_report(node);
	return 1;
}

static int give_to_owner(const struct mirror *mirror, int folder, const char *name) {
	const struct host_identity *owner = &mirror->config->owner;
	return owner->is_callers ? 0
	                         : fchownat(folder, name, owner->uid, owner->gid,
	                                    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

static int copy_times(int folder, const char *name, const struct stat *info) {
	return utimensat(folder, name, (struct timespec[]){ info->st_atim, info->st_mtim },
	                 AT_SYMLINK_NOFOLLOW);
}

/* Opens the host's file with O_PATH or O_RDONLY. Fails with ESTALE if it has changed again. */
static int open_original(struct mirror *mirror, struct node *node, int flags, struct stat *info) {
	auto_close int fd = worktree_open_file(&mirror->config->host, node->path, flags);
	*info = (struct stat){ 0 };
	if (fd < 0 ? errno != ENOENT && errno != ENOTDIR && errno != ELOOP : fstat(fd, info) < 0)
		return -1;
	if (version_of(info).stamp == node->now[SIDE_HOST].stamp)
		return take_fd(&fd);
	mirror->needs_scan |= mirror_host_fd(mirror) < 0; /* Otherwise an event is on its way. */
	errno = ESTALE;
	return -1;
}

static int stage_file(const struct mirror *mirror, const struct node *node, int original,
                      const struct stat *info) {
	auto_close int fd =
		openat(mirror->config->store, staged_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || contents_clone(original, info->st_size, fd) < 0)
		return -1;
	if (gitdir_is_index(node->path) && index_prepare(mirror, node->path, fd, info) < 0)
		return -1;
	return fchmod(fd, info->st_mode & ACCESSPERMS);
}

/* make rebuilds only from a file that is newer than its output, so new contents must not arrive
 * with an older time than what they replace. git needs its own files' times as they are. */
static bool would_seem_older(const struct mirror *mirror, const struct node *node,
                             const struct stat *original) {
	struct stat old;
	if (gitdir_length(node->path) > 0)
		return false;
	return node->agreed[SIDE_COPY] == STAMP_DISPOSABLE ||
	       (node->now[SIDE_COPY].mode != 0 &&
	        worktree_stat(&mirror->config->copy, node->path, &old) == 0 &&
	        (original->st_mtim.tv_sec != old.st_mtim.tv_sec
	             ? original->st_mtim.tv_sec < old.st_mtim.tv_sec
	             : original->st_mtim.tv_nsec < old.st_mtim.tv_nsec));
}

/* Copies the host's file or link into the store. A racy one is hashed, since its stamp is of no
 * use. */
static int stage(struct mirror *mirror, struct node *node, struct stat *info) {
	const int store = mirror->config->store;
	struct version *host = &node->now[SIDE_HOST];
	auto_close int original =
		open_original(mirror, node, S_ISLNK(host->mode) ? O_PATH : O_RDONLY, info);
	char target[PATH_MAX] = "";
	if (original < 0 || (unlinkat(store, staged_name, 0) < 0 && errno != ENOENT))
		return -1;
	if (S_ISLNK(host->mode) ? readlinkat(original, "", target, sizeof target - 1) < 0 ||
	                              symlinkat(target, store, staged_name) < 0
	                        : stage_file(mirror, node, original, info) < 0) {
		errno = errno == EIO && fstat(original, info) == 0 && info->st_size < host->size ? ESTALE
		                                                                                 : errno;
		return -1;
	}
	struct file_state state = file_state_of(info);
	const bool is_retimed = would_seem_older(mirror, node, info);
	if (is_retimed)
		clock_gettime(CLOCK_REALTIME_COARSE, &info->st_mtim);
	if (gitdir_is_index(node->path))
		version_hash(mirror, node, SIDE_HOST);
	else if ((host->is_racy || is_retimed) && contents_hash(store, staged_name, &state) == 0)
		version_set_hash(host, &state);
	return give_to_owner(mirror, store, staged_name) < 0 ? -1
	                                                     : copy_times(store, staged_name, info);
}

/* A file that the host wrote in place is written in place here too, since `tail -f` and some file
 * watchers follow the inode. The manifest is told first, so that a crash cannot leave half a file
 * that passes for the session's work. Returns whether it was written. */
static bool overwrite(struct mirror *mirror, struct node *node, const struct parent *parent,
                      const struct stat *original) {
	struct stat info;
	if (original->st_ino != node->host_inode || original->st_size > IN_PLACE_MAX_BYTES ||
	    !S_ISREG(original->st_mode) || node->now[SIDE_COPY].mode != node->now[SIDE_HOST].mode ||
	    gitdir_is_index(node->path))
		return false;
	auto_close int from = beneath_open(mirror->config->store, staged_name, O_RDONLY);
	auto_close int to = beneath_open(parent->fd, parent->name, O_WRONLY);
	if (from < 0 || to < 0 || fstat(to, &info) < 0 || info.st_nlink != 1 ||
	    version_of(&info).stamp != node->now[SIDE_COPY].stamp)
		return false;
	node->agreed[SIDE_COPY] = STAMP_DISPOSABLE;
	agreements_note(mirror, node);
	if (agreements_flush(mirror, &(struct error){ 0 }) < 0)
		return false;
	/* A file that has grown is not emptied first, so that a reader sees only the new part. */
	for (off_t done = 0; done < original->st_size;)
		if (sendfile(to, from, &done, (size_t)(original->st_size - done)) <= 0)
			return false;
	return ftruncate(to, original->st_size) == 0 &&
	       futimens(to, (struct timespec[]){ original->st_atim, original->st_mtim }) == 0;
}

/* The program may have written to the new file already, and then its stamp must not be trusted. */
static void note_placed(struct mirror *mirror, struct node *node, const struct parent *parent,
                        const struct stat *original) {
	struct stat info = { 0 };
	beneath_stat(parent->fd, parent->name, &info);
	struct version placed = version_of(&info);
	placed.is_racy |= !S_ISDIR(original->st_mode) &&
	                  (info.st_size != original->st_size ||
	                   memcmp(&info.st_mtim, &original->st_mtim, sizeof info.st_mtim) != 0);
	version_assign(&node->now[SIDE_COPY], &placed);
	node->host_inode = original->st_ino;
	forget_report(node);
	sync_agree(mirror, node, SIDE_HOST);
}

static int write_folder(struct mirror *mirror, struct node *node, const struct parent *parent) {
	const mode_t mode = node->now[SIDE_HOST].mode;
	if (check_unchanged(mirror, node, parent) < 0 ||
	    (node->now[SIDE_COPY].mode == 0 && mkdirat(parent->fd, parent->name, S_IRWXU) < 0))
		return -1;
	auto_close int folder = beneath_open(parent->fd, parent->name, O_PATH | O_DIRECTORY);
	/* The caller could read the original, perhaps as group or other. The copy's owner needs u+rx.
	 */
	if (folder < 0 || give_to_owner(mirror, folder, "") < 0 ||
	    set_mode(folder, mode | S_IRUSR | S_IXUSR) < 0)
		return -1;
	watch_add(&mirror->watches[SIDE_COPY], folder, node->path);
	note_placed(mirror, node, parent, &(struct stat){ .st_mode = mode });
	return 1;
}

int pull_write(struct mirror *mirror, struct node *node) {
	struct node *above = node->parent;
	struct stat original;
	if (above->parent && !S_ISDIR(above->now[SIDE_COPY].mode)) {
		/* The session has removed the folder in which the host has a new file. */
		const bool can_restore =
			above->now[SIDE_COPY].mode == 0 && S_ISDIR(above->now[SIDE_HOST].mode);
		const int outcome = can_restore ? pull_write(mirror, above) : 0;
		if (outcome <= 0)
			return outcome;
	}
	auto_parent struct parent parent = open_parent(mirror, node);
	if (parent.fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		errno = ESTALE;
	if (S_ISDIR(node->now[SIDE_HOST].mode))
		return write_folder(mirror, node, &parent);
	if (parent.fd < 0 || stage(mirror, node, &original) < 0 ||
	    check_unchanged(mirror, node, &parent) < 0)
		return -1;
	if (!overwrite(mirror, node, &parent, &original) &&
	    renameat(mirror->config->store, staged_name, parent.fd, parent.name) < 0)
		return -1;
	note_placed(mirror, node, &parent, &original);
	return 1;
}

void pull_times(struct mirror *mirror, struct node *node) {
	struct stat original, info;
	if (!S_ISREG(node->now[SIDE_HOST].mode))
		return;
	auto_close int host = open_original(mirror, node, O_PATH, &original);
	auto_close int fd = worktree_open_file(&mirror->config->copy, node->path, O_RDONLY);
	if (host < 0 || fd < 0 || fstat(fd, &info) < 0 ||
	    version_of(&info).stamp != node->now[SIDE_COPY].stamp ||
	    memcmp(&info.st_mtim, &original.st_mtim, sizeof info.st_mtim) == 0 ||
	    futimens(fd, (struct timespec[]){ original.st_atim, original.st_mtim }) < 0)
		return;
	node->now[SIDE_COPY].is_racy = true; /* Its stamp is out of date, so its hash will decide. */
}
