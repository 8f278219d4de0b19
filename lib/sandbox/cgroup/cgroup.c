#include "sandbox/cgroup/cgroup.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "spec/sandbox_spec.h"

#define PREFIX "agentrun-"
enum { ID_LENGTH = SANDBOX_ID_LENGTH, CREATE_ATTEMPTS = 100 };

/* Set once in a server, and inherited by its workers. */
static struct cgroup server_cgroup;
static bool is_serving;

/* The first controller that uses the same cgroup folder as `controller`; possibly itself. */
static enum controller owner_of(const struct cgroup *cgroup, enum controller controller) {
	char *const *path = cgroup->parents.path;
	enum controller first = 0;
	while (!path[first] || !text_equal(path[first], path[controller]))
		first++;
	return first;
}

static bool has_own_folder(const struct cgroup *cgroup, enum controller controller) {
	return cgroup->parents.path[controller] && owner_of(cgroup, controller) == controller;
}

static char *folder_of(const struct cgroup *cgroup, enum controller controller) {
	return xasprintf("%s/%s", cgroup->parents.path[controller], cgroup->name);
}

/* Creates and locks a cgroup. It retries because, until the lock is held, another run may take the
 * cgroup for an orphan and remove it. */
static int create_locked(const char *folder) {
	for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
		if (mkdir(folder, 0755) < 0 && errno != EEXIST)
			return -1;
		auto_close int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0 &&
		    faccessat(dir, "cgroup.procs", F_OK, 0) == 0)
			return take_fd(&dir);
		if (errno == EWOULDBLOCK)
			usleep(10000);
		else if (errno != ENOENT && errno != ENODEV)
			return -1;
	}
	return -1;
}

int cgroup_create(struct cgroup *cgroup, const char *wanted, const char *id, struct error *err) {
	snprintf(cgroup->name, sizeof cgroup->name, PREFIX "%s", id);
	if (is_serving)
		cgroup->parents.why_not = server_cgroup.parents.why_not;
	else if (cgroup_find(cgroup->is_v2, wanted, &cgroup->parents, err) < 0)
		return -1;
	for (enum controller i = 0; i < CG_COUNT; i++) {
		if (server_cgroup.parents.path[i])
			cgroup->parents.path[i] = xstrdup(server_cgroup.parents.path[i]);
		if (!cgroup->parents.path[i])
			continue;
		if (!has_own_folder(cgroup, i)) {
			cgroup->dir[i] = cgroup->dir[owner_of(cgroup, i)];
			continue;
		}
		auto_free char *folder = folder_of(cgroup, i);
		cgroup->dir[i] = create_locked(folder);
		if (cgroup->dir[i] < 0) {
			error_host(err, "make a cgroup in %s", cgroup->parents.path[i]);
			return error_hint(err, "name another parent with --cgroup PATH, or use the watchdog "
			                       "with --cgroup none");
		}
	}
	return 0;
}

void cgroup_describe(const struct cgroup *cgroup, struct enforcement *enforced) {
	const enum mechanism own = cgroup->is_v2 ? BY_CGROUP2 : BY_CGROUP1;
	enforced->memory = cgroup->dir[CG_MEMORY] >= 0 ? own : BY_WATCHDOG;
	enforced->pids = cgroup->dir[CG_PIDS] >= 0 ? own : BY_RLIMIT;
	enforced->cpu = cgroup->dir[CG_CPU] >= 0 ? own : BY_WATCHDOG;
	enforced->cpu_time = cgroup->dir[CG_CPUACCT] >= 0 ? own : BY_WATCHDOG;
	enforced->why_no_cgroup = cgroup->parents.why_not;
}

int cgroup_open_entries(const struct cgroup *cgroup, struct fd_list *tasks, struct error *err) {
	_Static_assert((int)CG_COUNT <= (int)FD_LIST_MAX, "one message carries them all");
	for (enum controller i = 0; i < CG_COUNT; i++) {
		if (!has_own_folder(cgroup, i))
			continue;
		const int fd =
			openat(cgroup->dir[i], cgroup->is_v2 ? "cgroup.procs" : "tasks", O_WRONLY | O_CLOEXEC);
		if (fd < 0)
			return error_host(err, "open the run's cgroup in %s", cgroup->parents.path[i]);
		tasks->fds[tasks->count++] = fd;
	}
	return 0;
}

/* Matches only names that cgroup_create makes, never a user's own cgroup such as
 * "agentrun-jobs". */
static bool is_run_name(const char *name) {
	return text_starts_with(name, PREFIX) && strlen(name) == strlen(PREFIX) + ID_LENGTH &&
	       strspn(name + strlen(PREFIX), "0123456789abcdef") == ID_LENGTH;
}

static void remove_orphans(const struct cgroup *cgroup) {
	for (enum controller i = 0; i < CG_COUNT; i++) {
		auto_closedir DIR *parent =
			has_own_folder(cgroup, i) ? opendir(cgroup->parents.path[i]) : NULL;
		for (const struct dirent *entry; parent && (entry = file_next_entry(parent));) {
			if (!is_run_name(entry->d_name) || text_equal(entry->d_name, cgroup->name))
				continue;
			auto_close int dir = openat(dirfd(parent), entry->d_name, O_RDONLY | O_CLOEXEC);
			if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0)
				unlinkat(dirfd(parent), entry->d_name, AT_REMOVEDIR);
		}
	}
}

void cgroup_sweep(const struct cgroup *cgroup) {
	if (!is_serving)
		remove_orphans(cgroup);
}

int cgroup_start_serving(const char *wanted, struct error *err) {
	if (is_serving)
		return 0;
	if (cgroup_find_version(&server_cgroup.is_v2, err) < 0 ||
	    cgroup_find(server_cgroup.is_v2, wanted, &server_cgroup.parents, err) < 0)
		return -1;
	is_serving = true;
	remove_orphans(&server_cgroup);
	return 0;
}

void cgroup_stop_serving(void) {
	remove_orphans(&server_cgroup);
	cgroup_parents_free(&server_cgroup.parents);
	is_serving = false;
}

void cgroup_remove(struct cgroup *cgroup) {
	for (enum controller i = 0; i < CG_COUNT; i++) {
		if (has_own_folder(cgroup, i)) {
			auto_free char *folder = folder_of(cgroup, i);
			rmdir(folder); /* If this fails, a later cgroup_sweep removes it. */
			drop_fd(&cgroup->dir[i]);
		}
		cgroup->dir[i] = -1;
	}
	cgroup_parents_free(&cgroup->parents);
}
