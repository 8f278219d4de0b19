#include "sandbox/usage/usage.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "backend/backend.h"
#include "base/clock.h"
#include "sandbox/cgroup/cgroup_caps.h"
#include "sandbox/usage/processes.h"
#include "sandbox/usage/sockets.h"

#define INTERVAL (10 * MILLISECOND)
#define WATCHDOG_INTERVAL (4 * MILLISECOND)
/* After a sample the supervisor waits 4 times the CPU time that it took, so that a large process
 * tree cannot keep it busy. The wait is at most 40 ms, so that the watchdog still reacts in
 * time. */
#define MAX_PAUSE (40 * MILLISECOND)
enum { PAUSE_FACTOR = 4 };

/* The watchdog cannot see how full a pipe or a non-IP socket is, so it charges each as full. The
 * first 128 sockets are free, as are the pipes of a process with few descriptors. */
enum { PIPE_BYTES = 64 << 10, SOCKET_BYTES = 208 << 10, FREE_SOCKETS = 128 };
enum { NEGLIGIBLE_SHARE = 16 }; /* of the memory cap */
enum { GUESTS_OWN_TASKS = 2 };  /* its init and its relay */

static bool has(const struct usage_sampler *sampler, enum controller controller) {
	return sampler->cgroup->dir[controller] >= 0;
}

static int64_t interval(const struct usage_sampler *sampler) {
	return has(sampler, CG_MEMORY) ? INTERVAL : WATCHDOG_INTERVAL;
}

static struct limits outer_limits(const struct usage_sampler *sampler) {
	return backend_outer_limits(&sampler->spec->runtime, sampler->report->limits);
}

