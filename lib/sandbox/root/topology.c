#include "sandbox/root/topology.h"

#include <string.h>
#include <sys/sysinfo.h>

#include "base/cpus.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "spec/layout.h"

#define HOSTS_CACHES LAYOUT_CPUS "/cpu0/cache"

static bool put(int folder, const char *name, const char *text) {
	return file_create(folder, name, text, strlen(text)) == 0;
}

/* A set of CPUs is given twice, as a mask and as a list. A NULL `own` stands for all of the run's.
 */
static bool put_set(int folder, const char *mask_name, const char *list_name, const size_t *own) {
	if (!own)
		return symlinkat(LAYOUT_CPUS "/" LAYOUT_CPU_MASK, folder, mask_name) == 0 &&
		       symlinkat(LAYOUT_CPUS "/online", folder, list_name) == 0;
	cpu_set_t set = { 0 };
	CPU_SET(*own, &set);
	auto_free char *mask = cpus_mask(&set), *list = xasprintf("%zu\n", *own);
	return put(folder, mask_name, mask) && put(folder, list_name, list);
}

static int open_new_folder(int top, const char *path) {
	return file_make_folder(top, path) < 0 ? -1 : openat(top, path, O_PATH | O_CLOEXEC);
}

/* Libraries choose their block sizes from the caches, so those are the host's. */
static bool put_cache(int folder, int host, size_t cpu) {
	static const char *const facts[] = { "level",          "type",
		                                 "size",           "coherency_line_size",
		                                 "number_of_sets", "ways_of_associativity" };
	bool is_shared = false;
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		auto_buffer struct buffer text = { 0 };
		if (file_load(host, facts[i], &text) == 0 && !put(folder, facts[i], buffer_text(&text)))
			return false;
		is_shared |= i == 0 && *buffer_text(&text) > '2';
	}
	return put_set(folder, "shared_cpu_map", "shared_cpu_list", is_shared ? NULL : &cpu);
}

static bool put_caches(int top, size_t cpu) {
	for (int index = 0;; index++) {
		auto_free char *source = xasprintf(HOSTS_CACHES "/index%d", index);
		auto_free char *path = xasprintf("%s/%zu/cache/index%d", &LAYOUT_CPU_FACTS[1], cpu, index);
		auto_close int host = open(source, O_PATH | O_CLOEXEC);
		if (host < 0)
			return true;
		auto_close int folder = open_new_folder(top, path);
		if (folder < 0 || !put_cache(folder, host, cpu))
			return false;
	}
}

static bool put_topology(int top, size_t cpu) {
	auto_free char *path = xasprintf("%s/%zu/topology", &LAYOUT_CPU_FACTS[1], cpu);
	auto_free char *number = xasprintf("%zu\n", cpu);
	auto_close int folder = open_new_folder(top, path);
	return folder >= 0 && put(folder, "core_id", number) &&
	       put(folder, "physical_package_id", "0\n") &&
	       put_set(folder, "thread_siblings", "thread_siblings_list", &cpu) &&
	       put_set(folder, "core_cpus", "core_cpus_list", &cpu) &&
	       put_set(folder, "core_siblings", "core_siblings_list", NULL) &&
	       put_set(folder, "package_cpus", "package_cpus_list", NULL);
}

/* The caches would cost a sandbox that lays out its own root more than they are worth. */
int topology_write(int top, const cpu_set_t *cpus, struct error *err) {
	const size_t end = cpus ? CPU_SETSIZE : (size_t)get_nprocs_conf();
	for (size_t cpu = 0; cpu < end && cpu < CPU_SETSIZE; cpu++)
		if ((!cpus || CPU_ISSET(cpu, cpus)) &&
		    (!put_topology(top, cpu) || (!cpus && !put_caches(top, cpu))))
			return error_host(err, "describe the sandbox's CPUs");
	return 0;
}
