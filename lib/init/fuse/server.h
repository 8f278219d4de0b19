/* server.h: serves a folder to a guest's kernel, which mounts it with FUSE.
 * Runs in: the file server, a process of the sandbox whose root is that folder. The guest is
 * hostile: its requests are bounded and checked, no link is followed for it, and the server has no
 * right that a program in the default sandbox lacks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"
#include "init/fuse/nodes.h"

struct fuse_server {
	int root;
	bool allocates; /* whether fallocate(2) may reserve space */
	struct fuse_nodes nodes;
};

/* Loads a seccomp filter, and serves / until the link ends. */
int fuse_server_run(int link, bool allocates, struct error *err);
/* Carries out one request, and replaces `reply`, which is left empty if none is due. */
void fuse_server_answer(struct fuse_server *server, struct reader request, struct buffer *reply);
