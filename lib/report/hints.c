#include "report/hints.h"

#include <string.h>

#include "base/proc.h"
#include "base/text/escape.h"
#include "base/text/units.h"
#include "report/egress.h"
#include "seccomp/deny_rules.h"

enum { CALLS_NAMED = 4 };

/* The caps that cover a whole session. */
static const char *const session_events[LIMIT_COUNT] = {
	[LIMIT_MEMORY] = "A process was killed when the session reached its memory cap",
	[LIMIT_PIDS] = "The session's processes and threads reached the cap",
	[LIMIT_DISK] = "Remove some files: until then, none can grow and a command that adds any is "
				   "killed, since the session has filled its disk cap",
	[LIMIT_INODES] = "Remove some files: until then, a command that adds any is killed, since "
					 "their number has reached the session's cap",
	[LIMIT_NET_MAX] =
		"The network was cut when the bytes sent and received reached the session's cap",
};

char *hints_for_limit(const struct result *result, enum limit limit) {
	const struct limits *limits = &result->limits;
	const struct {
		const char *event, *option;
		enum unit unit;
		uint64_t value;
	} rows[LIMIT_COUNT] = {
		[LIMIT_TIMEOUT] = { "The run was ended at its wall time", "timeout", UNIT_MILLISECONDS,
		                    limits->timeout_ms },
		[LIMIT_CPU_TIME] = { "The run used up its CPU time", "cpu-time", UNIT_MILLISECONDS,
		                     limits->cpu_time_ms },
		[LIMIT_MEMORY] = { "The run was ended when its processes and files reached the memory cap",
		                   "memory", UNIT_BYTES, limits->memory },
		[LIMIT_PIDS] = { "Processes and threads reached the cap", "pids", UNIT_COUNT,
		                 limits->pids },
		[LIMIT_DISK] = { "Written files filled the disk cap", "disk", UNIT_BYTES, limits->disk },
		[LIMIT_INODES] = { "The number of files reached the cap", "inodes", UNIT_COUNT,
		                   limits->inodes },
		[LIMIT_OUTPUT] = { "The middle of the output was dropped to keep within the cap",
		                   "max-output", UNIT_BYTES, limits->max_output },
		[LIMIT_NET_MAX] = { "The network was cut when the bytes sent and received reached the cap",
		                    "net-max", UNIT_BYTES, limits->net_max },
	};
	const char *in_session = result->session.name ? session_events[limit] : NULL;
	if (in_session)
		return xasprintf("%s of %s; a session that is started with a higher --%s has more.",
		                 in_session, units_format(rows[limit].unit, rows[limit].value).text,
		                 rows[limit].option);
	return xasprintf("%s of %s; raise it with --%s.", rows[limit].event,
	                 units_format(rows[limit].unit, rows[limit].value).text, rows[limit].option);
}

/* One hint for each reason, however many calls share it. */
static void add_refusals(struct result *result) {
	const struct denials *denied = &result->denied;
	auto_free const struct deny_rule **reasons = xrealloc(NULL, denied->count, sizeof(void *));
	for (size_t i = 0; i < denied->count; i++)
		reasons[i] = denied->items[i].refusal;
	for (size_t first = 0; first < denied->count; first++) {
		const struct deny_rule *reason = reasons[first];
		auto_strlist struct strlist calls = { 0 };
		for (size_t i = first; reason && i < denied->count; i++) {
			if (reasons[i] != reason)
				continue;
			reasons[i] = NULL;
			if (calls.count <= CALLS_NAMED)
				strlist_add(&calls, calls.count < CALLS_NAMED ? denied->items[i].what : "others");
		}
		if (calls.count == 0)
			continue;
		auto_free char *names = strlist_join(&calls, ", ");
		strlist_adopt(&result->hints,
		              xasprintf("The sandbox refused %s: %s.", names, reason->reason));
	}
}

static bool stderr_contains(const struct result *result, const char *words) {
	const struct buffer *parts[] = { &result->err.head, &result->err.tail };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->data && memmem(parts[i]->data, parts[i]->size, words, strlen(words)))
			return true;
	return false;
}

/* Adds hints based on the program's stderr, because sampling can miss a cap that is hit just before
 * the exit. The program can print anything, so this never adds to limits_hit. */
