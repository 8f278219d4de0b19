#include "init/guest/boot.h"

#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <linux/vm_sockets.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "init/guest/guest.h"
#include "init/guest/root.h"
#include "net/offline.h"
#include "net/veth.h"
#include "spec/layout.h"

enum { PORT_TIMEOUT_MS = 10000, ETHERNET_INDEX = 2 };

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
static int open_serial_port(struct error *err) {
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

static int open_vsock(unsigned port, struct error *err) {
	const struct sockaddr_vm host = { AF_VSOCK, .svm_port = port, .svm_cid = VMADDR_CID_HOST };
	/* The default of 2 s is too short for a busy host. */
	const struct timeval timeout = { .tv_sec = PORT_TIMEOUT_MS / 1000 };
	auto_close int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 ||
	    setsockopt(fd, AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &timeout, sizeof timeout) < 0 ||
	    connect(fd, (const struct sockaddr *)&host, sizeof host) < 0)
		return error_host(err, "reach the host over vsock");
	return take_fd(&fd);
}

int boot_open_link(const struct guest *guest, struct error *err) {
	if (root_mount("devtmpfs", "dev", "/dev", NULL, err) < 0 || load_modules(err) < 0)
		return -1;
	return guest->kind == KIND_QEMU ? open_serial_port(err) : open_vsock(GUEST_LINK_PORT, err);
}

/* Init joins the cgroup too, which is safe because the OOM killer never picks PID 1. In a session
 * it kills one process, and otherwise all. Overcommit is on so that an allocation larger than the
 * guest's RAM reaches the memory cap, as it would on a larger host, instead of failing with ENOMEM.
 */
static int set_caps(const struct guest *guest, struct error *err) {
	const struct guest_setup *setup = &guest->setup;
	const struct limits *limits = &setup->limits;
	if (file_control(AT_FDCWD, "/proc/sys/vm/overcommit_memory", "1") < 0 ||
	    file_control(AT_FDCWD, ROOT_CGROUP "/cgroup.subtree_control", "+memory +pids") < 0 ||
	    mkdir(ROOT_CGROUP "/run", 0755) < 0 ||
	    file_control(AT_FDCWD, ROOT_CGROUP "/run/memory.max", "%" PRIu64, limits->memory) < 0 ||
	    file_control(AT_FDCWD, ROOT_CGROUP "/run/memory.oom.group", "%d", !setup->is_session) < 0 ||
	    file_control(AT_FDCWD, ROOT_CGROUP "/run/pids.max", "%" PRIu64,
	                 limits->pids + 1 + guest->helpers) < 0 ||
	    file_control(AT_FDCWD, ROOT_CGROUP "/run/cgroup.procs", "0") < 0)
		return error_host(err, "make the guest's cgroup");
	/* Programs read their limits at the root of /sys/fs/cgroup, so make the run's cgroup that
	 * root. */
	if (unshare(CLONE_NEWCGROUP) < 0 || umount(ROOT_CGROUP) < 0)
		return error_host(err, "enter the guest's cgroup");
	return root_mount("cgroup2", "cgroup2", ROOT_CGROUP, NULL, err);
}

/* The addresses are those of QEMU's user-mode network. QEMU makes the real connections from inside
 * the sandbox's network namespace. */
static int join_qemus_network(struct nl_sock *link) {
	const struct route router = { AF_INET, .target = "10.0.2.2", .index = ETHERNET_INDEX,
		                          RTN_UNICAST, RT_TABLE_MAIN };
	const struct route all = { AF_INET, .index = ETHERNET_INDEX, RTN_UNICAST, RT_TABLE_MAIN,
		                       .gateway = router.target };
	int code = netlink_set_up(link, ETHERNET_INDEX);
	code = code < 0 ? code : netlink_add_address(link, ETHERNET_INDEX, "10.0.2.15", SUBNET_NONE);
	code = code < 0 ? code : netlink_add_route(link, &router);
	return code < 0 ? code : netlink_add_route(link, &all);
}

static int join_tap(struct nl_sock *link) {
	const bool has_ipv6 = access("/proc/net/if_inet6", F_OK) == 0;
	int code = netlink_set_up_as_end(link, ETHERNET_INDEX);
	code = code < 0 ? code : veth_address_inner(link, ETHERNET_INDEX, AF_INET);
	return code < 0 || !has_ipv6 ? code : veth_address_inner(link, ETHERNET_INDEX, AF_INET6);
}

static int start_network(struct guest *guest, struct error *err) {
	auto_netlink struct nl_sock *link = NULL;
	if (sethostname(LAYOUT_HOSTNAME, strlen(LAYOUT_HOSTNAME)) < 0 ||
	    file_control(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") < 0)
		return error_host(err, "name the guest");
	if (netlink_start(&link, err) < 0)
		return -1;
	if (!guest->setup.has_network)
		return offline_watch(guest->observer.packets, link, err);
	return netlink_check(guest->kind == KIND_QEMU ? join_qemus_network(link) : join_tap(link),
	                     "start the guest's network", err);
}

/* Sets the guest's clock from the host's, because the virtual RTC is accurate only to a second. The
 * host sets the files' timestamps, and make(1) warns about one in the future, so the guest's clock
 * is set 100 ms ahead. */
static int set_clock(struct timespec now, struct error *err) {
	const int64_t ahead = now.tv_nsec + 100 * MILLISECOND;
	now = (struct timespec){ now.tv_sec + ahead / SECOND, ahead % SECOND };
	return clock_settime(CLOCK_REALTIME, &now) < 0 ? error_host(err, "set the guest's clock") : 0;
}

int boot_machine(struct guest *guest, struct error *err) {
	int files = -1;
	if (guest->kind == KIND_FIRECRACKER && (files = open_vsock(GUEST_FILES_PORT, err)) < 0)
		return -1;
	guest->helpers += files >= 0; /* The thread of fuse_relay.h. */
	if (set_clock(guest->setup.now, err) < 0 || root_enter(guest, files, err) < 0 ||
	    start_network(guest, err) < 0)
		return -1;
	return set_caps(guest, err);
}

struct boot_counters boot_read_counters(void) {
	return (struct boot_counters){ file_field(AT_FDCWD, ROOT_CGROUP "/memory.events", "oom_kill "),
		                           file_field(AT_FDCWD, ROOT_CGROUP "/pids.events", "max ") };
}

struct guest_caps boot_read_usage(void) {
	struct statfs space;
	const bool is_measured = statfs("/dev/shm", &space) == 0;
	return (struct guest_caps){
		.disk = is_measured && space.f_bfree == 0,
		.inodes = is_measured && space.f_ffree == 0,
		.memory_peak = file_field(AT_FDCWD, ROOT_CGROUP "/memory.peak", ""),
	};
}
