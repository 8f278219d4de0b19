/* toolchain.h: makes the command, the usual tools and each --tool resolve in the sandbox to the
 * same program as in the caller's shell. Runs in: the supervisor, and executes nothing. The
 * caller's PATH is trusted. A symlink, #! line or pyvenv.cfg from the workspace or the code is not:
 * what it names is mounted only if that matches the policy's toolchains.proofs. */
#pragma once

#include "config/request.h"

/* Adds grants, puts their folders first on the program's PATH, and sets request->command_path. In a
 * locked request the command selects no toolchain, and reveals nothing about those on the host. */
int toolchain_prepare(struct request *request, struct error *err);
/* Adds the usual commands of which the caller has its own, and the prepared `request` has not. */
void toolchain_list_absent(const struct request *request, struct strlist *absent);
/* A hint for the first command that `errors` reports as missing and that is on the caller's PATH,
 * or NULL. The caller frees it. */
char *toolchain_hint(const struct request *request, const char *errors);
