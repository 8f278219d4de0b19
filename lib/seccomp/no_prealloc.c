#include "seccomp/no_prealloc.h"

#include <fcntl.h>
#include <seccomp.h>

#include "base/io/file.h"
#include "seccomp/filter.h"

/* FS_IOC_RESVSP and its kin, which every file system with fallocate(2) takes, have this type. */
enum { IOCTL_TYPE_MASK = 0xff00, IOCTL_TYPE_XFS = 'X' << 8 };

/* seccomp_load fails once filter_compile has told libseccomp not to probe the kernel. Returns
 * -errno, as libseccomp does. */
static int load(scmp_filter_ctx filter) {
	auto_close int fd = file_open_nameless();
	auto_buffer struct buffer code = { 0 };
	const int exported = fd < 0 ? -errno : seccomp_export_bpf(filter, fd);
	if (exported < 0)
		return exported;
	if (lseek(fd, 0, SEEK_SET) < 0 || file_read_all(fd, SIZE_MAX, &code) < 0)
		return -errno;
	const struct filter program = { (void *)code.data,
		                            (unsigned short)(code.size / sizeof *program.code) };
	return filter_install(&program, 0) < 0 ? -errno : 0;
}

int no_prealloc_load(struct error *err) {
	const uint32_t refusal = SCMP_ACT_ERRNO(EOPNOTSUPP);
	scmp_filter_ctx filter = xcheck(seccomp_init(SCMP_ACT_ALLOW));
	/* The policy's filter answers the calls of other architectures. */
	const int outcome =
		seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
		?: seccomp_rule_add(filter, refusal, SCMP_SYS(fallocate), 1, SCMP_A1(SCMP_CMP_MASKED_EQ, FALLOC_FL_PUNCH_HOLE, 0))
		?: seccomp_rule_add(filter, refusal, SCMP_SYS(ioctl), 1, SCMP_A1(SCMP_CMP_MASKED_EQ, IOCTL_TYPE_MASK, IOCTL_TYPE_XFS))
		?: load(filter);
	seccomp_release(filter);
	errno = -outcome;
	return outcome < 0 ? error_host(err, "load the session's seccomp filter") : 0;
}
