#include "sandbox/files/mount_sources.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/io/file.h"
#include "base/proc.h"
#include "files/copy.h"
#include "init/mount/mount_api.h"
#include "sandbox/mountinfo.h"
#include "spec/layout.h"

/* A copy this small costs some tens of milliseconds, and has none of an overlay's oddities. */
enum { SMALL_ENTRIES = 1000, SMALL_BYTES = 16 << 20 };
/* A base this large takes some tenths of a second. */
enum { BASE_ENTRIES = 20000, BASE_BYTES = 200 << 20 };
/* How many entries of a larger tree are checked for another owner. That takes a few
 * milliseconds. */
enum { SEARCHED_ENTRIES = 3000 };

/* Without user.* xattrs on tmpfs, an overlay cannot mark a folder as opaque, and removing a folder
 * fails with EIO. */
static bool tmpfs_has_user_attributes(void) {
	auto_close int fd = memfd_create("probe", MFD_CLOEXEC);
	return fd >= 0 && fgetxattr(fd, "user.probe", NULL, 0) < 0 && errno == ENODATA;
}

/* An overlay cannot copy up a file whose owner or group has no mapping. */
static int suits_an_overlay(const struct sandbox_spec *spec, const struct grant *grant,
                            const struct stat *owner, struct error *err) {
	if (grant->kind != GRANT_WORKSPACE && grant->kind != GRANT_GIT)
		return 1;
	if (spec->workspace_mode == WORKSPACE_COPY || !tmpfs_has_user_attributes())
		return 0;
	if (spec->workspace_mode == WORKSPACE_OVERLAY)
		return 1;
	struct survey survey = { SEARCHED_ENTRIES, COPY_MAX_BYTES, spec_masks(spec, grant),
		                     .owner = *owner };
	auto_close int top = open(grant->source, O_PATH | O_CLOEXEC);
	struct stat info;
	if (top < 0 || fstat(top, &info) < 0)
		return error_errno(err, ERROR_IO, "open %s", grant->source);
	if (copy_survey(top, &survey, err) < 0)
		return -1;
	const bool is_small =
		survey.is_whole && survey.entries <= SMALL_ENTRIES && survey.bytes <= SMALL_BYTES;
	return !is_small && !survey.has_other_owners && info.st_uid == owner->st_uid &&
	       info.st_gid == owner->st_gid;
}

static int hold_namespace(void *pipe) {
	const int *ends = pipe;
	close(ends[1]);
	return read(ends[0], &(char){ 0 }, 1) != 0;
}

/* Opens a user namespace, for an idmapped mount, that maps the files' owner to the sandbox's host
 * id. A helper process keeps the namespace alive until a pipe closes, so it also exits if the
 * supervisor is killed. It uses CLONE_VM, which is faster than fork(2). */
static int open_mapping(const struct stat *owner, const struct host_identity *identity) {
	_Alignas(16) char stack[32768];
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	const pid_t holder =
		clone(hold_namespace, stack + sizeof stack, CLONE_VM | CLONE_NEWUSER | SIGCHLD, ends);
	auto_free char *path = xasprintf("/proc/%d", holder);
	auto_close int process = open(path, O_PATH | O_CLOEXEC);
	int mapping = -1;
	if (process >= 0 &&
	    file_control(process, "uid_map", "%u %u 1", owner->st_uid, identity->uid) == 0 &&
	    file_control(process, "gid_map", "%u %u 1", owner->st_gid, identity->gid) == 0)
		mapping = openat(process, "ns/user", O_RDONLY | O_CLOEXEC);
	close(ends[0]);
	close(ends[1]);
	if (holder > 0)
		(void)TEMP_FAILURE_RETRY(waitpid(holder, NULL, 0));
	return mapping;
}

static bool is_public(const struct stat *info) {
	const mode_t needed =
		S_ISDIR(info->st_mode) || (info->st_mode & S_IXUSR) ? S_IROTH | S_IXOTH : S_IROTH;
	return (info->st_mode & needed) == needed;
}

/* For a root caller: returns a detached mount of the grant, idmapped if possible, or -1 if the
 * grant must be copied. A world-readable tool is not idmapped, so that private files in it stay
 * unreadable. */
static int open_as_root(const struct grant *grant, const struct stat *info,
                        const struct host_identity *identity) {
	auto_close int tree = mount_api_clone(grant->source);
	if (tree < 0 || mount_api_set(tree, "", AT_EMPTY_PATH,
	                              (struct mount_attr){ .propagation = MS_PRIVATE }) < 0)
		return -1;
	if (grant->kind == GRANT_TOOL && is_public(info))
		return take_fd(&tree);
	/* Before Linux 5.19, an idmapped mount cannot be a layer of an overlay. */
	auto_close int mapping = S_ISDIR(info->st_mode) && !proc_kernel_is_at_least(5, 19)
	                             ? -1
	                             : open_mapping(info, identity);
	const struct mount_attr mapped = { .attr_set = MOUNT_ATTR_IDMAP,
		                               .userns_fd = (unsigned)mapping };
	if (mapping >= 0 && mount_api_set(tree, "", AT_EMPTY_PATH, mapped) == 0)
		return take_fd(&tree);
	return (grant->kind == GRANT_READ_ONLY || grant->kind == GRANT_BASE) && is_public(info)
	           ? take_fd(&tree)
	           : -1;
}

