#include "files/hold/similar.h"

#include <fcntl.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "base/text/text.h"

enum { READ_SIZE = 65536, BITS_FOR_ALL = 1 << 26, BITS_FOR_ONE = 1 << 18 };
/* A line or two, such as "import os", can occur in any file. So a file under TINY_SIZE is compared
 * only with files under SMALL_SIZE, whose lines are added to the set again under a second hash
 * key. */
enum { TINY_SIZE = 64, SMALL_SIZE = 256 };

/* Hashes the next line that is not blank, and moves *next past it. Returns its length without
 * indentation, or 0 at `end`, which must point to a NUL. */
static size_t next_line(const char **next, const char *end, bool is_small, uint64_t *hash) {
	const unsigned char key[crypto_shorthash_KEYBYTES] = { is_small };
	const char *line = *next;
	while (line < end && strchr(" \t\r\n", *line))
		line++;
	const size_t length = strcspn(line, "\r\n");
	crypto_shorthash((unsigned char *)hash, (const unsigned char *)line, length, key);
	*next = line + length;
	return length;
}

static void learn(struct similar *lines, const struct buffer *text, bool is_small) {
	uint64_t hash;
	for (const char *next = text->data;
	     next_line(&next, text->data + text->size, is_small, &hash) > 0;) {
		lines->bits[hash % lines->bit_count / 8] |= (uint8_t)(1 << hash % 8);
		lines->has_lines = true;
	}
}

/* Leaves out a venv's packages, bytecode and git's sample hooks, which share some lines with every
 * project. */
static bool may_be_moved(const struct change *change) {
	return change->held && change->held != HOLD_FOLDER && change->held != HOLD_GIT &&
	       !text_ends_with(change->path, ".pyc") &&
	       !(strstr(change->path, ".git/hooks/") && text_ends_with(change->path, ".sample"));
}

void similar_learn_held(struct similar *lines, const struct change_set *set) {
	*lines = (struct similar){ xcheck(calloc(BITS_FOR_ALL / 8, 1)), BITS_FOR_ALL, false };
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		auto_buffer struct buffer text = { 0 };
		if (!may_be_moved(change) || !changes_read(set, change, READ_SIZE, &text))
			continue;
		learn(lines, &text, false);
		if (text.size < SMALL_SIZE)
			learn(lines, &text, true);
	}
}

bool similar_knows_file(const struct similar *lines, const struct worktree *host,
                        const char *path) {
	char text[READ_SIZE + 1];
	auto_close int fd = lines->has_lines ? worktree_open_file(host, path, O_RDONLY) : -1;
	const ssize_t size = fd < 0 ? -1 : read(fd, text, READ_SIZE);
	if (size < 0)
		return lines->has_lines;
	text[size] = '\0';
	size_t known = 0, unknown = 0, length;
	uint64_t hash;
	for (const char *next = text;
	     (length = next_line(&next, text + size, size < TINY_SIZE, &hash)) > 0;)
		*(lines->bits[hash % lines->bit_count / 8] >> hash % 8 & 1 ? &known : &unknown) += length;
	return known > 0 && known >= unknown;
}

bool similar_is_edit(const struct change_set *set, const struct worktree *host,
                     const struct change *change) {
	auto_similar struct similar lines = { xcheck(calloc(BITS_FOR_ONE / 8, 1)), BITS_FOR_ONE,
		                                  false };
	auto_buffer struct buffer text = { 0 };
	if (!changes_read(set, change, READ_SIZE, &text))
		return false;
	learn(&lines, &text, change->before.size < TINY_SIZE);
	return similar_knows_file(&lines, host, change->path);
}

void similar_free(struct similar *lines) {
	free(lines->bits);
}
