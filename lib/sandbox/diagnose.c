#include "sandbox/diagnose.h"

#include <string.h>

#include "base/io/file.h"

static void explain(struct error *err, const char *cause, const char *fix) {
	const int errnum = err->errnum;
	error_set(err, ERROR_HOST, "%.300s; %s", err->message, cause);
	error_hint(err, "%s", fix);
	err->errnum = errnum;
}

static void explain_exhaustion(const struct host_facts *facts, struct error *err) {
	const char *kind = facts->kind_turned_off;
	if (!kind) {
		explain(
			err, "the limit on namespaces is used up, here or in an outer container",
			"end some sandboxes or containers, or as root raise user.max_user_namespaces and the "
			"other user.max_*_namespaces with sysctl");
		return;
	}
	auto_free char *cause =
		xasprintf("%s namespaces are switched off: user.max_%s_namespaces is 0", kind, kind);
	auto_free char *fix = xasprintf("as root: sysctl -w user.max_%s_namespaces=15000", kind);
	explain(err, cause, fix);
}

static void explain_refusal(const struct host_facts *facts, enum stage stage, struct error *err) {
	if (stage == STAGE_PROC)
		explain(err, "parts of /proc are masked by an outer container, so a new one is refused",
		        "start the container with --security-opt systempaths=unconfined (Docker), "
		        "--security-opt unmask=/proc/* (Podman) or procMount: Unmasked (Kubernetes); for "
		        "Kata, see agentrun-isolation(7)");
	else if (stage == STAGE_NAMESPACES && facts->unprivileged_userns_off && !facts->is_root)
		explain(err, "user namespaces are switched off for ordinary users",
		        "as root: sysctl -w kernel.unprivileged_userns_clone=1");
	else if (stage == STAGE_NAMESPACES && facts->has_seccomp_filter)
		explain(err, "a seccomp profile, such as a container's, forbids it",
		        "allow clone, unshare, setns, mount, umount2, mount_setattr, pivot_root, "
		        "sethostname and setdomainname in that profile; "
		        "--security-opt seccomp=unconfined is the broad way");
	else if (facts->apparmor_confines)
		explain(err, "the AppArmor profile that agentrun runs under forbids it",
		        "allow userns, mount and pivot_root in that profile; for a container, "
		        "--security-opt apparmor=unconfined is the broad way");
	else if (facts->apparmor_restricts && !facts->is_root)
		explain(err, "AppArmor allows user namespaces only to programs that have a profile",
		        "as root, for this binary alone: agentrun doctor --apparmor-profile > "
		        "/etc/apparmor.d/agentrun && apparmor_parser -r /etc/apparmor.d/agentrun");
	else if (stage == STAGE_IDENTITY && facts->is_root)
		explain(err, "root needs CAP_SETUID and CAP_SETGID to give the sandbox another id",
		        "grant those two, or run agentrun as an ordinary user");
	else if (facts->has_seccomp_filter)
		explain(err, "a seccomp profile, such as a container's, may forbid it",
		        "allow mount, umount2, mount_setattr, pivot_root and seccomp in that profile");
	else
		explain(err, "a chroot or a security module forbids it",
		        "run agentrun outside the chroot, or look for a denial in the kernel's log");
}

void diagnose_explain(const struct host_facts *facts, enum stage stage, struct error *err) {
	const int errnum = err->errnum;
	if (errnum == EMFILE)
		explain(err, "the caller's limit on open files is too low",
		        "allow at least 32, as in ulimit -n 1024");
	else if (err->hint[0] != '\0')
		return;
	else if (errnum == ENOSPC && stage != STAGE_MOUNTS && stage != STAGE_FILTER)
		explain_exhaustion(facts, err);
	else if ((errnum == EPERM || errnum == EACCES) && stage != STAGE_OTHER)
		explain_refusal(facts, stage, err);
	else if (errnum == EAGAIN)
		explain(err, "the caller may start no more processes",
		        "end some, or raise ulimit -u or the pids.max of the caller's cgroup");
	else if (errnum == ENODEV && stage == STAGE_MOUNTS)
		explain(err, "the kernel lacks that file system", "as root: modprobe overlay");
	else if (errnum == ENOSYS || (errnum == EINVAL && stage == STAGE_NAMESPACES))
		explain(err, "the kernel lacks that feature",
		        "use Linux 5.15 or later, built with namespaces, seccomp and overlayfs");
	else
		error_hint(err, "agentrun doctor shows what this host can enforce");
}

static const char *find_kind_turned_off(void) {
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		auto_free char *path = xasprintf("/proc/sys/user/max_%s_namespaces", kinds[i]);
		if (file_field(AT_FDCWD, path, "") == 0)
			return kinds[i];
	}
	return NULL;
}

void diagnose_failure(enum stage stage, struct error *err) {
	if (err->code != ERROR_HOST)
		return;
	auto_buffer struct buffer profile = { 0 };
	file_load(AT_FDCWD, "/proc/self/attr/current", &profile);
	const struct host_facts facts = {
		.is_root = geteuid() == 0,
		.unprivileged_userns_off =
			file_field(AT_FDCWD, "/proc/sys/kernel/unprivileged_userns_clone", "") == 0,
		.apparmor_restricts =
			file_field(AT_FDCWD, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "") == 1,
		.apparmor_confines = strstr(profile.data, "(enforce)") != NULL,
		.has_seccomp_filter = file_field(AT_FDCWD, "/proc/self/status", "Seccomp:") > 0,
		.kind_turned_off = find_kind_turned_off(),
	};
	diagnose_explain(&facts, stage, err);
}
