#include "init/mount/mounts.h"

#include <sys/stat.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "init/mount/hidden.h"
#include "init/mount/place.h"
#include "init/mount/runtime_root.h"
#include "init/mount/scratch.h"
#include "init/mount/shares.h"
#include "net/veth.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

#define STAGE "/tmp" /* Any folder that every host has; the mount is private to init. */

static const struct {
	const char *folder; /* in scratch */
	const char *target; /* NULL if it is not simply bound */
	mode_t mode;
} writable[] = {
	{ "scratch/upper", NULL, 0755 },      { "scratch/work", NULL, 0755 },
	{ "scratch/sandbox", NULL, 0755 },    { "scratch/home", LAYOUT_HOME, 0700 },
	{ "scratch/tmp", "/tmp", 01777 },     { "scratch/vartmp", "/var/tmp", 01777 },
	{ "scratch/shm", "/dev/shm", 01777 },
};

int mounts_enter_stage(struct init_state *init, struct error *err) {
	if (shares_open(init, err) < 0)
		return -1;
	if (init->spec->store && init->store < 0 &&
	    (init->store = mount_api_clone(init->spec->store)) < 0)
		return error_host(err, "open the session's files");
	const char *disk = init->spec->runtime.disk;
	if (disk && init->disk < 0 && (init->disk = mount_api_clone(disk)) < 0)
		return error_host(err, "open %s", disk);
	if (init->cache_path) /* The stage may cover that path. */
		init->cache = open(init->cache_path, O_PATH | O_CLOEXEC);
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_host(err, "make the mounts private");
	if (place_new("tmpfs", STAGE, INERT, "mode=755", err) < 0)
		return -1;
	auto_close int stage = chdir(STAGE) < 0 ? -1 : open(".", O_PATH | O_CLOEXEC);
	if (stage < 0 || mkdir("base", 0755) < 0 || mkdir("covers", 0755) < 0)
		return error_host(err, "enter the staging folder");
	/* sandbox_claim rewrites these files after the stage has become read-only. */
	if (init->spec->is_prestarted && place_new("tmpfs", "covers", INERT, "mode=755", err) < 0)
		return -1;
	return take_fd(&stage);
}

