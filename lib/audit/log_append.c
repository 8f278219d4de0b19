#include "audit/log_append.h"

#include <ctype.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/file.h"

#define TIMEOUT (60 * SECOND)
enum { CHUNK_SIZE = 16384, RETRY_US = 500 };

/* Whether the file starts like a log. After a crash it may start with part of a record, or
 * zeroes. */
static bool starts_as_log(int fd) {
	static const char model[] = LOG_LINE_START "1,\"seq\":", zeroes[LOG_HEAD_SIZE];
	char start[LOG_HEAD_SIZE + 1] = "";
	if (pread(fd, start, LOG_HEAD_SIZE, 0) < 0)
		return false;
	size_t same = 0;
	for (const char *at = start; *at != '\0' && model[same] != '\0'; at++) {
		if (*at == '\n' && same > 0)
			same = 0;
		else if (*at == model[same] || (model[same] == '1' && isdigit((unsigned char)*at)))
			same++;
		else
			return false;
	}
	return *start != '\0' || memcmp(start, zeroes, sizeof zeroes) == 0;
}

static int sync_folder(const char *path) {
	auto_free char *copy = xstrdup(path);
	auto_close int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 && errno == EACCES ? 0 : fsync(folder);
}

int log_open(const char *path, struct error *err) {
	const int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	auto_close int fd = open(path, flags, 0600);
	struct stat info;
	const bool is_open = fd >= 0 && fstat(fd, &info) == 0;
	if (is_open && (!S_ISREG(info.st_mode) || !starts_as_log(fd)))
		error_set(err, ERROR_IO, "%.400s is not an audit log", path);
	else if (is_open && info.st_uid != geteuid())
		error_set(err, ERROR_IO, "the audit log %.400s belongs to another user", path);
	else if (!is_open || ((info.st_mode & (S_IRWXG | S_IRWXO)) && fchmod(fd, 0600) < 0) ||
	         (info.st_size == 0 && sync_folder(path) < 0))
		error_errno(err, ERROR_IO, "open the audit log %s", path);
	else
		return take_fd(&fd);
	return error_hint(err,
	                  "name a new file or a log of your own, not a link, in a folder that exists");
}

/* Only a start record sets `heeds_signals`: a run that has started must log its end even after a
 * signal. */
static int lock(int fd, bool heeds_signals) {
	const int64_t deadline = clock_now() + TIMEOUT;
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_now() > deadline || (heeds_signals && cancel_signal()))
			return -1;
		usleep(RETRY_US);
	}
	return 0;
}

/* Reads the line that ends at offset `*end`, and sets `*end` to that line's start. */
static int read_back(int fd, off_t *end, struct log_line *line) {
	char chunk[CHUNK_SIZE];
	off_t start = *end;
	for (const char *found = NULL; start > 0 && !found;) {
		const size_t size = (size_t)MIN(start, CHUNK_SIZE);
		start -= (off_t)size;
		if (file_read_exactly(fd, chunk, size, start) < 0)
			return -1;
		if ((found = memrchr(chunk, '\n', size)))
			start += found + 1 - chunk;
	}
	struct log_scanner scanner;
	log_scan_start(&scanner);
	for (off_t at = start; at < *end; at += CHUNK_SIZE) {
		const size_t size = (size_t)MIN(*end - at, CHUNK_SIZE);
		if (file_read_exactly(fd, chunk, size, at) < 0)
			return -1;
		log_scan_add(&scanner, chunk, size);
	}
	*line = log_scan_finish(&scanner);
	*end = start;
	return 0;
}

/* Works out the next record's seq and hashes. `end` is the offset at which the last line ends. A
 * line that a crash cut short stays in the log, and is part of the hash chain. */
static int find_link(int fd, off_t end, struct log_link *link) {
	struct log_line line = { 0 };
	for (bool is_last = true; end >= 0 && !line.is_whole; end--, is_last = false) {
		if (read_back(fd, &end, &line) < 0)
			return -1;
		if (is_last)
			link->prev = line.sha256;
		if (!is_last || !line.is_whole)
			link->resumes = line.is_whole ? line.sha256 : log_origin();
	}
	link->seq = line.is_whole ? line.link.seq + 1 : 1;
	errno = EPROTONOSUPPORT;
	return line.format > LOG_FORMAT ? -1 : 0;
}

static int append_locked(int fd, struct log_link *link, const char *members,
                         const struct secret_key *key, struct buffer *line) {
	const off_t size = lseek(fd, 0, SEEK_END);
	char last = '\n';
	if (size < 0 || (size > 0 && (file_read_exactly(fd, &last, 1, size - 1) < 0 ||
	                              find_link(fd, size - (last == '\n'), link) < 0)))
		return -1;
	log_write_line(link, members, key, line);
	buffer_add_text(line, "\n");
	if ((last == '\n' || file_write_all(fd, "\n", 1) == 0) &&
	    file_write_all(fd, line->data, line->size) == 0)
		return 0;
	const int errnum = errno;
	/* Remove the partial line, so that the next run does not find it. */
	(void)!ftruncate(fd, size);
	errno = errnum;
	return -1;
}

int log_append(int fd, const char *path, uint64_t start, const char *members,
               const struct secret_key *key, struct receipt *receipt, struct error *err) {
	struct log_link link = { .seq = 1, .prev = log_origin(), .start = start };
	auto_buffer struct buffer line = { 0 };
	const bool is_added =
		lock(fd, start == 0) == 0 && append_locked(fd, &link, members, key, &line) == 0;
	const int errnum = errno;
	flock(fd, LOCK_UN); /* Unlock before fdatasync, so that concurrent runs can share a flush. */
	errno = errnum;
	if (is_added && fdatasync(fd) == 0) {
		*receipt = (struct receipt){ link.seq, digest_of(line.data, line.size - 1) };
		return 0;
	}
	error_errno(err, ERROR_IO, "append to the audit log %s", path);
	return error_hint(err, errnum == EWOULDBLOCK ? "end the process that keeps it locked"
	                       : errnum == EPROTONOSUPPORT
	                           ? "a later agentrun wrote it; start a new log"
	                           : "make room on its disk, or start a new log");
}
