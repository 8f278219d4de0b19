#include "service/session/advice.h"

#include <string.h>

#include "base/text/text.h"
#include "files/git/gitdir.h"
#include "files/git/host_git.h"

/* The host's objects are pulled whatever else conflicts, so the session can name its commit. */
static char *advice_for_git(const struct session *session) {
	const char *name = session->store->name;
	auto_buffer struct buffer head = { 0 };
	host_git_run(session->files.host.path, "rev-parse --verify -q HEAD", -1, 100, &head);
	const int length = (int)strspn(buffer_text(&head), "0123456789abcdef");
	return xasprintf("the two repositories have diverged; to keep the commits of both, run git "
	                 "rebase --autostash %.*s in the session and then agentrun session apply %s "
	                 "--force .git; to keep only the host's, run agentrun session revert %s .git",
	                 length, buffer_text(&head), name, name);
}

char *advice_for_conflict(const struct session *session, const char *path) {
	const char *name = session->store->name;
	if (text_starts_with(path, ".git/") &&
	    gitdir_classify(&session->files.host, path).role == GITDIR_DATA)
		return advice_for_git(session);
	return xasprintf(
		"both versions are kept; take the session's with agentrun session apply %s --force "
		"PATH, or the host's with agentrun session revert %s PATH",
		name, name);
}

/* A one-shot run's hint names options, and only --trust can be added to a session. */
int advice_for_held(const struct session *session, struct error *err) {
	const struct error cause = *err;
	const char *name = session->store->name, *options = strstr(cause.hint, "--trust");
	if (options && !strstr(cause.hint, "--show"))
		return error_hint(err,
		                  "the changes stay in the session; take that git command back there, or, "
		                  "once you have read what is held, run agentrun session apply %s %.300s",
		                  name, options);
	return error_hint(err,
	                  "the changes stay in the session; take that git command back there, or with "
	                  "agentrun session revert %s .git, and run it on the host",
	                  name);
}
