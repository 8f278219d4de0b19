#include "init/mount/scratch.h"

#include <inttypes.h>
#include <sys/statfs.h>

#include "init/mount/mount_api.h"

int scratch_open_control(const char *mount_point, struct error *err) {
	const int control = (int)syscall(SYS_fspick, AT_FDCWD, mount_point, FSPICK_CLOEXEC);
	return control < 0 ? error_host(err, "open the scratch space's settings") : control;
}

static int resize(int control, uint64_t bytes, uint64_t inodes, struct error *err) {
	auto_free char *size = xasprintf("%" PRIu64, bytes), *count = xasprintf("%" PRIu64, inodes);
	if (syscall(SYS_fsconfig, control, FSCONFIG_SET_STRING, "size", size, 0) < 0 ||
	    syscall(SYS_fsconfig, control, FSCONFIG_SET_STRING, "nr_inodes", count, 0) < 0 ||
	    syscall(SYS_fsconfig, control, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		return error_host(err, "cap the scratch space");
	return 0;
}

int scratch_cap(int control, int inside, const struct limits *limits, struct error *err) {
	struct statfs space;
	if (fstatfs(inside, &space) < 0)
		return error_host(err, "measure the scratch space");
	return resize(control,
	              limits->disk + (space.f_blocks - space.f_bfree) * (uint64_t)space.f_bsize,
	              limits->inodes + (space.f_files - space.f_ffree), err);
}

/* Sets huge limits instead of none, because an unlimited tmpfs stops counting its usage and the
 * kernel then refuses to limit it again. */
int scratch_lift_caps(int control, struct error *err) {
	return resize(control, UINT64_C(1) << 50, UINT32_MAX, err);
}
