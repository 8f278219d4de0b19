/* The test plays a guest's kernel that has been taken over. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/io/file.h"
#include "base/io/remove.h"
#include "init/fuse/messages.h"
#include "init/fuse/server.h"

static char top[] = "/tmp/agentrun-fuse-XXXXXX";
static struct fuse_server server;
static struct buffer reply;

/* root/ is served. Its link `out` leads to the folder that holds it and the file `canary`. */
static void start(void) {
	cr_assert(mkdtemp(top) && chdir(top) == 0 && file_create(AT_FDCWD, "canary", "x", 1) == 0 &&
	          file_create(AT_FDCWD, "root/d/f", "in", 2) == 0 && symlink(top, "root/out") == 0 &&
	          symlink("../canary", "root/link") == 0);
	server.root = open("root", O_PATH);
	fuse_nodes_start(&server.nodes);
}

static void stop(void) {
	fuse_nodes_free(&server.nodes);
	buffer_free(&reply);
	remove_tree(AT_FDCWD, top);
}

TestSuite(fuse, .init = start, .fini = stop);

/* `names` are separated by '|'. Returns the errno. */
static int ask(uint32_t opcode, uint64_t node, const void *record, size_t size, const char *names) {
	auto_buffer struct buffer request = { 0 };
	struct fuse_out_header out = { 0 };
	buffer_add(&request, &(struct fuse_in_header){ .opcode = opcode, .nodeid = node },
	           sizeof(struct fuse_in_header));
	buffer_add(&request, record ?: "", size);
	for (const char *at = names; at && at <= names + strlen(names); at++)
		buffer_add(&request, *at == '|' ? "" : at, 1);
	fuse_server_answer(&server, (struct reader){ (uint8_t *)request.data, request.size }, &reply);
	memcpy(&out, reply.data, MIN(reply.size, sizeof out));
	cr_assert(out.len == reply.size);
	return -out.error;
}

/* A node's id and a handle each come first in their replies. */
static uint64_t first_number(void) {
	uint64_t number;
	memcpy(&number, reply.data + sizeof(struct fuse_out_header), sizeof number);
	return number;
}

static uint64_t look_up(uint64_t parent, const char *name) {
	return ask(FUSE_LOOKUP, parent, NULL, 0, name) == 0 ? first_number() : 0;
}

static int try_open(uint64_t node) {
	return ask(FUSE_OPEN, node, &(struct fuse_open_in){ O_RDWR, 0 }, sizeof(struct fuse_open_in),
	           NULL);
}

static int try_read(uint64_t handle) {
	const struct fuse_read_in in = { .fh = handle, .size = UINT32_MAX };
	return ask(FUSE_READ, FUSE_ROOT_ID, &in, sizeof in, NULL);
}

Test(fuse, no_name_and_no_link_leads_out) {
	cr_assert(try_open(look_up(look_up(FUSE_ROOT_ID, "d"), "f")) == 0);
	const char *const names[] = { "..", "../canary", "d/f", ".", "" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		cr_assert(ask(FUSE_LOOKUP, FUSE_ROOT_ID, NULL, 0, names[i]) == EINVAL, "%s", names[i]);
		cr_assert(ask(FUSE_UNLINK, FUSE_ROOT_ID, NULL, 0, names[i]) == EINVAL, "%s", names[i]);
	}
	const uint64_t link = look_up(FUSE_ROOT_ID, "link"), out = look_up(FUSE_ROOT_ID, "out");
	const struct fuse_setattr_in mode = { FATTR_MODE, .mode = 0777 },
								 size = { .valid = FATTR_SIZE };
	const struct fuse_create_in create = { .flags = O_WRONLY | O_TRUNC };
	cr_assert(link != 0 && out != 0 && look_up(out, "canary") == 0);
	cr_assert(try_open(link) == ELOOP && ask(FUSE_UNLINK, out, NULL, 0, "canary") != 0);
	cr_assert(ask(FUSE_SETATTR, link, &mode, sizeof mode, NULL) != 0);
	cr_assert(ask(FUSE_SETATTR, link, &size, sizeof size, NULL) != 0);
	cr_assert(ask(FUSE_CREATE, FUSE_ROOT_ID, &create, sizeof create, "link") == ELOOP);
	struct stat canary;
	cr_assert(stat("canary", &canary) == 0 && canary.st_size == 1 && !(canary.st_mode & S_IXUSR));
}

