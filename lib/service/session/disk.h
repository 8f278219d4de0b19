/* disk.h: holds a session to --disk and --inodes. Runs in: its supervisor.
 *
 * A plain folder has no quota, so its size is sampled. A child process walks the session's files
 * and counts all but those that are as the host has them. Between walks, the growth of the whole
 * file system is an estimate, which says when the next walk is urgent. */
#pragma once

#include "files/mirror/mirror.h"
#include "sandbox/sandbox.h"

struct disk_usage {
	int64_t bytes, inodes;
};

struct disk_meter {
	int files; /* the store's folder of that name */
	struct sandbox *sandbox;
	const struct mirror *mirror;
	struct disk_usage cap, counted;
	struct disk_usage volume; /* what the file system held when that count began */
	struct disk_usage volume_at_walk;
	pid_t walker; /* 0 if no walk is under way */
	int result;   /* becomes readable when it ends; or -1 */
	int64_t walk_began, walk_ended, next_sample;
};

#define DISK_METER_INIT ((struct disk_meter){ .files = -1, .result = -1 })

/* With `has_files`, it counts what an earlier sandbox left. */
int disk_start(struct disk_meter *meter, int store, struct sandbox *sandbox,
               const struct mirror *mirror, bool has_files, struct error *err);
/* Call it at `next_sample` while processes run, and when `result` is readable. If the files have
 * grown past a cap, it kills every process. */
int disk_sample(struct disk_meter *meter, bool has_result, struct error *err);
/* After a command: if a cap may have been reached or left, waits for a count. The sizes in
 * `news` are a second estimate, which other programs' removals do not lower. */
int disk_check(struct disk_meter *meter, const struct change_set *news, struct error *err);
bool disk_is_full(const struct disk_meter *meter);
/* The size that one file may have: 0 while the session is over its cap. */
uint64_t disk_file_limit(const struct disk_meter *meter);
void disk_stop(struct disk_meter *meter);

/* What all of a store's files take, for `session list`. */
int64_t disk_total(int store);
