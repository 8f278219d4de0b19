#include "files/beneath.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"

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
	while (fd < 0 && errno == EAGAIN); /* Some rename on the host met a "..". */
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

bool path_is_within(const char *folder, const char *path) {
	const size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
	return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool path_is_plain(const char *path) {
	return *path != '\0' && *path != '/' && strlen(path) < PATH_MAX && !strstr(path, "//") &&
	       !text_ends_with(path, "/") && !text_has_word(path, "/", ".") &&
	       !text_has_word(path, "/", "..");
}

static int rank(char byte) {
	return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *a, const char *b) {
	while (*a != '\0' && *a == *b)
		a++, b++;
	return rank(*a) - rank(*b);
}

int path_order(const void *a, const void *b) {
	return path_compare(*(char *const *)a, *(char *const *)b);
}

bool path_is_within_any(const struct strlist *folders, const char *path) {
	for (size_t i = 0; i < folders->count; i++)
		if (path_is_within(folders->items[i], path))
			return true;
	return false;
}

char *path_absolute(const char *base, const char *path) {
	auto_strlist struct strlist pieces = { 0 };
	struct buffer result = { 0 };
	strlist_split(&pieces, path[0] == '/' ? "" : base, "/");
	strlist_split(&pieces, path, "/");
	buffer_add_text(&result, "");
	for (size_t i = 0; i < pieces.count; i++) {
		const char *slash = strrchr(result.data, '/');
		if (text_equal(pieces.items[i], ".."))
			buffer_cut(&result, slash ? (size_t)(slash - result.data) : 0);
		else if (!text_equal(pieces.items[i], "."))
			buffer_printf(&result, "/%s", pieces.items[i]);
	}
	buffer_add_text(&result, result.size == 0 ? "/" : "");
	return result.data;
}

char *path_from(const char *folder, const char *path) {
	if (text_starts_with(path, "~/") && getenv("HOME"))
		return xasprintf("%s%s", getenv("HOME"), path + 1);
	if (text_equal(path, "."))
		return xstrdup(folder);
	return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
}

const char *path_beneath(const char *folder, const char *path) {
	if (!path_is_within(folder, path))
		return NULL;
	path += strlen(folder);
	return path + (*path == '/');
}
