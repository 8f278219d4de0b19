/* grants.h: the parts of the host that a run was given, beyond the base system. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/strlist.h"

enum { GRANTS_MAX = 128 };

enum grant_kind {
	GRANT_WORKSPACE,
	GRANT_INPUT,
	GRANT_READ_ONLY,
	GRANT_TOOL,
	GRANT_LINK, /* a symlink on the way to a tool */
	GRANT_GIT,  /* the repository of a workspace that is a git worktree */
	GRANT_BASE, /* the folder of --rootfs */
};

struct grant {
	enum grant_kind kind;
	char *source;         /* on the host, with no link in it; for GRANT_LINK, the link's target */
	char *target;         /* inside, absolute */
	struct strlist masks; /* paths in it to hide; for a workspace, see spec_masks */
};

struct grants {
	struct grant *items;
	size_t count;
};

/* Inserts in path order, so that a folder comes before the grants mounted in it. The returned
 * pointer is valid until the next call. */
struct grant *grants_add(struct grants *grants, enum grant_kind kind, const char *source,
                         const char *target);
/* Whether a grant makes the host's `path` visible at the same path in the sandbox. */
bool grants_show(const struct grants *grants, const char *path);
void grants_free(struct grants *grants);
