#include "files/git/ignored.h"

#include <string.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/git/host_git.h"

/* "./" keeps git from reading a name as pathspec magic, and a final slash says that it is a folder.
 */
bool *ignored_find(const char *workspace, const struct change_set *set) {
	bool *is_ignored = xcheck(calloc(set->count + 1, sizeof *is_ignored));
	auto_buffer struct buffer asked = { 0 }, told = { 0 };
	for (const struct change *change = set->items; change < set->items + set->count; change++)
		if (!change->held && gitdir_length(change->path) == 0)
			buffer_printf(&asked, "./%s%s%c", change->path, S_ISDIR(change->after.mode) ? "/" : "",
			              '\0');
	auto_close int input =
		asked.size > 0 && workspace ? file_open_holding(asked.data, asked.size) : -1;
	if (input >= 0)
		host_git_run(workspace, "-c core.fsmonitor=false check-ignore --stdin -z", input,
		             asked.size, &told);
	for (size_t at = 0, length; at < told.size; at += length + 1) {
		char *path = told.data + at;
		length = strlen(path);
		if (text_ends_with(path, "/"))
			path[length - 1] = '\0';
		const struct change *change =
			text_starts_with(path, "./") ? changes_find(set, path + 2) : NULL;
		if (change && at + length < told.size)
			is_ignored[change - set->items] = true;
	}
	return is_ignored;
}
