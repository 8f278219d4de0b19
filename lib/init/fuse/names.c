/* names.c: the requests that find, make, move and remove names. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/io/beneath.h"
#include "init/fuse/request.h"

static int open_folder(const struct fuse_request *request, const struct fuse_node *node) {
	return fuse_open_node(request, node, O_PATH | O_DIRECTORY);
}

static struct fuse_node *add_entry(struct fuse_request *request, const char *name, int fd) {
	struct stat info;
	if (fd < 0 || fstat(fd, &info) < 0)
		return NULL;
	struct fuse_node *node =
		fuse_nodes_look_up(&request->server->nodes, request->node, name, &info);
	const uint64_t seconds = fuse_cache_seconds(fd);
	/* Every path starts with such a name, and the supervisor changes none. */
	const bool is_fixed = request->node->id == FUSE_ROOT_ID && !S_ISREG(info.st_mode);
	const struct fuse_entry_out entry = { node->id,
		                                  .entry_valid = is_fixed ? FUSE_CACHE_SECONDS : seconds,
		                                  .attr_valid = seconds, .attr = fuse_attributes(&info) };
	buffer_add(request->reply, &entry, sizeof entry);
	return node;
}

static int reply_entry(struct fuse_request *request, int folder, const char *name) {
	auto_close int fd = beneath_open(folder, name, O_PATH);
	return add_entry(request, name, fd) ? 0 : -1;
}

int fuse_do_lookup(struct fuse_request *request) {
	const char *name = fuse_take_name(request);
	auto_close int folder = name ? open_folder(request, request->node) : -1;
	if (folder < 0)
		return -1;
	const int outcome = reply_entry(request, folder, name);
	if (outcome == 0 || errno != ENOENT)
		return outcome;
	/* An entry with no node lets the guest remember that the name is missing. */
	const struct fuse_entry_out missing = { .entry_valid = fuse_cache_seconds(folder) };
	buffer_add(request->reply, &missing, sizeof missing);
	return 0;
}

int fuse_do_readlink(struct fuse_request *request) {
	char target[PATH_MAX];
	auto_close int fd = fuse_open_node(request, request->node, O_PATH);
	const ssize_t size = fd < 0 ? -1 : readlinkat(fd, "", target, sizeof target - 1);
	if (size < 0)
		return -1;
	buffer_add(request->reply, target, (size_t)size);
	return 0;
}

/* MKDIR and MKNOD. Anyone may make a character device with the number 0, which overlays read as a
 * deletion, so devices are refused here. */
int fuse_do_make(struct fuse_request *request) {
	const bool is_folder = request->opcode == FUSE_MKDIR;
	union {
		struct fuse_mkdir_in folder;
		struct fuse_mknod_in other;
	} in;
	const char *name = fuse_take(request, &in, is_folder ? sizeof in.folder : sizeof in.other) < 0
	                       ? NULL
	                       : fuse_take_name(request);
	auto_close int folder = name ? open_folder(request, request->node) : -1;
	if (folder < 0)
		return -1;
	errno = EPERM;
	if (is_folder ? mkdirat(folder, name, in.folder.mode) < 0
	              : S_ISCHR(in.other.mode) || S_ISBLK(in.other.mode) ||
	                    mknodat(folder, name, in.other.mode, 0) < 0)
		return -1;
	return reply_entry(request, folder, name);
}

int fuse_do_symlink(struct fuse_request *request) {
	const char *name = fuse_take_name(request), *target = name ? fuse_take_text(request) : NULL;
	auto_close int folder = target ? open_folder(request, request->node) : -1;
	return folder < 0 || symlinkat(target, folder, name) < 0 ? -1
	                                                         : reply_entry(request, folder, name);
}

int fuse_do_link(struct fuse_request *request) {
	struct fuse_link_in in;
	const char *name = fuse_take(request, &in, sizeof in) < 0 ? NULL : fuse_take_name(request);
	if (!name)
		return -1;
	const char *old_name = NULL;
	auto_close int old_folder =
		fuse_open_parent(request, fuse_nodes_get(&request->server->nodes, in.oldnodeid), &old_name);
	auto_close int folder = old_folder < 0 ? -1 : open_folder(request, request->node);
	if (folder < 0 || linkat(old_folder, old_name, folder, name, 0) < 0)
		return -1;
	return reply_entry(request, folder, name);
}

/* UNLINK and RMDIR. */
int fuse_do_remove(struct fuse_request *request) {
	const char *name = fuse_take_name(request);
	auto_close int folder = name ? open_folder(request, request->node) : -1;
	if (folder < 0 || unlinkat(folder, name, request->opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0) < 0)
		return -1;
	fuse_nodes_unlink(&request->server->nodes, request->node, name);
	return 0;
}

/* RENAME has the first field of RENAME2 alone. */
int fuse_do_rename(struct fuse_request *request) {
	struct fuse_nodes *nodes = &request->server->nodes;
	struct fuse_rename2_in in = { 0 };
	const char *names[2] = { NULL, NULL };
	if (fuse_take(request, &in, request->opcode == FUSE_RENAME2 ? sizeof in : sizeof in.newdir) <
	        0 ||
	    !(names[0] = fuse_take_name(request)) || !(names[1] = fuse_take_name(request)))
		return -1;
	errno = EINVAL;
	if (in.flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
		return -1;
	struct fuse_node *parents[2] = { request->node, fuse_nodes_get(nodes, in.newdir) };
	auto_close int from = open_folder(request, parents[0]);
	auto_close int to = from < 0 ? -1 : open_folder(request, parents[1]);
	if (to < 0 || renameat2(from, names[0], to, names[1], in.flags) < 0)
		return -1;
	fuse_nodes_rename(nodes, parents, names, in.flags & RENAME_EXCHANGE);
	return 0;
}

/* Whoever makes a file may open it in any way; fuse_do_open says why this way. */
int fuse_do_create(struct fuse_request *request) {
	struct fuse_create_in in;
	const char *name = fuse_take(request, &in, sizeof in) < 0 ? NULL : fuse_take_name(request);
	auto_close int folder = name ? open_folder(request, request->node) : -1;
	if (folder < 0)
		return -1;
	const int flags = (int)(in.flags & (O_EXCL | O_TRUNC)) | O_RDWR | O_CREAT | O_NOFOLLOW |
	                  O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	auto_close int fd = openat(folder, name, flags, in.mode & ALLPERMS);
	struct fuse_node *node = add_entry(request, name, fd);
	return node ? fuse_reply_open(request, node, take_fd(&fd)) : -1;
}
