#include "sandbox/cgroup/cgroup_find.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "sandbox/cgroup/scope.h"
#include "sandbox/mountinfo.h"

#define DELEGATION_HINT \
	"log in through systemd, or pass --cgroup PATH with a cgroup v2 folder that is delegated to " \
	"you, holds no process itself, and shares a folder that you own with agentrun's own cgroup"

static const char *const controller_names[CG_COUNT] = { "memory", "pids", "cpu", "cpuacct" };

/* A line of /proc/PID/cgroup is ID:CONTROLLERS:PATH, with no controllers for v2. */
static char *member_path(const char *membership, const char *controller) {
	auto_strlist struct strlist lines = { 0 };
	strlist_split(&lines, membership, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		char *controllers = strchr(lines.items[i], ':');
		char *path = controllers ? strchr(++controllers, ':') : NULL;
		if (!path)
			continue;
		*path++ = '\0';
		if (controller ? text_has_word(controllers, ",", controller) : *controllers == '\0')
			return xstrdup(path);
	}
	return NULL;
}

/* What follows `folder` in `path`, or NULL if the path lies elsewhere. */
static const char *beneath(const char *folder, const char *path) {
	if (!path_is_within(folder, path))
		return NULL;
	path += text_equal(folder, "/") ? 0 : strlen(folder);
	return text_equal(path, "/") ? "" : path;
}

/* The last matching mount wins, as it covers earlier ones. For speed, only cgroup lines are
 * parsed. */
static char *mounted_folder(const char *mountinfo, const char *controller, const char *path) {
	const char *marker = controller ? " - cgroup " : " - cgroup2 ";
	char *folder = NULL;
	struct mount_line line = { 0 };
	for (const char *next = mountinfo, *hit; (hit = strstr(next, marker));) {
		const char *start = memrchr(next, '\n', (size_t)(hit - next));
		next = start ? start + 1 : next;
		if (!mountinfo_next(&next, &line) ||
		    (controller && !text_has_word(line.options, ",", controller)))
			continue;
		const char *rest = beneath(line.root, path);
		if (!rest || text_has_word(rest, "/", ".."))
			continue;
		free(folder);
		folder = xasprintf("%s%s", line.mount_point, rest);
	}
	strlist_free(&line.fields);
	return folder;
}

char *cgroup_find_folder(const char *mountinfo, const char *membership, const char *controller) {
	auto_free char *path = member_path(membership, controller);
	return path ? mounted_folder(mountinfo, controller, path) : NULL;
}

static int load_membership(struct buffer *membership, struct error *err) {
	if (file_load(AT_FDCWD, "/proc/self/cgroup", membership) < 0 && errno != ENOENT)
		return error_host(err, "read /proc/self/cgroup");
	return 0;
}

int cgroup_find_version(bool *is_v2, struct error *err) {
	auto_buffer struct buffer membership = { 0 };
	if (load_membership(&membership, err) < 0)
		return -1;
	auto_free char *path = member_path(membership.data, "memory");
	*is_v2 = !path;
	return 0;
}

static int check_writable(const char *folder, const char *controller, struct error *err) {
	if (!folder)
		return error_set(err, ERROR_HOST, "no %s cgroup is mounted", controller);
	if (faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) < 0)
		return error_host(err, "make a cgroup in %s", folder);
	return 0;
}

/* On v1, --cgroup is either a folder in one mounted hierarchy or a path relative to each hierarchy.
 * Returns the relative path. */
static const char *path_in_hierarchy(const char *mountinfo, const char *wanted) {
	for (enum controller i = 0; i < CG_COUNT; i++) {
		auto_free char *top = mounted_folder(mountinfo, controller_names[i], "/");
		const char *rest = top ? beneath(top, wanted) : NULL;
		if (rest)
			return rest;
	}
	return wanted;
}

static void find_v1(const char *mountinfo, const char *membership, const char *wanted,
                    struct cgroup_parents *parents) {
	for (enum controller i = 0; i < CG_COUNT; i++) {
		const char *name = controller_names[i];
		char *folder = wanted
		                   ? mounted_folder(mountinfo, name, path_in_hierarchy(mountinfo, wanted))
		                   : cgroup_find_folder(mountinfo, membership, name);
		struct error why_not;
		if (check_writable(folder, name, &why_not) == 0) {
			parents->path[i] = folder;
			continue;
		}
		free(folder);
		error_hint(&why_not, "this host has cgroup v1: run as root, or pass --cgroup /NAME with a "
		                     "cgroup of yours in the memory, pids, cpu and cpuacct hierarchies");
		if (parents->why_not.code == ERROR_NONE)
			parents->why_not = why_not;
	}
}