/* The program is never shown the top of the store, so it cannot have replaced these folders. */
static int mount_store(struct init_state *init, struct error *err) {
	static const char *const stored[] = { LAYOUT_STORED };
	auto_close int store = take_fd(&init->store);
	if (mkdir("store", 0755) < 0 || mount_api_attach(store, AT_FDCWD, "store") < 0)
		return error_host(err, "stage the session's files");
	const struct mount_attr inert = { .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
	if (place_attributes("store", 0, inert, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(stored); i++) {
		auto_free char *source = xasprintf("store/%s", stored[i]);
		auto_free char *target = xasprintf("scratch/%s", stored[i]);
		if (file_make_folder(AT_FDCWD, target) < 0 ||
		    mount(source, target, NULL, MS_BIND, NULL) < 0)
			return error_host(err, "mount the session's %s", stored[i]);
	}
	return 0;
}

int mounts_make_scratch(struct init_state *init, struct error *err) {
	static const char *const folders[] = { "empty", "scratch", "root", "proc", "cached" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (file_make_folder(AT_FDCWD, folders[i]) < 0)
			return error_host(err, "make the staging folder %s", folders[i]);
	if (file_make_empty(AT_FDCWD, "blank") < 0)
		return error_host(err, "make an empty file");
	if (place_new("tmpfs", "scratch", INERT, "mode=755", err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(writable); i++)
		if (mkdir(writable[i].folder, 0755) < 0 ||
		    (writable[i].mode != 0755 && chmod(writable[i].folder, writable[i].mode) < 0))
			return error_host(err, "make %s", writable[i].folder);
	if (init->spec->store && mount_store(init, err) < 0)
		return -1;
	return shares_stage(init, err);
}

/* Opens the writable covers/ mount for the supervisor, then stacks a read-only bind mount on it.
 * The sandbox's files are mounted from the read-only one. */
static int open_covers(struct init_state *init, struct error *err) {
	init->handles.fds[HANDLE_COVERS] = open("covers", O_PATH | O_CLOEXEC);
	if (init->handles.fds[HANDLE_COVERS] < 0 || mount("covers", "covers", NULL, MS_BIND, NULL) < 0)
		return error_host(err, "open the sandbox for its supervisor");
	return place_attributes("covers", 0, (struct mount_attr){ .attr_set = MOUNT_ATTR_RDONLY }, err);
}

static int mount_cached_layer(struct init_state *init, int given, struct error *err) {
	auto_close int store = take_fd(&init->cache);
	auto_free char *path = wire_text(&init->plan, PLAN_CACHED);
	if (!path)
		return 0;
	auto_close int own = given < 0 ? mount_api_clone_at(store, path) : -1;
	if (mount_api_attach(given < 0 ? own : given, AT_FDCWD, "cached") == 0)
		return 0;
	error_host(err, "mount %s/%s", init->cache_path, path);
	return error_hint(err, "set XDG_STATE_HOME to another folder");
}

int mounts_seal_stage(struct init_state *init, int cached, struct error *err) {
	auto_close int plan = open(MOUNT_PLAN_FILE, O_RDONLY | O_CLOEXEC);
	if (plan < 0 || file_read_all(plan, SIZE_MAX, &init->plan) < 0)
		return error_host(err, "read the list of mounts");
	if (mount_cached_layer(init, cached, err) < 0 || hidden_make_layers(init, err) < 0)
		return -1;
	auto_close int gateway = take_fd(&init->gateway);
	init->stage = STAGE_OTHER;
	if (veth_finish(gateway, &init->spec->network, err) < 0)
		return -1;
	init->stage = STAGE_MOUNTS;
	if (init->spec->is_prestarted && open_covers(init, err) < 0)
		return -1;
	if (mount(NULL, ".", NULL, MS_REMOUNT | MS_RDONLY | INERT, NULL) < 0)
		return error_host(err, "make the base read-only");
	return 0;
}

static int cap_scratch(struct init_state *init, struct error *err) {
	int *handles = init->handles.fds;
	init->workdir = open("scratch/sandbox", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (init->workdir < 0)
		return error_host(err, "open the working directory");
	auto_close int control = scratch_open_control("scratch", err);
	if (control < 0 || scratch_cap(control, init->scratch, &init->limits, err) < 0)
		return -1;
	const char *root = init->spec->runtime.path ? RUNTIME_ROOT RUNTIME_GUEST_ROOT : "root";
	const bool is_prestarted = init->spec->is_prestarted;
	handles[HANDLE_SCRATCH_CONTROL] = take_fd(&control);
	if ((handles[HANDLE_ROOT] = open(root, O_PATH | O_CLOEXEC)) < 0 ||
	    (handles[HANDLE_SCRATCH] = open("scratch", O_PATH | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox for its supervisor");
	init->handles.count = is_prestarted ? HANDLE_COUNT : HANDLE_COVERS;
	return 0;
}

static int mount_writable(struct init_state *init, struct error *err) {
	for (size_t i = 0; i < COUNT_OF(writable); i++)
		if (writable[i].target &&
		    place_bind(writable[i].folder, "root", writable[i].target, err) < 0)
			return -1;
	if (!init->spec->has_workspace &&
	    place_bind("scratch/sandbox", "root", init->spec->workdir, err) < 0)
		return -1;
	init->scratch = open("root/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return init->scratch < 0 ? error_host(err, "open the scratch space") : 0;
}

/* The JVM reads its caps only where mountinfo shows a cgroup mount. Unless that cgroup is the run's
 * own, the files of procfs_view.c go on top. A failure to mount is ignored, because the mount
 * enforces nothing. */
static int mount_cgroup_view(const struct init_state *init, struct error *err) {
	if (place_new("cgroup2", "root/sys/fs/cgroup", MS_RDONLY | MS_NOEXEC | INERT, NULL, err) < 0)
		return 0;
	return init->order.has_cgroup2 ? 0 : place_bind("covers/cgroup", "root", "/sys/fs/cgroup", err);
}

static int mount_kernels_views(struct init_state *init, struct error *err) {
	auto_strlist struct strlist covered = wire_list(&init->plan, PLAN_COVER);
	if (place_new("devpts", "root/dev/pts", MS_NOSUID | MS_NOEXEC, LAYOUT_PTYS, err) < 0 ||
	    place_proc(init, "root", err) < 0)
		return -1;
	for (size_t i = 0; i < covered.count; i++) {
		auto_free char *source = xasprintf("covers/%s", covered.items[i]);
		auto_free char *path = xasprintf("/proc/%s", covered.items[i]);
		if (place_bind(source, "root", path, err) < 0 && err->errnum != ENOENT)
			return -1;
	}
	return mount_cgroup_view(init, err);
}

int mounts_make_root(struct init_state *init, struct error *err) {
	auto_strlist struct strlist trees = wire_list(&init->plan, PLAN_TREE),
								binds = wire_list(&init->plan, PLAN_BIND);
	/* The skeleton is above the image in the overlay, so a symlink in the image cannot redirect a
	 * mount point. */
	auto_close int packaged = take_fd(&init->packaged);
	auto_free char *lowest =
		packaged >= 0
			? xasprintf(":/proc/self/fd/%d", packaged)
			: xstrdup(init->spec->base && !init->spec->copies_base ? ":" SHARES_BASE : "");
	auto_free char *layers = xasprintf(
		"userxattr,lowerdir=base:cached%s,upperdir=scratch/upper,workdir=scratch/work", lowest);
	if (place_new("overlay", "root", INERT, layers, err) < 0 ||
	    place_host_parts(init, "root", &trees, &binds, err) < 0 ||
	    place_attributes("root", 0, (struct mount_attr){ .attr_clr = MOUNT_ATTR_RDONLY }, err) < 0)
		return -1;
	return mount_writable(init, err);
}

/* A guest mounts its own /proc and /sys, and takes the files that show the caps from here. */
static int mount_guests_views(struct error *err) {
	if (place_bind("covers", "root", "/proc", err) < 0)
		return -1;
	return place_bind("covers/cgroup", "root", "/sys/fs/cgroup", err);
}

/* Some clients, such as wget, read only the system's own file. */
static int cover_system_roots(struct error *err) {
	static const char *const paths[] = { LAYOUT_SYSTEM_ROOTS };
	auto_close int root = open("root", O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		auto_close int place = beneath_open_as_root(root, paths[i], O_PATH);
		struct stat info;
		if (place < 0 || fstat(place, &info) < 0 || !S_ISREG(info.st_mode))
			continue;
		auto_close int roots = mount_api_clone("base" LAYOUT_ALL_ROOTS);
		if (roots < 0 || mount_api_attach(roots, place, "") < 0)
			return error_host(err, "add the run's TLS roots to %s", paths[i]);
	}
	return 0;
}

int mounts_finish_root(struct init_state *init, struct error *err) {
	const struct sandbox_spec *spec = init->spec;
	if ((spec->runtime.path ? mount_guests_views(err) : mount_kernels_views(init, err)) < 0 ||
	    (network_is_granted(&spec->network) && network_adds_roots(&spec->network) &&
	     cover_system_roots(err) < 0) ||
	    hidden_cover(init, "root", spec->base ? "/proc" : "/", err) < 0 ||
	    shares_place(init, err) < 0 || (spec->runtime.path && runtime_root_make(init, err) < 0))
		return -1;
	return cap_scratch(init, err);
}

int mounts_pivot(const struct sandbox_spec *spec, struct error *err) {
	const char *workdir = spec->runtime.path ? "/" : spec->workdir;
	/* pivot_root(".", ".") stacks the old root on the new one, so no put_old folder is needed. */
	if (chdir(spec->runtime.path ? RUNTIME_ROOT : "root") < 0 ||
	    syscall(SYS_pivot_root, ".", ".") < 0)
		return error_host(err, "pivot into the sandbox's root");
	if (umount2(".", MNT_DETACH) < 0)
		return error_host(err, "detach the host's root");
	return chdir(workdir) < 0 ? error_host(err, "enter %s", workdir) : 0;
}
