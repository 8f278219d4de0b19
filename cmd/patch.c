#include "patch.h"

#include <string.h>
#include <sys/param.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/libarchive.h"
#include "base/text/text.h"
#include "base/text/utf8.h"
#include "files/git/gitdir.h"
#include "files/git/ignored.h"
#include "files/hold/hold.h"
#include "preview.h"

enum { FILE_MAX_BYTES = 64 << 20, PATCH_MAX_BYTES = 512 << 20 };

/* One side of a file's patch. */
struct blob {
	unsigned mode; /* as git has it; 0 for nothing */
	struct buffer bytes;
};

static unsigned git_mode(mode_t mode) {
	return S_ISLNK(mode) ? 0120000 : !S_ISREG(mode) ? 0 : mode & S_IXUSR ? 0100755 : 0100644;
}

/* Quoted as git does it, if any byte is not plain. */
static void add_path(struct buffer *out, const char *prefix, const char *path) {
	const bool is_plain = path[strspn(path, TEXT_ALNUM "._-+/@=,~%^:#()[]{}!$&'*;<>?|`")] == '\0';
	buffer_printf(out, "%s%s", is_plain ? "" : "\"", prefix);
	for (const unsigned char *at = (const unsigned char *)path; *at != '\0'; at++)
		buffer_printf(out,
		              *at < ' ' || *at > '~'      ? "\\%03o"
		              : *at == '"' || *at == '\\' ? "\\%c"
		                                          : "%c",
		              *at);
	buffer_add_text(out, is_plain ? "" : "\"");
}

static int load(const struct worktree *tree, const char *path, mode_t mode, struct blob *blob) {
	const int top = worktree_locate(tree, &path);
	blob->mode = git_mode(mode);
	if (S_ISLNK(mode)) {
		auto_free char *target = beneath_read_link(top, path);
		buffer_add_text(&blob->bytes, target ?: "");
		return target ? 0 : -1;
	}
	auto_close int fd = blob->mode ? beneath_open(top, path, O_RDONLY) : -1;
	return !blob->mode ? 0 : fd < 0 ? -1 : file_read_all(fd, FILE_MAX_BYTES, &blob->bytes);
}

/* A carriage return just before a line's end moves over nothing. */
static bool is_safe_to_show(const char *text, size_t size) {
	for (size_t at = 0; at < size;) {
		const struct utf8_char next = utf8_next(text + at, size - at);
		const bool is_layout = next.point == '\n' || next.point == '\t' ||
		                       (next.point == '\r' && text[at + 1] == '\n');
		if (!next.valid || (!is_layout && utf8_is_hidden(next.point)))
			return false;
		at += next.size;
	}
	return true;
}

static int add_blob_id(struct buffer *out, const struct blob *blob) {
	auto_buffer struct buffer object = { 0 };
	unsigned char id[20] = { 0 };
	buffer_printf(&object, "blob %zu%c", blob->bytes.size, '\0');
	buffer_add(&object, buffer_text(&blob->bytes), blob->bytes.size);
	if (blob->mode && digest_sha1((const unsigned char *)object.data, object.size, id) < 0)
		return -1;
	for (size_t i = 0; i < sizeof id; i++)
		buffer_printf(out, "%02x", id[i]);
	return 0;
}

/* A line of git's base 85: a letter for its length of up to 52 bytes, and 5 digits for each 4. */
static void add_base85_line(struct buffer *out, const unsigned char *bytes, size_t size) {
	static const char digits[] = TEXT_DIGITS TEXT_LETTERS "!#$%&()*+-;<=>?@^_`{|}~";
	buffer_add(out, &TEXT_LETTERS[size - 1], 1);
	for (size_t at = 0; at < size; at += 4) {
		uint32_t group = 0;
		char encoded[5];
		for (size_t i = at; i < at + 4; i++)
			group = group << 8 | (i < size ? bytes[i] : 0U);
		for (size_t i = sizeof encoded; i-- > 0; group /= 85)
			encoded[i] = digits[group % 85];
		buffer_add(out, encoded, sizeof encoded);
	}
	buffer_add_text(out, "\n");
}

static int add_binary(struct buffer *out, const struct blob *old, const struct blob *new,
                      struct error *err) {
	enum { LINE_BYTES = 52 };
	if (libarchive_load(err) < 0)
		return -1;
	uLongf size = libarchive.compressBound(new->bytes.size);
	auto_free unsigned char *packed = xrealloc(NULL, size, 1);
	buffer_add_text(out, "index ");
	if (add_blob_id(out, old) < 0 || (buffer_add_text(out, ".."), add_blob_id(out, new)) < 0 ||
	    libarchive.compress(packed, &size, (const Bytef *)buffer_text(&new->bytes),
	                        new->bytes.size) != Z_OK)
		return error_errno(err, ERROR_HOST, "encode a binary file");
	buffer_printf(out, "\nGIT binary patch\nliteral %zu\n", new->bytes.size);
	for (size_t at = 0; at < size; at += LINE_BYTES)
		add_base85_line(out, packed + at, MIN(size - at, LINE_BYTES));
	buffer_add_text(out, "\n");
	return 0;
}

static void add_header(struct buffer *out, const char *path, const struct blob *old,
                       const struct blob *new) {
	buffer_add_text(out, "diff --git ");
	add_path(out, "a/", path);
	buffer_add_text(out, " ");
	add_path(out, "b/", path);
	if (!old->mode)
		buffer_printf(out, "\nnew file mode %o\n", new->mode);
	else if (!new->mode)
		buffer_printf(out, "\ndeleted file mode %o\n", old->mode);
	else if (old->mode != new->mode)
		buffer_printf(out, "\nold mode %o\nnew mode %o\n", old->mode, new->mode);
	else
		buffer_add_text(out, "\n");
}