/* A child cgroup gets a controller only if its parent lists it in cgroup.subtree_control. */
static int use_v2(const char *folder, bool may_enable, struct cgroup_parents *parents,
                  struct error *err) {
	auto_buffer struct buffer available = { 0 }, enabled = { 0 };
	struct statfs kind;
	if (check_writable(folder, "v2", err) < 0)
		return -1;
	auto_close int dir = open(folder, O_PATH | O_CLOEXEC);
	if (dir >= 0 && fstatfs(dir, &kind) == 0 && kind.f_type != CGROUP2_SUPER_MAGIC)
		return error_set(err, ERROR_HOST, "%.400s is not a cgroup", folder);
	if (dir < 0 || file_load(dir, "cgroup.controllers", &available) < 0 ||
	    file_load(dir, "cgroup.subtree_control", &enabled) < 0)
		return error_host(err, "read the controllers of %s", folder);
	for (enum controller i = 0; i < CG_CPUACCT; i++) {
		const char *name = controller_names[i];
		const bool is_on = text_has_word(enabled.data, " \n", name);
		if (!is_on && !(may_enable && text_has_word(available.data, " \n", name))) {
			error_set(err, ERROR_HOST, "the cgroup %.400s gives its children no %s controller",
			          folder, name);
			if (i == CG_MEMORY)
				return -1;
			error_hint(err,
			           "delegate it, with systemd as Delegate=cpu memory pids in user@.service");
			parents->why_not = *err;
			continue;
		}
		if (!is_on && file_control(dir, "cgroup.subtree_control", "+%s", name) < 0)
			return error_host(err, "enable the %s controller in %s", name, folder);
		parents->path[i] = xstrdup(folder);
	}
	parents->path[CG_CPUACCT] = xstrdup(folder);
	return 0;
}

/* A v2 cgroup that contains a process cannot enable controllers for its children, so the supervisor
 * moves itself into a leaf of the scope. */
static int use_scope(const char *mountinfo, struct cgroup_parents *parents, struct error *err) {
	auto_buffer struct buffer membership = { 0 };
	auto_free char *unit = scope_enter(err);
	if (!unit || load_membership(&membership, err) < 0)
		return -1;
	auto_free char *folder = cgroup_find_folder(mountinfo, membership.data, NULL);
	if (!folder || !text_ends_with(folder, unit))
		return error_set(err, ERROR_HOST, "systemd did not move agentrun into %s", unit);
	auto_free char *leaf = xasprintf("%s/supervisor", folder);
	auto_free char *members = xasprintf("%s/cgroup.procs", leaf);
	if (file_make_folder(AT_FDCWD, leaf) < 0 || file_control(AT_FDCWD, members, "0") < 0)
		return error_host(err, "move into %s", leaf);
	return use_v2(folder, true, parents, err);
}

static void find_v2(const char *mountinfo, const char *membership, const char *wanted,
                    struct cgroup_parents *parents) {
	auto_free char *own = cgroup_find_folder(mountinfo, membership, NULL);
	struct error why_not;
	if (wanted ? use_v2(wanted, true, parents, &why_not) == 0
	           : use_v2(own, false, parents, &why_not) == 0 ||
	                 (own && scope_is_offered() && use_scope(mountinfo, parents, &why_not) == 0))
		return;
	cgroup_parents_free(parents);
	error_hint(&why_not, DELEGATION_HINT);
	parents->why_not = why_not;
}

int cgroup_find(bool is_v2, const char *wanted, struct cgroup_parents *parents, struct error *err) {
	if (wanted && text_equal(wanted, "none")) {
		error_set(&parents->why_not, ERROR_HOST, "--cgroup none turns cgroups off");
		error_hint(&parents->why_not, "leave --cgroup none out");
		return 0;
	}
	if (wanted && wanted[0] != '/') {
		error_set(err, ERROR_USAGE, "--cgroup %.400s is not an absolute path", wanted);
		return error_hint(err, "write --cgroup /sys/fs/cgroup/PATH, or --cgroup none");
	}
	auto_buffer struct buffer mountinfo = { 0 }, membership = { 0 };
	if (file_load(AT_FDCWD, "/proc/self/mountinfo", &mountinfo) < 0)
		return error_host(err, "read /proc/self/mountinfo");
	if (load_membership(&membership, err) < 0)
		return -1;
	(is_v2 ? find_v2 : find_v1)(mountinfo.data, membership.data, wanted, parents);
	if (!wanted || parents->path[CG_MEMORY])
		return 0;
	*err = parents->why_not;
	return -1;
}

void cgroup_parents_free(struct cgroup_parents *parents) {
	for (enum controller i = 0; i < CG_COUNT; i++) {
		free(parents->path[i]);
		parents->path[i] = NULL;
	}
}
