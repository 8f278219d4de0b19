#include "base/cpus.h"

#include <sys/param.h>

#include "base/buffer.h"

cpu_set_t cpus_pick(const cpu_set_t *allowed, size_t first, size_t count) {
	cpu_set_t chosen;
	CPU_ZERO(&chosen);
	for (size_t i = 0; i < CPU_SETSIZE && count > 0; i++) {
		const size_t cpu = (first + i) % CPU_SETSIZE;
		if (CPU_ISSET(cpu, allowed)) {
			CPU_SET(cpu, &chosen);
			count--;
		}
	}
	return chosen;
}

int cpus_choose(uint64_t *millicpus, cpu_set_t *chosen, struct error *err) {
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
		return error_host(err, "read the caller's CPUs");
	/* The scheduler started agentrun on the idlest CPU, so beginning there spreads runs out. */
	const int current = sched_getcpu();
	*chosen = cpus_pick(&allowed, (size_t)MAX(current, 0), (*millicpus + 999) / 1000);
	*millicpus = MIN(*millicpus, 1000 * (uint64_t)CPU_COUNT(chosen));
	return 0;
}

void cpus_send_elsewhere(pid_t child) {
	cpu_set_t others;
	const int current = sched_getcpu();
	if (current < 0 || sched_getaffinity(0, sizeof others, &others) < 0)
		return;
	CPU_CLR((size_t)current, &others);
	sched_setaffinity(child, sizeof others, &others); /* A failure costs only time. */
}

bool cpus_stay_here(cpu_set_t *before) {
	if (sched_getaffinity(0, sizeof *before, before) < 0)
		return false;
	const cpu_set_t here = cpus_pick(before, (size_t)MAX(sched_getcpu(), 0), 1);
	return sched_setaffinity(0, sizeof here, &here) == 0;
}

char *cpus_mask(const cpu_set_t *cpus) {
	struct buffer text = { 0 };
	for (size_t group = CPU_SETSIZE / 32; group-- > 0;) {
		unsigned bits = 0;
		for (size_t bit = 0; bit < 32; bit++)
			bits |= CPU_ISSET(32 * group + bit, cpus) ? 1U << bit : 0;
		if (bits != 0 || text.size > 0 || group == 0)
			buffer_printf(&text, "%08x%c", bits, group > 0 ? ',' : '\n');
	}
	return text.data;
}
