/* supervisor.h: the state of one run, shared by the steps that run.c takes in turn.
 * Runs in: the supervisor: one thread, outside the namespaces and the cgroups. */
#pragma once

#include "audit/log_run.h"
#include "init/init_state.h"
#include "net/gateway_process.h"
#include "net/offline_packets.h"
#include "sandbox/files/run_files.h"
#include "sandbox/io/input.h"
#include "sandbox/io/output.h"
#include "sandbox/io/terminal.h"
#include "sandbox/notify/notify.h"
#include "sandbox/usage/usage.h"

struct supervisor {
	const struct request *request;
	struct result *result;
	struct cgroup cgroup;
	struct usage_sampler sampler;
	struct notifier notifier;
	struct terminal terminal;
	struct gateway_process gateway;
	struct run_files files;
	struct run_log log;
	struct input input;
	struct output outputs[2];
	pid_t init; /* 0 when there is none; unreaped, so the number stays its own */
	int channel;
	int user_namespace;
	int mounts; /* their namespace, held so that init's exit need not take it down */
	int offline_sockets[OFFLINE_SOCKETS];
	struct fd_list handles; /* on a warm sandbox, until its request has moved in */

	int64_t started_at;  /* 0 until the program has been started */
	int64_t stopped_at;  /* when the supervisor decided to end it, or 0 */
	int64_t next_answer; /* the listener and the tripwires rest until then */
	bool is_preloaded;
	bool has_ending;
	struct ending ending;
};

/* run.c: the first step and the last. `failure` is NULL if the program was watched to its end. */
void supervisor_prepare(struct supervisor *run, const struct request *request,
                        struct result *result);
void supervisor_conclude(struct supervisor *run, struct error *failure);
/* launch.c: builds the sandbox, and starts the program in it. `orders` may be NULL. */
int supervisor_build(struct supervisor *run, struct error *err);
int supervisor_start_program(struct supervisor *run, const struct fd_list *orders,
                             struct error *err);
/* watch.c: relays, answers and samples until init has reported, or is gone. */
int supervisor_watch(struct supervisor *run, struct error *err);
