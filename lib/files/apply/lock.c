#include "files/apply/lock.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "files/apply/apply.h"

#define TIMEOUT (10 * SECOND)
/* The longest wait while another apply's staging folder exists. */
#define APPLY_TIMEOUT (300 * SECOND)
enum { RETRY_US = 2000 };

/* A line of /proc/locks has: "FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE". */
static char *describe_holder(int folder) {
	auto_buffer struct buffer locks = { 0 }, name = { 0 };
	struct stat info = { 0 };
	fstat(folder, &info);
	auto_free char *file = xasprintf(" %02x:%02x:%ju ", major(info.st_dev), minor(info.st_dev),
	                                 (uintmax_t)info.st_ino);
	const char *end =
		file_load(AT_FDCWD, "/proc/locks", &locks) < 0 ? NULL : strstr(locks.data, file);
	const char *word = end ? memrchr(locks.data, ' ', (size_t)(end - locks.data)) : NULL;
	const long pid = word ? strtol(word, NULL, 10) : 0;
	auto_free char *path = xasprintf("/proc/%ld/comm", pid);
	if (pid <= 0 || file_load(AT_FDCWD, path, &name) < 0)
		return xstrdup("another process");
	return xasprintf("process %ld (%.*s)", pid, (int)strcspn(name.data, "\n"), name.data);
}

int lock_folder(const struct worktree *target, struct error *err) {
	auto_close int folder = beneath_open(target->top, "", O_RDONLY | O_DIRECTORY);
	/* --out may name a folder that is writable but not readable, which cannot be locked. */
	if (folder < 0 && errno == EACCES)
		return fcntl(target->top, F_DUPFD_CLOEXEC, 0);
	if (folder < 0)
		return error_errno(err, ERROR_IO, "open %s", target->path);
	const int64_t began = clock_now();
	for (int64_t deadline = began + TIMEOUT;
	     flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;) {
		const int64_t now = clock_now();
		if (cancel_is_pending())
			return error_set(err, ERROR_IO, "a signal cancelled the apply, so nothing was written");
		if (apply_is_unfinished(target->top) && now < began + APPLY_TIMEOUT)
			deadline = now + TIMEOUT;
		if (now >= deadline) {
			auto_free char *holder = describe_holder(folder);
			error_set(err, ERROR_CONFLICT,
			          "%s keeps %.300s locked with flock, so nothing was written", holder,
			          target->path);
			return error_hint(err, "let it finish, or have it lock a file instead of the folder; "
			                       "--save FILE keeps the changes for later");
		}
		usleep(RETRY_US);
	}
	return take_fd(&folder);
}
