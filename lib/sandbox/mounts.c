#include "sandbox/mounts.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/tagged.h"
#include "files/beneath.h"
#include "sandbox/layout.h"
#include "sandbox/mount_api.h"
#include "sandbox/parts.h"
#include "sandbox/scratch.h"
#include "sandbox/shares.h"
#include "sandbox/uplink.h"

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

static int mount_new(const char *type, const char *target, unsigned long flags, const char *options,
                     struct error *err) {
	if (mount(type, target, type, flags, options) < 0)
		return error_host(err, "mount %s on %s", type, target);
	return 0;
}

/* `path` is absolute, as the program will see it. */
static int bind_inside(const char *source, const char *path, struct error *err) {
	auto_free char *target = xasprintf("root%s", path);
	if (mount(source, target, NULL, MS_BIND | MS_REC, NULL) < 0)
		return error_host(err, "mount the sandbox's %s", path);
	return 0;
}

/* Puts `source` over a path, if this host has that path. */
static int cover(const char *source, const char *path, struct error *err) {
	return bind_inside(source, path, err) < 0 && err->errnum != ENOENT ? -1 : 0;
}

static int set_attributes(const char *path, unsigned flags, struct mount_attr attributes,
                          struct error *err) {
	if (mount_api_set(AT_FDCWD, path, flags, attributes) < 0)
		return error_host(err, "set the flags of the mount %s", path);
	return 0;
}

int mounts_enter_stage(struct sandbox *box, struct error *err) {
	if (shares_open(box, err) < 0)
		return -1;
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_host(err, "make the mounts private");
	if (mount_new("tmpfs", STAGE, INERT, "mode=755", err) < 0)
		return -1;
	auto_close int stage = chdir(STAGE) < 0 ? -1 : open(".", O_PATH | O_CLOEXEC);
	if (stage < 0 || mkdir("covers", 0755) < 0)
		return error_host(err, "enter the staging folder");
	/* A warm sandbox's supervisor may have to rewrite them once the stage is read-only. */
	if (box->request->is_warm && mount_new("tmpfs", "covers", INERT, "mode=755", err) < 0)
		return -1;
	return take_fd(&stage);
}

