#include "hold/similar.h"

#include <fcntl.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "base/text.h"

enum { READ_SIZE = 65536, BIT_COUNT = 1 << 26 };

static uint64_t hash_line(const char *line, size_t length) {
	static const unsigned char key[crypto_shorthash_KEYBYTES];
	uint64_t hash;
	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)line, length, key);
	return hash % BIT_COUNT;
}

/* Moves *next past the next line that is not blank, and returns its length, less its indentation.
 */
static size_t next_line(const char **next, uint64_t *hash) {
	const char *line = *next + strspn(*next, " \t\r\n");
	const size_t length = strcspn(line, "\r\n");
	*hash = hash_line(line, length);
	*next = line + length;
	return length;
}

void similar_learn_held(struct similar *lines, const struct change_set *set) {
	lines->bits = xcheck(calloc(BIT_COUNT / 8, 1));
	for (const struct change *change = set->items; change < set->items + set->count; change++) {
		auto_buffer struct buffer text = { 0 };
		/* Every project has some lines in common with the packages of a venv. */
		if (!change->held || change->held == HOLD_FOLDER || change->held == HOLD_GIT ||
		    !changes_read(set, change, READ_SIZE, &text))
			continue;
		uint64_t hash;
		for (const char *next = text.data; next_line(&next, &hash) > 0; lines->has_lines = true)
			lines->bits[hash / 8] |= (uint8_t)(1 << hash % 8);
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
	for (const char *next = text; (length = next_line(&next, &hash)) > 0;)
		*(lines->bits[hash / 8] >> hash % 8 & 1 ? &known : &unknown) += length;
	return known > 0 && known >= unknown;
}

void similar_free(struct similar *lines) {
	free(lines->bits);
}
