#include "init/guest/boot.h"

#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "init/guest/guest.h"
#include "init/mount/mount_api.h"
#include "net/netlink.h"
#include "spec/layout.h"
#include "spec/wire.h"

#define OVER_9P "trans=virtio,version=9p2000.L,msize=512000,access=client,cache="
#define CGROUP "/sys/fs/cgroup"
enum { PORT_TIMEOUT_MS = 10000, INITS_THREADS = 2, ETHERNET_INDEX = 2 };

/* These go on a tmpfs, because on 9p an open file is lost when it is unlinked, and programs do that
 * with temporary files. */
static const char *const temporary[] = { "/dev/shm", "/tmp", "/var/tmp", LAYOUT_HOME };
/* A session keeps all but the first of those on the host's disk, and puts code into /run. */
static const char *const sessions_folders[] = { "/tmp", "/var/tmp", LAYOUT_HOME, "/run" };

static int mount_new(const char *type, const char *source, const char *target, const char *options,
                     struct error *err) {
	file_make_folder(AT_FDCWD, target);
	if (mount(source, target, type, MS_NOSUID, options) < 0)
		return error_host(err, "mount %s on %s in the guest", type, target);
	return 0;
}

static int load_modules(struct error *err) {
	auto_buffer struct buffer all = { 0 };
	if (file_load(AT_FDCWD, GUEST_MODULES, &all) < 0)
		return error_host(err, "read the guest's modules");
	for (size_t at = 0, size; at < all.size; at += sizeof size + size) {
		memcpy(&size, all.data + at, sizeof size);
		if (syscall(SYS_init_module, all.data + at + sizeof size, size, "") < 0)
			return error_host(err, "load a module of the guest's kernel");
	}
	return 0;
}

/* Polls for the virtio serial port. It reports a hang-up until QEMU has told the guest that the
 * host side is open. */
