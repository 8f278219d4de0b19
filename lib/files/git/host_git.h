/* host_git.h: asks the caller's own git about a folder of the host. Runs in: the supervisor. */
#pragma once

#include "base/buffer.h"

/* Runs `git -C folder ARGUMENTS`, whose words are separated by spaces, and appends up to about
 * `limit` bytes of its output. `input` may be -1. Returns whether it succeeded; a host with no git
 * counts as a success with no output. Use it only for commands that run nothing of the
 * repository's. */
bool host_git_run(const char *folder, const char *arguments, int input, size_t limit,
                  struct buffer *output);
