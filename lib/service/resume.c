#include "service/resume.h"

#include <sodium/crypto_shorthash_siphash24.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/io/file.h"
#include "base/text/lines.h"
#include "base/text/text.h"

#define RESULT_START "{\"schema\":"
enum { INVALID_BYTES_MAX = 1 << 20 };

/* The number of unmatched results for one tenant and id. The array is sorted by key. */
struct resume_entry {
	unsigned char key[12];
	uint32_t left;
};

/* The hash has a secret key, so that no tenant can craft an id that collides with another's. */
static struct resume_entry entry_for(const char *tenant, const char *request_id) {
	static unsigned char secret[crypto_shorthash_siphashx24_KEYBYTES];
	static bool has_secret;
	unsigned char hash[crypto_shorthash_siphashx24_BYTES];
	auto_free char *both = xasprintf("%zu %s%s", strlen(tenant), tenant, request_id);
	struct resume_entry entry = { .left = 1 };
	if (!has_secret)
		(void)!getrandom(secret, sizeof secret, GRND_INSECURE);
	has_secret = true;
	crypto_shorthash_siphashx24(hash, (const unsigned char *)both, strlen(both), secret);
	memcpy(entry.key, hash, sizeof entry.key);
	return entry;
}

static int compare_keys(const void *a, const void *b) {
	return memcmp(a, b, sizeof((struct resume_entry){ 0 }).key);
}

static bool add_result(struct resume *resume, struct buffer *line) {
	struct error ignored;
	size_t fault_at;
	lines_drop_mark(line);
	auto_json cJSON *result = json_read(line, JSON_MESSAGE, &fault_at, &ignored);
	const cJSON *audit = json_member(result, "audit");
	const char *request_id = json_string(json_member(audit, "request_id"));
	if (!request_id)
		return false;
	resume->items = xgrow(resume->items, resume->count, sizeof *resume->items);
	resume->items[resume->count++] =
		entry_for(json_string(json_member(audit, "tenant")) ?: "", request_id);
	return true;
}

/* Detects early that the file is not a batch's output, since a wrong file may be huge. */
static bool is_wrong_file(const struct resume *resume, struct buffer *line, size_t done) {
	if (done <= INVALID_BYTES_MAX || (resume->count > 0 && line->size <= INVALID_BYTES_MAX))
		return false;
	lines_drop_mark(line);
	if (line->size < strlen(RESULT_START "1,\"id\":"))
		return done - line->size > INVALID_BYTES_MAX;
	const bool may_be_result = text_starts_with(line->data, RESULT_START "1,\"id\":");
	/* A power cut can leave a long run of NULs, so allow one if results precede it. */
	return resume->count > 0 ? !may_be_result && *line->data != '\0'
	                         : !may_be_result || done - line->size > INVALID_BYTES_MAX;
}

/* Leaves an unterminated last line in `lines`. Returns 1 if the file is not a batch's output. */
static int read_lines(struct resume *resume, struct lines *lines) {
	char chunk[65536];
	ssize_t size;
	size_t done = 0;
	while ((size = read(resume->file, chunk, sizeof chunk)) > 0 && !cancel_signal()) {
		for (size_t at = 0; at < (size_t)size;) {
			at += lines_take(lines, chunk + at, (size_t)size - at);
			if (lines->is_whole && !lines_is_blank(&lines->line))
				resume->invalid_lines += !add_result(resume, &lines->line);
		}
		done += (size_t)size;
		if (is_wrong_file(resume, &lines->line, done))
			return 1;
	}
	if (lines->is_whole)
		buffer_free(&lines->line);
	return size == 0 ? 0 : -1;
}

/* Whether the tail is the start of a result, or the NULs that a power cut can leave instead. */
static bool is_truncated_result(const struct buffer *tail) {
	return strncmp(tail->data, RESULT_START, MIN(strlen(tail->data), strlen(RESULT_START))) == 0;
}

static bool is_standard_output(const struct stat *file) {
	struct stat output;
	return fstat(STDOUT_FILENO, &output) == 0 && file_is_same(&output, file);
}

