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
enum { STRAY_MAX_BYTES = 1 << 20 };

/* Sorted by key, each once. */
struct answer {
	unsigned char key[12];
	uint32_t left;
};

/* Keyed, so that no tenant can make an id that stands for another's. */
static struct answer answer_for(const char *tenant, const char *request_id) {
	static unsigned char secret[crypto_shorthash_siphashx24_KEYBYTES];
	static bool has_secret;
	unsigned char hash[crypto_shorthash_siphashx24_BYTES];
	auto_free char *both = xasprintf("%zu %s%s", strlen(tenant), tenant, request_id);
	struct answer answer = { .left = 1 };
	if (!has_secret)
		(void)!getrandom(secret, sizeof secret, GRND_INSECURE);
	has_secret = true;
	crypto_shorthash_siphashx24(hash, (const unsigned char *)both, strlen(both), secret);
	memcpy(answer.key, hash, sizeof answer.key);
	return answer;
}

static int by_key(const void *a, const void *b) {
	return memcmp(a, b, sizeof((struct answer){ 0 }).key);
}

static bool add_result(struct resume *answers, struct buffer *line) {
	struct error ignored;
	size_t fault_at;
	lines_drop_mark(line);
	auto_json cJSON *result = json_read(line, JSON_MESSAGE, &fault_at, &ignored);
	const cJSON *audit = json_member(result, "audit");
	const char *request_id = json_string(json_member(audit, "request_id"));
	if (!request_id)
		return false;
	answers->items = xgrow(answers->items, answers->count, sizeof *answers->items);
	answers->items[answers->count++] =
		answer_for(json_string(json_member(audit, "tenant")) ?: "", request_id);
	return true;
}

/* A file that is something else may be huge, and must not be read whole to find that out. */
static bool is_something_else(const struct resume *answers, struct buffer *line, size_t done) {
	if (done <= STRAY_MAX_BYTES || (answers->count > 0 && line->size <= STRAY_MAX_BYTES))
		return false;
	lines_drop_mark(line);
	if (line->size < strlen(RESULT_START "1,\"id\":"))
		return done - line->size > STRAY_MAX_BYTES;
	const bool may_be_result = text_starts_with(line->data, RESULT_START "1,\"id\":");
	/* Only after some results can a long run of NULs be the tail that a power cut left. */
	return answers->count > 0 ? !may_be_result && *line->data != '\0'
	                          : !may_be_result || done - line->size > STRAY_MAX_BYTES;
}

/* Leaves what follows the last line end in `lines`. Returns 1 if the file is no batch's output. */
static int read_lines(struct resume *answers, struct lines *lines) {
	char chunk[65536];
	ssize_t size;
	size_t done = 0;
	while ((size = read(answers->file, chunk, sizeof chunk)) > 0 && !cancel_signal()) {
		for (size_t at = 0; at < (size_t)size;) {
			at += lines_take(lines, chunk + at, (size_t)size - at);
			if (lines->is_whole && !lines_is_blank(&lines->line))
				answers->strays += !add_result(answers, &lines->line);
		}
		done += (size_t)size;
		if (is_something_else(answers, &lines->line, done))
			return 1;
	}
	if (lines->is_whole)
		buffer_free(&lines->line);
	return size == 0 ? 0 : -1;
}

/* A machine that lost power can leave NULs there instead. */
static bool is_torn_result(const struct buffer *tail) {
	return strncmp(tail->data, RESULT_START, MIN(strlen(tail->data), strlen(RESULT_START))) == 0;
}

static bool is_standard_output(const struct stat *file) {
	struct stat output;
	return fstat(STDOUT_FILENO, &output) == 0 && file_is_same(&output, file);
}

static int refuse_file(const struct resume *answers, const char *path, struct error *err) {
	error_set(err, ERROR_USAGE, "the --resume file %.300s %s", path,
	          answers->count > 0 ? "has a line of over 1M that is no result"
	                             : "holds no result of a batch");
	return error_hint(err, "name the file that the earlier batch's output went to");
}

