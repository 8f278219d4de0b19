/* sandbox.h: a sandbox, as an object that runs commands. Runs in: the supervisor, which is one
 * thread outside the sandbox's namespaces and cgroups.
 *
 *     create (claim) { put | exec wait }* stop (diff) destroy
 *
 * Commands run one at a time and share the sandbox's files. When one ends, so does every process
 * that it started. After any call has failed, only stop, diff and destroy may follow. */
#pragma once

#include "files/changes.h"
#include "sandbox/io/stdio.h"
#include "spec/command.h"
#include "spec/outcome.h"
#include "spec/sandbox_spec.h"

struct sandbox;

/* Sets *created even on failure, so that sandbox_stop can report how far set-up came. `spec` must
 * outlive the sandbox. */
int sandbox_create(const struct sandbox_spec *spec, struct sandbox **created, struct error *err);
/* Gives a prestarted sandbox the files and the caps of `spec`, which must have the same mounts.
 * Usage is counted afresh from the next command on. */
int sandbox_claim(struct sandbox *sandbox, const struct sandbox_spec *spec, struct error *err);
/* Writes a file, replacing any that is there. It does not count toward the disk cap, and a file
 * that is put before the first command does not count as a change. */
int sandbox_put(struct sandbox *sandbox, const struct given_file *file, struct error *err);
/* Appends the regular file at the absolute `path`, between two commands. No link is followed. */
int sandbox_get(struct sandbox *sandbox, const char *path, struct buffer *bytes, struct error *err);

/* `stdio` must last until sandbox_wait returns. Commands may share one. */
int sandbox_exec(struct sandbox *sandbox, const struct command *command, struct stdio *stdio,
                 struct error *err);
/* For a spec with a template, in place of sandbox_exec. The command then counts as stopped. */
int sandbox_fork(struct sandbox *sandbox, struct stdio *stdio, struct error *err);
/* For a template whose command has stopped: continues it with no cap on its CPU rate, and fills in
 * the identity and the namespaces, which the sandbox still owns. */
int sandbox_offer_template(struct sandbox *sandbox, struct template *template, struct error *err);
/* Continues a command that has stopped itself, with the timeout and the flags of `command`. */
int sandbox_continue(struct sandbox *sandbox, const struct command *command, struct error *err);
/* Relays the streams, answers refused calls and enforces the caps until the command ends. */
int sandbox_wait(struct sandbox *sandbox, struct command_result *result, struct error *err);

/* Between two commands: leaves the earlier ones out of the report's peaks of memory. */
void sandbox_restart_peaks(struct sandbox *sandbox);
/* The report so far. The sandbox still owns it. */
const struct sandbox_report *sandbox_peek(const struct sandbox *sandbox);
/* The private memory, in bytes, and the number of threads of a stopped command. */
int sandbox_measure(const struct sandbox *sandbox, uint64_t *memory, uint64_t *tasks,
                    struct error *err);
/* Becomes readable if the sandbox dies while it is idle. */
int sandbox_death_fd(const struct sandbox *sandbox);
/* Whether the sandbox's own memory cap has killed one of its processes. */
bool sandbox_ran_out_of_memory(const struct sandbox *sandbox);

/* Kills all that still runs, and hands the report over to the caller. It fails only if the gateway
 * had died, and does both even then. */
int sandbox_stop(struct sandbox *sandbox, struct sandbox_report *report, struct error *err);
/* After sandbox_stop: lists the changes to the working directory. `for_writing` is for a set that
 * will be saved or applied. The set's `source` keeps the files readable until the caller closes it.
 */
int sandbox_diff(struct sandbox *sandbox, bool for_writing, struct change_set *set,
                 struct error *err);
/* After sandbox_diff: whether the program made git rewrite the index. */
bool sandbox_ran_git(const struct sandbox *sandbox);
/* After sandbox_stop, or with NULL. It does not use the spec. No process or cgroup is left when
 * this returns. */
void sandbox_destroy(struct sandbox *sandbox);
