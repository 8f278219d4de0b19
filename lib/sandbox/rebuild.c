#include "sandbox/rebuild.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

#define SPARE_NAME ".agentrun-rebuild"
enum { DEPTH_MAX = 500 };

static int move(int parent, const char *from, const char *to) {
	return (int)syscall(SYS_renameat2, parent, from, parent, to,
	                    REBUILD_OWN_RENAME | RENAME_NOREPLACE);
}

/* Linking a file copies it up, and leaves the original in place should a later step fail. */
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
	auto_close int to = openat(to_parent, to_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (!from || to < 0)
		return -1;
	for (const struct dirent *entry; (entry = file_next_entry(from));)
		if (link_tree(dirfd(from), entry->d_name, to, entry->d_name, depth + 1) < 0)
			return -1;
	if (errno != 0 || futimens(to, (struct timespec[]){ info.st_atim, info.st_mtim }) < 0)
		return -1;
	return fchmod(to, info.st_mode & ALLPERMS);
}

static void remove_tree(int parent, const char *name, int depth) {
	if (unlinkat(parent, name, 0) == 0 || errno != EISDIR || depth > DEPTH_MAX)
		return;
	auto_closedir DIR *folder = file_open_folder(parent, name);
	if (folder)
		fchmod(dirfd(folder), S_IRWXU);
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));)
		remove_tree(dirfd(folder), entry->d_name, depth + 1);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void rebuild_folder(int parent, const char *name) {
	if (move(parent, name, SPARE_NAME) == 0) { /* It is the upper layer's already. */
		move(parent, SPARE_NAME, name);
		return;
	}
	if (errno != EXDEV)
		return;
	if (link_tree(parent, name, parent, SPARE_NAME, 0) < 0) {
		remove_tree(parent, SPARE_NAME, 0);
		return;
	}
	remove_tree(parent, name, 0);
	move(parent, SPARE_NAME, name);
}
