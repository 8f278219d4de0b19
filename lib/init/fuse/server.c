#include "init/fuse/server.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/io/file.h"
#include "init/fuse/request.h"
#include "seccomp/filter.h"

enum { PROTOCOL_MINOR = 31, PAGE_BYTES = 4096 }; /* Linux 5.2 and later speak that version. */

static int do_init(struct fuse_request *request) {
	const struct fuse_init_out out = {
		.major = FUSE_KERNEL_VERSION,
		.minor = PROTOCOL_MINOR,
		.max_readahead = FUSE_DATA_MAX,
		.flags = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_AUTO_INVAL_DATA | FUSE_MAX_PAGES |
		         FUSE_CACHE_SYMLINKS,
		.max_write = FUSE_DATA_MAX,
		.time_gran = 1,
		.max_pages = FUSE_DATA_MAX / PAGE_BYTES,
	};
	buffer_add(request->reply, &out, sizeof out);
	return 0;
}

static int do_forget(struct fuse_request *request) {
	struct fuse_forget_in in;
	if (fuse_take(request, &in, sizeof in) == 0)
		fuse_nodes_forget(&request->server->nodes, request->node->id, in.nlookup);
	return 0;
}

static int do_batch_forget(struct fuse_request *request) {
	struct fuse_batch_forget_in in;
	struct fuse_forget_one one;
	if (fuse_take(request, &in, sizeof in) == 0)
		while (fuse_take(request, &one, sizeof one) == 0)
			fuse_nodes_forget(&request->server->nodes, one.nodeid, one.nlookup);
	return 0;
}

/* For any other, ENOSYS has the guest's kernel do without, or do it itself as with locks. */
static fuse_operation *const operations[] = {
	[FUSE_INIT] = do_init,
	[FUSE_FORGET] = do_forget,
	[FUSE_BATCH_FORGET] = do_batch_forget,
	[FUSE_LOOKUP] = fuse_do_lookup,
	[FUSE_READLINK] = fuse_do_readlink,
	[FUSE_MKDIR] = fuse_do_make,
	[FUSE_MKNOD] = fuse_do_make,
	[FUSE_SYMLINK] = fuse_do_symlink,
	[FUSE_LINK] = fuse_do_link,
	[FUSE_UNLINK] = fuse_do_remove,
	[FUSE_RMDIR] = fuse_do_remove,
	[FUSE_RENAME] = fuse_do_rename,
	[FUSE_RENAME2] = fuse_do_rename,
	[FUSE_CREATE] = fuse_do_create,
	[FUSE_GETATTR] = fuse_do_getattr,
	[FUSE_SETATTR] = fuse_do_setattr,
	[FUSE_ACCESS] = fuse_do_access,
	[FUSE_STATFS] = fuse_do_statfs,
	[FUSE_OPEN] = fuse_do_open,
	[FUSE_OPENDIR] = fuse_do_open,
	[FUSE_READ] = fuse_do_read,
	[FUSE_WRITE] = fuse_do_write,
	[FUSE_READDIR] = fuse_do_readdir,
	[FUSE_FSYNC] = fuse_do_fsync,
	[FUSE_FSYNCDIR] = fuse_do_fsync,
	[FUSE_FALLOCATE] = fuse_do_fallocate,
	[FUSE_RELEASE] = fuse_do_release,
	[FUSE_RELEASEDIR] = fuse_do_release,
};

/* Returns an errno, or 0. */
static int dispatch(struct fuse_request *request, uint64_t id) {
	fuse_operation *operation =
		request->opcode < COUNT_OF(operations) ? operations[request->opcode] : NULL;
	const bool has_node = request->opcode != FUSE_INIT && request->opcode != FUSE_BATCH_FORGET;
	if (!operation)
		return ENOSYS;
	if (has_node && !(request->node = fuse_nodes_get(&request->server->nodes, id)))
		return ESTALE;
	return operation(request) < 0 ? errno ?: EIO : 0;
}

void fuse_server_answer(struct fuse_server *server, struct reader request, struct buffer *reply) {
	struct fuse_request parsed = { server, .arguments = request, .reply = reply };
	struct fuse_in_header in;
	struct fuse_out_header out = { 0 };
	buffer_cut(reply, 0);
	if (fuse_take(&parsed, &in, sizeof in) < 0)
		return;
	parsed.opcode = in.opcode;
	buffer_add(reply, &out, sizeof out);
	out.error = -dispatch(&parsed, in.nodeid);
	out.unique = in.unique;
	out.len = (uint32_t)(out.error != 0 ? sizeof out : reply->size);
	memcpy(reply->data, &out, sizeof out);
	buffer_cut(reply, fuse_has_reply(in.opcode) ? out.len : 0);
}

/* clang-format off */
static const int calls[] = {
	SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(pread64), SCMP_SYS(pwritev2), SCMP_SYS(lseek),
	SCMP_SYS(openat), SCMP_SYS(openat2), SCMP_SYS(close), SCMP_SYS(getdents64), SCMP_SYS(fstat),
	SCMP_SYS(newfstatat), SCMP_SYS(fstatfs), SCMP_SYS(faccessat2), SCMP_SYS(readlinkat),
	SCMP_SYS(mkdirat), SCMP_SYS(mknodat), SCMP_SYS(symlinkat), SCMP_SYS(linkat), SCMP_SYS(unlinkat),
	SCMP_SYS(renameat), SCMP_SYS(renameat2), SCMP_SYS(fchmod), SCMP_SYS(fchmodat),
	SCMP_SYS(fchownat), SCMP_SYS(utimensat), SCMP_SYS(ftruncate), SCMP_SYS(fallocate),
	SCMP_SYS(fsync), SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(restart_syscall),
	SCMP_SYS(exit_group),
};
/* clang-format on */

/* Returns -errno, as libseccomp does. */
static int load_filter(void) {
	scmp_filter_ctx rules = xcheck(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
	int code = seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
	                            SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0))
	               ?: seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
	                                   SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0));
	for (size_t i = 0; i < COUNT_OF(calls) && code == 0; i++)
		code = seccomp_rule_add(rules, SCMP_ACT_ALLOW, calls[i], 0);
	code = code ?: filter_install_rules(rules);
	seccomp_release(rules);
	return code;
}

/* It holds two descriptors for each file that is open in the guest. The guest has applied its own
 * umask. */
static int prepare_process(struct error *err) {
	struct rlimit limit;
	umask(0);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	signal(SIGXFSZ, SIG_IGN);
	errno = -load_filter();
	return errno != 0 ? error_host(err, "load the file server's seccomp filter") : 0;
}

int fuse_server_run(int link, bool allocates, struct error *err) {
	static char request[FUSE_MESSAGE_MAX];
	auto_buffer struct buffer reply = { 0 };
	struct fuse_server server = { open("/", O_PATH | O_CLOEXEC), .allocates = allocates };
	if (prepare_process(err) < 0)
		return -1;
	fuse_nodes_start(&server.nodes);
	for (ssize_t size; (size = fuse_receive(link, request)) >= 0;) {
		fuse_server_answer(&server, (struct reader){ (const uint8_t *)request, (size_t)size },
		                   &reply);
		if (file_write_all(link, reply.data, reply.size) < 0)
			break;
	}
	fuse_nodes_free(&server.nodes);
	return 0;
}
