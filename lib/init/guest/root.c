#include "init/guest/root.h"

#include <inttypes.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "init/guest/fuse_relay.h"
#include "init/guest/guest.h"
#include "init/mount/mount_api.h"
#include "init/mount/scratch.h"
#include "spec/layout.h"
#include "spec/wire.h"

#define OVER_9P "trans=virtio,version=9p2000.L,msize=512000,access=client,cache="

/* These go on a tmpfs, which is faster than a share. And on 9p an open file is lost when it is
 * unlinked, which programs do with temporary files. */
static const char *const temporary[] = { "/dev/shm", "/tmp", "/var/tmp", LAYOUT_HOME };
/* A session keeps all but the first of those on the host's disk, and puts code into /run. */
static const char *const sessions_folders[] = { "/tmp", "/var/tmp", LAYOUT_HOME, "/run" };

int root_mount(const char *type, const char *source, const char *target, const char *options,
               struct error *err) {
	file_make_folder(AT_FDCWD, target);
	if (mount(source, target, type, MS_NOSUID, options) < 0)
		return error_host(err, "mount %s on %s in the guest", type, target);
	return 0;
}

static int mount_devices(struct error *err) {
	static const char *const devices[] = { LAYOUT_DEVICES };
	for (size_t i = 0; i < COUNT_OF(devices); i++) {
		auto_free char *target = xasprintf("/new%s", devices[i]);
		if (mount(devices[i], target, NULL, MS_BIND, NULL) < 0)
			return error_host(err, "mount %s in the guest", devices[i]);
	}
	return 0;
}

/* Mounts `path` again from `root`, as for a grant that the tmpfs on /tmp has covered. */
static int uncover(const char *root, const char *path) {
	auto_free char *source = xasprintf("%s%s", root, path), *target = xasprintf("/new%s", path);
	auto_free char *link = beneath_read_link(AT_FDCWD, source),
				   *folder = path_absolute(target, "..");
	struct stat info;
	if (lstat(source, &info) < 0 ||
	    file_make_folder(AT_FDCWD, S_ISDIR(info.st_mode) ? target : folder) < 0)
		return -1;
	if (link)
		return symlink(link, target) < 0 && errno != EEXIST ? -1 : 0;
	mknod(target, S_IFREG | 0644, 0);
	return mount(source, target, NULL, MS_BIND, NULL);
}

/* `shown` lists what must stay the host's, even beneath a mount of the guest's own. */
static int uncover_within(const char *folder, const struct strlist *shown, struct error *err) {
	for (size_t i = 0; i < shown->count; i++)
		if (path_is_within(folder, shown->items[i]) && uncover("/host", shown->items[i]) < 0)
			return error_host(err, "mount %s in the guest", shown->items[i]);
	return 0;
}

static int make_own_folder(const char *path, mode_t mode) {
	return mkdir(path, 0) < 0 || chown(path, LAYOUT_ID, LAYOUT_ID) < 0 ? -1 : chmod(path, mode);
}