static void add_stderr_hints(struct result *result) {
	if (stderr_contains(result, "Read-only file system") || stderr_contains(result, "EROFS"))
		strlist_add(&result->hints, "The system, the tools and given mounts are read-only; write, "
		                            "or make a venv, in the working directory.");
	if (result->enforced.lacks_packaged_files && stderr_contains(result, "/etc/"))
		strlist_add(&result->hints,
		            "The sandbox lacks the packages' files in /etc, since agentrun has no place to "
		            "keep them; set XDG_STATE_HOME to a folder of yours on a local disk.");
	/* Every refusal but those of the sandbox's own loopback is in the egress log. */
	if (!(result->egress && result->egress->refused_count > 0) &&
	    !stderr_contains(result, ".sock") &&
	    (stderr_contains(result, "onnection refused") || stderr_contains(result, "ECONNREFUSED") ||
	     stderr_contains(result, "Failed to connect to ")))
		strlist_add(
			&result->hints,
			"localhost is the sandbox's own; --host-port PORT reaches a server of the host.");
	if (result->enforced.has_own_kernel && stderr_contains(result, "ls: cannot access") &&
	    stderr_contains(result, "Invalid argument"))
		strlist_add(&result->hints, "ls cannot look at files under a runsc as old as Debian 12's; "
		                            "use find or echo *, or upgrade runsc.");
	if (result->enforced.has_own_kernel && !result->enforced.sandbox.guest_sees_calls &&
	    stderr_contains(result, "not permitted"))
		strlist_add(&result->hints,
		            "The sandbox may have refused a call; gVisor records none under a "
		            "policy that allows ptrace, or on this CPU.");
	if (!proc_kernel_is_at_least(6, 6) && stderr_contains(result, "Input/output error"))
		strlist_add(&result->hints, "Before Linux 6.6, a folder of a large or warm --rootfs cannot "
		                            "be removed or moved; add --workspace-mode copy.");
	if (result->enforced.sandbox.needs_rebuilds &&
	    (stderr_contains(result, "Value too large") || stderr_contains(result, "cross-device") ||
	     stderr_contains(result, "Permission denied")))
		strlist_add(&result->hints,
		            "The workspace's overlay may have refused a file of another "
		            "owner or group, or a rename; --workspace-mode copy has neither limit.");
	if (!result->hit[LIMIT_DISK] && !result->hit[LIMIT_INODES] &&
	    stderr_contains(result, "No space left"))
		strlist_add(&result->hints,
		            "The program reports a full disk; if that is so, raise --disk or --inodes.");
	if (result->session.name && !result->hit[LIMIT_DISK] &&
	    (stderr_contains(result, "File too large") || stderr_contains(result, "fallocate")))
		strlist_add(&result->hints, "In a session no file can be larger than --disk, and "
		                            "fallocate(2) cannot reserve space.");
	if (!result->hit[LIMIT_PIDS] &&
	    (result->enforced.pids == BY_RLIMIT || result->enforced.has_pid_rlimit) &&
	    (stderr_contains(result, "temporarily unavailable") ||
	     stderr_contains(result, "Cannot fork") || stderr_contains(result, "start new thread")))
		strlist_add(
			&result->hints,
			"The program may have failed to start a process or thread; if so, raise --pids.");
}

static void add_losses(struct result *result) {
	auto_buffer struct buffer name = { 0 };
	escape_json(&name, result->lost_file, strlen(result->lost_file));
	if (result->left_processes)
		strlist_add(&result->hints, "A background process was killed when the program ended; wait "
		                            "for it, or use a session.");
	if (name.size > 0)
		strlist_adopt(
			&result->hints,
			xasprintf("\"%s\" is outside the working directory, so it was discarded.", name.data));
}

void hints_add(struct result *result) {
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (result->hit[limit])
			strlist_adopt(&result->hints, hints_for_limit(result, limit));
	if (result->status == STATUS_TIMEOUT && result->phase == PHASE_RUN && result->out.bytes == 0)
		strlist_add(&result->hints, "Output that the program had not flushed was lost with it; "
		                            "flush after printing, or run it under stdbuf -oL.");
	if (result->status == STATUS_FAILED || result->status == STATUS_SIGNALED)
		add_stderr_hints(result);
	add_refusals(result);
	egress_add_hints(result->egress, &result->hints);
	add_losses(result);
}
