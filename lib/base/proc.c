#include "base/proc.h"

#include <string.h>

#include "base/io/file.h"

int64_t proc_stat_sum(int dir, const char *path, enum proc_field first, enum proc_field last) {
	enum { FIRST_AFTER_NAME = 3 };
	auto_buffer struct buffer stat = { 0 };
	int64_t sum = 0;
	if (file_load(dir, path, &stat) < 0)
		return -1;
	/* The process's name can hold spaces and parentheses. */
	const char *next = strrchr(stat.data, ')');
	for (unsigned field = FIRST_AFTER_NAME; field <= last && next && (next = strchr(next + 1, ' '));
	     field++)
		if (field >= first)
			sum += strtoll(next, NULL, 10);
	return sum;
}
