/* proc.h: reads the numbers in /proc/PID/stat, and which kernel and boot this is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As proc(5) numbers them. */
enum proc_field {
	PROC_UTIME = 14,
	PROC_CUTIME = 16,
	PROC_CSTIME = 17,
	PROC_STARTTIME = 22,
};

/* The sum of the fields from `first` to `last` of that file. Returns -1 with errno set. */
int64_t proc_stat_sum(int dir, const char *path, enum proc_field first, enum proc_field last);
/* Empty if it cannot be read. */
const char *proc_boot_id(void);
bool proc_kernel_is_at_least(unsigned major, unsigned minor);
