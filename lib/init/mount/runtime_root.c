#include "init/mount/runtime_root.h"

#include "base/io/beneath.h"
#include "init/mount/hidden.h"
#include "init/mount/place.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static int attach(int tree, const char *target) {
	auto_close int place = tree < 0 ? -1 : open(target, O_PATH | O_CLOEXEC);
	return place < 0 ? -1 : mount_api_attach(tree, place, "");
}

static int mount_workdir(const struct init_state *init, struct error *err) {
	auto_close int root = open("root", O_PATH | O_CLOEXEC);
	auto_close int workdir = beneath_open_as_root(root, init->spec->workdir, O_PATH);
	auto_close int tree =
		(int)syscall(SYS_open_tree, workdir, "",
	                 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
	return attach(tree, RUNTIME_ROOT RUNTIME_WORKDIR) < 0
	           ? error_host(err, "mount the working directory for the runtime")
	           : 0;
}

/* The stage is read-only by now, so base/, which is no longer needed by path, is reused as the
 * mount point. */
static int mount_device_nodes(struct init_state *init, struct error *err) {
	auto_close int devices = take_fd(&init->devices);
	if (devices >= 0 && (attach(devices, "base") < 0 ||
	                     mount("base/kvm", RUNTIME_ROOT LAYOUT_KVM, NULL, MS_BIND, NULL) < 0 ||
	                     (init->spec->runtime.uses_tap &&
	                      mount("base/tun", RUNTIME_ROOT LAYOUT_TUN, NULL, MS_BIND, NULL) < 0)))
		return error_host(err, "mount the monitor's devices");
	return 0;
}

static int mount_jail(struct init_state *init, struct error *err) {
	const struct mount_attr sealed = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOEXEC };
	auto_close int disk = take_fd(&init->disk);
	if (disk >= 0 && (mount_api_set(disk, "", AT_EMPTY_PATH, sealed) < 0 ||
	                  attach(disk, RUNTIME_ROOT RUNTIME_JAIL RUNTIME_DISK) < 0))
		return error_host(err, "give the monitor %s", init->spec->runtime.disk);
	if (place_bind(RUNTIME_ROOT "/dev", RUNTIME_ROOT RUNTIME_JAIL, "/dev", err) < 0)
		return -1;
	return place_new("tmpfs", RUNTIME_ROOT RUNTIME_JAIL "/tmp", INERT | MS_NOEXEC,
	                 "size=4k,nr_inodes=8", err);
}

/* crun and runc insist on a cgroup mount. This one is read-only, so they can change no cap. */
static int mount_cgroups(const struct runtime *runtime, struct error *err) {
	return runtime->has_own_kernel ? 0
	                               : place_new("cgroup2", RUNTIME_ROOT "/sys/fs/cgroup",
	                                           MS_RDONLY | MS_NOEXEC | INERT, NULL, err);
}

int runtime_root_make(struct init_state *init, struct error *err) {
	auto_strlist struct strlist trees = wire_list(&init->plan, PLAN_RUNTIME_TREE),
								binds = wire_list(&init->plan, PLAN_RUNTIME_BIND);
	if (place_bind(RUNTIME_ROOT, RUNTIME_ROOT, "", err) < 0 ||
	    place_host_parts(init, RUNTIME_ROOT, &trees, &binds, err) < 0 ||
	    place_proc(init, RUNTIME_ROOT, err) < 0 ||
	    /* A nesting runtime can mount its own proc only if nothing covers part of this one. */
	    hidden_cover(init, RUNTIME_ROOT, init->spec->runtime.nests ? "/usr" : "/", err) < 0 ||
	    place_new("tmpfs", RUNTIME_ROOT "/tmp", INERT, "size=16M,nr_inodes=1000", err) < 0 ||
	    place_bind("root", RUNTIME_ROOT, RUNTIME_GUEST_ROOT, err) < 0 ||
	    mount_cgroups(&init->spec->runtime, err) < 0 || mount_device_nodes(init, err) < 0)
		return -1;
	return init->spec->runtime.is_jailed ? mount_jail(init, err) : mount_workdir(init, err);
}
