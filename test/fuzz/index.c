/* A git index that parses has as many entries as it says, and marks that come off leave no trace.
 */
#include "files/git/index.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_git_index struct git_index index = { 0 };
	auto_close int fd = file_open_holding((const char *)data, size);
	if (!git_index_read(fd, &index))
		return 0;
	const struct digest before = git_index_digest(&index);
	struct git_entry entry = { 0 };
	while (git_index_next(&index, &entry)) {
		git_index_assume_unchanged(&index, &entry, !entry.is_assumed_unchanged);
		git_index_assume_unchanged(&index, &entry, entry.is_assumed_unchanged);
		git_index_set_identity(&index, &entry, &(struct stat){ .st_ino = 1 });
	}
	require(entry.number == index.count && text_equal(git_index_digest(&index).hex, before.hex));
	return 0;
}