int mounts_make_scratch(struct sandbox *box, struct error *err) {
	static const char *const folders[] = { "empty", "scratch", "root", "proc" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (mkdir(folders[i], 0755) < 0)
			return error_host(err, "make the staging folder %s", folders[i]);
	if (file_create(AT_FDCWD, "blank", "", 0) < 0)
		return error_host(err, "make an empty file");
	if (mount_new("tmpfs", "scratch", INERT, "mode=755", err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(writable); i++)
		if (mkdir(writable[i].folder, 0755) < 0 ||
		    (writable[i].mode != 0755 && chmod(writable[i].folder, writable[i].mode) < 0))
			return error_host(err, "make %s", writable[i].folder);
	return shares_stage(box, err);
}

/* The supervisor gets the writable mount, and all else comes from a read-only one on top. */
static int lend_covers(struct sandbox *box, struct error *err) {
	box->handles.fds[HANDLE_COVERS] = open("covers", O_PATH | O_CLOEXEC);
	if (box->handles.fds[HANDLE_COVERS] < 0 || mount("covers", "covers", NULL, MS_BIND, NULL) < 0)
		return error_host(err, "open the sandbox for its supervisor");
	return set_attributes("covers", 0, (struct mount_attr){ .attr_set = MOUNT_ATTR_RDONLY }, err);
}

int mounts_seal_stage(struct sandbox *box, struct error *err) {
	if (file_load(AT_FDCWD, PARTS_FILE, &box->parts) < 0)
		return error_host(err, "read the list of mounts");
	if (uplink_finish(box, err) < 0 || (box->request->is_warm && lend_covers(box, err) < 0))
		return -1;
	if (mount(NULL, ".", NULL, MS_REMOUNT | MS_RDONLY | INERT, NULL) < 0)
		return error_host(err, "make the base read-only");
	return 0;
}

/* The code wins over an --in file of its name. */
static int place_code(const struct source *source, struct error *err) {
	if (source->place != SOURCE_IN_WORKDIR && source->place != SOURCE_APART)
		return 0;
	auto_free char *path = xasprintf(
		"scratch/%s%s", source->place == SOURCE_APART ? "upper" : "sandbox/", source->name);
	unlink(path);
	if (file_create(AT_FDCWD, path, source->text.data, source->text.size) < 0)
		return error_errno(err, ERROR_IO, "copy the code into the sandbox as %s", source->name);
	return 0;
}

static int cap_scratch(struct sandbox *box, struct error *err) {
	int *handles = box->handles.fds;
	box->workdir = open("scratch/sandbox", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (box->workdir < 0)
		return error_host(err, "open the working directory");
	auto_close int control = scratch_open_control("scratch", err);
	if (control < 0 || scratch_cap(control, box->workdir, &box->limits, err) < 0)
		return -1;
	if (!box->request->is_warm)
		return 0;
	handles[HANDLE_SCRATCH_CONTROL] = take_fd(&control);
	if ((handles[HANDLE_SCRATCH] = open("scratch", O_PATH | O_CLOEXEC)) < 0 ||
	    (handles[HANDLE_ROOT] = open("root", O_PATH | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox for its supervisor");
	box->handles.count = HANDLE_COUNT;
	return 0;
}

/* Through an overlay, the host's sockets lead nowhere and its file locks are not shared. The
 * kernel refuses one over a tree with mounts beneath it, as /usr has on WSL2: that is bound. */
static int mount_tree(struct sandbox *box, const char *path, struct error *err) {
	auto_free char *target = xasprintf("root%s", path);
	auto_free char *layers = xasprintf("userxattr,lowerdir=%s:empty", path);
	if (mount_new("overlay", target, MS_RDONLY | INERT, layers, err) == 0)
		return 0;
	if (err->errnum != EINVAL || bind_inside(path, path, err) < 0)
		return -1;
	box->readiness.base_is_bound = true;
	return set_attributes(target, AT_RECURSIVE, (struct mount_attr){ .attr_set = MOUNT_ATTR_NODEV },
	                      err);
}

/* The mount point of a hidden link would be resolved on the host, so links are left alone: what
 * they point at is hidden by its own name, or is not inside at all. */
static int hide(const struct grants *grants, const char *path, struct error *err) {
	auto_free char *target = xasprintf("root%s", path);
	struct stat info;
	if (lstat(target, &info) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : error_host(err, "look at %s", path);
	if (S_ISLNK(info.st_mode))
		return 0;
	for (size_t i = 0; i < grants->count && S_ISDIR(info.st_mode); i++) {
		if (!path_is_within(path, grants->items[i].target))
			continue;
		/* A workspace such as /usr/src/app needs a mount point in there. */
		auto_free char *room = xasprintf("scratch/hidden%s", path);
		return file_make_folder(AT_FDCWD, room) < 0 ? error_host(err, "hide %s", path)
		                                            : bind_inside(room, path, err);
	}
	return bind_inside(S_ISDIR(info.st_mode) ? "empty" : "blank", path, err);
}

/* What the sandbox's user cannot reach stays an empty mount point. */
static int mount_host_parts(struct sandbox *box, struct error *err) {
	auto_strlist struct strlist trees = tagged_list(&box->parts, PART_TREE),
								binds = tagged_list(&box->parts, PART_BIND);
	for (size_t i = 0; i < trees.count; i++)
		if (mount_tree(box, trees.items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < binds.count; i++)
		if (bind_inside(binds.items[i], binds.items[i], err) < 0 && err->errnum != EACCES)
			return -1;
	const struct mount_attr sealed = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };
	if (set_attributes("root", AT_RECURSIVE, sealed, err) < 0)
		return -1;
	return set_attributes("root", 0, (struct mount_attr){ .attr_clr = MOUNT_ATTR_RDONLY }, err);
}

static int mount_writable(struct sandbox *box, struct error *err) {
	for (size_t i = 0; i < COUNT_OF(writable); i++)
		if (writable[i].target && bind_inside(writable[i].folder, writable[i].target, err) < 0)
			return -1;
	if (!box->request->workspace && bind_inside("scratch/sandbox", LAYOUT_WORKDIR, err) < 0)
		return -1;
	box->scratch = open("root/tmp", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (box->scratch < 0)
		return error_host(err, "open the scratch space");
	return mount_new("devpts", "root/dev/pts", MS_NOSUID | MS_NOEXEC,
	                 "newinstance,ptmxmode=666,mode=620,max=64", err);
}

/* The JVM reads its caps only where mountinfo shows a cgroup mount. Unless that cgroup is the
 * run's own, the files of budget.c go on top. A host that forbids the mount loses no guard. */
static int mount_cgroup_view(const struct sandbox *box, struct error *err) {
	if (mount_new("cgroup2", "root/sys/fs/cgroup", MS_RDONLY | MS_NOEXEC | INERT, NULL, err) < 0)
		return 0;
	return box->order.has_cgroup2 ? 0 : bind_inside("covers/cgroup", "/sys/fs/cgroup", err);
}

static int mount_proc(struct sandbox *box, struct error *err) {
	auto_strlist struct strlist covered = tagged_list(&box->parts, PART_COVER);
	/* Init is untraceable, so this hides it, and from members of group 0 too. A watchdog must
	 * miss no process, so it gets a view of its own. */
	const bool is_watched = box->order.is_watched;
	box->stage = STAGE_PROC;
	if (mount_new("proc", "root/proc", MS_NOEXEC | INERT, "hidepid=ptraceable", err) < 0 ||
	    (is_watched && mount_new("proc", "proc", MS_NOEXEC | INERT, NULL, err) < 0))
		return -1;
	box->stage = STAGE_MOUNTS;
	box->proc = open(is_watched ? "proc" : "root/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (box->proc < 0 || (box->mounts = openat(box->proc, "self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0)
		return error_host(err, "open the sandbox's /proc");
	for (size_t i = 0; i < covered.count; i++) {
		auto_free char *source = xasprintf("covers/%s", covered.items[i]);
		auto_free char *path = xasprintf("/proc/%s", covered.items[i]);
		if (cover(source, path, err) < 0)
			return -1;
	}
	return 0;
}

static int hide_private_paths(const struct request *request, struct error *err) {
	auto_strlist struct strlist paths = { 0 };
	policy_collect(&request->policy, "base", "hide", &paths);
	for (size_t i = 0; i < paths.count; i++)
		if (hide(&request->grants, paths.items[i], err) < 0)
			return -1;
	return 0;
}

int mounts_make_root(struct sandbox *box, struct error *err) {
	static const char layers[] =
		"userxattr,lowerdir=base,upperdir=scratch/upper,workdir=scratch/work";
	if ((!box->request->is_warm && place_code(&box->request->source, err) < 0) ||
	    mount_new("overlay", "root", INERT, layers, err) < 0 ||
	    mount_host_parts(box, err) < 0) /* Seals all that is mounted so far. */
		return -1;
	return mount_writable(box, err);
}

int mounts_finish_root(struct sandbox *box, struct error *err) {
	if (mount_proc(box, err) < 0 || mount_cgroup_view(box, err) < 0 ||
	    hide_private_paths(box->request, err) < 0 || shares_place(box, err) < 0)
		return -1;
	return cap_scratch(box, err);
}

int mounts_pivot(const char *workdir, struct error *err) {
	/* The old root lands on top of the new one, where it needs no folder to be unmounted from. */
	if (chdir("root") < 0 || syscall(SYS_pivot_root, ".", ".") < 0)
		return error_host(err, "pivot into the sandbox's root");
	if (umount2(".", MNT_DETACH) < 0)
		return error_host(err, "detach the host's root");
	return chdir(workdir) < 0 ? error_host(err, "enter %s", workdir) : 0;
}
