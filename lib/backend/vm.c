/* vm.c: boots the guest in a QEMU microVM, which serves the sandbox's root to the guest over 9p.
 * Another monitor would need its own add_command, and another way than 9p in guest/boot.c. */
#include <inttypes.h>
#include <sys/param.h>

#include "backend/backend.h"
#include "backend/initrd.h"
#include "backend/kernel.h"
#include "backend/self.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/path.h"
#include "init/guest/guest.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <x86intrin.h>
#endif

#define MIB (UINT64_C(1) << 20)
#define MONITOR "qemu-system-x86_64"
enum { KERNEL_MIB = 128, MONITOR_MIB = 256, CPUS_MAX = 64 };

static const char *modules_for(const struct network *network) {
	return network_is_granted(network) ? KERNEL_MODULES " virtio_net" : KERNEL_MODULES;
}

/* Checks for Intel VMX or AMD SVM. Without either, /dev/kvm comes from PVM, a software hypervisor
 * under which an ordinary kernel takes minutes to boot. */
static bool cpu_has_virtualization(void) {
#ifdef __x86_64__
	enum { INTELS = 1 << 5, AMDS = 1 << 2 };
	unsigned unused, basic = 0, extended = 0;
	__get_cpuid(1, &unused, &unused, &basic, &unused);
	__get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
	return (basic & INTELS) || (extended & AMDS);
#else
	return false;
#endif
}

static int choose_accelerator(enum accelerator wanted, struct runtime *runtime, struct error *err) {
	const bool tries =
		wanted == ACCELERATOR_KVM || (wanted == ACCELERATOR_AUTO && cpu_has_virtualization());
	auto_close int kvm = tries ? open(LAYOUT_KVM, O_RDWR | O_CLOEXEC) : -1;
	if (kvm < 0 && wanted == ACCELERATOR_KVM) {
		error_host(err, "open " LAYOUT_KVM " for --accel kvm");
		return error_hint(err, "join the group kvm, or leave --accel out");
	}
	runtime->uses_kvm = kvm >= 0;
	runtime->mechanism = kvm >= 0 ? "qemu-kvm" : "qemu-tcg";
	return 0;
}

static int prepare(const struct backend_options *options, struct runtime *runtime,
                   struct error *err) {
#ifndef __x86_64__
	return backend_refuse(runtime, "this CPU, only x86-64", "use --isolation gvisor", err);
#endif
	const struct network *network = options->network;
	if (network_ports(network, &(struct address){ AF_INET, { 127, 0, 0, 1 } }).count > 0)
		return backend_refuse(
			runtime, "--host-port, or a grant of localhost",
			"pin a name to it: --allow-net host.test:PORT --resolve host.test=127.0.0.1", err);
	for (size_t i = 0; i < network->rule_count; i++)
		if (network->rules[i].host.block.first.family == AF_INET6)
			return backend_refuse(runtime, "a grant of an IPv6 address",
			                      "pin a name to it with --resolve, and grant that", err);
	if (backend_find_runtime(runtime, MONITOR, "qemu-system-x86", err) < 0)
		return -1;
	if (!path_is_within("/usr", runtime->path)) {
		error_set(err, ERROR_HOST,
		          "%.300s is not in /usr, which is all of the host that a monitor gets",
		          runtime->path);
		return error_hint(err,
		                  "install the package qemu-system-x86, and put it first on your PATH");
	}
	runtime->has_cgroups = true;
	runtime->sessions_tmpdir = "/dev/shm"; /* On 9p, an open file is lost when it is unlinked. */
	runtime->kernel = options->kernel ? xstrdup(options->kernel) : kernel_find(err);
	if (!runtime->kernel || kernel_check(runtime->kernel, modules_for(network), err) < 0)
		return -1;
	return choose_accelerator(options->accelerator, runtime, err);
}

/* The guest's kernel takes a share of all memory for its tables. */
static uint64_t guest_memory(const struct limits *limits) {
	return (limits->memory + limits->memory / 32) / MIB * MIB + KERNEL_MIB * MIB;
}

/* QEMU has a thread for each CPU, and up to 64 for files. */
static void add_overhead(struct limits *limits) {
	limits->memory = guest_memory(limits) + MONITOR_MIB * MIB;
	limits->pids = CPUS_MAX + 128;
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
	auto_free char *clock =
		!spec->runtime.uses_kvm
			? xasprintf("tsc_early_khz=%" PRIu64 " tsc=reliable mitigations=off", measure_tsc_khz())
			: xstrdup("");
	return xasprintf("console=ttyS0 quiet panic=-1 reboot=t cryptomgr.notests no_timer_check %s "
	                 "rdinit=" SELF_LOADER " -- " SELF_ARGUMENTS " " GUEST_WORD " vm",
	                 clock);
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
	auto_free char *size = xasprintf("-m %" PRIu64 "M -smp %" PRIu64, guest_memory(limits) / MIB,
	                                 MIN((limits->millicpus + 999) / 1000, CPUS_MAX));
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
	auto_buffer struct buffer image = { 0 }, modules = { 0 }, initrd = { 0 };
	if (kernel_load(spec->runtime.kernel, modules_for(&spec->network), &image, &modules, err) < 0 ||
	    initrd_make(&modules, &initrd, err) < 0)
		return -1;
	if (file_create(stage, RUNTIME_ROOT "/kernel", image.data, image.size) < 0 ||
	    file_create(stage, RUNTIME_ROOT "/initrd", initrd.data, initrd.size) < 0)
		return error_host(err, "write the guest's kernel");
	add_command(spec, limits, plan);
	return 0;
}

const struct backend backend_vm = { "vm", .boots_kernel = true, prepare, lay_out, add_overhead };
