#include "service/session/disk.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "files/walk.h"
#include "sandbox/serve.h"

#define SAMPLE_INTERVAL (20 * MILLISECOND)
#define WALK_INTERVAL (2 * SECOND)
/* A walk that is not urgent waits for this many times the previous one's duration. */
enum { PAUSE_FACTOR = 20 };

static const struct disk_usage uncountable = { INT64_MAX / 2, INT64_MAX / 2 };

struct count {
	const struct mirror *mirror; /* NULL to count everything */
	struct disk_usage usage;
};

static bool is_the_hosts(const struct mirror *mirror, const struct walk_entry *entry) {
	const char *in_git = path_beneath("git", entry->path),
			   *in_workspace = path_beneath("sandbox", entry->path);
	auto_free char *path = in_git         ? path_join(".git", in_git)
	                       : in_workspace ? xstrdup(in_workspace)
	                                      : NULL;
	return path_count_slashes(entry->path) == 0 ||
	       (path && mirror_is_unchanged(mirror, path, &entry->info));
}

static enum walk_step count_entry(void *context, const struct walk_entry *entry,
                                  struct error *err) {
	struct count *count = context;
	const struct stat *info = &entry->info;
	(void)err;
	if (!count->mirror || !is_the_hosts(count->mirror, entry)) {
		count->usage.bytes += info->st_blocks * S_BLKSIZE /
		                      (S_ISDIR(info->st_mode) ? 1 : MAX((int64_t)info->st_nlink, 1));
		count->usage.inodes++;
	}
	const bool is_shut = !count->mirror && S_ISDIR(info->st_mode) &&
	                     faccessat(entry->folder, entry->name, R_OK | X_OK, AT_EACCESS) < 0;
	return is_shut ? WALK_SKIP : WALK_ON;
}

int64_t disk_total(int store) {
	struct count count = { 0 };
	walk_tree(&(struct walk){ store, .is_live = true, .visit = count_entry, .context = &count }, "",
	          &(struct error){ 0 });
	return count.usage.bytes;
}

/* In a user namespace of its own, an ordinary user can read folders that the program has shut. What
 * still cannot be counted is over the cap. */
static _Noreturn void run_walker(const struct disk_meter *meter, int result) {
	struct count count = { .mirror = meter->mirror };
	struct walk walk = { meter->files, .is_live = true, .visit = count_entry, .context = &count };
	const int uid = (int)geteuid(), gid = (int)getegid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	file_close_all_but((int[]){ meter->files, result }, 2);
	if (uid != 0 && unshare(CLONE_NEWUSER) == 0 &&
	    file_control(AT_FDCWD, "/proc/self/setgroups", "deny") == 0 &&
	    file_control(AT_FDCWD, "/proc/self/uid_map", "%d %d 1", uid, uid) == 0)
		file_control(AT_FDCWD, "/proc/self/gid_map", "%d %d 1", gid, gid);
	const bool is_whole = walk_tree(&walk, "", &(struct error){ 0 }) == 0 && walk.too_long == 0;
	file_write_all(result, (const char *)(is_whole ? &count.usage : &uncountable),
	               sizeof count.usage);
	_exit(EXIT_SUCCESS);
}

