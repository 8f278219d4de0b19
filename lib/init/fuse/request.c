#include "init/fuse/request.h"

#include <fcntl.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/text/text.h"

int fuse_take(struct fuse_request *request, void *record, size_t size) {
	struct reader bytes;
	errno = EINVAL;
	if (!reader_take(&request->arguments, size, &bytes))
		return -1;
	memcpy(record, bytes.next, size);
	return 0;
}

const char *fuse_take_text(struct fuse_request *request) {
	struct reader *in = &request->arguments, text;
	errno = EINVAL;
	return reader_take(in, strnlen((const char *)in->next, in->left) + 1, &text)
	           ? (const char *)text.next
	           : NULL;
}

const char *fuse_take_name(struct fuse_request *request) {
	const char *name = fuse_take_text(request);
	const bool is_step = name && *name != '\0' && !strchr(name, '/') && !text_equal(name, ".") &&
	                     !text_equal(name, "..");
	errno = EINVAL;
	return is_step ? name : NULL;
}

int fuse_open_node(const struct fuse_request *request, const struct fuse_node *node, int flags) {
	errno = ESTALE;
	auto_free char *path = node ? fuse_nodes_path(node) : NULL;
	return path ? beneath_open(request->server->root, path, flags) : -1;
}

int fuse_open_parent(const struct fuse_request *request, const struct fuse_node *node,
                     const char **name) {
	const bool is_root = node && node->id == FUSE_ROOT_ID;
	errno = ENOENT;
	if (!node || (!is_root && !node->names))
		return -1;
	*name = is_root ? "." : node->names->text;
	return fuse_open_node(request, is_root ? node : node->names->parent, O_PATH | O_DIRECTORY);
}
