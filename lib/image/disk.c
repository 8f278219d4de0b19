#include "image/disk.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "spec/layout.h"

#define DISK "system-1.squashfs" /* with the version of its contents */
#define DRAFT "system.new"
/* Uncompressed, so that any kernel with SquashFS reads it. The ids are LAYOUT_ID. */
#define OPTIONS \
	"-keep-as-directory -noappend -noI -noD -noF -no-xattrs -force-uid 1000 -force-gid 1000 " \
	"-exit-on-error -quiet -no-progress"

/* Links are left out, since mksquashfs would follow one in the host's tree. */
static void add_system_folders(const struct image *image, struct strlist *words) {
	static const char *const folders[] = { LAYOUT_SYSTEM_TREES, "/opt" };
	struct stat info;
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		auto_free char *path = xasprintf("root%s", folders[i]);
		if (beneath_stat(image->lock, path, &info) == 0 && S_ISDIR(info.st_mode))
			strlist_adopt(words, xasprintf("%s%s", image->root, folders[i]));
	}
}

/* Runs it by absolute path, because the caller's PATH may include the workspace. */
static int run_mksquashfs(const struct strlist *words, struct error *err) {
	auto_close int output = file_open_nameless();
	auto_buffer struct buffer said = { 0 };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	errno = posix_spawn(&child, words->items[0], &actions, NULL, words->items, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	if (errno != 0) {
		error_host(err, "run %s, to make a block device of the image", words->items[0]);
		return error_hint(err, "run: sudo apt install squashfs-tools");
	}
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0)
		return 0;
	lseek(output, 0, SEEK_SET);
	file_read_all(output, 1 << 16, &said);
	const char *line = buffer_text(&said) + strspn(buffer_text(&said), "\n");
	error_set(err, ERROR_IO, "mksquashfs failed: %.*s", (int)strcspn(line, "\n"), line);
	return error_hint(err, "it needs as much free space again as the image takes");
}

/* One process at a time builds, and the others then find its file. */
static int build(const struct image *image, struct strlist *words, struct error *err) {
	auto_close int lock = beneath_open(image->lock, "root", O_RDONLY | O_DIRECTORY);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return error_errno(err, ERROR_IO, "lock the image %s", image->name);
	if (faccessat(image->lock, DISK, F_OK, 0) == 0)
		return 0;
	strlist_adopt(words, path_absolute(image->root, "../" DRAFT));
	strlist_split(words, OPTIONS, " ");
	unlinkat(image->lock, DRAFT, 0);
	if (run_mksquashfs(words, err) < 0) {
		unlinkat(image->lock, DRAFT, 0);
		return -1;
	}
	/* The monitor has the sandbox's id. The folder above still shuts other users out. */
	auto_close int draft = beneath_open(image->lock, DRAFT, O_RDONLY);
	if (draft < 0 || fchmod(draft, 0444) < 0 || fsync(draft) < 0 ||
	    renameat(image->lock, DRAFT, image->lock, DISK) < 0)
		return error_errno(err, ERROR_IO, "keep the block device of the image %s", image->name);
	return 0;
}

int disk_prepare(const struct image *image, char **path, struct error *err) {
	auto_strlist struct strlist words = { 0 };
	strlist_add(&words, "/usr/bin/mksquashfs");
	add_system_folders(image, &words);
	if (words.count == 1)
		return 0;
	if (faccessat(image->lock, DISK, F_OK, 0) < 0 && build(image, &words, err) < 0)
		return -1;
	*path = path_absolute(image->root, "../" DISK);
	return 0;
}
