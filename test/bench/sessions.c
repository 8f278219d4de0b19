/* sessions.c: what a command costs in a session that is running. */
#include <sys/param.h>

#include "measure.h"

enum { PAUSE_US = 5000, STATUS_TRIALS = 31 };

static const char make_repository[] =
	"mkdir $0/$1 && cd $0/$1 && git init -q && for d in $(seq $(($1 / 100))); do "
	"mkdir $d && (cd $d && seq 100 | split -l 1 -a 2); done && "
	"git add -A && git -c gc.auto=0 -c user.name=n -c user.email=n@example.test commit -qm all && "
	"sleep 1 && git status --short";

/* The medians of two commands that take turns. */
static void time_pair(const char *const *first, const char *const *second, int count,
                      double *medians) {
	static double times[2][STARTS];
	for (int i = -WARM_UP / 10; i < count; i++) {
		for (int which = 0; which < 2; which++) {
			usleep(PAUSE_US);
			times[which][MAX(i, 0)] = time_command(which == 0 ? first : second, 0);
		}
	}
	for (int which = 0; which < 2; which++)
		medians[which] = percentile(times[which], (size_t)count, 50);
}

static void measure_repository(const char *folder, const char *files, double empty,
                               bool has_target) {
	auto_free char *path = xasprintf("%s/%s", folder, files);
	auto_free char *edit = xasprintf("echo $$ >%s/1/xaa", path);
	auto_free char *heading = xasprintf("session start on %s files", files);
	const char *const *status = WORDS("git", "-C", path, "status", "--short");
	double plain[2], edited[2];
	time_command(WORDS("sh", "-c", make_repository, folder, files), 0);
	report(heading,
	       time_command(WORDS(agentrun, "session", "start", files, "-w", path, "--apply"), 0),
	       "ms");
	time_pair(WORDS(agentrun, "-s", files, "--", "/bin/true"), status, STATUS_TRIALS, plain);
	report("  native git status", plain[1], "ms");
	report("  /bin/true in that session", plain[0], "ms");
	if (has_target)
		judge("  what the files add to it, over git status", (plain[0] - empty) / plain[1], "", 1);
	else
		report("  what the files add to it, over git status", (plain[0] - empty) / plain[1], "");
	time_pair(WORDS(agentrun, "-s", files, "--", "sh", "-c", edit), status, STATUS_TRIALS, edited);
	report("  an edit that is applied, over git status", edited[0] / edited[1], "");
	time_command(WORDS(agentrun, "session", "end", files, "--force"), 0);
}

void measure_sessions(void) {
	char folder[] = "/var/tmp/agentrun-bench-XXXXXX";
	double medians[2];
	if (!mkdtemp(folder))
		die("mkdtemp");
	auto_free char *state = xasprintf("%s/state", folder);
	setenv("XDG_STATE_HOME", state, true);
	time_command(WORDS(agentrun, "session", "start", "empty"), 0);
	time_pair(WORDS(agentrun, "-s", "empty", "--", "/bin/true"), words_of(BWRAP " /bin/true"),
	          STARTS, medians);
	report("/bin/true in a running session, median", medians[0], "ms");
	judge("  over the start of bubblewrap", medians[0] / medians[1], "", 0.5);
	time_command(WORDS(agentrun, "session", "end", "empty"), 0);
	measure_repository(folder, "20000", medians[0], true);
	measure_repository(folder, "200000", medians[0], false);
	unsetenv("XDG_STATE_HOME");
	time_command(WORDS("rm", "-rf", folder), 0);
}
