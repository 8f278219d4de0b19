/* request.h: one FUSE request, and the operations that carry it out. Only the files of this folder
 * include it. */
#pragma once

#include "init/fuse/messages.h"
#include "init/fuse/server.h"

enum { FUSE_CACHE_SECONDS = 3600 };

struct fuse_request {
	struct fuse_server *server;
	uint32_t opcode;
	struct fuse_node *node; /* that it is about */
	struct reader arguments;
	struct buffer *reply;
};

/* Appends its reply. Like all below, it returns -1 with errno set. */
typedef int fuse_operation(struct fuse_request *request);

/* names.c */
fuse_operation fuse_do_lookup, fuse_do_readlink, fuse_do_make, fuse_do_symlink, fuse_do_link,
	fuse_do_remove, fuse_do_rename, fuse_do_create;
/* attributes.c */
fuse_operation fuse_do_getattr, fuse_do_setattr, fuse_do_access, fuse_do_statfs;
/* contents.c */
fuse_operation fuse_do_open, fuse_do_read, fuse_do_write, fuse_do_readdir, fuse_do_fsync,
	fuse_do_fallocate, fuse_do_release;

/* request.c: these take the next argument. A name is one step of a path. */
int fuse_take(struct fuse_request *request, void *record, size_t size);
const char *fuse_take_text(struct fuse_request *request);
const char *fuse_take_name(struct fuse_request *request);
/* Opens the file that has the node's name now. */
int fuse_open_node(const struct fuse_request *request, const struct fuse_node *node, int flags);
/* Opens the folder that holds the node, and points *name at its name there. */
int fuse_open_parent(const struct fuse_request *request, const struct fuse_node *node,
                     const char **name);

/* attributes.c */
struct fuse_attr fuse_attributes(const struct stat *info);
uint64_t fuse_inode_number(dev_t device, ino_t inode);
/* For how many seconds the guest may trust what it knows of the file. */
uint64_t fuse_cache_seconds(int fd);
/* contents.c: makes `fd` a handle, and appends the reply to an open. */
int fuse_reply_open(struct fuse_request *request, struct fuse_node *node, int fd);
