/* state.h: the inside of struct sandbox. Only the files of this folder include it. */
#pragma once

#include "net/gateway_process.h"
#include "net/offline_packets.h"
#include "sandbox/files/run_files.h"
#include "sandbox/notify/notify.h"
#include "sandbox/sandbox.h"
#include "sandbox/usage/usage.h"

/* The latest command. */
struct process {
	struct stdio *stdio;
	unsigned flags;
	int64_t killed_at; /* when the supervisor decided to end it, or 0 */
	bool is_stopped;
	bool has_exited; /* and then `ending` is set */
	struct ending ending;
};

struct sandbox {
	const struct sandbox_spec *spec;
	struct sandbox_report report;
	struct host_identity identity;
	struct cgroup cgroup;
	struct usage_sampler sampler;
	struct notifier notifier;
	struct gateway_process gateway;
	struct run_files files;
	struct process process;

	pid_t init; /* 0 when there is none. Until it is reaped, no other process can get its pid. */
	int channel;
	int user_namespace;
	int mounts; /* the mount namespace, held so that init's exit does not wait for the unmounting */
	int pty;    /* the master side, until a command's stdio takes it */
	int offline_sockets[OFFLINE_SOCKETS];
	struct fd_list handles; /* of enum handle_fd */
	bool is_claimed;
	int64_t next_answer; /* refused calls and packets get no answer until then */
};

/* setup.c: the supervisor's side of init's set-up. */
int setup_sandbox(struct sandbox *sandbox, struct error *err);
/* sandbox.c: kills and reaps init, and with it every process of the sandbox. */
void sandbox_kill_init(struct sandbox *sandbox);
/* wait.c: whether the deadline, a cap or a signal calls for the command's end. */
bool sandbox_must_end(const struct sandbox *sandbox);
