/* nodes.h: the files that the guest's kernel knows by number. Runs in: the file server.
 *
 * A node is a name in its parent, and takes no descriptor unless the file is open, so the guest may
 * know far more files than a process can hold. Every number from the guest is checked here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct fuse_node {
	uint64_t id;
	struct fuse_node *parent; /* NULL for the root, and once the name is gone */
	char *name;
	/* These four tell whether the name still means this file. */
	dev_t device;
	ino_t inode;
	mode_t type;
	long link_time;
	uint64_t lookups; /* that the guest has not forgotten */
	size_t children, opens;
	int fd; /* while it is open, so that it can be used without a name; otherwise -1 */
};

struct fuse_nodes {
	struct fuse_node **by_id; /* NULL where an id is free */
	size_t count;
	uint64_t *free_ids;
	size_t free_count;
	void *by_name;            /* a tree of tsearch(3) */
	struct fuse_node **by_fd; /* the node of each descriptor that the guest has open */
	size_t fd_count;
};

void fuse_nodes_start(struct fuse_nodes *nodes);
void fuse_nodes_free(struct fuse_nodes *nodes);
/* NULL for an unknown id. */
struct fuse_node *fuse_nodes_get(const struct fuse_nodes *nodes, uint64_t id);
/* Relative to the root. The caller frees it. NULL with errno set if there is none. */
char *fuse_nodes_path(const struct fuse_node *node);

/* Finds or adds the node of a name that leads to `info`, and counts one lookup. */
struct fuse_node *fuse_nodes_look_up(struct fuse_nodes *nodes, struct fuse_node *parent,
                                     const char *name, const struct stat *info);
void fuse_nodes_forget(struct fuse_nodes *nodes, uint64_t id, uint64_t lookups);
/* These two follow a change that has been made on disk. */
void fuse_nodes_unlink(struct fuse_nodes *nodes, struct fuse_node *parent, const char *name);
void fuse_nodes_rename(struct fuse_nodes *nodes, struct fuse_node *parents[2], const char *names[2],
                       bool exchanges);

/* Takes over `fd`, which becomes a handle. Returns -1 with errno set, and then closes it. */
int fuse_nodes_open(struct fuse_nodes *nodes, struct fuse_node *node, int fd);
/* The descriptor of a handle, or -1 for an unknown one. */
int fuse_nodes_fd(const struct fuse_nodes *nodes, uint64_t handle);
void fuse_nodes_close(struct fuse_nodes *nodes, uint64_t handle);