static int refuse_file(const struct resume *resume, const char *path, struct error *err) {
	error_set(err, ERROR_USAGE, "the --resume file %.300s %s", path,
	          resume->count > 0 ? "has a line of over 1M that is no result"
	                            : "holds no result of a batch");
	return error_hint(err, "name the file that the earlier batch's output went to");
}

static int repair_tail(struct resume *resume, struct buffer *tail, const char *path,
                       struct error *err) {
	const off_t tail_at = lseek(resume->file, 0, SEEK_CUR) - (off_t)tail->size;
	const bool is_invalid = tail->size > 0 && !add_result(resume, tail);
	const bool is_truncated = is_invalid && is_truncated_result(tail);
	resume->invalid_lines += is_invalid && !is_truncated && !lines_is_blank(tail);
	if (resume->count == 0 && resume->invalid_lines > 0)
		return refuse_file(resume, path, err);
	/* Nothing will be appended to a file that cannot be written. */
	if (tail->size == 0 || (fcntl(resume->file, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return 0;
	if (is_truncated ? ftruncate(resume->file, tail_at) < 0 : write(resume->file, "\n", 1) != 1)
		return error_errno(err, ERROR_IO, "mend the last line of %s", path);
	return 0;
}

static void merge_duplicates(struct resume *resume) {
	size_t kept = 0;
	resume->unmatched = resume->count;
	if (resume->count > 0)
		qsort(resume->items, resume->count, sizeof *resume->items, compare_keys);
	for (size_t i = 0; i < resume->count; i++) {
		if (kept > 0 && compare_keys(&resume->items[kept - 1], &resume->items[i]) == 0)
			resume->items[kept - 1].left++;
		else
			resume->items[kept++] = resume->items[i];
	}
	resume->count = kept;
}

static int open_locked(struct resume *resume, const char *path, bool is_shared, struct stat *info,
                       struct error *err) {
	const int flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	resume->file = open(path, O_RDWR | flags);
	if (resume->file < 0)
		resume->file = open(path, O_RDONLY | flags);
	if (resume->file < 0 && errno == ENOENT)
		return 0;
	if (resume->file < 0 || fstat(resume->file, info) < 0)
		return error_errno(err, ERROR_IO, "open the --resume file %s", path);
	if (!S_ISREG(info->st_mode)) {
		error_set(err, ERROR_USAGE, "the --resume file %.300s is not a regular file", path);
		return error_hint(err, "name the file that the earlier batch's output went to");
	}
	/* Some network file systems have no locks, and that is no reason to stop. */
	if (flock(resume->file,
	          (is_shared && !is_standard_output(info) ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 ||
	    errno != EWOULDBLOCK)
		return 0;
	error_set(err, ERROR_CONFLICT, "another batch is still using the --resume file %.300s", path);
	return error_hint(err, "wait for it to end, or give each batch a file of its own");
}

int resume_load(struct resume *resume, const char *path, bool is_shared, struct error *err) {
	struct lines lines = { .limit = SIZE_MAX };
	struct stat info;
	if (open_locked(resume, path, is_shared, &info, err) < 0)
		return -1;
	if (resume->file < 0)
		return 0;
	int outcome = read_lines(resume, &lines);
	if (outcome < 0)
		error_errno(err, ERROR_IO, "read the --resume file %s", path);
	else
		outcome = outcome > 0 ? refuse_file(resume, path, err)
		                      : repair_tail(resume, &lines.line, path, err);
	buffer_free(&lines.line);
	merge_duplicates(resume);
	if (is_standard_output(&info))
		lseek(STDOUT_FILENO, 0, SEEK_END);
	return outcome;
}

bool resume_take(struct resume *resume, const struct label *label) {
	if (resume->count == 0)
		return false;
	const struct resume_entry wanted = entry_for(label->tenant, label->request_id);
	struct resume_entry *found =
		bsearch(&wanted, resume->items, resume->count, sizeof wanted, compare_keys);
	if (!found || found->left == 0)
		return false;
	found->left--;
	resume->unmatched--;
	return true;
}

void resume_free(struct resume *resume) {
	drop_fd(&resume->file);
	free(resume->items);
	*resume = RESUME_INIT;
}
