#include "backend/machine.h"

#include <sys/param.h>

#include "backend/initrd.h"
#include "backend/kernel.h"
#include "backend/self.h"
#include "base/io/file.h"
#include "init/guest/guest.h"
#include "spec/layout.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { MIB_SHIFT = 20, KERNEL_MIB = 128, MONITOR_MIB = 256 };
/* QEMU has a thread for each of up to 64 CPUs, and as many for files. */
enum { MONITOR_TASKS = 192 };

int machine_check_request(const struct backend_options *options, struct runtime *runtime,
                          struct error *err) {
	runtime->has_own_kernel = runtime->has_cgroups = true;
#ifndef __x86_64__
	return backend_refuse(runtime, "this CPU, only x86-64", "use --isolation gvisor", err);
#endif
	static const struct address loopbacks[] = { { AF_INET, { 127, 0, 0, 1 } },
		                                        { AF_INET6, { [15] = 1 } } };
	for (size_t i = 0; i < COUNT_OF(loopbacks); i++)
		if (network_ports(options->network, &loopbacks[i]).count > 0)
			return backend_refuse(
				runtime, "--host-port, or a grant of localhost",
				"pin a name to it: --allow-net host.test:PORT --resolve host.test=127.0.0.1", err);
	return 0;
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

int machine_check_kvm(bool insists, struct error *err) {
	if (!insists && !cpu_has_virtualization()) {
		error_set(err, ERROR_HOST, "KVM needs VMX or SVM, and this CPU offers neither");
		return error_hint(err, "turn virtualization on in the firmware, or in a cloud choose a "
		                       "machine with nested virtualization; --isolation gvisor needs none");
	}
	auto_close int kvm = open(LAYOUT_KVM, O_RDWR | O_CLOEXEC);
	if (kvm >= 0)
		return 0;
	error_host(err, "open " LAYOUT_KVM);
	return error_hint(err, err->errnum == EACCES
	                           ? "run sudo usermod -aG kvm $USER, and log in again"
	                           : "run sudo modprobe kvm_intel, or kvm_amd; give a container "
	                             "--device " LAYOUT_KVM);
}

int machine_find_kernel(const struct backend_options *options, struct runtime *runtime,
                        const char *drivers, struct error *err) {
	runtime->kernel = options->kernel ? xstrdup(options->kernel) : kernel_find(drivers, err);
	return runtime->kernel ? kernel_check(runtime->kernel, drivers, err) : -1;
}

/* The guest's kernel takes a share of all memory for its tables. */
uint64_t machine_memory_mib(const struct limits *limits) {
	return ((limits->memory + limits->memory / 32) >> MIB_SHIFT) + KERNEL_MIB;
}

uint64_t machine_cpus(const struct limits *limits, uint64_t most) {
	return MIN((limits->millicpus + 999) / 1000, most);
}

void machine_add_overhead(const struct runtime *runtime, struct limits *limits) {
	(void)runtime;
	limits->memory = (machine_memory_mib(limits) + MONITOR_MIB) << MIB_SHIFT;
	limits->pids = MONITOR_TASKS;
}

char *machine_command_line(const char *kind, const char *options) {
	return xasprintf("console=ttyS0 quiet panic=-1 cryptomgr.notests no_timer_check %s "
	                 "rdinit=" SELF_LOADER " -- " SELF_ARGUMENTS " " GUEST_WORD " %s",
	                 options, kind);
}

int machine_write_boot_files(const struct runtime *runtime, const char *drivers, bool needs_elf,
                             int folder, struct error *err) {
	auto_buffer struct buffer image = { 0 }, modules = { 0 }, initrd = { 0 };
	if (kernel_load(runtime->kernel, drivers, needs_elf, &image, &modules, err) < 0 ||
	    initrd_make(&modules, &initrd, err) < 0)
		return -1;
	if (file_create(folder, "kernel", image.data, image.size) < 0 ||
	    file_create(folder, "initrd", initrd.data, initrd.size) < 0)
		return error_host(err, "write the guest's kernel");
	return 0;
}