static int wants_overlay(const struct sandbox_spec *spec, const struct grant *grant,
                         const struct host_identity *identity, struct stat *info,
                         struct error *err) {
	const struct stat callers = { .st_uid = identity->uid, .st_gid = identity->gid };
	if (stat(grant->source, info) < 0)
		return error_errno(err, ERROR_IO, "look at %s", grant->source);
	return suits_an_overlay(spec, grant, identity->is_callers ? &callers : info, err);
}

bool mount_sources_would_copy(const struct sandbox_spec *spec, const struct grant *grant) {
	struct host_identity identity;
	struct stat info;
	struct error err;
	return idmap_choose(&identity, &err) == 0 &&
	       wants_overlay(spec, grant, &identity, &info, &err) == 0;
}

bool mount_sources_must_copy_base(const struct sandbox_spec *spec) {
	if (!spec->base || spec->workspace_mode == WORKSPACE_OVERLAY || tmpfs_has_user_attributes())
		return false;
	if (spec->workspace_mode == WORKSPACE_COPY ||
	    (geteuid() == 0 && !proc_kernel_is_at_least(5, 19)))
		return true;
	struct survey survey = { BASE_ENTRIES, .most_bytes = BASE_BYTES };
	auto_close int top = open(spec->base, O_PATH | O_CLOEXEC);
	return copy_survey(top, &survey, &(struct error){ 0 }) == 0 && survey.is_whole;
}

static int open_source(struct init_state *init, size_t index, const struct host_identity *identity,
                       const char *mountinfo, struct error *err) {
	const struct grant *grant = &init->spec->grants.items[index];
	struct stat info;
	if (grant->kind == GRANT_INPUT || grant->kind == GRANT_LINK) {
		init->methods[index] = grant->kind == GRANT_LINK ? SHARE_LINK : SHARE_NONE;
		return 0;
	}
	const int suits = wants_overlay(init->spec, grant, identity, &info, err);
	init->methods[index] = SHARE_COPY;
	const bool has_mounts = mountinfo_has_mount_in(mountinfo, grant->source);
	if (grant->kind == GRANT_BASE && has_mounts) {
		error_set(err, ERROR_HOST, "%.400s cannot be a layer of an overlay", grant->source);
		return error_hint(err, "keep it on a local disk, with nothing mounted in it");
	}
	if (suits <= 0 || has_mounts || (grant->kind == GRANT_BASE && init->spec->copies_base))
		return suits < 0 ? -1 : 0;
	if (identity->is_callers || (init->trees[index] = open_as_root(grant, &info, identity)) >= 0)
		init->methods[index] = S_ISDIR(info.st_mode) ? SHARE_OVERLAY : SHARE_BIND;
	else if (!S_ISDIR(info.st_mode))
		init->methods[index] = SHARE_FILE_COPY;
	return 0;
}

static int copy_node(int folder, const char *path, const struct host_identity *identity) {
	struct stat device;
	if (stat(path, &device) < 0 ||
	    mknodat(folder, basename(path), S_IFCHR | 0600, device.st_rdev) < 0)
		return -1;
	return fchownat(folder, basename(path), identity->uid, identity->gid, 0);
}

/* The sandbox's user is in no group that may open the host's /dev/kvm, so it gets device nodes of
 * its own. */
static int make_device_nodes(struct init_state *init, const struct host_identity *identity,
                             struct error *err) {
	auto_close int context = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);
	auto_close int folder =
		context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
			? -1
			: (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	if (folder < 0 || copy_node(folder, LAYOUT_KVM, identity) < 0 ||
	    (init->spec->runtime.uses_tap && copy_node(folder, LAYOUT_TUN, identity) < 0)) {
		error_host(err, "give the monitor " LAYOUT_KVM);
		return error_hint(err, "run as an ordinary user, or use --isolation vm --accel tcg");
	}
	init->devices = take_fd(&folder);
	return 0;
}

/* For a path in a folder that only the caller can enter. */
static int clone_private(const char *path, int *tree) {
	if ((*tree = mount_api_clone(path)) < 0)
		return -1;
	return mount_api_set(*tree, "", AT_EMPTY_PATH,
	                     (struct mount_attr){ .propagation = MS_PRIVATE });
}

int mount_sources_open(struct init_state *init, const struct host_identity *identity,
                       struct error *err) {
	const size_t count = init->spec->grants.count;
	auto_buffer struct buffer mountinfo = { 0 };
	memset(init->trees, -1, sizeof init->trees);
	const char *disk = init->spec->runtime.disk;
	if (disk && !identity->is_callers && clone_private(disk, &init->disk) < 0)
		return error_host(err, "open %s", disk);
	if (init->spec->store && !identity->is_callers &&
	    clone_private(init->spec->store, &init->store) < 0) {
		error_host(err, "open the session's files");
		return error_hint(err,
		                  "as root, a session needs CAP_SYS_ADMIN; or run it as an ordinary user");
	}
	const size_t stored = init->spec->base_is_image ? 1 : 0; /* Nothing is mounted in an image. */
	if (count > stored && file_load(AT_FDCWD, "/proc/self/mountinfo", &mountinfo) < 0)
		return error_host(err, "read /proc/self/mountinfo");
	for (size_t i = 0; i < count; i++)
		if (open_source(init, i, identity, buffer_text(&mountinfo), err) < 0)
			return -1;
	return init->spec->runtime.uses_kvm && !identity->is_callers
	           ? make_device_nodes(init, identity, err)
	           : 0;
}

void mount_sources_close(struct init_state *init) {
	drop_fd(&init->devices);
	drop_fd(&init->disk);
	drop_fd(&init->store);
	for (size_t i = 0; i < init->spec->grants.count; i++)
		drop_fd(&init->trees[i]);
}
