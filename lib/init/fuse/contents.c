/* contents.c: the requests on open files and folders. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "init/fuse/request.h"

static int fd_of(const struct fuse_request *request, uint64_t handle) {
	return fuse_nodes_fd(&request->server->nodes, handle); /* For -1, any call gives EBADF. */
}

int fuse_reply_open(struct fuse_request *request, struct fuse_node *node, int fd) {
	const bool is_cached = S_ISREG(node->info.st_mode) && fuse_cache_seconds(fd) > 0;
	const struct fuse_open_out out = { (uint64_t)fd,
		                               .open_flags = is_cached ? FOPEN_KEEP_CACHE : 0 };
	if (fuse_nodes_open(&request->server->nodes, node, fd) < 0)
		return -1;
	buffer_add(request->reply, &out, sizeof out);
	return 0;
}

/* OPEN and OPENDIR. A file with no name is reached through the guest's /proc/self/fd, and gets the
 * rights of its first opener. So one that is written is opened for reading too, if it can be. */
int fuse_do_open(struct fuse_request *request) {
	struct fuse_node *node = request->node;
	struct fuse_open_in in;
	if (fuse_take(request, &in, sizeof in) < 0)
		return -1;
	const int flags =
		request->opcode == FUSE_OPENDIR ? O_RDONLY | O_DIRECTORY : (int)(in.flags & O_ACCMODE);
	int fd = flags == O_WRONLY ? fuse_open_node(request, node, O_RDWR) : -1;
	if (fd < 0)
		fd = !node->names && node->id != FUSE_ROOT_ID && node->fd >= 0
		         ? fcntl(node->fd, F_DUPFD_CLOEXEC, 0)
		         : fuse_open_node(request, node, flags);
	return fd < 0 ? -1 : fuse_reply_open(request, node, fd);
}

int fuse_do_read(struct fuse_request *request) {
	static char bytes[FUSE_DATA_MAX];
	struct fuse_read_in in;
	const ssize_t size =
		fuse_take(request, &in, sizeof in) < 0
			? -1
			: pread(fd_of(request, in.fh), bytes, MIN(in.size, sizeof bytes), (off_t)in.offset);
	if (size < 0)
		return -1;
	buffer_add(request->reply, bytes, (size_t)size);
	return 0;
}

int fuse_do_write(struct fuse_request *request) {
	struct fuse_write_in in;
	struct reader bytes;
	if (fuse_take(request, &in, sizeof in) < 0 ||
	    !reader_take(&request->arguments, in.size, &bytes))
		return -1;
	/* The guest's idea of the end may be stale. A page from its cache goes where it belongs. */
	const bool appends = (in.flags & O_APPEND) && !(in.write_flags & FUSE_WRITE_CACHE);
	struct iovec data = { .iov_len = bytes.left };
	memcpy(&data.iov_base, &bytes.next, sizeof bytes.next); /* iov_base is not const. */
	const ssize_t size =
		pwritev2(fd_of(request, in.fh), &data, 1, (off_t)in.offset, appends ? RWF_APPEND : 0);
	const struct fuse_write_out out = { .size = (uint32_t)size };
	if (size < 0)
		return -1;
	buffer_add(request->reply, &out, sizeof out);
	return 0;
}

/* Returns the room that is left, or 0 if the entry does not fit. */
static size_t add_dirent(const struct fuse_request *request, const struct dirent64 *found,
                         size_t room) {
	static const char padding[sizeof(uint64_t)];
	const struct fuse_dirent entry = { fuse_inode_number(request->node->info.st_dev, found->d_ino),
		                               (uint64_t)found->d_off, (uint32_t)strlen(found->d_name),
		                               found->d_type };
	const size_t size = FUSE_DIRENT_SIZE(&entry);
	if (size > room)
		return 0;
	buffer_add(request->reply, &entry, FUSE_NAME_OFFSET);
	buffer_add(request->reply, found->d_name, entry.namelen);
	buffer_add(request->reply, padding, size - FUSE_NAME_OFFSET - entry.namelen);
	return room - size;
}

/* The next request starts at the offset of the last entry that fitted. */
int fuse_do_readdir(struct fuse_request *request) {
	static struct dirent64 entries[32];
	struct fuse_read_in in;
	if (fuse_take(request, &in, sizeof in) < 0 ||
	    lseek(fd_of(request, in.fh), (off_t)in.offset, SEEK_SET) < 0)
		return -1;
	const ssize_t size = getdents64(fd_of(request, in.fh), entries, sizeof entries);
	size_t room = in.size;
	for (ssize_t at = 0; at < size && room > 0;) {
		const struct dirent64 *found = (const void *)((const char *)entries + at);
		room = add_dirent(request, found, room);
		at += found->d_reclen;
	}
	return size < 0 ? -1 : 0;
}

int fuse_do_fsync(struct fuse_request *request) {
	struct fuse_fsync_in in;
	return fuse_take(request, &in, sizeof in) < 0 ? -1 : fsync(fd_of(request, in.fh));
}

/* See seccomp/no_prealloc.h. */
int fuse_do_fallocate(struct fuse_request *request) {
	struct fuse_fallocate_in in;
	if (fuse_take(request, &in, sizeof in) < 0)
		return -1;
	errno = EOPNOTSUPP;
	if (!request->server->allocates && !(in.mode & FALLOC_FL_PUNCH_HOLE))
		return -1;
	return fallocate(fd_of(request, in.fh), (int)in.mode, (off_t)in.offset, (off_t)in.length);
}

int fuse_do_release(struct fuse_request *request) {
	struct fuse_release_in in;
	if (fuse_take(request, &in, sizeof in) < 0)
		return -1;
	fuse_nodes_close(&request->server->nodes, in.fh);
	return 0;
}