int boot_open_link(struct error *err) {
	if (mount_new("devtmpfs", "dev", "/dev", NULL, err) < 0 || load_modules(err) < 0)
		return -1;
	for (int waited = 0; waited < PORT_TIMEOUT_MS; waited++, usleep(1000)) {
		auto_closedir DIR *devices = opendir("/dev");
		for (const struct dirent *entry; devices && (entry = file_next_entry(devices));) {
			auto_close int port = text_starts_with(entry->d_name, "vport")
			                          ? openat(dirfd(devices), entry->d_name, O_RDWR | O_CLOEXEC)
			                          : -1;
			if (port >= 0 && poll(&(struct pollfd){ port, POLLOUT, 0 }, 1, 0) > 0 &&
			    poll(&(struct pollfd){ port, 0, 0 }, 1, 0) == 0)
				return take_fd(&port);
		}
	}
	return error_set(err, ERROR_HOST, "the guest has no serial port to its monitor");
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

static int mount_temporary(const struct guest_setup *setup, const struct strlist *grants,
                           struct error *err) {
	const struct limits *limits = &setup->limits;
	const size_t count = setup->is_session ? 1 : COUNT_OF(temporary);
	auto_free char *caps = xasprintf("size=%" PRIu64 ",nr_inodes=%" PRIu64, limits->disk,
	                                 limits->inodes + count + 1 + grants->count);
	if (mount_new("tmpfs", "tmpfs", "/scratch", caps, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		auto_free char *source = xasprintf("/scratch/%zu", i),
					   *target = xasprintf("/new%s", temporary[i]);
		if (mkdir(source, 0) < 0 || chown(source, LAYOUT_ID, LAYOUT_ID) < 0 ||
		    chmod(source, text_equal(temporary[i], LAYOUT_HOME) ? 0700 : 01777) < 0 ||
		    mount(source, target, NULL, MS_BIND, NULL) < 0)
			return error_host(err, "mount %s in the guest", temporary[i]);
		for (size_t grant = 0; grant < grants->count; grant++)
			if (path_is_within(temporary[i], grants->items[grant]) &&
			    uncover("/host", grants->items[grant]) < 0)
				return error_host(err, "mount %s in the guest", grants->items[grant]);
	}
	return 0;
}

/* The root is cached, which makes /usr fast but would hide what the supervisor writes. */
static int mount_shared(const struct buffer *words, struct error *err) {
	auto_strlist struct strlist folders = wire_list(words, WORD_SHARED);
	for (size_t i = 0; i < COUNT_OF(sessions_folders); i++)
		strlist_add(&folders, sessions_folders[i]);
	if (mount_new("9p", GUEST_UNCACHED_TAG, "/uncached", OVER_9P "mmap", err) < 0)
		return -1;
	if (file_make_folder(AT_FDCWD, "/uncached/run") < 0)
		return error_host(err, "make /run in the guest");
	for (size_t i = 0; i < folders.count; i++)
		if (uncover("/uncached", folders.items[i]) < 0)
			return error_host(err, "mount %s in the guest", folders.items[i]);
	return 0;
}

/* Writes to the working directory go straight through, so they are there however the run ends. */
static int mount_all(const struct guest_setup *setup, const struct buffer *words,
                     struct error *err) {
	auto_strlist struct strlist grants = wire_list(words, WORD_MOUNT),
								workdir = wire_list(words, WORD_WORKDIR);
	if (mount_new("9p", GUEST_ROOT_TAG, "/host", OVER_9P "loose", err) < 0)
		return -1;
	/* Without MS_SYNCHRONOUS, a write past the disk cap would go to the guest's cache and seem to
	 * succeed. */
	if (mount(NULL, "/host", NULL, MS_REMOUNT | MS_SYNCHRONOUS | MS_NOSUID, NULL) < 0 ||
	    mkdir("/new", 0755) < 0 || mount("/host", "/new", NULL, MS_BIND, NULL) < 0)
		return error_host(err, "mount the guest's root");
	if (mount_devices(err) < 0 || mount_temporary(setup, &grants, err) < 0 ||
	    (setup->is_session && mount_shared(words, err) < 0))
		return -1;
	if (mount_new("proc", "proc", "/new/proc", "hidepid=ptraceable", err) < 0)
		return -1;
	if (mount("/host/proc/meminfo", "/new/proc/meminfo", NULL, MS_BIND, NULL) < 0 ||
	    chdir("/new") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		return error_host(err, "enter the guest's root");
	if (mount_new("9p", GUEST_WORKDIR_TAG, workdir.items[0], OVER_9P "mmap", err) < 0 ||
	    mount_new("sysfs", "sysfs", "/sys", NULL, err) < 0 ||
	    mount_new("cgroup2", "cgroup2", CGROUP, NULL, err) < 0)
		return -1;
	return mount_new("devpts", "devpts", "/dev/pts", LAYOUT_PTYS, err);
}

/* Init joins the cgroup too, which is safe because the OOM killer never picks PID 1. In a session
 * it kills one process, and otherwise all. Overcommit is on so that an allocation larger than the
 * guest's RAM reaches the memory cap, as it would on a larger host, instead of failing with ENOMEM.
 */
static int set_caps(const struct guest_setup *setup, struct error *err) {
	const struct limits *limits = &setup->limits;
	if (file_control(AT_FDCWD, "/proc/sys/vm/overcommit_memory", "1") < 0 ||
	    file_control(AT_FDCWD, CGROUP "/cgroup.subtree_control", "+memory +pids") < 0 ||
	    mkdir(CGROUP "/run", 0755) < 0 ||
	    file_control(AT_FDCWD, CGROUP "/run/memory.max", "%" PRIu64, limits->memory) < 0 ||
	    file_control(AT_FDCWD, CGROUP "/run/memory.oom.group", "%d", !setup->is_session) < 0 ||
	    file_control(AT_FDCWD, CGROUP "/run/pids.max", "%" PRIu64, limits->pids + INITS_THREADS) <
	        0 ||
	    file_control(AT_FDCWD, CGROUP "/run/cgroup.procs", "0") < 0)
		return error_host(err, "make the guest's cgroup");
	/* Programs read their limits at the root of /sys/fs/cgroup, so make the run's cgroup that
	 * root. */
	if (unshare(CLONE_NEWCGROUP) < 0 || umount(CGROUP) < 0)
		return error_host(err, "enter the guest's cgroup");
	return mount_new("cgroup2", "cgroup2", CGROUP, NULL, err);
}

/* The addresses are those of QEMU's user-mode network. QEMU makes the real connections from inside
 * the sandbox's network namespace. */
static int start_network(bool is_granted, struct error *err) {
	const struct route router = { AF_INET, .target = "10.0.2.2", .index = ETHERNET_INDEX,
		                          RTN_UNICAST, RT_TABLE_MAIN };
	const struct route all = { AF_INET, .index = ETHERNET_INDEX, RTN_UNICAST, RT_TABLE_MAIN,
		                       .gateway = router.target };
	auto_netlink struct nl_sock *link = NULL;
	if (sethostname(LAYOUT_HOSTNAME, strlen(LAYOUT_HOSTNAME)) < 0 ||
	    file_control(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") < 0)
		return error_host(err, "name the guest");
	if (netlink_start(&link, err) < 0)
		return -1;
	if (!is_granted)
		return 0;
	int code = netlink_set_up(link, ETHERNET_INDEX);
	code = code < 0 ? code : netlink_add_address(link, ETHERNET_INDEX, "10.0.2.15");
	code = code < 0 ? code : netlink_add_route(link, &router);
	code = code < 0 ? code : netlink_add_route(link, &all);
	return netlink_check(code, "start the guest's network", err);
}

/* Sets the guest's clock from the host's, because the virtual RTC is accurate only to a second. The
 * host sets the files' timestamps, and make(1) warns about one in the future, so the guest's clock
 * is set 100 ms ahead. */
static int set_clock(struct timespec now, struct error *err) {
	const int64_t ahead = now.tv_nsec + 100 * MILLISECOND;
	now = (struct timespec){ now.tv_sec + ahead / SECOND, ahead % SECOND };
	return clock_settime(CLOCK_REALTIME, &now) < 0 ? error_host(err, "set the guest's clock") : 0;
}

int boot_machine(const struct guest_setup *setup, const struct buffer *words, struct error *err) {
	if (set_clock(setup->now, err) < 0 || mount_all(setup, words, err) < 0 ||
	    start_network(setup->has_network, err) < 0)
		return -1;
	return set_caps(setup, err);
}

struct boot_counters boot_read_counters(void) {
	return (struct boot_counters){ file_field(AT_FDCWD, CGROUP "/memory.events", "oom_kill "),
		                           file_field(AT_FDCWD, CGROUP "/pids.events", "max ") };
}

void boot_note_caps(const struct boot_counters *before, struct ending *ending) {
	const struct boot_counters now = boot_read_counters();
	struct statfs space;
	const bool is_measured = statfs(temporary[0], &space) == 0;
	ending->guest = (struct guest_caps){
		.memory = now.memory_kills > before->memory_kills,
		.pids = now.refused_forks > before->refused_forks,
		.disk = is_measured && space.f_bfree == 0,
		.inodes = is_measured && space.f_ffree == 0,
		.memory_peak = file_field(AT_FDCWD, CGROUP "/memory.peak", ""),
	};
}
