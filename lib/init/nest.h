/* nest.h: readies a process to become an OCI runtime, which makes namespaces of its own.
 * Runs in: init's child, just before execve. Nothing hostile runs yet. */
#pragma once

#include <stdbool.h>

/* Returns -1 with errno set. */
int nest_prepare(bool is_gvisor);
