/* toolchain.h: makes the command, and each --tool, mean inside what it means in the caller's shell.
 * Runs in: the supervisor, and runs nothing. The caller's PATH is trusted. A link, a #! line or a
 * pyvenv.cfg of the workspace or the code is not: it earns a mount only of a real toolchain. */
#pragma once

#include "config/request.h"

/* Adds grants, puts their folders first on the program's PATH, and sets request->command_path.
 * In a locked request, the command chooses no toolchain, and nothing is told of the host's. */
int toolchain_prepare(struct request *request, struct error *err);
/* A hint for the first command that `errors` calls missing and the caller's PATH has, or NULL.
 * The caller frees it. */
char *toolchain_hint(const struct request *request, const char *errors);
