/* state.h: the inside of struct sandbox. Only the files of this folder and of template/ include it.
 */
#pragma once

#include "net/gateway_process.h"
#include "net/offline_packets.h"
#include "sandbox/files/run_files.h"
#include "sandbox/notify/notify.h"
#include "sandbox/root/cache.h"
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
	int64_t guests_peak; /* of memory, as the guest last said */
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
	struct root_cache cache;
	struct process process;

	pid_t init; /* 0 when there is none. Until it is reaped, no other process can get its pid. */
	int channel;
	int user_namespace;
	int mounts; /* the mount namespace, held so that init's exit does not wait for the unmounting */
	int pty;    /* the master side, until a command's stdio takes it */
	int written; /* the scratch space, once the last command has started */
	int offline_sockets[OFFLINE_SOCKETS];
	struct fd_list handles;  /* of enum handle_fd */
	struct fd_list entrance; /* of enum entrance_fd */
	bool is_claimed;
	int64_t next_answer; /* refused calls and packets get no answer until then */

	/* Only for a session. */
	struct stat pid_namespace;
	bool has_processes;   /* as init last said, or a command has been forwarded since */
	bool has_new_command; /* one was forwarded after the latest SYNC */
	bool has_lost_guest;
	uint32_t guests_processes; /* as init last said */
	size_t unanswered_syncs;
	int64_t next_sync;
	int64_t watchdog_kills;
	int64_t collected_kills, collected_forks; /* the counters at the latest serve_collect */
};

/* setup.c: the supervisor's side of init's set-up. */
int setup_sandbox(struct sandbox *sandbox, struct error *err);
/* sandbox.c: kills and reaps init, and with it every process of the sandbox. */
void sandbox_kill_init(struct sandbox *sandbox);
/* wait.c: whether the deadline, a cap or a signal calls for the command's end. */
bool sandbox_must_end(const struct sandbox *sandbox);
/* wait.c: the result of a command that ended by itself. */
struct command_result sandbox_result_of_exit(int status);
/* answer.c: adds the caps that a guest saw reached. */
void sandbox_add_guests_hits(const struct guest_caps *guest, bool hit[LIMIT_COUNT]);
/* exec.c: does nothing once a command has started. */
int sandbox_prepare_first_command(struct sandbox *sandbox, struct error *err);
/* answer.c: answers what is waiting on `fd`, which is the listener or an offline socket. */
int sandbox_answer(struct sandbox *sandbox, int fd, struct error *err);
/* answer.c: takes a message for which message_is_observation holds. */
void sandbox_record(struct sandbox *sandbox, const struct message *observation);
/* answer.c: the channel to poll, or -1 while a guest's observations are throttled. */
int sandbox_channel_interest(const struct sandbox *sandbox);