static int mend_tail(struct resume *answers, struct buffer *tail, const char *path,
                     struct error *err) {
	const off_t tail_at = lseek(answers->file, 0, SEEK_CUR) - (off_t)tail->size;
	const bool is_stray = tail->size > 0 && !add_result(answers, tail);
	const bool is_torn = is_stray && is_torn_result(tail);
	answers->strays += is_stray && !is_torn && !lines_is_blank(tail);
	if (answers->count == 0 && answers->strays > 0)
		return refuse_file(answers, path, err);
	/* Nothing will be appended to a file that cannot be written. */
	if (tail->size == 0 || (fcntl(answers->file, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return 0;
	if (is_torn ? ftruncate(answers->file, tail_at) < 0 : write(answers->file, "\n", 1) != 1)
		return error_errno(err, ERROR_IO, "mend the last line of %s", path);
	return 0;
}

static void merge_equals(struct resume *answers) {
	size_t kept = 0;
	answers->left = answers->count;
	if (answers->count > 0)
		qsort(answers->items, answers->count, sizeof *answers->items, by_key);
	for (size_t i = 0; i < answers->count; i++) {
		if (kept > 0 && by_key(&answers->items[kept - 1], &answers->items[i]) == 0)
			answers->items[kept - 1].left++;
		else
			answers->items[kept++] = answers->items[i];
	}
	answers->count = kept;
}

static int open_locked(struct resume *answers, const char *path, bool is_shared, struct stat *info,
                       struct error *err) {
	const int flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	answers->file = open(path, O_RDWR | flags);
	if (answers->file < 0)
		answers->file = open(path, O_RDONLY | flags);
	if (answers->file < 0 && errno == ENOENT)
		return 0;
	if (answers->file < 0 || fstat(answers->file, info) < 0)
		return error_errno(err, ERROR_IO, "open the --resume file %s", path);
	if (!S_ISREG(info->st_mode)) {
		error_set(err, ERROR_USAGE, "the --resume file %.300s is not a regular file", path);
		return error_hint(err, "name the file that the earlier batch's output went to");
	}
	/* Some network file systems have no locks, and that is no reason to stop. */
	if (flock(answers->file,
	          (is_shared && !is_standard_output(info) ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 ||
	    errno != EWOULDBLOCK)
		return 0;
	error_set(err, ERROR_CONFLICT, "another batch is still using the --resume file %.300s", path);
	return error_hint(err, "wait for it to end, or give each batch a file of its own");
}

int resume_load(struct resume *answers, const char *path, bool is_shared, struct error *err) {
	struct lines lines = { .limit = SIZE_MAX };
	struct stat info;
	if (open_locked(answers, path, is_shared, &info, err) < 0)
		return -1;
	if (answers->file < 0)
		return 0;
	int outcome = read_lines(answers, &lines);
	if (outcome < 0)
		error_errno(err, ERROR_IO, "read the --resume file %s", path);
	else
		outcome = outcome > 0 ? refuse_file(answers, path, err)
		                      : mend_tail(answers, &lines.line, path, err);
	buffer_free(&lines.line);
	merge_equals(answers);
	if (is_standard_output(&info))
		lseek(STDOUT_FILENO, 0, SEEK_END);
	return outcome;
}

bool resume_take(struct resume *answers, const struct label *label) {
	if (answers->count == 0)
		return false;
	const struct answer wanted = answer_for(label->tenant, label->request_id);
	struct answer *found = bsearch(&wanted, answers->items, answers->count, sizeof wanted, by_key);
	if (!found || found->left == 0)
		return false;
	found->left--;
	answers->left--;
	return true;
}

void resume_free(struct resume *answers) {
	drop_fd(&answers->file);
	free(answers->items);
	*answers = RESUME_INIT;
}
