#include "init/guest/container.h"

#include <net/if.h>

#include <linux/if_tun.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include "base/io/file.h"
#include "base/proc.h"
#include "base/text/text.h"
#include "init/guest/guest.h"
#include "init/guest/tracer.h"
#include "init/privileges.h"
#include "net/netlink.h"
#include "spec/layout.h"
#include "spec/wire.h"

/* The record names the kernel, and a program's name does not prove which it gives. */
static int check_kernel(const struct guest *guest, struct error *err) {
	auto_free char *hosts = wire_text(&guest->words.bytes, WORD_BOOT_ID);
	const bool is_hosts = text_equal(hosts, proc_boot_id());
	if (is_hosts && guest->kind == KIND_GVISOR)
		return error_set(err, ERROR_HOST,
		                 "it is not gVisor: it runs programs on the host's kernel");
	if (!is_hosts && guest->kind == KIND_CONTAINER)
		return error_set(err, ERROR_HOST,
		                 "it has a kernel of its own; if it is gVisor, use --isolation gvisor");
	return 0;
}

/* gVisor's own network stack takes no new routes, but adds one for the subnet of an address. So a
 * tun device whose subnet is everything gets the packets for all but loopback. */
static int open_tun(struct error *err) {
	struct ifreq device = { .ifr_name = "offline", .ifr_flags = IFF_TUN | IFF_NO_PI };
	auto_close int tun = open(LAYOUT_TUN, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	auto_netlink struct nl_sock *link = xcheck(nl_socket_alloc());
	if (tun < 0 || ioctl(tun, TUNSETIFF, &device) < 0)
		return error_host(err, "make the guest's tun device");
	const int index = (int)if_nametoindex(device.ifr_name);
	const int code = nl_connect(link, NETLINK_ROUTE)
	                     ?: netlink_add_address(link, index, LAYOUT_ADDRESS, SUBNET_ALL);
	return netlink_check(code, "route the guest's packets", err) < 0 ? -1 : take_fd(&tun);
}

static int start_tracer(struct guest *guest, struct error *err) {
	const uint64_t tasks = 1 + guest->helpers + guest->setup.limits.pids;
	if ((guest->observer.tracer = tracer_start(guest->observer.denied, tasks, err)) < 0)
		return -1;
	guest->helpers++;
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return error_host(err, "mount the guest's /proc");
	return 0;
}

static int observe_gvisor(struct guest *guest, struct error *err) {
	if (!guest->setup.has_network && (guest->observer.packets[0] = open_tun(err)) < 0)
		return -1;
	return tracer_is_supported() && !guest->setup.allows_debuggers ? start_tracer(guest, err) : 0;
}

/* The bundle cannot do this, since runc refuses most mounts in /proc. */
static int cover_proc(const struct guest *guest, struct error *err) {
	auto_strlist struct strlist names = wire_list(&guest->words.bytes, WORD_COVER);
	for (size_t i = 0; i < names.count; i++) {
		auto_free char *source = xasprintf(GUEST_COVERS "/%s", names.items[i]),
					   *target = xasprintf("/proc/%s", names.items[i]);
		if (mount(source, target, NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
			return error_host(err, "mount the guest's %s", target);
	}
	return 0;
}

/* gVisor's /dev is outside the disk cap, so no folder there except shm may be writable. */
static int protect_device_folders(void) {
	auto_closedir DIR *devices = opendir("/dev");
	for (const struct dirent *entry; devices && (entry = file_next_entry(devices));)
		if (entry->d_type == DT_DIR && !text_has_word("pts shm", " ", entry->d_name) &&
		    (fchmodat(dirfd(devices), entry->d_name, 0755, 0) < 0 ||
		     fchownat(dirfd(devices), entry->d_name, LAYOUT_NOBODY, LAYOUT_NOBODY, 0) < 0))
			return -1;
	return errno != 0 || chmod("/dev", 0755) < 0 ? -1 : chown("/dev", LAYOUT_NOBODY, LAYOUT_NOBODY);
}

/* A runtime shows the sandbox's user as root, who owns the files. A new user namespace maps that id
 * to LAYOUT_ID. */
static int take_users_id(const struct guest *guest, struct error *err) {
	if (guest->kind == KIND_GVISOR && protect_device_folders() < 0)
		return error_host(err, "protect the guest's /dev");
	if (unshare(CLONE_NEWUSER) < 0 || privileges_map_self(LAYOUT_ID, 0) < 0)
		return error_host(err, "map the guest's user");
	/* As in rlimits.c, a second guard behind the filter. */
	if (guest->kind == KIND_CONTAINER &&
	    file_control(AT_FDCWD, "/proc/sys/user/max_user_namespaces", "0") < 0)
		return error_host(err, "forbid user namespaces in the guest");
	return 0;
}

int container_enter(struct guest *guest, struct error *err) {
	if (check_kernel(guest, err) < 0 ||
	    (guest->kind == KIND_GVISOR && observe_gvisor(guest, err) < 0) ||
	    cover_proc(guest, err) < 0)
		return -1;
	return take_users_id(guest, err);
}
