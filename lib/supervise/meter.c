#include "supervise/meter.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/clock.h"
#include "isolation/kind.h"
#include "supervise/cgroup_caps.h"
#include "supervise/sockets.h"
#include "supervise/tree.h"

#define INTERVAL (10 * MILLISECOND)
#define WATCHDOG_INTERVAL (4 * MILLISECOND)
/* A slow sample earns a longer rest, so that a large tree cannot keep the supervisor busy; but not
 * so long that it blinds the watchdog. */
#define LONGEST_REST (40 * MILLISECOND)
enum { REST_PER_SAMPLE = 4 };

/* What the watchdog cannot see into, it charges as full, beyond the few that any program has. */
enum { PIPE_BYTES = 64 << 10, SOCKET_BYTES = 208 << 10, FREE_SOCKETS = 128 };
enum { NEGLIGIBLE_SHARE = 16 }; /* of the memory cap */

static bool has(const struct meter *meter, enum controller controller) {
	return meter->cgroup->dir[controller] >= 0;
}

static int64_t interval(const struct meter *meter) {
	return has(meter, CG_MEMORY) ? INTERVAL : WATCHDOG_INTERVAL;
}

static struct limits outer_limits(const struct meter *meter) {
	return isolation_outer_limits(meter->request, meter->result->limits);
}

