/* lost_writes.h: looks for a file that the program wrote where nothing is kept, and that it may
 * have meant to keep. Runs in: the supervisor, on a hostile tree, after the program has ended. */
#pragma once

#include "spec/sandbox_spec.h"

/* Leaves `path` alone if a short search finds none. */
void lost_writes_find(int scratch, const struct sandbox_spec *spec, char *path, size_t size);
