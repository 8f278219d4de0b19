#include "files/apply/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "spec/wire.h"

#define MAGIC "agentrun-undo "
#define HEADING MAGIC "1\n"
enum { HEAD_MAX_BYTES = 4096, JOURNAL_MAX_BYTES = 1 << 30 };

enum tag {
	TAG_IDENTITY = 'i',
	TAG_RUN_ID = 'r',
	TAG_COMMAND = 'c',
	TAG_UNDOES = 'u',
	TAG_NUMBERS = 'n',
	TAG_FOLDER = 'f',
	TAG_STEP = 's',
	TAG_PATH = 'p',
	TAG_END = 'e',
};

struct step_names journal_names(size_t step) {
	struct step_names names;
	snprintf(names.old, sizeof names.old, "%zu.old", step);
	snprintf(names.new, sizeof names.new, "%zu.new", step);
	return names;
}

struct stamp journal_stamp(const struct stat *info) {
	if (S_ISDIR(info->st_mode))
		return (struct stamp){ .mode = info->st_mode };
	return (struct stamp){ info->st_mode, info->st_size, info->st_mtim };
}

/* A folder's mode is not compared, because the apply itself may have added u+rwx to it. */
bool journal_stamps_match(struct stamp a, struct stamp b) {
	return (S_ISDIR(a.mode) && S_ISDIR(b.mode)) ||
	       (a.mode == b.mode && a.size == b.size && a.modified_at.tv_sec == b.modified_at.tv_sec &&
	        a.modified_at.tv_nsec == b.modified_at.tv_nsec);
}

static void add_side(struct buffer *line, const struct file_state *state, struct stamp stamp) {
	auto_free char *words = file_state_format(state);
	buffer_printf(line, "%s %o %" PRId64 " %" PRId64 " %ld ", words, stamp.mode, stamp.size,
	              stamp.modified_at.tv_sec, stamp.modified_at.tv_nsec);
}

int journal_write(const struct journal *journal, int folder, const char *name) {
	auto_buffer struct buffer bytes = { 0 };
	auto_free char *numbers = xasprintf(
		"%" PRId64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, journal->time,
		journal->undo.keep_ms, journal->undo.max_bytes, journal->counts[CHANGE_ADDED],
		journal->counts[CHANGE_MODIFIED], journal->counts[CHANGE_DELETED]);
	buffer_add_text(&bytes, HEADING);
	wire_add(&bytes, TAG_IDENTITY, journal->identity);
	wire_add(&bytes, TAG_RUN_ID, journal->run_id);
	wire_add(&bytes, TAG_COMMAND, journal->command);
	wire_add(&bytes, TAG_UNDOES, journal->undoes);
	wire_add(&bytes, TAG_NUMBERS, numbers);
	wire_add_list(&bytes, TAG_FOLDER, &journal->folders);
	for (const struct step *step = journal->steps; step < journal->steps + journal->count; step++) {
		auto_buffer struct buffer line = { 0 };
		add_side(&line, &step->before, step->old);
		add_side(&line, &step->after, step->new);
		buffer_printf(&line, "%zu", step->staging);
		wire_add(&bytes, TAG_STEP, line.data);
		wire_add(&bytes, TAG_PATH, step->path);
	}
	wire_add(&bytes, TAG_END, "");
	auto_close int fd =
		openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd < 0 ? -1 : file_write_all(fd, bytes.data, bytes.size);
}

/* The next field's text if it has this tag, or else NULL. */
static const char *take_field(const struct buffer *bytes, size_t *at, enum tag tag) {
	const char *field = bytes->data + *at;
	if (*at >= bytes->size || *field != (char)tag || *at + strlen(field) == bytes->size)
		return NULL;
	*at += strlen(field) + 1;
	return field + 1;
}

static bool take_text(const struct buffer *bytes, size_t *at, enum tag tag, char **text) {
	const char *field = take_field(bytes, at, tag);
	*text = field ? xstrdup(field) : NULL;
	return field != NULL;
}

