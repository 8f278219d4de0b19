/* attributes.c: the requests that read and change what stat(2) shows. */
#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "init/fuse/request.h"

/* The guest sees one device where the host has several, and programs take two files with the same
 * number for the same file. */
uint64_t fuse_inode_number(dev_t device, ino_t inode) {
	enum { MINOR_AT = 40, MAJOR_AT = 54 };
	return inode ^ (uint64_t)minor(device) << MINOR_AT ^ (uint64_t)major(device) << MAJOR_AT;
}

struct fuse_attr fuse_attributes(const struct stat *info) {
	return (struct fuse_attr){
		.ino = fuse_inode_number(info->st_dev, info->st_ino),
		.size = (uint64_t)info->st_size,
		.blocks = (uint64_t)info->st_blocks,
		.atime = (uint64_t)info->st_atim.tv_sec,
		.mtime = (uint64_t)info->st_mtim.tv_sec,
		.ctime = (uint64_t)info->st_ctim.tv_sec,
		.atimensec = (uint32_t)info->st_atim.tv_nsec,
		.mtimensec = (uint32_t)info->st_mtim.tv_nsec,
		.ctimensec = (uint32_t)info->st_ctim.tv_nsec,
		.mode = info->st_mode,
		.nlink = (uint32_t)info->st_nlink,
		.uid = info->st_uid,
		.gid = info->st_gid,
		.blksize = FUSE_DATA_MAX,
	};
}

/* The supervisor changes writable files too, and the guest must see that at once. */
uint64_t fuse_cache_seconds(int fd) {
	struct statfs space;
	return fstatfs(fd, &space) == 0 && (space.f_flags & ST_RDONLY) ? FUSE_CACHE_SECONDS : 0;
}

/* An open file may have lost its name. */
static int open_any_way(const struct fuse_request *request) {
	const struct fuse_node *node = request->node;
	return node->fd >= 0 ? fcntl(node->fd, F_DUPFD_CLOEXEC, 0)
	                     : fuse_open_node(request, node, O_PATH);
}

/* The guest may still hold a file that has no name and that it never opened here, such as a FIFO.
 */
int fuse_do_getattr(struct fuse_request *request) {
	const struct fuse_node *node = request->node;
	const bool is_gone = node->id != FUSE_ROOT_ID && !node->names && node->fd < 0;
	auto_close int fd = is_gone ? -1 : open_any_way(request);
	struct stat info = node->info;
	info.st_nlink = 0;
	if (!is_gone && (fd < 0 || fstat(fd, &info) < 0))
		return -1;
	const struct fuse_attr_out out = { fuse_cache_seconds(fd), .attr = fuse_attributes(&info) };
	buffer_add(request->reply, &out, sizeof out);
	return 0;
}

static int set_size(const struct fuse_request *request, const struct fuse_setattr_in *in) {
	if (in->valid & FATTR_FH)
		return ftruncate(fuse_nodes_fd(&request->server->nodes, in->fh), (off_t)in->size);
	const struct fuse_node *node = request->node;
	auto_close int fd =
		node->names ? fuse_open_node(request, node, O_WRONLY) : open_any_way(request);
	return fd < 0 ? -1 : ftruncate(fd, (off_t)in->size);
}

static struct timespec wanted_time(bool is_set, bool is_now, uint64_t seconds,
                                   uint32_t nanoseconds) {
	return (struct timespec){ (time_t)seconds, !is_set  ? UTIME_OMIT
		                                       : is_now ? UTIME_NOW
		                                                : (long)nanoseconds };
}

/* fchmodat(2) would follow a link. */
static int set_mode(int folder, const char *name, mode_t mode) {
	struct stat info;
	if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	errno = EOPNOTSUPP;
	return S_ISLNK(info.st_mode) ? -1 : fchmodat(folder, name, mode, 0);
}

static int set_others(const struct fuse_request *request, const struct fuse_setattr_in *in) {
	const uid_t uid = in->valid & FATTR_UID ? in->uid : (uid_t)-1;
	const gid_t gid = in->valid & FATTR_GID ? in->gid : (gid_t)-1;
	const struct timespec times[] = {
		wanted_time(in->valid & FATTR_ATIME, in->valid & FATTR_ATIME_NOW, in->atime, in->atimensec),
		wanted_time(in->valid & FATTR_MTIME, in->valid & FATTR_MTIME_NOW, in->mtime, in->mtimensec),
	};
	const int fd = request->node->fd;
	const char *name = "";
	auto_close int folder = fd >= 0 ? -1 : fuse_open_parent(request, request->node, &name);
	if ((fd < 0 && folder < 0) ||
	    ((in->valid & (FATTR_UID | FATTR_GID)) &&
	     fchownat(fd >= 0 ? fd : folder, name, uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) <
	         0) ||
	    ((in->valid & FATTR_MODE) &&
	     (fd >= 0 ? fchmod(fd, in->mode) : set_mode(folder, name, in->mode)) < 0))
		return -1;
	return fd >= 0 ? futimens(fd, times) : utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW);
}

int fuse_do_setattr(struct fuse_request *request) {
	struct fuse_setattr_in in;
	if (fuse_take(request, &in, sizeof in) < 0 ||
	    ((in.valid & FATTR_SIZE) && set_size(request, &in) < 0) || set_others(request, &in) < 0)
		return -1;
	return fuse_do_getattr(request);
}

int fuse_do_access(struct fuse_request *request) {
	struct fuse_access_in in;
	auto_close int fd = fuse_take(request, &in, sizeof in) < 0 ? -1 : open_any_way(request);
	return fd < 0 ? -1 : faccessat(fd, "", (int)(in.mask & (R_OK | W_OK | X_OK)), AT_EMPTY_PATH);
}

int fuse_do_statfs(struct fuse_request *request) {
	auto_close int fd = open_any_way(request);
	struct statfs space;
	if (fd < 0 || fstatfs(fd, &space) < 0)
		return -1;
	const struct fuse_kstatfs out = {
		space.f_blocks,
		space.f_bfree,
		space.f_bavail,
		space.f_files,
		space.f_ffree,
		.bsize = (uint32_t)space.f_bsize,
		.namelen = (uint32_t)space.f_namelen,
		.frsize = (uint32_t)space.f_frsize,
	};
	buffer_add(request->reply, &out, sizeof out);
	return 0;
}