static int sample_disk(struct meter *meter, int64_t *used, struct error *err) {
	struct result *result = meter->result;
	struct statfs space;
	if (fstatfs(meter->scratch, &space) < 0)
		return error_host(err, "measure the program's files");
	*used = (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize;
	result->hit[LIMIT_DISK] |= space.f_bfree == 0;
	result->hit[LIMIT_INODES] |= space.f_ffree == 0;
	return 0;
}

static int sample_files(struct meter *meter, struct error *err) {
	int64_t used = 0;
	if (sample_disk(meter, &used, err) < 0)
		return -1;
	meter->result->usage.disk = MAX(used - meter->disk_at_start, 0);
	return 0;
}

static void sample_cgroups(struct meter *meter) {
	struct result *result = meter->result;
	result->hit[LIMIT_MEMORY] |= cgroup_killed_for_memory(meter->cgroup, &result->limits);
	const int64_t cpu = cgroup_cpu_time(meter->cgroup);
	if (cpu != NOT_MEASURED)
		result->usage.cpu = cpu - meter->cpu_at_start;
}

static int64_t total_of(const struct tree_memory *tree, const struct socket_memory *sockets,
                        int64_t files) {
	return tree->private_bytes + tree->shared_bytes + files + sockets->queued +
	       tree->pipes * PIPE_BYTES + MAX(sockets->others - FREE_SOCKETS, 0) * SOCKET_BYTES;
}

static int watch_memory(struct meter *meter, struct tree_memory *tree, struct error *err) {
	struct result *result = meter->result;
	const int64_t cap = (int64_t)outer_limits(meter).memory, files = result->usage.disk;
	struct socket_memory sockets;
	if (sockets_measure(meter->proc, cap / NEGLIGIBLE_SHARE, &sockets, err) < 0)
		return -1;
	if (has(meter, CG_MEMORY)) {
		result->hit[LIMIT_MEMORY] |=
			sockets.queued > 0 && sockets.queued + cgroup_v1_memory_held(meter->cgroup) > cap;
		return 0;
	}
	struct stat guests;
	if (meter->guests_memory >= 0 && fstat(meter->guests_memory, &guests) == 0)
		tree->shared_bytes = guests.st_blocks * S_BLKSIZE; /* Most of it is mapped nowhere. */
	if (total_of(tree, &sockets, files) <= cap || meter->guests_memory >= 0)
		tree->pipes = 0; /* A rough count, good only for ruling a closer look out. */
	else if (tree_memory(meter->proc, meter->device, true, tree, err) < 0)
		return -1;
	const int64_t total = total_of(tree, &sockets, files);
	result->usage.memory_peak = MAX(result->usage.memory_peak, total);
	result->hit[LIMIT_MEMORY] |= total > cap;
	return 0;
}

static int watch_tree(struct meter *meter, struct error *err) {
	struct result *result = meter->result;
	struct tree_memory tree = { 0 };
	if ((!has(meter, CG_MEMORY) || !has(meter, CG_PIDS)) &&
	    tree_memory(meter->proc, meter->device, false, &tree, err) < 0)
		return -1;
	if (!has(meter, CG_PIDS))
		result->hit[LIMIT_PIDS] |= tree.tasks >= (int64_t)outer_limits(meter).pids;
	return result->enforced.memory == BY_CGROUP2 ? 0 : watch_memory(meter, &tree, err);
}

static void check_cpu_time(struct result *result) {
	const int64_t cap = (int64_t)result->limits.cpu_time_ms * MILLISECOND;
	result->hit[LIMIT_CPU_TIME] |= cap > 0 && result->usage.cpu >= cap;
}

static int watch_cpu_time(struct meter *meter, struct error *err) {
	struct result *result = meter->result;
	if (!has(meter, CG_CPUACCT)) {
		int64_t cpu = 0;
		if (tree_cpu_time(meter->proc, &cpu, err) < 0)
			return -1;
		result->usage.cpu = MAX(result->usage.cpu, cpu - meter->cpu_at_start);
	} else if (result->usage.cpu == NOT_MEASURED) {
		return error_set(err, ERROR_HOST, "cannot read the CPU time of the run's cgroup");
	}
	check_cpu_time(result);
	return 0;
}

/* Before the program starts, so that only the runtime can have given a file that name. */
static int find_guests_memory(struct meter *meter, struct error *err) {
	const char *name = isolation_of(meter->request)->memory_file;
	if (!name || has(meter, CG_MEMORY) || meter->guests_memory >= 0 ||
	    (meter->guests_memory = tree_open_file(meter->proc, name)) >= 0)
		return 0;
	error_set(err, ERROR_HOST, "the watchdog cannot see this runtime's memory");
	return error_hint(err, "it needs a cgroup: agentrun doctor says how to get one");
}

int meter_start(struct meter *meter, struct error *err) {
	struct stat info;
	if (fstat(meter->scratch, &info) < 0)
		return error_host(err, "look at the scratch space");
	meter->device = info.st_dev;
	if (find_guests_memory(meter, err) < 0)
		return -1;
	int64_t cpu = cgroup_cpu_time(meter->cgroup);
	if (!has(meter, CG_CPUACCT) && meter->result->is_warm &&
	    tree_cpu_time(meter->proc, &cpu, err) < 0)
		return -1;
	meter->cpu_at_start = MAX(cpu, 0);
	meter->next_sample = clock_now() + interval(meter);
	return sample_disk(meter, &meter->disk_at_start, err);
}

int meter_sample(struct meter *meter, struct error *err) {
	const int64_t before = clock_cpu();
	sample_cgroups(meter);
	if (sample_files(meter, err) < 0 || watch_tree(meter, err) < 0 ||
	    (meter->result->limits.cpu_time_ms > 0 && watch_cpu_time(meter, err) < 0))
		return -1;
	const int64_t rest = REST_PER_SAMPLE * (clock_cpu() - before);
	meter->next_sample = clock_now() + MAX(interval(meter), MIN(rest, LONGEST_REST));
	return 0;
}

void meter_finish(struct meter *meter) {
	struct result *result = meter->result;
	struct error unreported; /* What cannot be measured now stays as last sampled. */
	sample_files(meter, &unreported);
	sample_cgroups(meter);
	check_cpu_time(result);
	result->hit[LIMIT_PIDS] |= cgroup_refused_a_fork(meter->cgroup, &result->limits);
	if (has(meter, CG_MEMORY))
		result->usage.memory_peak = cgroup_memory_peak(meter->cgroup);
}
