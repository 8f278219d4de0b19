#include "init/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Version 1 forbids every rename between folders, which ordinary programs cannot do without. */
enum { OLDEST_ABI = 2 };

/* struct landlock_ruleset_attr as of LANDLOCK_NEWEST_ABI; an older kernel accepts it if the fields
 * that it does not know are zero. */
struct ruleset {
	uint64_t files, network, scopes;
};

static struct ruleset everything_in(int abi, bool has_scopes) {
	const int file_rights = abi >= 5 ? 16 : abi >= 3 ? 15 : 14;
	const uint64_t abstract_sockets_and_signals = 3;
	return (struct ruleset){
		.files = (UINT64_C(1) << file_rights) - 1,
		.scopes = has_scopes && abi >= 6 ? abstract_sockets_and_signals : 0,
	};
}

int landlock_make_ruleset(int abi, bool has_scopes, struct error *err) {
	const struct ruleset handled = everything_in(abi, has_scopes);
	const uint64_t devices = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;
	auto_close int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
	auto_close int root = ruleset < 0 ? -1 : open("/", O_PATH | O_CLOEXEC);
	const struct landlock_path_beneath_attr rule = { handled.files & ~devices, root };
	if (root < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0))
		return error_host(err, "confine the sandbox with Landlock");
	return take_fd(&ruleset);
}

int landlock_restrict(int ruleset, struct error *err) {
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return error_host(err, "confine the sandbox with Landlock");
	return 0;
}

int landlock_find_abi(int *abi, struct error *err) {
	const long offered =
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	/* Not built, switched off at boot, or hidden by a container's filter. */
	if (offered < 0 && errno != ENOSYS && errno != EOPNOTSUPP && errno != EPERM)
		return error_host(err, "ask for Landlock's version");
	*abi = offered < OLDEST_ABI            ? 0
	       : offered > LANDLOCK_NEWEST_ABI ? LANDLOCK_NEWEST_ABI
	                                       : (int)offered;
	return 0;
}

int landlock_confine(int *abi, struct error *err) {
	if (landlock_find_abi(abi, err) < 0)
		return -1;
	if (*abi == 0)
		return 0;
	auto_close int ruleset = landlock_make_ruleset(*abi, true, err);
	return ruleset < 0 ? -1 : landlock_restrict(ruleset, err);
}
