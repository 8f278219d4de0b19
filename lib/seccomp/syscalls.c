#include "seccomp/syscalls.h"

#include <seccomp.h>

#include "base/alloc.h"
#include "base/text/text.h"

enum { FIRST_RECENT = 451, X32_BIT = 0x40000000 };

/* The calls numbered from FIRST_RECENT up, in order. All architectures share these numbers. */
static const char *const recent[] = {
	"cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
	"futex_wait",        "futex_requeue",     "statmount",        "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",      "file_setattr",
};

int syscalls_number(const char *name) {
	for (size_t i = 0; i < COUNT_OF(recent); i++)
		if (text_equal(recent[i], name))
			return FIRST_RECENT + (int)i;
	const int number = seccomp_syscall_resolve_name(name);
	if (number == __NR_SCMP_ERROR)
		return SYSCALL_UNKNOWN;
	return number < 0 ? SYSCALL_OTHER_CPU : number;
}

static const char *abi_prefix(uint32_t arch) {
	if (arch == seccomp_arch_native())
		return "";
	return arch == SCMP_ARCH_X86 ? "i386:" : arch == SCMP_ARCH_X32 ? "x32:" : "arm:";
}

char *syscalls_name(uint32_t arch, int number) {
	if (arch == SCMP_ARCH_X86_64 && number >= X32_BIT)
		arch = SCMP_ARCH_X32;
	if (number >= FIRST_RECENT && number < FIRST_RECENT + (int)COUNT_OF(recent))
		return xasprintf("%s%s", abi_prefix(arch), recent[number - FIRST_RECENT]);
	/* libseccomp has names for negative numbers, which mean nothing to the kernel. */
	auto_free char *name = number < 0 ? NULL : seccomp_syscall_resolve_num_arch(arch, number);
	if (name)
		return xasprintf("%s%s", abi_prefix(arch), name);
	return xasprintf("%ssyscall_%d", abi_prefix(arch), number);
}

char *syscalls_nearest(const char *typed) {
	auto_strlist struct strlist names = { 0 };
	for (int number = 0; number < FIRST_RECENT + (int)COUNT_OF(recent); number++) {
		auto_free char *name = syscalls_name(seccomp_arch_native(), number);
		if (!text_starts_with(name, "syscall_"))
			strlist_add(&names, name);
	}
	const char *nearest = text_nearest(typed, &names);
	return nearest ? xstrdup(nearest) : NULL;
}
