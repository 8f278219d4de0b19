#include "base/io/remove.h"

#include <sys/stat.h>

#include "base/io/file.h"

int remove_tree(int folder, const char *name) {
	if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -1;
	/* By descriptor, since a running program could put a link in the folder's place. Errors are
	 * ignored: if this was needed, the calls below fail. */
	int opened = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	auto_free char *link = xasprintf("/proc/self/fd/%d", opened);
	(void)!chmod(link, S_IRWXU);
	drop_fd(&opened);
	auto_closedir DIR *inside = file_open_folder(folder, name);
	for (const struct dirent *entry; inside && (entry = file_next_entry(inside));)
		if (remove_tree(dirfd(inside), entry->d_name) < 0)
			return -1;
	return errno != 0 ? -1 : unlinkat(folder, name, AT_REMOVEDIR);
}
