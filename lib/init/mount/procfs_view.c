#include "init/mount/procfs_view.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "base/cpus.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

#define CPU_SYSFS "base" LAYOUT_CPUS "/"
#define CGROUP_SYSFS "cgroup/"

typedef void describer(const struct procfs_view *machine, struct buffer *out);

/* The first visible CPU from `cpu` on, or -1. */
static int next_cpu(const struct procfs_view *machine, int cpu) {
	while (cpu < CPU_SETSIZE && !CPU_ISSET((size_t)cpu, &machine->cpus))
		cpu++;
	return cpu < CPU_SETSIZE ? cpu : -1;
}

#define FOR_EACH_CPU(cpu, machine) \
	for (int(cpu) = next_cpu(machine, 0); (cpu) >= 0; (cpu) = next_cpu(machine, (cpu) + 1))

static void online_cpus(const struct procfs_view *machine, struct buffer *out) {
	for (int first = next_cpu(machine, 0); first >= 0;) {
		int last = first;
		while (next_cpu(machine, last + 1) == last + 1)
			last++;
		buffer_printf(out, last > first ? "%d-%d" : "%d", first, last);
		first = next_cpu(machine, last + 1);
		buffer_add_text(out, first < 0 ? "\n" : ",");
	}
}

static void online_mask(const struct procfs_view *machine, struct buffer *out) {
	auto_free char *mask = cpus_mask(&machine->cpus);
	buffer_add_text(out, mask);
}

/* Allocators size per-CPU arrays from this file, so it must include the highest CPU number that the
 * program can run on. */
static void possible_cpus(const struct procfs_view *machine, struct buffer *out) {
	int highest = 0;
	FOR_EACH_CPU(cpu, machine)
		highest = cpu;
	buffer_printf(out, highest > 0 ? "0-%d\n" : "%d\n", highest);
}

static void memory_max(const struct procfs_view *machine, struct buffer *out) {
	buffer_printf(out, "%" PRIu64 "\n", machine->limits.memory);
}

static void cpu_max(const struct procfs_view *machine, struct buffer *out) {
	buffer_printf(out, "%" PRIu64 " 100000\n", machine->limits.millicpus * 100);
}

static void controllers(const struct procfs_view *machine, struct buffer *out) {
	(void)machine;
	buffer_add_text(out, "cpu memory\n");
}

/* Hierarchy 0 tells the JVM that these are cgroup v2's, whatever the host uses. */
static void proc_cgroups(const struct procfs_view *machine, struct buffer *out) {
	(void)machine;
	buffer_add_text(out, "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"
	                     "cpuset\t0\t1\t1\ncpu\t0\t1\t1\ncpuacct\t0\t1\t1\n"
	                     "blkio\t0\t1\t1\nmemory\t0\t1\t1\npids\t0\t1\t1\n");
}

static void proc_meminfo(const struct procfs_view *machine, struct buffer *out) {
	static const char *const keys[] = {
		"MemTotal:", "MemFree:",  "MemAvailable:", "Buffers:",  "Cached:", "SwapCached:",
		"Active:",   "Inactive:", "SwapTotal:",    "SwapFree:", "Shmem:",  "SReclaimable:",
	};
	const uint64_t host = (uint64_t)get_phys_pages() * (uint64_t)getpagesize();
	const uint64_t total = MIN(host, machine->limits.memory) / 1024;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		buffer_printf(out, "%-15s %8" PRIu64 " kB\n", keys[i],
		              text_starts_with(keys[i], "Mem") ? total : 0);
}

static void proc_stat(const struct procfs_view *machine, struct buffer *out) {
	static const char idle[] = " 0 0 0 1 0 0 0 0 0 0\n";
	struct timespec now = { 0 }, up = { 0 };
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &up);
	buffer_printf(out, "cpu %s", idle);
	FOR_EACH_CPU(cpu, machine)
		buffer_printf(out, "cpu%d%s", cpu, idle);
	buffer_printf(out, "intr 0\nctxt 0\nbtime %jd\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n",
	              (intmax_t)(now.tv_sec - up.tv_sec - (now.tv_nsec < up.tv_nsec)));
}

/* Repeats the entry of the host's first CPU for every visible CPU, because reading all of
 * /proc/cpuinfo takes milliseconds on a large host. */
