#include "files/apply/duplicate.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/io/beneath.h"
#include "files/contents.h"

/* A file with several names, and where its first copy is. */
struct copy {
	dev_t device;
	ino_t inode;
	int folder;
	char name[32];
};

static int by_identity(const void *a, const void *b) {
	return memcmp(a, b, offsetof(struct copy, folder));
}

/* The earlier copy of the same inode. If there is none, records this one and returns NULL. */
static const struct copy *earlier_copy(void **copies, const struct stat *info, int folder,
                                       const char *name) {
	if (info->st_nlink < 2)
		return NULL;
	struct copy *fresh = xcheck(calloc(1, sizeof *fresh));
	*fresh = (struct copy){ info->st_dev, info->st_ino, folder, "" };
	snprintf(fresh->name, sizeof fresh->name, "%s", name);
	const struct copy *known = *(struct copy **)xcheck(tsearch(fresh, copies, by_identity));
	if (known == fresh)
		return NULL;
	free(fresh);
	return known;
}

static int copy_bytes(int from, const char *from_name, int to, const char *to_name, off_t size) {
	auto_close int in = beneath_open(from, from_name, O_RDONLY);
	auto_close int out =
		in < 0 ? -1 : openat(to, to_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (out < 0)
		return -1;
	return ioctl(out, FICLONE, in) == 0
	           ? 0
	           : contents_copy((struct span){ in, 0, size }, out, HASH_BYTES, NULL);
}

static int copy_node(int from, const char *from_name, int to, const char *to_name,
                     const struct stat *info) {
	if (S_ISREG(info->st_mode))
		return copy_bytes(from, from_name, to, to_name, info->st_size);
	if (S_ISDIR(info->st_mode))
		return mkdirat(to, to_name, S_IRWXU);
	if (!S_ISLNK(info->st_mode))
		return mknodat(to, to_name, info->st_mode, info->st_rdev);
	auto_free char *target = beneath_read_link(from, from_name);
	return target ? symlinkat(target, to, to_name) : -1;
}

/* Copies extended attributes, ignoring errors: a file system may lack them, and some need
 * privilege. */
static void copy_attributes(int from, const char *from_name, int to, const char *to_name) {
	static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	auto_free char *source = xasprintf("/proc/self/fd/%d/%s", from, from_name);
	auto_free char *copy = xasprintf("/proc/self/fd/%d/%s", to, to_name);
	const ssize_t length = llistxattr(source, names, sizeof names);
	for (const char *name = names; name - names < length; name += strlen(name) + 1) {
		const ssize_t size = lgetxattr(source, name, value, sizeof value);
		if (size >= 0)
			lsetxattr(copy, name, value, (size_t)size, 0);
	}
}

int duplicate_node(int from, const char *from_name, int to, const char *to_name, void **copies) {
	struct stat info;
	if (linkat(from, from_name, to, to_name, 0) == 0)
		return 0;
	if (fstatat(from, from_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	const bool is_folder = S_ISDIR(info.st_mode);
	const struct copy *twin = is_folder ? NULL : earlier_copy(copies, &info, to, to_name);
	if (twin && linkat(twin->folder, twin->name, to, to_name, 0) == 0)
		return 0;
	if (copy_node(from, from_name, to, to_name, &info) < 0)
		return -1;
	mode_t mode = (info.st_mode & ALLPERMS) | (is_folder ? S_IRWXU : 0);
	if (fchownat(to, to_name, info.st_uid, info.st_gid, AT_SYMLINK_NOFOLLOW) < 0)
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
	copy_attributes(from, from_name, to, to_name);
	if (!S_ISLNK(info.st_mode) && fchmodat(to, to_name, mode, 0) < 0)
		return -1;
	return utimensat(to, to_name, (struct timespec[]){ info.st_atim, info.st_mtim },
	                 AT_SYMLINK_NOFOLLOW);
}

void duplicate_forget(void **copies) {
	tdestroy(*copies, free);
	*copies = NULL;
}
