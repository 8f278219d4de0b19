/* A guest's requests to the file server. Each is an opcode, a node, a length and the arguments. */
#include "base/io/file.h"
#include "base/io/remove.h"
#include "fuzz.h"
#include "init/fuse/messages.h"
#include "init/fuse/server.h"

static void ask(struct fuse_server *server, uint32_t opcode, uint32_t node,
                struct reader arguments) {
	auto_buffer struct buffer request = { 0 }, reply = { 0 };
	const struct fuse_in_header in = { .opcode = opcode, .nodeid = node };
	buffer_add(&request, &in, sizeof in);
	buffer_add(&request, arguments.next, arguments.left);
	fuse_server_answer(server, (struct reader){ (const uint8_t *)request.data, request.size },
	                   &reply);
	require(reply.size <= FUSE_MESSAGE_MAX && (reply.size > 0) == fuse_has_reply(opcode));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	char path[] = "/tmp/agentrun-fuzz-XXXXXX";
	auto_close int top = mkdtemp(path) ? open(path, O_PATH) : -1;
	struct stat before, after;
	require(file_create(top, "canary", "x", 1) == 0 && mkdirat(top, "root", 0755) == 0 &&
	        symlinkat("..", top, "root/u") == 0 && symlinkat("../canary", top, "root/c") == 0 &&
	        fstatat(top, "canary", &before, 0) == 0);
	struct fuse_server server = { .root = openat(top, "root", O_PATH) };
	struct reader in = { data, size }, arguments;
	fuse_nodes_start(&server.nodes);
	for (uint32_t opcode, node; reader_number(&in, 1, &opcode) && reader_number(&in, 1, &node) &&
	                            reader_field(&in, 1, &arguments);)
		ask(&server, opcode, node, arguments);
	fuse_nodes_free(&server.nodes);
	close(server.root);
	require(fstatat(top, "canary", &after, 0) == 0 && after.st_nlink == 1 &&
	        after.st_size == before.st_size && after.st_mode == before.st_mode);
	remove_tree(AT_FDCWD, path);
	return 0;
}
