#include "init/fuse/nodes.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fuse.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

static int by_name(const void *first, const void *second) {
	const struct fuse_node *a = first, *b = second;
	if (a->parent != b->parent)
		return a->parent->id < b->parent->id ? -1 : 1;
	return strcmp(a->name, b->name);
}

/* The guest caches a link's target, and a new link may get the inode of one that was removed. */
static long link_time(const struct stat *info) {
	return S_ISLNK(info->st_mode) ? info->st_ctim.tv_nsec : 0;
}

static struct fuse_node *add(struct fuse_nodes *nodes, const struct stat *info) {
	struct fuse_node *node = xrealloc(NULL, 1, sizeof *node);
	if (nodes->free_count == 0)
		nodes->by_id = xgrow(nodes->by_id, nodes->count, sizeof(void *));
	*node = (struct fuse_node){
		.id = nodes->free_count > 0 ? nodes->free_ids[--nodes->free_count]
		                            : FUSE_ROOT_ID + nodes->count++,
		.device = info->st_dev,
		.inode = info->st_ino,
		.type = info->st_mode & S_IFMT,
		.link_time = link_time(info),
		.fd = -1,
	};
	return nodes->by_id[node->id - FUSE_ROOT_ID] = node;
}

void fuse_nodes_start(struct fuse_nodes *nodes) {
	*nodes = (struct fuse_nodes){ 0 };
	add(nodes, &(struct stat){ .st_mode = S_IFDIR });
}

static void keep(void *node) {
	(void)node;
}

void fuse_nodes_free(struct fuse_nodes *nodes) {
	for (size_t fd = 0; fd < nodes->fd_count; fd++)
		fuse_nodes_close(nodes, fd);
	tdestroy(nodes->by_name, keep);
	for (size_t i = 0; i < nodes->count; i++) {
		if (nodes->by_id[i])
			free(nodes->by_id[i]->name);
		free(nodes->by_id[i]);
	}
	free(nodes->by_id);
	free(nodes->free_ids);
	free(nodes->by_fd);
}

struct fuse_node *fuse_nodes_get(const struct fuse_nodes *nodes, uint64_t id) {
	return id - FUSE_ROOT_ID < nodes->count ? nodes->by_id[id - FUSE_ROOT_ID] : NULL;
}

/* The bound on the length also ends a loop of parents, which the host's own renames can cause. */
char *fuse_nodes_path(const struct fuse_node *node) {
	char path[PATH_MAX];
	char *start = path + sizeof path - 1;
	*start = '\0';
	for (; node->id != FUSE_ROOT_ID; node = node->parent) {
		const size_t size = node->parent ? strlen(node->name) : 0;
		errno = node->parent ? ENAMETOOLONG : ENOENT;
		if (!node->parent || size + 1 > (size_t)(start - path))
			return NULL;
		start = memcpy(start - size, node->name, size);
		*--start = '/';
	}
	return xstrdup(*start == '/' ? start + 1 : start);
}

static struct fuse_node *find(const struct fuse_nodes *nodes, struct fuse_node *parent,
                              const char *name) {
	auto_free char *copy = xstrdup(name);
	struct fuse_node *const *found =
		tfind(&(struct fuse_node){ .parent = parent, .name = copy }, &nodes->by_name, by_name);
	return found ? *found : NULL;
}

static void attach(struct fuse_nodes *nodes, struct fuse_node *node, struct fuse_node *parent,
                   const char *name) {
	node->parent = parent;
	node->name = xstrdup(name);
	parent->children++;
	xcheck(tsearch(node, &nodes->by_name, by_name));
}

static void detach(struct fuse_nodes *nodes, struct fuse_node *node) {
	if (!node || !node->parent)
		return;
	tdelete(node, &nodes->by_name, by_name);
	node->parent->children--;
	free(node->name);
	node->parent = NULL;
	node->name = NULL;
}

/* Frees the node if nothing needs it, and then its parent likewise. */
static void collect(struct fuse_nodes *nodes, struct fuse_node *node) {
	while (node && node->id != FUSE_ROOT_ID && node->lookups == 0 && node->children == 0 &&
	       node->opens == 0) {
		struct fuse_node *parent = node->parent;
		detach(nodes, node);
		nodes->by_id[node->id - FUSE_ROOT_ID] = NULL;
		nodes->free_ids = xgrow(nodes->free_ids, nodes->free_count, sizeof *nodes->free_ids);
		nodes->free_ids[nodes->free_count++] = node->id;
		free(node);
		node = parent;
	}
}

struct fuse_node *fuse_nodes_look_up(struct fuse_nodes *nodes, struct fuse_node *parent,
                                     const char *name, const struct stat *info) {
	struct fuse_node *node = find(nodes, parent, name);
	if (!node || node->device != info->st_dev || node->inode != info->st_ino ||
	    node->type != (info->st_mode & S_IFMT) || node->link_time != link_time(info)) {
		detach(nodes, node);
		attach(nodes, node = add(nodes, info), parent, name);
	}
	node->lookups++;
	return node;
}

void fuse_nodes_forget(struct fuse_nodes *nodes, uint64_t id, uint64_t lookups) {
	struct fuse_node *node = fuse_nodes_get(nodes, id);
	if (node)
		node->lookups -= MIN(lookups, node->lookups);
	collect(nodes, node);
}

void fuse_nodes_unlink(struct fuse_nodes *nodes, struct fuse_node *parent, const char *name) {
	detach(nodes, find(nodes, parent, name));
}

void fuse_nodes_rename(struct fuse_nodes *nodes, struct fuse_node *parents[2], const char *names[2],
                       bool exchanges) {
	struct fuse_node *moved = find(nodes, parents[0], names[0]);
	detach(nodes, moved);
	struct fuse_node *replaced = find(nodes, parents[1], names[1]);
	detach(nodes, replaced);
	if (moved)
		attach(nodes, moved, parents[1], names[1]);
	if (replaced && exchanges)
		attach(nodes, replaced, parents[0], names[0]);
}

int fuse_nodes_open(struct fuse_nodes *nodes, struct fuse_node *node, int fd) {
	if (node->fd < 0 && (node->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		drop_fd(&fd);
		return -1;
	}
	while (nodes->fd_count <= (size_t)fd) {
		nodes->by_fd = xgrow(nodes->by_fd, nodes->fd_count, sizeof(void *));
		nodes->by_fd[nodes->fd_count++] = NULL;
	}
	nodes->by_fd[fd] = node;
	node->opens++;
	return 0;
}

int fuse_nodes_fd(const struct fuse_nodes *nodes, uint64_t handle) {
	return handle < nodes->fd_count && nodes->by_fd[handle] ? (int)handle : -1;
}

void fuse_nodes_close(struct fuse_nodes *nodes, uint64_t handle) {
	auto_close int fd = fuse_nodes_fd(nodes, handle);
	if (fd < 0)
		return;
	struct fuse_node *node = nodes->by_fd[fd];
	nodes->by_fd[fd] = NULL;
	if (--node->opens == 0)
		drop_fd(&node->fd);
	collect(nodes, node);
}
