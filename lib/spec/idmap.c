#include "spec/idmap.h"

#include <cap-ng.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "spec/layout.h"

/* Above the ranges of logins, subordinate ids and systemd's containers; a pid is below 2^22. */
enum { FIRST_SPARE_ID = 0x70000000, PID_LIMIT = 1 << 22 };

bool idmap_has(const char *map, unsigned long id) {
	for (;;) {
		char *end;
		const unsigned long first = strtoul(map, &end, 10);
		(void)strtoul(end, &end, 10);
		const unsigned long count = strtoul(end, &end, 10);
		if (end == map)
			return false;
		if (id >= first && id - first < count)
			return true;
		map = end;
	}
}

static int choose(unsigned number, struct host_identity *identity, struct error *err) {
	*identity = (struct host_identity){ geteuid(), getegid(), true };
	if (identity->uid == 0) {
		auto_buffer struct buffer uids = { 0 }, gids = { 0 };
		if (file_load(AT_FDCWD, "/proc/self/uid_map", &uids) < 0 ||
		    file_load(AT_FDCWD, "/proc/self/gid_map", &gids) < 0)
			return error_host(err, "read the caller's id maps");
		/* A rootless container has only the first 65536 ids, or just one. */
		const unsigned spare[] = { FIRST_SPARE_ID + number, LAYOUT_NOBODY };
		for (size_t i = 0; i < COUNT_OF(spare); i++) {
			if (idmap_has(uids.data, spare[i]) && idmap_has(gids.data, spare[i])) {
				*identity = (struct host_identity){ spare[i], spare[i], false };
				return 0;
			}
		}
	}
	/* Refuse to run the sandbox as the host's root. That user owns /proc/sys/kernel, so the owner
	 * shows which id it has in the caller's namespace. */
	struct stat roots;
	if (stat("/proc/sys/kernel", &roots) < 0)
		return error_host(err, "look at /proc/sys");
	if (roots.st_uid != identity->uid || identity->uid == LAYOUT_NOBODY)
		return 0;
	error_set(err, ERROR_HOST,
	          "the caller is the host's root, in a user namespace with no other id");
	return error_hint(err, "run agentrun outside that namespace, or as an ordinary user");
}

int idmap_choose(struct host_identity *identity, struct error *err) {
	return choose((unsigned)getpid(), identity, err);
}

int idmap_choose_lasting(struct host_identity *identity, struct error *err) {
	enum { LASTING_IDS = 1 << 27 };
	unsigned noise = 0;
	if (getrandom(&noise, sizeof noise, GRND_INSECURE) < 0)
		return error_host(err, "choose the session's user");
	return choose(PID_LIMIT + noise % LASTING_IDS, identity, err);
}

/* `more` holds further lines for both maps. */
static int write_maps(pid_t init, const struct host_identity *identity, const char *more,
                      struct error *err) {
	auto_free char *path = xasprintf("/proc/%d", init);
	auto_close int process = open(path, O_PATH | O_CLOEXEC);
	/* The kernel refuses an unprivileged gid_map until setgroups is denied, because shedding a
	 * group would open any file whose mode shuts that group out. */
	if (process < 0 || (identity->is_callers && file_control(process, "setgroups", "deny") < 0) ||
	    file_control(process, "uid_map", "%d %u 1\n%s", LAYOUT_ID, identity->uid, more) < 0 ||
	    file_control(process, "gid_map", "%d %u 1\n%s", LAYOUT_ID, identity->gid, more) < 0)
		return error_host(err, "map the sandbox's user");
	return 0;
}

int idmap_write(pid_t init, const struct host_identity *identity, struct error *err) {
	return write_maps(init, identity, "", err);
}

static bool has_spare_id(const struct host_identity *identity) {
	return !identity->is_callers && identity->uid >= FIRST_SPARE_ID;
}

int idmap_write_template(pid_t init, const struct host_identity *identity, struct error *err) {
	auto_free char *runs = xasprintf("%d %d %d", FIRST_SPARE_ID, FIRST_SPARE_ID, PID_LIMIT);
	return write_maps(init, identity, has_spare_id(identity) ? runs : "", err);
}

int idmap_write_nested(pid_t init, const struct host_identity *identity,
                       const struct host_identity *outer, struct error *err) {
	const struct host_identity shared = { LAYOUT_ID, LAYOUT_ID, identity->is_callers };
	return write_maps(init, identity->uid == outer->uid ? &shared : identity, "", err);
}

/* What idmap_restore puts back. The kernel clears the last two when the fsuid changes. */
static struct {
	mode_t umask;
	pid_t parent;
	int death_signal;
	int dumpable; /* A later init inherits it, and without it only CAP_SYS_PTRACE can map that. */
} callers;

void idmap_act_as_sandbox(const struct host_identity *identity) {
	callers.umask = umask(022);
	if (identity->is_callers)
		return;
	callers.parent = getppid();
	callers.dumpable = prctl(PR_GET_DUMPABLE);
	prctl(PR_GET_PDEATHSIG, &callers.death_signal);
	setfsuid(identity->uid);
	setfsgid(identity->gid);
}

int idmap_own_new_files(const struct host_identity *identity, struct error *err) {
	/* setfsuid(2) clears root's file capabilities, such as CAP_DAC_OVERRIDE, so they are saved and
	 * restored. */
	const int noted = identity->is_callers ? 0 : capng_get_caps_process();
	idmap_act_as_sandbox(identity);
	if (identity->is_callers || (noted == 0 && capng_apply(CAPNG_SELECT_CAPS) == 0))
		return 0;
	idmap_restore(identity);
	return error_host(err, "make files for the sandbox's user");
}

void idmap_restore(const struct host_identity *identity) {
	umask(callers.umask);
	if (identity->is_callers)
		return;
	setfsuid(geteuid());
	setfsgid(getegid());
	prctl(PR_SET_DUMPABLE, callers.dumpable);
	if (callers.death_signal != 0 &&
	    (prctl(PR_SET_PDEATHSIG, callers.death_signal) < 0 || getppid() != callers.parent))
		kill(getpid(), callers.death_signal);
}