static void proc_cpuinfo(const struct procfs_view *machine, struct buffer *out) {
	char first[4096] = "";
	auto_close int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char *end = fd >= 0 && read(fd, first, sizeof first - 1) > 0 ? strstr(first, "\n\n") : NULL;
	if (end)
		*end = '\0';
	auto_strlist struct strlist lines = { 0 };
	strlist_split(&lines, first, "\n");
	FOR_EACH_CPU(cpu, machine) {
		for (size_t i = 0; i < lines.count; i++) {
			const char *line = lines.items[i];
			const int label = (int)strcspn(line, ":");
			if (text_starts_with(line, "processor") || text_starts_with(line, "core id"))
				buffer_printf(out, "%.*s: %d\n", label, line, cpu);
			else if (text_starts_with(line, "physical id"))
				buffer_printf(out, "%.*s: 0\n", label, line);
			else if (text_starts_with(line, "siblings") || text_starts_with(line, "cpu cores"))
				buffer_printf(out, "%.*s: %d\n", label, line, CPU_COUNT(&machine->cpus));
			else
				buffer_printf(out, "%s\n", line);
		}
		buffer_add_text(out, "\n");
	}
}

enum need { ALWAYS, WITHOUT_CGROUP2, WITH_HIDDEN_CPUS };

static const struct view {
	const char *path; /* with no slash, a file of /proc */
	describer *describe;
	enum need need;
} views[] = {
	{ CPU_SYSFS "online", online_cpus, ALWAYS },
	{ CPU_SYSFS "present", online_cpus, ALWAYS },
	{ CPU_SYSFS LAYOUT_CPU_MASK, online_mask, ALWAYS },
	{ CPU_SYSFS "possible", possible_cpus, ALWAYS },
	{ CGROUP_SYSFS "cgroup.controllers", controllers, WITHOUT_CGROUP2 },
	{ CGROUP_SYSFS "cpu.max", cpu_max, WITHOUT_CGROUP2 },
	{ CGROUP_SYSFS "memory.max", memory_max, WITHOUT_CGROUP2 },
	{ CGROUP_SYSFS "memory.high", memory_max, WITHOUT_CGROUP2 },
	/* Where Node looks when /proc/self/cgroup shows v1. */
	{ CGROUP_SYSFS "memory/memory.limit_in_bytes", memory_max, WITHOUT_CGROUP2 },
	{ CGROUP_SYSFS "memory/memory.soft_limit_in_bytes", memory_max, WITHOUT_CGROUP2 },
	{ "cgroups", proc_cgroups, ALWAYS },
	{ "meminfo", proc_meminfo, ALWAYS },
	{ "stat", proc_stat, WITH_HIDDEN_CPUS },
	{ "cpuinfo", proc_cpuinfo, WITH_HIDDEN_CPUS },
};

static char *path_of(const struct view *view) {
	return xasprintf("%s%s", text_starts_with(view->path, CPU_SYSFS) ? "" : "covers/", view->path);
}

/* A view with the same contents as the previous row is hard-linked to it, which is cheaper than
 * writing a new file. */
static int write_view(const struct view *view, const struct procfs_view *machine) {
	auto_buffer struct buffer text = { 0 };
	auto_free char *path = path_of(view);
	if (view > views && view[-1].describe == view->describe) {
		auto_free char *twin = path_of(&view[-1]);
		if (link(twin, path) == 0)
			return 0;
	}
	view->describe(machine, &text);
	return file_create(AT_FDCWD, path, text.data, text.size);
}

int procfs_view_describe(const struct procfs_view *machine, struct buffer *plan,
                         struct error *err) {
	const bool needed[] = {
		[ALWAYS] = true,
		[WITHOUT_CGROUP2] = !machine->has_cgroup2,
		[WITH_HIDDEN_CPUS] = get_nprocs() > CPU_COUNT(&machine->cpus),
	};
	for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
		if (!needed[view->need])
			continue;
		if (write_view(view, machine) < 0)
			return error_host(err, "write the sandbox's %s", view->path);
		if (!strchr(view->path, '/'))
			wire_add(plan, PLAN_COVER, view->path);
	}
	FOR_EACH_CPU(cpu, machine) {
		auto_free char *path = xasprintf(CPU_SYSFS "cpu%d", cpu),
					   *facts = xasprintf(LAYOUT_CPU_FACTS "/%d", cpu);
		if (symlink(facts, path) < 0)
			return error_host(err, "link the sandbox's cpu%d", cpu);
	}
	return 0;
}

int procfs_view_revise(const struct limits *limits, int covers, struct error *err) {
	const struct procfs_view machine = { .limits = *limits };
	for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
		if (view->describe != memory_max && view->describe != proc_meminfo)
			continue;
		auto_buffer struct buffer text = { 0 };
		auto_close int fd = openat(covers, view->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
		view->describe(&machine, &text);
		if (fd < 0 ? errno != ENOENT : file_write_all(fd, text.data, text.size) < 0)
			return error_host(err, "rewrite the sandbox's %s", view->path);
	}
	return 0;
}
