#include "base/io/file.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cancel.h"
#include "base/path.h"
#include "base/text/text.h"

enum { SMALLEST_READ = 2048, LINKS_MAX = 40 };
/* The largest such file is mountinfo, on a host with many containers. */
enum { KERNEL_FILE_LIMIT = 64 << 20 };

int file_read_all(int fd, size_t limit, struct buffer *into) {
	for (const size_t size_before = into->size;;) {
		buffer_reserve(into, SMALLEST_READ);
		const ssize_t size = read(fd, into->data + into->size, into->capacity - into->size - 1);
		into->size += size > 0 ? (size_t)size : 0;
		into->data[into->size] = '\0';
		if (size == 0)
			return 0;
		if (into->size - size_before > limit) {
			errno = EFBIG;
			return -1;
		}
		if (size > 0)
			continue;
		if (errno == EAGAIN && poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1) >= 0)
			continue;
		if (errno != EINTR || cancel_signal())
			return -1;
	}
}

int file_read_exactly(int fd, char *bytes, size_t size, off_t at) {
	const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, bytes, size, at));
	if (got >= 0 && (size_t)got < size)
		errno = EIO;
	return (size_t)got == size ? 0 : -1;
}

int file_load(int dir, const char *path, struct buffer *into) {
	auto_close int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	buffer_cut(into, 0);
	buffer_add_text(into, "");
	return fd < 0 ? -1 : file_read_all(fd, KERNEL_FILE_LIMIT, into);
}

char *file_read_start(const char *path) {
	char text[4096] = "";
	struct stat info;
	if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
		return NULL;
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 || read(fd, text, sizeof text - 1) < 0 ? NULL : xstrdup(text);
}

int64_t file_field(int dir, const char *path, const char *key) {
	auto_buffer struct buffer text = { 0 };
	return file_load(dir, path, &text) < 0 ? -1 : text_field(text.data, key);
}

int file_write_all(int fd, const char *bytes, size_t size) {
	while (size > 0) {
		const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
		if (written < 0)
			return -1;
		bytes += written;
		size -= (size_t)written;
	}
	return 0;
}

int file_control(int dir, const char *path, const char *format, ...) {
	char text[128];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	auto_close int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);
	return fd < 0 ? -1 : file_write_all(fd, text, strlen(text));
}

static int make_parent(int dir, const char *path) {
	auto_free char *parent = xstrdup(path);
	char *slash = strrchr(parent, '/');
	if (!slash || slash == parent)
		return -1;
	*slash = '\0';
	return file_make_folder(dir, parent);
}

int file_make_folder(int dir, const char *path) {
	if (mkdirat(dir, path, 0777) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT || make_parent(dir, path) < 0)
		return -1;
	return mkdirat(dir, path, 0777) == 0 || errno == EEXIST ? 0 : -1;
}

int file_create(int dir, const char *path, const void *bytes, size_t size) {
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	auto_close int fd = openat(dir, path, flags, 0644);
	if (fd < 0 && errno == ENOENT && make_parent(dir, path) == 0)
		fd = openat(dir, path, flags, 0644);
	return fd < 0 ? -1 : file_write_all(fd, bytes, size);
}

int file_make_empty(int dir, const char *path) {
	return mknodat(dir, path, S_IFREG | 0644, 0) == 0 ? 0 : file_create(dir, path, "", 0);
}

int file_copy_program(const char *source, int dir, const char *path) {
	auto_close int from = open(source, O_RDONLY | O_CLOEXEC);
	auto_close int to =
		from < 0 || file_make_empty(dir, path) < 0 ? -1 : openat(dir, path, O_WRONLY | O_CLOEXEC);
	ssize_t size = -1;
	while (to >= 0 && (size = sendfile(to, from, NULL, INT32_MAX)) > 0)
		;
	return size < 0 ? -1 : fchmod(to, 0755);
}

/* Falls back to O_TMPFILE, as memfd_create may be unavailable when agentrun itself runs in a
 * sandbox that uses the watchdog. */
int file_open_nameless(void) {
	const int fd = memfd_create("agentrun", MFD_CLOEXEC);
	return fd >= 0 ? fd : open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

int file_open_holding(const char *bytes, size_t size) {
	auto_close int fd = file_open_nameless();
	if (fd < 0 || file_write_all(fd, bytes, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return take_fd(&fd);
}

static char *follow(const char *folder, const char *path, struct strlist *links, int *links_left) {
	auto_strlist struct strlist pieces = { 0 };
	char *reached = xstrdup(*path == '/' ? "/" : folder);
	strlist_split(&pieces, path, "/");
	for (size_t i = 0; i < pieces.count; i++) {
		auto_free char *parent = reached;
		char target[PATH_MAX] = "";
		reached = path_absolute(parent, pieces.items[i]);
		if (*links_left > 0 && readlink(reached, target, sizeof target - 1) > 0) {
			--*links_left;
			strlist_adopt(links, reached);
			reached = follow(parent, target, links, links_left);
		}
	}
	return reached;
}

char *file_resolve(const char *path, struct strlist *links) {
	auto_strlist struct strlist unwanted = { 0 };
	auto_free char *here = *path == '/' ? NULL : realpath(".", NULL);
	return follow(here ?: "/", path, links ?: &unwanted, &(int){ LINKS_MAX });
}

int file_close_all_but(const int *kept, size_t count) {
	for (unsigned first = 3, next = 0; next != ~0U; first = next + 1) {
		next = ~0U;
		for (size_t i = 0; i < count; i++)
			if ((unsigned)kept[i] >= first && (unsigned)kept[i] < next)
				next = (unsigned)kept[i];
		if (next != first && syscall(SYS_close_range, first, next - 1, 0) < 0)
			return -1;
	}
	return 0;
}

DIR *file_open_folder(int dir, const char *path) {
	auto_close int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (folder)
		take_fd(&fd);
	return folder;
}

const struct dirent *file_next_entry(DIR *folder) {
	const struct dirent *entry;
	do {
		errno = 0;
		entry = readdir(folder);
	} while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}
