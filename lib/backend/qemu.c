/* qemu.c: boots the guest in a QEMU microVM, which serves the sandbox's root to it over 9p. */
#include <inttypes.h>

#include "backend/machine.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/guest/guest.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

#ifdef __x86_64__
#include <x86intrin.h>
#endif

#define DRIVERS "virtio_mmio virtio_console 9pnet_virtio 9p"
#define INSTALL "install the package qemu-system-x86: sudo apt install qemu-system-x86"
enum { CPUS_MAX = 64 };

static const char *drivers_for(const struct network *network) {
	return network_is_granted(network) ? DRIVERS " virtio_net" : DRIVERS;
}

static int check_request(const struct backend_options *options, struct runtime *runtime,
                         struct error *err) {
	const struct network *network = options->network;
	runtime->sessions_tmpdir = "/dev/shm"; /* On 9p, an open file is lost when it is unlinked. */
	if (machine_check_request(options, runtime, err) < 0)
		return -1;
	for (size_t i = 0; i < network->rule_count; i++)
		if (network->rules[i].host.block.first.family == AF_INET6)
			return backend_refuse(runtime, "a grant of an IPv6 address",
			                      "pin a name to it with --resolve, and grant that", err);
	return 0;
}

static int find_monitor(const struct backend_options *options, struct runtime *runtime,
                        struct error *err) {
	if (backend_find_runtime(options, runtime, "qemu-system-x86_64", INSTALL, err) < 0)
		return -1;
	if (path_is_within("/usr", runtime->path))
		return 0;
	error_set(err, ERROR_HOST,
	          "%.300s is not in /usr, which is all of the host that a monitor gets", runtime->path);
	return error_hint(err, INSTALL ", and put it first on your PATH");
}

static int find_kernel(const struct backend_options *options, struct runtime *runtime,
                       struct error *err) {
	return machine_find_kernel(options, runtime, drivers_for(options->network), err);
}

static int choose_accelerator(const struct backend_options *options, struct runtime *runtime,
                              struct error *err) {
	const bool insists = options->accelerator == ACCELERATOR_KVM;
	struct error why_not = { 0 };
	runtime->uses_kvm =
		options->accelerator != ACCELERATOR_TCG && machine_check_kvm(insists, &why_not) == 0;
	runtime->mechanism = runtime->uses_kvm ? "qemu-kvm" : "qemu-tcg";
	if (runtime->uses_kvm || !insists)
		return 0;
	*err = why_not;
	return -1;
}

/* An emulated microVM has no timer against which the kernel could calibrate the TSC, so the host
 * measures the frequency and passes it on the kernel's command line. */
static uint64_t measure_tsc_khz(void) {
#ifdef __x86_64__
	const int64_t began = clock_now();
	const uint64_t first = __rdtsc();
	usleep(20000);
	return (__rdtsc() - first) * MILLISECOND / (uint64_t)(clock_now() - began);
#else
	return 0;
#endif
}

static char *kernel_command_line(const struct sandbox_spec *spec) {
	auto_free char *options = spec->runtime.uses_kvm ? xstrdup("reboot=t")
	                                                 : xasprintf("reboot=t tsc_early_khz=%" PRIu64
	                                                             " tsc=reliable mitigations=off",
	                                                             measure_tsc_khz());
	return machine_command_line(GUEST_QEMU, options);
}

static void add_command(const struct sandbox_spec *spec, const struct limits *limits,
                        struct buffer *plan) {
	static const char machine[] =
		"-machine microvm,rtc=on -nodefaults -no-user-config -display none -no-reboot "
		"-sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny "
		"-kernel /kernel -initrd /initrd -serial file:/proc/self/fd/2 "
		"-device virtio-serial-device,max_ports=2 -chardev socket,id=link,fd=0 -device "
		"virtserialport,chardev=link "
		"-fsdev local,id=root,security_model=none,multidevs=remap,path=" RUNTIME_GUEST_ROOT " "
		"-device virtio-9p-device,fsdev=root,mount_tag=" GUEST_ROOT_TAG " "
		"-fsdev local,id=work,security_model=none,multidevs=remap,path=" RUNTIME_WORKDIR " "
		"-device virtio-9p-device,fsdev=work,mount_tag=" GUEST_WORKDIR_TAG;
	auto_strlist struct strlist words = { 0 };
	auto_free char *size = xasprintf("-m %" PRIu64 "M -smp %" PRIu64, machine_memory_mib(limits),
	                                 machine_cpus(limits, CPUS_MAX));
	strlist_add(&words, spec->runtime.path);
	strlist_split(&words, machine, " ");
	if (spec->store)
		strlist_split(
			&words,
			"-fsdev local,id=uncached,security_model=none,multidevs=remap,path=" RUNTIME_GUEST_ROOT
			" -device virtio-9p-device,fsdev=uncached,mount_tag=" GUEST_UNCACHED_TAG,
			" ");
	strlist_split(&words, size, " ");
	/* With a thread for each emulated CPU, QEMU 7.2 now and then goes on running code that the
	 * kernel has patched, and the boot never ends. */
	strlist_split(&words,
	              spec->runtime.uses_kvm ? "-accel kvm -cpu host"
	                                     : "-accel tcg,thread=single,tb-size=128 -cpu max",
	              " ");
	if (network_is_granted(&spec->network))
		strlist_split(&words, "-netdev user,id=net,ipv6=off -device virtio-net-device,netdev=net",
		              " ");
	strlist_add(&words, "-append");
	strlist_adopt(&words, kernel_command_line(spec));
	wire_add_list(plan, PLAN_COMMAND, &words);
}

static int lay_out(const struct sandbox_spec *spec, const struct limits *limits, int stage,
                   struct buffer *plan, struct error *err) {
	auto_close int root = openat(stage, RUNTIME_ROOT, O_PATH | O_CLOEXEC);
	if (machine_write_boot_files(&spec->runtime, drivers_for(&spec->network), false, root, err) < 0)
		return -1;
	add_command(spec, limits, plan);
	return 0;
}

const struct backend backend_vm = {
	"vm",    .boots_kernel = true, { check_request, find_monitor, find_kernel, choose_accelerator },
	lay_out, machine_add_overhead,
};
