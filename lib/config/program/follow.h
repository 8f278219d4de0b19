/* follow.h: grants what one program of the host needs to run, by following its symlinks, #! line
 * and pyvenv.cfg. toolchain.h chooses the programs. Runs in: the supervisor, and executes nothing.
 */
#pragma once

#include "config/request.h"

#define NIX_STORE "/nix/store"

/* Who asked for what is being followed. */
enum asker { ASKER_CALLER, ASKER_NOBODY, ASKER_VENV };

struct search {
	struct request *request;
	enum asker asker;
	char *folder; /* where version files are looked for */
	struct strlist bins;
	int steps_left; /* bounds the search, since symlinks and #! lines can form loops */
};

/* Returns whether the file at the absolute `path` will be visible in the sandbox. */
bool follow_path(struct search *search, const char *path, bool is_trusted);
/* *found stays NULL if the host has no such command, or if it may not be granted. */
int follow_command(struct search *search, const char *name, bool is_trusted, char **found,
                   struct error *err);
/* Grants `path` alone, unless it is visible already. */
void follow_grant(struct request *request, const char *path);

bool follow_is_in_base(const char *path);
bool follow_is_in_workspace(const struct request *request, const char *path);
bool follow_is_visible(const struct request *request, const char *path);
/* The folder's position on the caller's PATH, from 1. One that a shim led to is not on it: 0. */
size_t follow_rank_of(const char *bin);
