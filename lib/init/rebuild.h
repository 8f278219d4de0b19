/* rebuild.h: makes a folder of an overlay's lower layer renameable, by building it anew in the
 * upper one. An unprivileged overlay would answer EXDEV. Runs in: init, with no more rights than
 * the program, while the supervisor holds the program's threads still. */
#pragma once

#include <stdbool.h>

/* If it cannot be done, the folder stays as it was. False if even that failed, and files are now
 * missing from it or lie under another name. */
bool rebuild_folder(int parent, const char *name);
