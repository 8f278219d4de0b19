/* renames.h: spots the renaming of a folder that an overlay would refuse, so that init can rebuild
 * it first. Runs in: the supervisor. The path comes from the program's memory and may change, which
 * is harmless: the policy allows the call, and init has only the program's rights. */
#pragma once

#include <linux/seccomp.h>

#include "sandbox/files/run_files.h"
#include "spec/protocol.h"

bool renames_is_one(const struct seccomp_data *call);
/* If the call renames something in an overlay, opens the folder that holds it and gives its name in
 * `message`. Otherwise returns -1. */
int renames_find_source(const struct seccomp_notif *call, struct message *message);
/* If `name` is a folder that needs rebuilding, returns its path in the sandbox, which the caller
 * frees; otherwise NULL. Also registers a workspace file or folder with the move tracker. */
char *renames_examine(int parent, const char *name, struct run_files *files);
