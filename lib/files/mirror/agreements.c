/* agreements.c: the mirror's agreements on disk, as agentrun-sessions(7) describes them. Records
 * are only appended, and a later one for a path replaces an earlier one. A file that was cut short
 * is thus an older state, in which a path at worst looks like a conflict. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/io/file.h"
#include "files/mirror/node.h"

static const char file_name[] = "manifest", new_name[] = "manifest.new";

enum word {
	WORD_HOST_STAMP,
	WORD_COPY_STAMP,
	WORD_ID,
	WORD_BASE,
	WORD_REPORTED_STAMP = WORD_BASE + 3,
	WORD_REPORTED,
	WORD_COUNT = WORD_REPORTED + 3,
};

static void add_state(struct buffer *out, const struct version *version) {
	const struct file_state state = version_state(version);
	auto_free char *text = file_state_format(&state);
	buffer_printf(out, "%s ", text);
}

void agreements_note(struct mirror *mirror, const struct node *node) {
	struct buffer *out = &mirror->unwritten;
	buffer_printf(out, "%" PRIx64 " %" PRIx64 " %" PRIx64 " ", node->agreed[SIDE_HOST],
	              node->agreed[SIDE_COPY], node->base_id);
	add_state(out, &node->base);
	buffer_printf(out, "%" PRIx64 " ", node->reported ? node->reported->stamp : STAMP_UNKNOWN);
	add_state(out, node->reported ?: &(struct version){ 0 });
	buffer_add(out, node->path, strlen(node->path) + 1);
	mirror->record_count++;
}

void agreements_note_git_time(struct mirror *mirror) {
	buffer_printf(&mirror->unwritten, "@%" PRId64 "%c", mirror->git_agreed_at, '\0');
}

static bool read_version(char *const *words, uint64_t stamp, struct version *version) {
	struct file_state state;
	if (!file_state_parse(words, &state))
		return false;
	version_assign(version, &(struct version){ stamp, state.size, .mode = state.mode });
	if (*state.sha256.hex != '\0')
		version_set_hash(version, &state);
	return true;
}

static bool read_record(struct mirror *mirror, char *record) {
	char *words[WORD_COUNT];
	if (*record == '@') {
		mirror->git_agreed_at = strtoll(record + 1, NULL, 10);
		return mirror->has_pending_history = true;
	}
	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = strsep(&record, " ");
	if (!record || !path_is_plain(record))
		return false;
	struct node *node = node_get(mirror, record);
	const uint64_t reported = strtoull(words[WORD_REPORTED_STAMP], NULL, 16);
	node->agreed[SIDE_HOST] = strtoull(words[WORD_HOST_STAMP], NULL, 16);
	node->agreed[SIDE_COPY] = strtoull(words[WORD_COPY_STAMP], NULL, 16);
	node->base_id = strtoull(words[WORD_ID], NULL, 16);
	if (node->reported)
		version_clear(node->reported);
	free(node->reported);
	node->reported = reported != STAMP_UNKNOWN ? xcheck(calloc(1, sizeof *node->reported)) : NULL;
	node_relist(mirror, node);
	node_mark_dirty(mirror, node);
	mirror->record_count++;
	if (!read_version(words + WORD_BASE, STAMP_UNKNOWN, &node->base))
		return false;
	/* Until a scan says otherwise, as it cannot in a folder that has become unreadable. */
	for (enum side side = 0; side < SIDE_COUNT; side++)
		node->now[side] = (struct version){ node->agreed[side], node->base.size,
			                                .mode = node->base.mode, .is_racy = true };
	return !node->reported || read_version(words + WORD_REPORTED, reported, node->reported);
}

/* After a power cut, a file of the copy may have lost its contents. One that differs from what was
 * last recorded must not pass for the session's work, so it is made a conflict. */
static void distrust_unreported(struct mirror *mirror) {
	for (size_t i = 0; i < mirror->dirty_count; i++) {
		struct node *node = mirror->dirty[i];
		struct stat info;
		if (worktree_stat(&mirror->config->copy, node->path, &info) < 0 || node->base.mode == 0)
			continue;
		observe_note(mirror, node, SIDE_COPY, &info);
		const struct version *known = node->reported ?: &node->base;
		const uint64_t stamp = node->reported ? node->reported->stamp : node->agreed[SIDE_COPY];
		if (node->now[SIDE_COPY].stamp == stamp || version_matches(mirror, node, SIDE_COPY, known))
			continue;
		node->agreed[SIDE_HOST] = STAMP_UNKNOWN;
		version_assign(&node->base, &(struct version){ .size = node->base.size, .mode = S_IFREG });
		agreements_note(mirror, node);
	}
}

int agreements_load(struct mirror *mirror, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	mirror->manifest =
		openat(mirror->config->store, file_name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (mirror->manifest < 0 || file_read_all(mirror->manifest, SIZE_MAX, &bytes) < 0)
		return error_errno(err, ERROR_IO, "read the session's manifest");
	size_t done = 0;
	for (char *end; done < bytes.size &&
	                (end = memchr(bytes.data + done, '\0', bytes.size - done)) &&
	                read_record(mirror, bytes.data + done);)
		done = (size_t)(end - bytes.data) + 1;
	if (done < bytes.size && ftruncate(mirror->manifest, (off_t)done) < 0)
		return error_errno(err, ERROR_IO, "mend the session's manifest");
	if (mirror->config->lost_power)
		distrust_unreported(mirror);
	return agreements_flush(mirror, err);
}

static void note_below(struct mirror *mirror, const struct node *folder) {
	const struct node *node;
	LIST_FOREACH(node, &folder->children, sibling) {
		agreements_note(mirror, node);
		note_below(mirror, node);
	}
}

static int rewrite(struct mirror *mirror) {
	const int store = mirror->config->store;
	auto_close int fd =
		openat(store, new_name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
	buffer_cut(&mirror->unwritten, 0);
	mirror->record_count = 0;
	agreements_note_git_time(mirror);
	note_below(mirror, mirror->top);
	if (mirror->repository)
		note_below(mirror, mirror->repository);
	if (fd < 0 || file_write_all(fd, mirror->unwritten.data, mirror->unwritten.size) < 0 ||
	    fdatasync(fd) < 0 || renameat(store, new_name, store, file_name) < 0)
		return -1;
	drop_fd(&mirror->manifest);
	mirror->manifest = take_fd(&fd);
	return 0;
}

int agreements_flush(struct mirror *mirror, struct error *err) {
	enum { SPARE_RECORDS = 10000 };
	if (mirror->unwritten.size == 0)
		return 0;
	const bool is_bloated = mirror->record_count > 3 * mirror->node_count + SPARE_RECORDS;
	if (is_bloated ? rewrite(mirror) < 0
	               : file_write_all(mirror->manifest, mirror->unwritten.data,
	                                mirror->unwritten.size) < 0) {
		mirror->record_count = SIZE_MAX / 2; /* Half a record may be there, so start afresh. */
		error_errno(err, ERROR_IO, "write the session's manifest");
		return error_hint(err, "make room on the disk that holds XDG_STATE_HOME");
	}
	buffer_free(&mirror->unwritten);
	return 0;
}
