#include "base/io/remove.h"

#include <sys/stat.h>

#include "base/io/file.h"

int remove_tree(int folder, const char *name) {
	if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -1;
	/* Errors are ignored: if this was needed, the calls below fail. */
	(void)!fchmodat(folder, name, S_IRWXU, 0);
	auto_closedir DIR *inside = file_open_folder(folder, name);
	for (const struct dirent *entry; inside && (entry = file_next_entry(inside));)
		if (remove_tree(dirfd(inside), entry->d_name) < 0)
			return -1;
	return errno != 0 ? -1 : unlinkat(folder, name, AT_REMOVEDIR);
}
