/* measure.h: what the parts of the benchmark share. Times are in milliseconds. */
#pragma once

#include "base/clock.h"
#include "base/io/file.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SCRIPT(text, ...) WORDS("sh", "-c", text, __VA_ARGS__)
#define BWRAP \
	"bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib " \
	"--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp"
#define MIB (1024.0 * 1024)
enum { WARM_UP = 30, STARTS = 500, TRIALS = 15, REQUESTS = 2000 };

extern const char *agentrun;
extern bool all_met;

_Noreturn void die(const char *what);
/* With -1, the output is dropped. */
pid_t start(const char *const *argv, int output);
double milliseconds_since(int64_t moment);
double time_command(const char *const *argv, int wanted_exit);
void read_output(const char *const *argv, struct buffer *text);
/* Runs agentrun, and returns one of the result's `usage` figures. */
double usage_of(const char *const *argv, const char *figure);
int64_t field_of(pid_t pid, const char *file, const char *key);
double percentile(double *values, size_t count, size_t percent);

void report(const char *what, double figure, const char *unit);
void judge(const char *what, double figure, const char *unit, double most);
void judge_least(const char *what, double figure, const char *unit, double least);

/* bare.c */
double time_bare_sandboxes(size_t count, size_t jobs);

/* evaluation.c */
void measure_evaluation(void);

/* sessions.c */
void measure_sessions(void);

/* peers.c */
const char *const *words_of(const char *command);
void measure_start(void);
void measure_kinds(void);
void measure_walls(void);
void measure_steady(void);
void measure_batch(void);
void measure_warm(void);
