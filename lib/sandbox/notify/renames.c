#include "sandbox/notify/renames.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/io/beneath.h"
#include "base/path.h"

static bool is_plain_rename(const struct seccomp_data *call) {
	return call->nr == SCMP_SYS(rename);
}

bool renames_is_one(const struct seccomp_data *call) {
	return call->arch == seccomp_arch_native() && call->nr >= 0 &&
	       (is_plain_rename(call) || call->nr == SCMP_SYS(renameat) ||
	        call->nr == SCMP_SYS(renameat2));
}

/* Reads with two iovecs, because the page after the string may be unmapped and process_vm_readv(2)
 * returns partial results only for whole iovecs. */
static bool read_path(pid_t pid, uint64_t address, char *path) {
	const size_t first = PATH_MAX - address % PATH_MAX;
	/* NOLINTBEGIN(performance-no-int-to-ptr): addresses in the program */
	const struct iovec theirs[] = { { (void *)(uintptr_t)address, first },
		                            { (void *)(uintptr_t)(address + first), PATH_MAX - first } };
	/* NOLINTEND(performance-no-int-to-ptr) */
	const ssize_t size = process_vm_readv(pid, &(struct iovec){ path, PATH_MAX }, 1, theirs, 2, 0);
	return size > 0 && memchr(path, '\0', (size_t)size);
}

/* Makes `path` absolute. The caller resolves it within the sandbox's root, never the host's. */
static char *whole_path(pid_t pid, int folder, const char *path) {
	char start[PATH_MAX] = "";
	auto_free char *link = folder == AT_FDCWD ? xasprintf("/proc/%d/cwd", pid)
	                                          : xasprintf("/proc/%d/fd/%d", pid, folder);
	if (path[0] != '/' && readlink(link, start, sizeof start - 1) < 0)
		return NULL;
	char *whole = xasprintf("%s/%s", start, path);
	for (size_t end = strlen(whole); end > 1 && whole[end - 1] == '/'; end--)
		whole[end - 1] = '\0';
	return whole;
}

int renames_find_source(const struct seccomp_notif *call, struct message *message) {
	const pid_t pid = (pid_t)call->pid;
	const bool is_plain = is_plain_rename(&call->data);
	char path[PATH_MAX];
	if (!read_path(pid, call->data.args[is_plain ? 0 : 1], path))
		return -1;
	auto_free char *whole = whole_path(pid, is_plain ? AT_FDCWD : (int)call->data.args[0], path);
	if (!whole || strlen(basename(whole)) >= sizeof message->name)
		return -1;
	char *name = strrchr(whole, '/') + 1;
	memcpy(message->name, name, strlen(name) + 1);
	*name = '\0';

	auto_free char *root_link = xasprintf("/proc/%d/root", pid);
	auto_close int root = open(root_link, O_PATH | O_CLOEXEC);
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC,
		                          .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	long opened;
	int tries = 8; /* openat2(2) gives EAGAIN if a rename races with resolving "..". */
	do
		opened = syscall(SYS_openat2, root, whole, &how, sizeof how);
	while (opened < 0 && errno == EAGAIN && tries-- > 0);
	auto_close int parent = (int)opened;
	struct statfs kind;
	const bool is_in_overlay =
		parent >= 0 && fstatfs(parent, &kind) == 0 && kind.f_type == OVERLAYFS_SUPER_MAGIC;
	return is_in_overlay ? take_fd(&parent) : -1;
}

char *renames_examine(int parent, const char *name, struct run_files *files) {
	char above[PATH_MAX] = "";
	auto_free char *link = xasprintf("/proc/self/fd/%d", parent);
	struct stat info, host;
	if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
	    readlink(link, above, sizeof above - 1) < 0)
		return NULL;
	auto_free char *path = path_absolute(above, name);
	const char *inside = files->host.path ? path_beneath(files->host.path, path) : NULL;
	const bool is_known = inside && beneath_stat(files->host.top, inside, &host) == 0;
	if (is_known && S_ISREG(host.st_mode) && host.st_ino == info.st_ino)
		move_tracker_follow(&files->moves, files->workdir.merged, inside);
	if (is_known && S_ISDIR(host.st_mode) && S_ISDIR(info.st_mode))
		move_tracker_follow_folder(&files->moves, files->workdir.merged, files->host.top, inside);
	/* The overlay can rename a folder that the program made. */
	return S_ISDIR(info.st_mode) && (!is_known || S_ISDIR(host.st_mode)) ? xstrdup(path) : NULL;
}
