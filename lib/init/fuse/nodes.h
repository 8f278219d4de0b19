/* nodes.h: the files that the guest's kernel knows by number. Runs in: the file server.
 *
 * A node is reached by a name in its parent, and takes no descriptor unless the file is open, so
 * the guest may know far more files than a process can hold. Hard links share a node, and so the
 * guest's cache and locks. Every number from the guest is checked here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct fuse_name {
	struct fuse_node *parent, *node;
	char *text;
	struct fuse_name *next, **link; /* in the node's list; *link points to this one */
};

struct fuse_node {
	uint64_t id;
	struct fuse_name *names; /* the latest first; NULL for the root, and once all are gone */
	struct stat info;        /* as at the latest lookup */
	uint64_t lookups;        /* that the guest has not forgotten */
	size_t children, opens;
	int fd; /* while it is open, so that it can be used without a name; otherwise -1 */
};

struct fuse_nodes {
	struct fuse_node **by_id; /* NULL where an id is free */
	size_t count;
	uint64_t *free_ids;
	size_t free_count;
	void *by_name, *by_inode; /* trees of tsearch(3); the second has no folders */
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
