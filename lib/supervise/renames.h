/* renames.h: spots the renaming of a folder that an overlay would refuse, so that init can rebuild
 * it first. Runs in: the supervisor. The path comes from the program's memory and may change, which
 * is harmless: the policy allows the call, and init has only the program's rights. */
#pragma once

#include <linux/seccomp.h>

#include "git/worktree.h"
#include "sandbox/channel.h"

bool renames_is_one(const struct seccomp_data *call);
/* If the call renames a folder of an overlay, opens the folder that holds it and gives its name in
 * `message`. Otherwise returns -1. */
int renames_find_folder(const struct seccomp_notif *call, struct message *message);
/* That folder's path inside, which the caller frees; or NULL if the program made the folder itself,
 * so that the overlay can rename it. */
char *renames_path_to_rebuild(int parent, const char *name, const struct worktree *workspace);