/* An image is writable, so each folder of its disk goes beneath an overlay. */
static int mount_disk(const struct strlist *shown, struct error *err) {
	if (file_make_folder(AT_FDCWD, "/disk") < 0 ||
	    mount("/dev/vda", "/disk", "squashfs", MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0)
		return error_host(err, "mount the guest's disk");
	auto_closedir DIR *disk = file_open_folder(AT_FDCWD, "/disk");
	for (const struct dirent *entry; disk && (entry = file_next_entry(disk));) {
		const char *name = entry->d_name;
		auto_free char *upper = xasprintf("/scratch/%s", name), *work = xasprintf("%s.work", upper),
					   *target = xasprintf("/new/%s", name);
		auto_free char *layers = xasprintf(
			"redirect_dir=on,lowerdir=/disk/%s,upperdir=%s,workdir=%s", name, upper, work);
		if (make_own_folder(upper, 0755) < 0 || mkdir(work, 0700) < 0)
			return error_host(err, "make %s in the guest", upper);
		if (root_mount("overlay", "overlay", target, layers, err) < 0 ||
		    uncover_within(target + strlen("/new"), shown, err) < 0)
			return -1;
	}
	return 0;
}

static int mount_temporary(size_t count, const struct strlist *shown, struct error *err) {
	for (size_t i = 0; i < count; i++) {
		auto_free char *source = xasprintf("/scratch/%zu", i),
					   *target = xasprintf("/new%s", temporary[i]);
		if (make_own_folder(source, text_equal(temporary[i], LAYOUT_HOME) ? 0700 : 01777) < 0 ||
		    mount(source, target, NULL, MS_BIND, NULL) < 0)
			return error_host(err, "mount %s in the guest", temporary[i]);
		if (uncover_within(temporary[i], shown, err) < 0)
			return -1;
	}
	return 0;
}

static int mount_scratch(const struct guest_setup *setup, const struct strlist *shown,
                         struct error *err) {
	/* A tmpfs that starts with no limit cannot be given one. */
	if (root_mount("tmpfs", "tmpfs", "/scratch", "size=1G,nr_inodes=1M", err) < 0 ||
	    (setup->has_disk && mount_disk(shown, err) < 0) ||
	    mount_temporary(setup->is_session ? 1 : COUNT_OF(temporary), shown, err) < 0)
		return -1;
	auto_close int control = scratch_open_control("/scratch", err);
	auto_close int inside = open("/scratch", O_PATH | O_CLOEXEC);
	return control < 0 ? -1 : scratch_cap(control, inside, &setup->limits, err);
}

/* The root is cached, which makes /usr fast but would hide what the supervisor writes. */
static int mount_shared(const struct buffer *words, struct error *err) {
	auto_strlist struct strlist folders = wire_list(words, WORD_SHARED);
	for (size_t i = 0; i < COUNT_OF(sessions_folders); i++)
		strlist_add(&folders, sessions_folders[i]);
	if (root_mount("9p", GUEST_UNCACHED_TAG, "/uncached", OVER_9P "mmap", err) < 0)
		return -1;
	if (file_make_folder(AT_FDCWD, "/uncached/run") < 0)
		return error_host(err, "make /run in the guest");
	for (size_t i = 0; i < folders.count; i++)
		if (uncover("/uncached", folders.items[i]) < 0)
			return error_host(err, "mount %s in the guest", folders.items[i]);
	return 0;
}

/* Without MS_SYNCHRONOUS, a write past the disk cap would go to the guest's cache and seem to
 * succeed. */
static int mount_9p(struct error *err) {
	if (root_mount("9p", GUEST_ROOT_TAG, "/host", OVER_9P "loose", err) < 0)
		return -1;
	if (mount(NULL, "/host", NULL, MS_REMOUNT | MS_SYNCHRONOUS | MS_NOSUID, NULL) < 0)
		return error_host(err, "mount the guest's root");
	return 0;
}

static int move_in(struct error *err) {
	if (root_mount("proc", "proc", "/new/proc", "hidepid=ptraceable", err) < 0)
		return -1;
	if (mount("/host/proc/meminfo", "/new/proc/meminfo", NULL, MS_BIND, NULL) < 0 ||
	    chdir("/new") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		return error_host(err, "enter the guest's root");
	if (root_mount("sysfs", "sysfs", "/sys", NULL, err) < 0 ||
	    root_mount("cgroup2", "cgroup2", ROOT_CGROUP, NULL, err) < 0)
		return -1;
	return root_mount("devpts", "devpts", "/dev/pts", LAYOUT_PTYS, err);
}

/* Writes to the working directory go straight through, so they are there however the run ends. */
int root_enter(const struct guest *guest, int files, struct error *err) {
	const struct buffer *words = &guest->words.bytes;
	const bool is_9p = files < 0;
	auto_strlist struct strlist shown = wire_list(words, WORD_MOUNT),
								shared = wire_list(words, WORD_SHARED);
	auto_free char *workdir = wire_text(words, WORD_WORKDIR);
	for (size_t i = 0; i < shared.count && !is_9p; i++)
		strlist_add(&shown, shared.items[i]);
	if (!is_9p)
		strlist_add(&shown, workdir);
	if ((is_9p ? mount_9p(err) : fuse_relay_mount(files, "/host", err)) < 0)
		return -1;
	if (mkdir("/new", 0755) < 0 || mount("/host", "/new", NULL, MS_BIND, NULL) < 0)
		return error_host(err, "mount the guest's root");
	if (mount_devices(err) < 0 || mount_scratch(&guest->setup, &shown, err) < 0 ||
	    (is_9p && guest->setup.is_session && mount_shared(words, err) < 0) || move_in(err) < 0)
		return -1;
	return is_9p ? root_mount("9p", GUEST_WORKDIR_TAG, workdir, OVER_9P "mmap", err) : 0;
}
