/* nest.h: readies a process to become runsc, which makes namespaces of its own.
 * Runs in: init's child, just before execve. Nothing hostile runs yet. */
#pragma once

/* Returns -1 with errno set. */
int nest_prepare(void);
