#include "init/rebuild.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io/file.h"
#include "base/io/remove.h"
#include "spec/protocol.h"

#define SPARE_NAME ".agentrun-rebuild"
enum { DEPTH_MAX = 500 };

static int move(int from_parent, const char *from, int to_parent, const char *to) {
	return (int)syscall(SYS_renameat2, from_parent, from, to_parent, to,
	                    REBUILD_OWN_RENAME | RENAME_NOREPLACE);
}

static int open_folder(int parent, const char *name) {
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Hard-links a tree under a new name. Linking a file copies it to the upper layer, and reserves the
 * inode that its whiteout will need. So every step that can run out of space happens here, while
 * the original tree is still intact. */
static int link_tree(int from_parent, const char *from_name, int to_parent, const char *to_name,
                     int depth) {
	struct stat info;
	if (fstatat(from_parent, from_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (!S_ISDIR(info.st_mode))
		return linkat(from_parent, from_name, to_parent, to_name, 0);
	if (depth == DEPTH_MAX || info.st_uid != getuid() || mkdirat(to_parent, to_name, 0700) < 0)
		return -1;
	auto_closedir DIR *from = file_open_folder(from_parent, from_name);
	auto_close int to = open_folder(to_parent, to_name);
	if (!from || to < 0 || fchmod(dirfd(from), info.st_mode & ALLPERMS) < 0) /* Copies it up. */
		return -1;
	for (const struct dirent *entry; (entry = file_next_entry(from));)
		if (link_tree(dirfd(from), entry->d_name, to, entry->d_name, depth + 1) < 0)
			return -1;
	return errno == 0 ? 0 : -1;
}

/* Each file replaces its link by a rename, since only then does it keep its inode number. */
static int move_tree(int from_parent, const char *from_name, int to_parent, const char *to_name) {
	struct stat info;
	if (fstatat(from_parent, from_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (!S_ISDIR(info.st_mode))
		return unlinkat(to_parent, to_name, 0) < 0
		           ? -1
		           : move(from_parent, from_name, to_parent, to_name);
	auto_closedir DIR *from = file_open_folder(from_parent, from_name);
	auto_close int to = open_folder(to_parent, to_name);
	if (!from || to < 0 || fchmod(dirfd(from), S_IRWXU) < 0)
		return -1;
	for (const struct dirent *entry; (entry = file_next_entry(from));)
		if (move_tree(dirfd(from), entry->d_name, to, entry->d_name) < 0)
			return -1;
	if (errno != 0 || futimens(to, (struct timespec[]){ info.st_atim, info.st_mtim }) < 0 ||
	    fchmod(to, info.st_mode & ALLPERMS) < 0)
		return -1;
	return unlinkat(from_parent, from_name, AT_REMOVEDIR);
}

bool rebuild_folder(int parent, const char *name) {
	if (move(parent, name, parent, SPARE_NAME) == 0) /* The overlay can already rename it. */
		return move(parent, SPARE_NAME, parent, name) == 0;
	if (errno != EXDEV)
		return true;
	if (link_tree(parent, name, parent, SPARE_NAME, 0) < 0)
		return remove_tree(parent, SPARE_NAME) == 0;
	return move_tree(parent, name, parent, SPARE_NAME) == 0 &&
	       move(parent, SPARE_NAME, parent, name) == 0;
}
