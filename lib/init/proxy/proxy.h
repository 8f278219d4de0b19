/* proxy.h: runs commands in a guest, over the link of init/guest/link.h.
 * Runs in: the sandbox's init, unprivileged. The guest is hostile: its frames are bounded, its
 * reports are checked, and init never blocks on it. Every deadline is kept here, on the host's
 * clock. */
#pragma once

#include "init/proxy/console.h"
#include "init/proxy/proxy_streams.h"
#include "spec/protocol.h"

struct proxy_job {
	int channel;      /* in a session, the command's own socket; otherwise -1 */
	bool has_message; /* on that socket */
	struct start start;
	enum end_cause asked; /* why the guest was told to end it; END_EXITED if it was not */
	bool is_running;      /* the guest owes a report */
	bool has_report;      /* that is not passed on yet */
	struct message report;
	struct proxy_streams streams;
};

struct guest_proxy {
	int channel;      /* to the supervisor */
	bool has_message; /* on that socket */
	bool is_session;
	bool takes_observations; /* only from a guest whose kernel the host cannot see into */
	bool is_machine;         /* only that has memory and a disk that the host does not measure */
	int link;
	struct console console;
	struct buffer received, queue;
	struct proxy_job *jobs;
	size_t count;
	uint64_t last_job;
	uint32_t processes; /* as the guest last claimed */
};

/* proxy_commands.c and proxy_jobs.c: as commands_serve and jobs_serve. */
int proxy_commands_serve(struct guest_proxy *proxy, struct error *err);
int proxy_jobs_serve(struct guest_proxy *proxy, struct error *err);

/* The rest is for those two. */

/* How a command ends if the runtime is killed under it. */
#define PROXY_KILLED ((struct ending){ .wait_status = SIGKILL, .cpu_time = -1, .max_rss = -1 })

/* Starts the command of an EXEC, and takes over the descriptors that it keeps. */
int proxy_exec(struct guest_proxy *proxy, const struct message *exec, struct fd_list *fds,
               struct error *err);
/* Passes on a CONTINUE, a RESIZE or a KILL. */
void proxy_send(struct guest_proxy *proxy, struct proxy_job *job, struct message message);
/* Moves the last job into its place. If it is still running, the guest ends it. */
void proxy_remove(struct guest_proxy *proxy, struct proxy_job *job);
/* Waits once, until `wake` at most, then moves the streams and takes the guest's reports. Fails if
 * the guest is of no more use, with errnum EPIPE if it has ended. */
int proxy_poll(struct guest_proxy *proxy, int64_t wake, struct error *err);
