#include "base/io/beneath.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"

int beneath_open(int top, const char *path, int flags) {
	/* O_NONBLOCK, in case a file has become a FIFO. */
	const int extra = flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY;
	const struct open_how how = {
		.flags = (unsigned)(flags | extra | O_NOFOLLOW | O_CLOEXEC),
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};
	return (int)syscall(SYS_openat2, top, *path != '\0' ? path : ".", &how, sizeof how);
}

int beneath_open_as_root(int top, const char *path, int flags) {
	const struct open_how how = { .flags = (unsigned)(flags | O_CLOEXEC),
		                          .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	long fd;
	do
		fd = syscall(SYS_openat2, top, *path != '\0' ? path : "/", &how, sizeof how);
	while (fd < 0 && errno == EAGAIN); /* A concurrent rename or mount raced with a "..". */
	return (int)fd;
}

int beneath_open_parent(int top, const char *path, const char **name) {
	const char *slash = strrchr(path, '/');
	auto_free char *parent = xcheck(strndup(path, slash ? (size_t)(slash - path) : 0));
	*name = slash ? slash + 1 : path;
	return beneath_open(top, parent, O_PATH | O_DIRECTORY);
}

int beneath_stat(int top, const char *path, struct stat *info) {
	auto_close int fd = beneath_open(top, path, O_PATH);
	*info = (struct stat){ 0 };
	if (fd >= 0)
		return fstat(fd, info);
	return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
}

char *beneath_read_link(int top, const char *path) {
	char target[PATH_MAX] = "";
	auto_close int fd = beneath_open(top, path, O_PATH);
	return fd < 0 || readlinkat(fd, "", target, sizeof target - 1) < 0 ? NULL : xstrdup(target);
}