static bool parse_head(const struct buffer *bytes, size_t *at, struct journal *journal) {
	enum { TIME, KEEP, MAX_BYTES, COUNTS, WORDS = COUNTS + COUNT_OF(journal->counts) };
	auto_strlist struct strlist words = { 0 };
	if (!take_text(bytes, at, TAG_IDENTITY, &journal->identity) ||
	    !take_text(bytes, at, TAG_RUN_ID, &journal->run_id) ||
	    !take_text(bytes, at, TAG_COMMAND, &journal->command) ||
	    !take_text(bytes, at, TAG_UNDOES, &journal->undoes))
		return false;
	strlist_split(&words, take_field(bytes, at, TAG_NUMBERS) ?: "", " ");
	if (words.count != WORDS)
		return false;
	journal->time = strtoll(words.items[TIME], NULL, 10);
	journal->undo.keep_ms = strtoull(words.items[KEEP], NULL, 10);
	journal->undo.max_bytes = strtoull(words.items[MAX_BYTES], NULL, 10);
	for (size_t i = 0; i < COUNT_OF(journal->counts); i++)
		journal->counts[i] = strtoull(words.items[COUNTS + i], NULL, 10);
	return !strchr(journal->undoes, '/');
}

enum { SIDE_WORDS = 7 };

static bool parse_side(char *const *words, struct file_state *state, struct stamp *stamp) {
	*stamp = (struct stamp){ (mode_t)strtoul(words[3], NULL, 8),
		                     strtoll(words[4], NULL, 10),
		                     { strtoll(words[5], NULL, 10), strtol(words[6], NULL, 10) } };
	return file_state_parse(words, state);
}

static bool parse_step(const char *line, const char *path, struct journal *journal) {
	auto_strlist struct strlist words = { 0 };
	struct step step = { 0 };
	strlist_split(&words, line, " ");
	if (!path || !path_is_plain(path) || words.count != 2 * SIDE_WORDS + 1 ||
	    !parse_side(words.items, &step.before, &step.old) ||
	    !parse_side(words.items + SIDE_WORDS, &step.after, &step.new))
		return false;
	step.staging = strtoul(words.items[2 * SIDE_WORDS], NULL, 10);
	step.path = xstrdup(path);
	journal->steps = xgrow(journal->steps, journal->count, sizeof step);
	journal->steps[journal->count++] = step;
	return step.staging < journal->folders.count;
}

static bool parse_body(const struct buffer *bytes, size_t *at, struct journal *journal) {
	for (const char *folder; (folder = take_field(bytes, at, TAG_FOLDER));)
		strlist_add(&journal->folders, folder);
	for (const char *line; (line = take_field(bytes, at, TAG_STEP));)
		if (!parse_step(line, take_field(bytes, at, TAG_PATH), journal))
			return false;
	return journal->folders.count > 0 && take_field(bytes, at, TAG_END) && *at == bytes->size;
}

static int load(int folder, const char *name, bool is_whole, struct journal *journal) {
	auto_buffer struct buffer bytes = { 0 };
	auto_close int fd = beneath_open(folder, name, O_RDONLY);
	size_t at = strlen(HEADING);
	if (fd < 0 || (file_read_all(fd, is_whole ? JOURNAL_MAX_BYTES : HEAD_MAX_BYTES, &bytes) < 0 &&
	               (is_whole || errno != EFBIG)))
		return -1;
	const bool is_known = text_starts_with(bytes.data, HEADING);
	if (is_known && parse_head(&bytes, &at, journal) &&
	    (!is_whole || parse_body(&bytes, &at, journal)))
		return 0;
	errno = !is_known && text_starts_with(bytes.data, MAGIC) ? EPROTONOSUPPORT : EBADMSG;
	return -1;
}

int journal_read(int folder, const char *name, struct journal *journal) {
	return load(folder, name, true, journal);
}

int journal_read_head(int folder, const char *name, struct journal *journal) {
	return load(folder, name, false, journal);
}

void journal_free(struct journal *journal) {
	free(journal->identity);
	free(journal->run_id);
	free(journal->command);
	free(journal->undoes);
	strlist_free(&journal->folders);
	for (size_t i = 0; i < journal->count; i++)
		free(journal->steps[i].path);
	free(journal->steps);
	*journal = (struct journal){ 0 };
}