static int add_file(struct buffer *out, const char *path, const struct blob *old,
                    const struct blob *new, struct error *err) {
	const bool has_same_bytes =
		old->bytes.size ==
		new->bytes.size &&memcmp(buffer_text(&old->bytes), buffer_text(&new->bytes),
	                             new->bytes.size) == 0;
	if (has_same_bytes && old->mode == new->mode) /* git does not record the other permissions. */
		return 0;
	add_header(out, path, old, new);
	if (has_same_bytes)
		return 0;
	auto_close int before = file_open_holding(old->bytes.data, old->bytes.size);
	auto_close int after = file_open_holding(new->bytes.data, new->bytes.size);
	auto_buffer struct buffer diff = { 0 };
	const char *hunks =
		preview_run_diff(before, after, &diff) == 0 ? strstr(buffer_text(&diff), "\n@@") : NULL;
	if (!hunks || !is_safe_to_show(hunks, diff.size - (size_t)(hunks - diff.data)))
		return add_binary(out, old, new, err);
	buffer_add_text(out, "--- ");
	add_path(out, old->mode ? "a/" : "", old->mode ? path : "/dev/null");
	buffer_add_text(out, "\n+++ ");
	add_path(out, new->mode ? "b/" : "", new->mode ? path : "/dev/null");
	buffer_add_text(out, hunks);
	return 0;
}

static void add_remark(struct buffer *out, const char *what, const char *path, size_t count) {
	buffer_printf(out, "# %s: ", what);
	add_path(out, "", path);
	buffer_printf(out, count > 1 ? " (%zu changes)\n" : "\n", count);
}

static int add_change(struct buffer *out, const struct change_set *set, const struct worktree *host,
                      const struct change *change, struct error *err) {
	struct blob old = { 0 }, new = { 0 };
	int outcome = 0;
	if (MAX(change->before.size, change->after.size) > FILE_MAX_BYTES ||
	    out->size > PATCH_MAX_BYTES)
		add_remark(out, "too large for a patch, so left out", change->path, 1);
	else if (load(host, change->path, change->before.mode, &old) < 0 ||
	         load(&set->source, change->path, change->after.mode, &new) < 0)
		outcome = error_errno(err, ERROR_IO, "read %s", change->path);
	else if (old.mode && new.mode &&
	         S_ISLNK(old.mode) != S_ISLNK(new.mode)) /* git has no patch for this. */
		outcome = add_file(out, change->path, &old, &(struct blob){ 0 }, err) < 0
		              ? -1
		              : add_file(out, change->path, &(struct blob){ 0 }, &new, err);
	else
		outcome = add_file(out, change->path, &old, &new, err);
	buffer_free(&old.bytes);
	buffer_free(&new.bytes);
	return outcome;
}

static void add_as_remarks(struct buffer *out, const struct change_set *set,
                           const struct worktree *host, const struct change *change) {
	auto_buffer struct buffer text = { 0 };
	auto_strlist struct strlist lines = { 0 };
	if (change->link)
		preview_line(change, &text);
	else
		preview_diff(set, change, host, &text);
	strlist_split(&lines, buffer_text(&text), "\n");
	for (size_t i = 0; i < lines.count; i++)
		buffer_printf(out, "#   %s\n", lines.items[i]);
}

/* Why a change is left out of the patch, or NULL. The caller frees it. */
static char *reason_for(const struct change *change, bool is_ignored) {
	if (change->held)
		return xasprintf("held (%s)", hold_name(change->held));
	return gitdir_length(change->path) > 0 ? xstrdup("git's data")
	       : is_ignored                    ? xstrdup("ignored")
	                                       : NULL;
}

/* The path that one remark stands for: the whole folder, where that is left out. */
static char *group_of(const struct change *change, bool is_named) {
	const size_t git = change->held && change->held != HOLD_GIT ? 0 : gitdir_length(change->path);
	const size_t held = is_named || gitdir_length(change->path) > 0 ? 0 : change->held_length;
	return xcheck(strndup(change->path, git ?: change->held && held ? held : strlen(change->path)));
}

static void add_left_out(struct buffer *out, const struct change_set *set,
                         const struct worktree *host, const bool *is_ignored, bool is_named) {
	for (size_t i = 0, end; i < set->count; i = end) {
		const struct change *change = &set->items[i];
		auto_free char *reason = reason_for(change, is_ignored[i]),
					   *group = group_of(change, is_named);
		const bool is_grouped = !is_named || gitdir_length(change->path) > 0;
		for (end = i + 1; reason && is_grouped && end < set->count &&
		                  path_is_within(group, set->items[end].path) &&
		                  set->items[end].held == change->held && is_ignored[end] == is_ignored[i];)
			end++;
		if (change->raced && !change->held)
			add_remark(out, "changed on the host too", change->path, 1);
		if (reason)
			add_remark(out, reason, end - i > 1 || !change->held ? group : change->path, end - i);
		if (change->held && change->held < HOLD_FINAL && change->held != HOLD_GIT && end - i == 1)
			add_as_remarks(out, set, host, change);
	}
}

int patch_write(const struct change_set *set, const struct worktree *host, bool is_named,
                struct buffer *out, struct error *err) {
	auto_free bool *is_ignored = is_named ? xcheck(calloc(set->count + 1, sizeof *is_ignored))
	                                      : ignored_find(host->path, set);
	add_left_out(out, set, host, is_ignored, is_named);
	for (size_t i = 0; i < set->count; i++) {
		auto_free char *reason = reason_for(&set->items[i], is_ignored[i]);
		if (!reason && add_change(out, set, host, &set->items[i], err) < 0)
			return -1;
	}
	*err = (struct error){ 0 };
	return 0;
}
