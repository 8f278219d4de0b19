#include "base/proc.h"

#include <string.h>
#include <sys/utsname.h>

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

const char *proc_boot_id(void) {
	static struct buffer text;
	if (text.size == 0 && file_load(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &text) == 0)
		buffer_cut(&text, strcspn(text.data, "\n"));
	return buffer_text(&text);
}

bool proc_kernel_is_at_least(unsigned major, unsigned minor) {
	struct utsname kernel;
	auto_free char *wanted = xasprintf("%u.%u", major, minor);
	return uname(&kernel) == 0 && strverscmp(kernel.release, wanted) >= 0;
}
