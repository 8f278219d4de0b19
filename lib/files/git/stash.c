#include "files/git/stash.h"

#include <fcntl.h>
#include <string.h>

#include "base/io/file.h"
#include "base/libarchive.h"
#include "base/text/text.h"

enum { LIST_MAX_BYTES = 1 << 20, HEADER_BYTES = 512 };

/* A stash commit has a third parent if it holds untracked files. Only loose objects are read; a
 * packed one is assumed to have such files. */
static bool may_have_untracked(const struct worktree *host, const char *git, const char *id) {
	unsigned char packed[2 * HEADER_BYTES];
	char header[HEADER_BYTES] = "";
	auto_free char *path = xasprintf("%s/objects/%.2s/%s", git, id, id + strnlen(id, 2));
	auto_close int fd = worktree_open_file(host, path, O_RDONLY);
	const ssize_t size = fd < 0 ? -1 : read(fd, packed, sizeof packed);
	z_stream stream = { .next_in = packed,
		                .avail_in = (unsigned)size,
		                .next_out = (unsigned char *)header,
		                .avail_out = sizeof header - 1 };
	if (size <= 0 || libarchive_load(&(struct error){ 0 }) < 0 ||
	    libarchive.inflateInit2_(&stream, MAX_WBITS, ZLIB_VERSION, sizeof stream) != Z_OK)
		return true;
	libarchive.inflate(&stream, Z_SYNC_FLUSH);
	libarchive.inflateEnd(&stream);
	const char *text = header + strnlen(header, HEADER_BYTES / 2) + 1; /* after "commit SIZE" */
	const char *author = strstr(text, "\nauthor ");
	size_t parents = 0;
	for (const char *at = text; author && (at = strstr(at, "\nparent ")) && at < author; at++)
		parents++;
	return parents != 2;
}

/* The commit ids in the stash reflog. Each line has the previous stash's id, then its own. */
static struct strlist ids_in(const struct buffer *list) {
	auto_strlist struct strlist lines = { 0 };
	struct strlist ids = { 0 };
	strlist_split(&lines, buffer_text(list), "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *id = strchrnul(lines.items[i], ' ');
		id += *id != '\0';
		strlist_adopt(&ids, xcheck(strndup(id, strspn(id, TEXT_DIGITS "abcdef"))));
	}
	return ids;
}

struct stash_change stash_compare(const struct worktree *host, const char *git,
                                  const struct buffer *after) {
	auto_buffer struct buffer before = { 0 };
	auto_free char *path = xasprintf("%s/" STASH_LIST, git);
	auto_close int fd = worktree_open_file(host, path, O_RDONLY);
	if (after->size > LIST_MAX_BYTES ||
	    (fd < 0 ? errno != ENOENT : file_read_all(fd, LIST_MAX_BYTES, &before) < 0))
		return (struct stash_change){ true, true };
	auto_strlist struct strlist old = ids_in(&before), new = ids_in(after);
	struct stash_change change = { 0 };
	for (size_t i = 0; i < new.count && !change.adds; i++)
		change.adds = !strlist_has(&old, new.items[i]);
	for (size_t i = 0; i < old.count && !change.drops_untracked; i++)
		change.drops_untracked =
			!strlist_has(&new, old.items[i]) && may_have_untracked(host, git, old.items[i]);
	return change;
}
