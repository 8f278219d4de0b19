/* settings.h: the part of the caller's git configuration that goes into a sandbox: who commits,
 * what is ignored, and how files are converted. Credentials, helpers, remotes and hooks stay out.
 * Runs in: the supervisor, which asks the host's git, since only git knows every kind of include.
 */
#pragma once

#include "base/buffer.h"

/* Where the sandbox gets the two files; `config` is added to its /etc/gitconfig. */
#define GIT_SETTINGS_IGNORE "/etc/agentrun/gitignore"
#define GIT_SETTINGS_ATTRIBUTES "/etc/agentrun/gitattributes"

struct git_settings {
	struct buffer config, ignore, attributes;
	bool has_filters;
	bool is_unread; /* the host has git, but `git config` failed or timed out */
};

/* `folder` is the workspace, whose own configuration may be hostile. */
void git_settings_load(const char *folder, struct git_settings *into);
void git_settings_free(struct git_settings *settings);