static struct disk_usage volume_usage(const struct disk_meter *meter) {
	struct statfs space = { 0 };
	fstatfs(meter->files, &space);
	return (struct disk_usage){ (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize,
		                        (int64_t)(space.f_files - space.f_ffree) };
}

static int start_walk(struct disk_meter *meter, struct error *err) {
	int ends[2];
	meter->walk_began = clock_now();
	meter->volume_at_walk = volume_usage(meter);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_host(err, "measure the session's files");
	const pid_t child = fork();
	if (child == 0)
		run_walker(meter, ends[1]);
	drop_fd(&ends[1]);
	meter->result = ends[0];
	meter->walker = MAX(child, 0);
	return child < 0 ? error_host(err, "measure the session's files") : 0;
}

static void end_walk(struct disk_meter *meter) {
	drop_fd(&meter->result);
	if (meter->walker > 0) {
		kill(meter->walker, SIGKILL);
		(void)TEMP_FAILURE_RETRY(waitpid(meter->walker, NULL, 0));
	}
	meter->walker = 0;
}

/* A session that is over a cap may still run commands that remove files. */
static int take_count(struct disk_meter *meter, struct error *err) {
	const struct disk_usage before = meter->counted, *cap = &meter->cap;
	struct disk_usage *now = &meter->counted;
	struct stat files = { 0 };
	const ssize_t size = TEMP_FAILURE_RETRY(read(meter->result, now, sizeof *now));
	end_walk(meter);
	if (size != sizeof *now)
		return error_set(err, ERROR_HOST, "cannot measure the session's files");
	fstat(meter->files, &files);
	now->bytes += serve_deleted_bytes(meter->sandbox, files.st_dev);
	const bool has_grown = meter->volume_at_walk.bytes > meter->volume.bytes ||
	                       meter->volume_at_walk.inodes > meter->volume.inodes;
	meter->volume = meter->volume_at_walk;
	meter->walk_ended = clock_now();
	const bool is_uncountable = now->bytes >= uncountable.bytes;
	const bool has_more_bytes = is_uncountable ? has_grown : now->bytes > before.bytes;
	const bool has_more_inodes = now->inodes > before.inodes;
	if (now->bytes >= cap->bytes)
		serve_note_hit(meter->sandbox, LIMIT_DISK);
	if (now->inodes >= cap->inodes && !is_uncountable)
		serve_note_hit(meter->sandbox, LIMIT_INODES);
	if ((now->bytes > cap->bytes && has_more_bytes) ||
	    (now->inodes > cap->inodes && has_more_inodes))
		serve_kill_all(meter->sandbox);
	return 0;
}

static int count_now(struct disk_meter *meter, struct error *err) {
	end_walk(meter);
	serve_expect_delay(meter->sandbox);
	return start_walk(meter, err) < 0 ? -1 : take_count(meter, err);
}

int disk_start(struct disk_meter *meter, int store, struct sandbox *sandbox,
               const struct mirror *mirror, bool has_files, struct error *err) {
	const struct limits *limits = &sandbox_peek(sandbox)->limits;
	meter->files = openat(store, "files", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	meter->sandbox = sandbox;
	meter->mirror = mirror;
	meter->cap = (struct disk_usage){ (int64_t)limits->disk, (int64_t)limits->inodes };
	if (meter->files < 0)
		return error_errno(err, ERROR_IO, "open the session's files");
	meter->volume = volume_usage(meter);
	meter->walk_began = meter->walk_ended = clock_now();
	if (!has_files)
		return 0;
	meter->counted = uncountable; /* So that this first count is no growth. */
	return count_now(meter, err);
}

/* Other programs' writes and removals count too, so this only says when to look. */
static bool may_be_over(const struct disk_meter *meter, struct disk_usage volume) {
	return meter->counted.bytes + MAX(volume.bytes - meter->volume.bytes, 0) >= meter->cap.bytes ||
	       meter->counted.inodes + MAX(volume.inodes - meter->volume.inodes, 0) > meter->cap.inodes;
}

int disk_sample(struct disk_meter *meter, bool has_result, struct error *err) {
	const int64_t now = clock_now(), cost = meter->walk_ended - meter->walk_began;
	if (has_result)
		return take_count(meter, err);
	meter->next_sample = now + SAMPLE_INTERVAL;
	if (meter->walker > 0)
		return 0;
	const struct disk_usage volume = volume_usage(meter);
	const bool has_changed =
		volume.bytes != meter->volume.bytes || volume.inodes != meter->volume.inodes;
	const int64_t pause =
		may_be_over(meter, volume) ? cost : MAX(WALK_INTERVAL, PAUSE_FACTOR * cost);
	return has_changed && now >= meter->walk_ended + pause ? start_walk(meter, err) : 0;
}

int disk_check(struct disk_meter *meter, const struct change_set *news, struct error *err) {
	struct disk_usage grown = meter->volume;
	grown.inodes += (int64_t)news->count;
	for (size_t i = 0; i < news->count && !may_be_over(meter, grown); i++)
		grown.bytes += MIN((int64_t)news->items[i].after.size, meter->cap.bytes);
	return may_be_over(meter, grown) || may_be_over(meter, volume_usage(meter))
	           ? count_now(meter, err)
	           : 0;
}

bool disk_is_full(const struct disk_meter *meter) {
	return meter->counted.bytes >= meter->cap.bytes || meter->counted.inodes > meter->cap.inodes;
}

uint64_t disk_file_limit(const struct disk_meter *meter) {
	return meter->counted.bytes >= meter->cap.bytes ? 0 : (uint64_t)meter->cap.bytes;
}

void disk_stop(struct disk_meter *meter) {
	end_walk(meter);
	drop_fd(&meter->files);
}
