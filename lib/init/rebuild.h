/* rebuild.h: makes a folder of an overlay's lower layer renameable, by building it anew in the
 * upper one. An unprivileged overlay would answer EXDEV. Runs in: init, with no more rights than
 * the program, while the supervisor keeps the program's threads stopped. */
#pragma once

#include <stdbool.h>

/* If the rebuild is not possible, the folder stays as it was and the result is still true. Returns
 * false only if it failed halfway, leaving files missing or under another name. */
bool rebuild_folder(int parent, const char *name);
