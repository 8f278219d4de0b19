/* serve.h: looks after a session's sandbox, whether or not a command is running.
 * Runs in: a session's supervisor. Its workers run the commands: see sandbox/job.h. */
#pragma once

#include <poll.h>

#include "net/offline_packets.h"
#include "sandbox/sandbox.h"

enum { SERVE_SLOTS = 2 + OFFLINE_SOCKETS };

/* Call it once, after sandbox_create. */
int serve_start(struct sandbox *sandbox, struct error *err);
/* Fills in what to poll for. Returns the time by which serve_events must be called. */
int64_t serve_interest(const struct sandbox *sandbox, struct pollfd slots[SERVE_SLOTS]);
/* Answers refused calls and packets, and enforces the caps. Fails if the sandbox is lost. */
int serve_events(struct sandbox *sandbox, const struct pollfd slots[SERVE_SLOTS],
                 struct error *err);
/* Passes a worker's EXEC on to init. */
int serve_forward(struct sandbox *sandbox, const struct message *exec, const struct fd_list *fds,
                  struct error *err);
/* Moves the refused calls, network attempts and cap hits since the previous call into `into`. */
int serve_collect(struct sandbox *sandbox, struct sandbox_report *into, struct error *err);

/* How many processes the memory cap has killed so far. */
int64_t serve_memory_kills(const struct sandbox *sandbox);
/* False once every process has been seen to have ended. */
bool serve_is_busy(const struct sandbox *sandbox);
/* Whether the runtime has died or been killed. Results can still be finished, but no command can
 * start. */
bool serve_has_lost_guest(const struct sandbox *sandbox);
/* With a guest, this is its own count, which may be a second old. */
size_t serve_count_processes(struct sandbox *sandbox);
/* The size of the files on `device` that are deleted, but that a process keeps open. */
int64_t serve_deleted_bytes(const struct sandbox *sandbox, dev_t device);
/* Kills every process but init, even a runtime. */
void serve_kill_all(struct sandbox *sandbox);
/* For a cap that the caller keeps itself. */
void serve_note_hit(struct sandbox *sandbox, enum limit limit);
pid_t serve_init_pid(const struct sandbox *sandbox);

/* Stops every process until serve_thaw, so that no file changes. */
int serve_freeze(struct sandbox *sandbox, struct error *err);
/* Call it before work that may be slow. No cap is sampled meanwhile, so unless serve_thaw comes
 * within 50 ms, every process is stopped until it does. */
void serve_expect_delay(struct sandbox *sandbox);
void serve_thaw(struct sandbox *sandbox);

/* For a worker: the one descriptor of the sandbox that sandbox/job.h needs. */
int serve_root(const struct sandbox *sandbox);
