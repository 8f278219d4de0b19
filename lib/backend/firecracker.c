/* firecracker.c: boots the guest under Firecracker, in the jail of init/jail.h. Firecracker shares
 * no folders, so the guest reaches the sandbox's root through init/fuse/server.h, over vsock. */
#include <elf.h>
#include <string.h>

#include "backend/machine.h"
#include "base/io/file.h"
#include "base/text/json.h"
#include "image/disk.h"
#include "init/guest/guest.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

#define INSTALL \
	"unpack a release of github.com/firecracker-microvm/firecracker, and run: sudo install " \
	"firecracker-v*-x86_64 /usr/local/bin/firecracker"
enum { CPUS_MAX = 32, GUEST_CID = 3 };

/* The caller frees the list. */
static char *drivers_for(const struct network *network, bool has_disk) {
	return xasprintf("virtio_mmio vmw_vsock_virtio_transport fuse%s%s",
	                 network_is_granted(network) ? " virtio_net" : "",
	                 has_disk ? " virtio_blk squashfs overlay" : "");
}

static bool is_static_program(const char *path) {
	auto_close int file = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	if (file_read_exactly(file, (char *)&header, sizeof header, 0) < 0 ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; i < header.e_phnum; i++)
		if (file_read_exactly(file, (char *)&segment, sizeof segment,
		                      (off_t)(header.e_phoff + i * sizeof segment)) < 0 ||
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

/* A build that is linked against glibc has no seccomp filter, and the jail has no libraries. */
static int find_monitor(const struct backend_options *options, struct runtime *runtime,
                        struct error *err) {
	runtime->mechanism = "firecracker";
	runtime->is_jailed = true;
	if (backend_find_runtime(options, runtime, "firecracker", INSTALL, err) < 0)
		return -1;
	if (is_static_program(runtime->path))
		return 0;
	error_set(err, ERROR_HOST, "%.300s is not a static program, as Firecracker's releases are",
	          runtime->path);
	return error_hint(err, INSTALL);
}

static int find_kernel(const struct backend_options *options, struct runtime *runtime,
                       struct error *err) {
	auto_free char *drivers = drivers_for(options->network, options->image != NULL);
	return machine_find_kernel(options, runtime, drivers, err);
}

static int find_devices(const struct backend_options *options, struct runtime *runtime,
                        struct error *err) {
	if (options->accelerator == ACCELERATOR_TCG)
		return backend_refuse(runtime, "--accel tcg", "use --isolation vm to emulate", err);
	runtime->uses_kvm = true;
	runtime->uses_tap = network_is_granted(options->network);
	if (machine_check_kvm(options->accelerator == ACCELERATOR_KVM, err) < 0)
		return -1;
	if (!runtime->uses_tap || access(LAYOUT_TUN, R_OK | W_OK) == 0)
		return 0;
	error_host(err, "open " LAYOUT_TUN " for the network grant");
	return error_hint(err, "run: sudo modprobe tun && sudo chmod 666 " LAYOUT_TUN);
}

/* Only an image never changes, so only its system can be a block device that is made once. */
static int make_disk(const struct backend_options *options, struct runtime *runtime,
                     struct error *err) {
	return options->image ? disk_prepare(options->image, &runtime->disk, err) : 0;
}

static void add_devices(const struct runtime *runtime, cJSON *config) {
	cJSON *vsock = json_put(config, "vsock", json_object());
	json_put(vsock, "guest_cid", json_count(GUEST_CID));
	json_put(vsock, "uds_path", json_text(RUNTIME_VSOCK));
	cJSON *drives = json_put(config, "drives", json_array());
	if (runtime->disk) {
		cJSON *drive = json_push(drives, json_object());
		json_put(drive, "drive_id", json_text("system"));
		json_put(drive, "path_on_host", json_text(RUNTIME_DISK));
		json_put(drive, "is_read_only", json_bool(true));
		json_put(drive, "is_root_device", json_bool(false)); /* The initrd mounts it. */
	}
	cJSON *links = json_put(config, "network-interfaces", json_array());
	if (runtime->uses_tap) {
		cJSON *link = json_push(links, json_object());
		json_put(link, "iface_id", json_text("gateway"));
		json_put(link, "host_dev_name", json_text(RUNTIME_TAP));
		json_put(link, "guest_mac", json_text(LAYOUT_MAC));
	}
}

static char *config_text(const struct runtime *runtime, const struct limits *limits) {
	auto_json cJSON *config = json_object();
	/* Firecracker's keyboard controller does nothing but reset the machine. */
	auto_free char *arguments = machine_command_line(
		GUEST_FIRECRACKER, "reboot=k i8042.noaux i8042.nomux i8042.nopnp i8042.dumbkbd");
	cJSON *boot = json_put(config, "boot-source", json_object());
	json_put(boot, "kernel_image_path", json_text("/kernel"));
	json_put(boot, "initrd_path", json_text("/initrd"));
	json_put(boot, "boot_args", json_text(arguments));
	cJSON *machine = json_put(config, "machine-config", json_object());
	json_put(machine, "vcpu_count", json_count(machine_cpus(limits, CPUS_MAX)));
	json_put(machine, "mem_size_mib", json_count(machine_memory_mib(limits)));
	add_devices(runtime, config);
	return json_print(config, false);
}

/* The program is copied, as its jailer does, so that no two machines share its pages. */
static int lay_out(const struct sandbox_spec *spec, const struct limits *limits, int stage,
                   struct buffer *plan, struct error *err) {
	const struct runtime *runtime = &spec->runtime;
	auto_free char *config = config_text(runtime, limits),
				   *drivers = drivers_for(&spec->network, runtime->disk != NULL);
	auto_strlist struct strlist words = { 0 };
	auto_close int jail = file_make_folder(stage, RUNTIME_ROOT RUNTIME_JAIL) < 0
	                          ? -1
	                          : openat(stage, RUNTIME_ROOT RUNTIME_JAIL, O_PATH | O_CLOEXEC);
	if (jail < 0 || file_make_folder(jail, "dev") < 0 || file_make_folder(jail, "tmp") < 0 ||
	    file_make_empty(jail, &RUNTIME_DISK[1]) < 0 ||
	    file_create(jail, "config.json", config, strlen(config)) < 0 ||
	    file_copy_program(runtime->path, jail, "firecracker") < 0)
		return error_host(err, "fill the jail of %s", runtime->path);
	strlist_split(&words, "/firecracker --no-api --config-file /config.json --level Error", " ");
	wire_add_list(plan, PLAN_COMMAND, &words);
	return machine_write_boot_files(runtime, drivers, true, jail, err);
}

const struct backend backend_firecracker = {
	"firecracker",
	.boots_kernel = true,
	{ machine_check_request, find_monitor, find_kernel, find_devices, make_disk },
	lay_out,
	machine_add_overhead,
};