Test(fuse, only_its_own_handles_and_nodes_are_taken) {
	const int other = open("canary", O_RDONLY);
	cr_assert(try_open(look_up(look_up(FUSE_ROOT_ID, "d"), "f")) == 0);
	const uint64_t handle = first_number();
	cr_assert(try_read(handle) == 0 && reply.size == sizeof(struct fuse_out_header) + 2);
	cr_assert(try_read((uint64_t)other) == EBADF &&
	          try_read(handle + (UINT64_C(1) << 32)) == EBADF);
	cr_assert(try_open(0) == ESTALE && try_open(99) == ESTALE && try_open(UINT64_MAX) == ESTALE);
}

Test(fuse, no_device_is_made) {
	const struct fuse_mknod_in whiteout = { .mode = S_IFCHR | 0600 },
							   fifo = { .mode = S_IFIFO | 0600 };
	cr_assert(ask(FUSE_MKNOD, FUSE_ROOT_ID, &whiteout, sizeof whiteout, "n") == EPERM);
	cr_assert(ask(FUSE_MKNOD, FUSE_ROOT_ID, &fifo, sizeof fifo, "n") == 0);
}

Test(fuse, a_node_follows_its_folder_and_not_a_file_that_the_host_put_there) {
	const uint64_t folder = look_up(FUSE_ROOT_ID, "d"), file = look_up(folder, "f");
	const struct fuse_rename_in within = { FUSE_ROOT_ID };
	cr_assert(ask(FUSE_RENAME, FUSE_ROOT_ID, &within, sizeof within, "d|e") == 0);
	cr_assert(look_up(folder, "f") == file && try_open(file) == 0);
	cr_assert(rename("canary", "root/e/f") == 0);
	cr_assert(look_up(folder, "f") > file);
}

Test(fuse, hard_links_share_a_node_and_an_append_goes_to_the_end) {
	cr_assert(link("root/d/f", "root/g") == 0);
	const uint64_t file = look_up(look_up(FUSE_ROOT_ID, "d"), "f");
	cr_assert(look_up(FUSE_ROOT_ID, "g") == file &&
	          ask(FUSE_UNLINK, FUSE_ROOT_ID, NULL, 0, "g") == 0);
	cr_assert(try_open(file) == 0);
	const struct fuse_write_in append = { first_number(), .size = 1, .flags = O_APPEND };
	cr_assert(ask(FUSE_WRITE, file, &append, sizeof append, "!") == 0);
	auto_free char *contents = file_read_start("root/d/f");
	cr_assert_str_eq(contents, "in!");
}

Test(fuse, known_files_take_no_descriptors_and_forgotten_ones_no_room) {
	const int lowest = dup(0);
	close(lowest);
	for (int i = 0; i < 100; i++) {
		const uint64_t folder = look_up(FUSE_ROOT_ID, "d"), file = look_up(folder, "f");
		const struct fuse_forget_in all = { UINT64_MAX };
		cr_assert(dup(0) == lowest && close(lowest) == 0);
		ask(FUSE_FORGET, folder, &all, sizeof all, NULL);
		ask(FUSE_FORGET, file, &all, sizeof all, NULL);
	}
	cr_assert(server.nodes.count == 3 && server.nodes.free_count == 2);
}

Test(fuse, a_length_out_of_bounds_ends_the_link) {
	static char bytes[FUSE_MESSAGE_MAX];
	const uint32_t sizes[] = { 0, 3, FUSE_MESSAGE_MAX + 1, 64 };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const int link = file_open_holding((const char *)&sizes[i], sizeof *sizes);
		cr_assert(ftruncate(link, 1 << 20) == 0);
		cr_assert(fuse_receive(link, bytes) == (sizes[i] == 64 ? 64 : -1));
	}
}