static int sample_disk(struct usage_sampler *sampler, int64_t *used, struct error *err) {
	struct sandbox_report *report = sampler->report;
	struct statfs space;
	if (fstatfs(sampler->scratch, &space) < 0)
		return error_host(err, "measure the program's files");
	*used = (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize;
	report->hit[LIMIT_DISK] |= space.f_bfree == 0;
	report->hit[LIMIT_INODES] |= space.f_ffree == 0;
	return 0;
}

static int sample_files(struct usage_sampler *sampler, struct error *err) {
	int64_t used = 0;
	if (sample_disk(sampler, &used, err) < 0)
		return -1;
	sampler->report->usage.disk = MAX(used - sampler->disk_at_start, 0);
	return 0;
}

static void sample_cgroups(struct usage_sampler *sampler) {
	struct sandbox_report *report = sampler->report;
	if (sampler->spec->store) /* A session counts each kill, and init measures CPU time. */
		return;
	report->hit[LIMIT_MEMORY] |= cgroup_killed_for_memory(sampler->cgroup, &report->limits);
	const int64_t cpu = cgroup_cpu_time(sampler->cgroup);
	if (cpu != NOT_MEASURED)
		report->usage.cpu = cpu - sampler->cpu_at_start;
}

static int64_t total_of(const struct processes_memory *tree, const struct socket_memory *sockets,
                        int64_t files) {
	return tree->private_bytes + tree->shared_bytes + files + sockets->queued +
	       tree->pipes * PIPE_BYTES + MAX(sockets->others - FREE_SOCKETS, 0) * SOCKET_BYTES;
}

static int watch_memory(struct usage_sampler *sampler, struct processes_memory *tree,
                        struct error *err) {
	struct sandbox_report *report = sampler->report;
	const int64_t cap = (int64_t)outer_limits(sampler).memory, files = report->usage.disk;
	struct socket_memory sockets;
	if (sockets_measure(sampler->proc, cap / NEGLIGIBLE_SHARE, &sockets, err) < 0)
		return -1;
	if (has(sampler, CG_MEMORY)) {
		report->hit[LIMIT_MEMORY] |=
			sockets.queued > 0 && sockets.queued + cgroup_v1_memory_held(sampler->cgroup) > cap;
		return 0;
	}
	struct stat guests;
	if (sampler->guests_memory >= 0 && fstat(sampler->guests_memory, &guests) == 0)
		tree->shared_bytes = guests.st_blocks * S_BLKSIZE; /* Most of it is in no process's RSS. */
	if (total_of(tree, &sockets, files) <= cap || sampler->guests_memory >= 0)
		tree->pipes = 0; /* This overestimate only decides whether an exact scan is needed. */
	else if (processes_memory(sampler->proc, sampler->device, true, tree, err) < 0)
		return -1;
	const int64_t total = total_of(tree, &sockets, files);
	report->usage.memory_peak = MAX(report->usage.memory_peak, total);
	report->hit[LIMIT_MEMORY] |= total > cap;
	return 0;
}

static int watch_tree(struct usage_sampler *sampler, struct error *err) {
	struct sandbox_report *report = sampler->report;
	struct processes_memory tree = { 0 };
	/* A container on the host's kernel has the cap as an rlimit, within a larger one. */
	const bool is_container = report->enforced.has_pid_rlimit && !report->enforced.has_own_kernel;
	if ((!has(sampler, CG_MEMORY) || !has(sampler, CG_PIDS) || is_container) &&
	    processes_memory(sampler->proc, sampler->device, false, &tree, err) < 0)
		return -1;
	if (is_container)
		report->hit[LIMIT_PIDS] |= tree.tasks >= (int64_t)report->limits.pids + GUESTS_OWN_TASKS;
	else if (!has(sampler, CG_PIDS))
		report->hit[LIMIT_PIDS] |= tree.tasks >= (int64_t)outer_limits(sampler).pids;
	return report->enforced.memory == BY_CGROUP2 ? 0 : watch_memory(sampler, &tree, err);
}

static void check_cpu_time(struct sandbox_report *report) {
	const int64_t cap = (int64_t)report->limits.cpu_time_ms * MILLISECOND;
	report->hit[LIMIT_CPU_TIME] |= cap > 0 && report->usage.cpu >= cap;
}

static int watch_cpu_time(struct usage_sampler *sampler, struct error *err) {
	struct sandbox_report *report = sampler->report;
	if (!has(sampler, CG_CPUACCT)) {
		int64_t cpu = 0;
		if (processes_cpu_time(sampler->proc, &cpu, err) < 0)
			return -1;
		report->usage.cpu = MAX(report->usage.cpu, cpu - sampler->cpu_at_start);
	} else if (report->usage.cpu == NOT_MEASURED) {
		return error_set(err, ERROR_HOST, "cannot read the CPU time of the run's cgroup");
	}
	check_cpu_time(report);
	return 0;
}

/* Opens the file that holds the guest's memory. This runs before the program starts, so the program
 * cannot offer a decoy with the same name. */
static int find_guests_memory(struct usage_sampler *sampler, struct error *err) {
	const char *name = sampler->spec->runtime.memory_file;
	if (!name || has(sampler, CG_MEMORY) || sampler->guests_memory >= 0 ||
	    (sampler->guests_memory = processes_open_file(sampler->proc, name)) >= 0)
		return 0;
	error_set(err, ERROR_HOST, "the watchdog cannot see this runtime's memory");
	return error_hint(err, "it needs a cgroup: agentrun doctor says how to get one");
}

int usage_start(struct usage_sampler *sampler, bool has_processes, struct error *err) {
	struct stat info;
	if (fstat(sampler->scratch, &info) < 0)
		return error_host(err, "look at the scratch space");
	sampler->device = info.st_dev;
	if (find_guests_memory(sampler, err) < 0)
		return -1;
	int64_t cpu = cgroup_cpu_time(sampler->cgroup);
	if (!has(sampler, CG_CPUACCT) && has_processes &&
	    processes_cpu_time(sampler->proc, &cpu, err) < 0)
		return -1;
	sampler->cpu_at_start = MAX(cpu, 0);
	sampler->next_sample = clock_now() + interval(sampler);
	return sample_disk(sampler, &sampler->disk_at_start, err);
}

int usage_sample(struct usage_sampler *sampler, struct error *err) {
	const int64_t before = clock_cpu();
	sample_cgroups(sampler);
	if (sample_files(sampler, err) < 0 || watch_tree(sampler, err) < 0 ||
	    (sampler->report->limits.cpu_time_ms > 0 && watch_cpu_time(sampler, err) < 0))
		return -1;
	const int64_t rest = PAUSE_FACTOR * (clock_cpu() - before);
	sampler->next_sample = clock_now() + MAX(interval(sampler), MIN(rest, MAX_PAUSE));
	return 0;
}

void usage_check_scratch(struct usage_sampler *sampler) {
	struct error unreported; /* What cannot be measured now stays as last sampled. */
	sample_files(sampler, &unreported);
}

void usage_finish(struct usage_sampler *sampler) {
	struct sandbox_report *report = sampler->report;
	usage_check_scratch(sampler);
	sample_cgroups(sampler);
	check_cpu_time(report);
	report->hit[LIMIT_PIDS] |= cgroup_refused_a_fork(sampler->cgroup, &report->limits);
	if (has(sampler, CG_MEMORY))
		usage_note_peak(sampler, sampler->peak_file >= 0 ? cgroup_read_peak(sampler->peak_file)
		                                                 : cgroup_memory_peak(sampler->cgroup));
}

void usage_restart_peaks(struct usage_sampler *sampler, int64_t guests_peak) {
	struct usage *usage = &sampler->report->usage;
	if (guests_peak > 0 ||
	    (has(sampler, CG_MEMORY) && (sampler->peak_file = cgroup_reset_peak(sampler->cgroup)) < 0))
		sampler->earlier_peak = usage->memory_peak;
	usage->memory_peak = usage->max_rss = NOT_MEASURED;
}

void usage_note_peak(struct usage_sampler *sampler, int64_t peak) {
	sampler->report->usage.memory_peak = peak > sampler->earlier_peak ? peak : NOT_MEASURED;
}
