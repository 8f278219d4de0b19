/* proc.h: reads the numbers in /proc/PID/stat. */
#pragma once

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
