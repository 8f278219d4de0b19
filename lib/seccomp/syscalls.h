/* syscalls.h: system calls by name and by number, with those that libseccomp may not know yet. */
#pragma once

#include <stdint.h>

enum {
	SYSCALL_UNKNOWN = -1,
	SYSCALL_OTHER_CPU = -2, /* a real call, which this architecture does not have */
};

int syscalls_number(const char *name);
/* Such as "mount", "i386:mount" or "syscall_999". The caller frees it. */
char *syscalls_name(uint32_t arch, int number);
/* A name that `typed` resembles, or NULL. The caller frees it. */
char *syscalls_nearest(const char *typed);
