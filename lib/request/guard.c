#include "request/guard.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "files/beneath.h"

enum { LINKS_MAX = 40 };

/* Adds each link on the way to `path`, since replacing one would change what the path means.
 * Returns where it leads, which need not exist. The caller frees it. */
static char *follow(struct strlist *guarded, const char *folder, const char *path,
                    int *links_left) {
	auto_strlist struct strlist pieces = { 0 };
	char *reached = xstrdup(*path == '/' ? "/" : folder);
	strlist_split(&pieces, path, "/");
	for (size_t i = 0; i < pieces.count; i++) {
		auto_free char *parent = reached;
		char target[PATH_MAX] = "";
		reached = path_absolute(parent, pieces.items[i]);
		if (*links_left > 0 && readlink(reached, target, sizeof target - 1) > 0) {
			--*links_left;
			strlist_adopt(guarded, reached);
			reached = follow(guarded, parent, target, links_left);
		}
	}
	return reached;
}

static char *resolve(struct strlist *links, const char *path) {
	auto_free char *here = realpath(".", NULL);
	return follow(links, here ?: "/", path, &(int){ LINKS_MAX });
}

/* Returns its real path, which the request owns. */
static const char *guard(struct request *request, const char *path) {
	char *real = resolve(&request->guarded, path);
	strlist_adopt(&request->guarded, real);
	return real;
}

static void mask(struct request *request, const char *real) {
	const char *path = request->workspace ? path_beneath(request->workdir, real) : NULL;
	if (path && *path != '\0' && !path_is_within_any(&request->masks, path))
		strlist_add(&request->masks, path);
}

int guard_check_key(const struct request *request, struct error *err) {
	auto_free char *key = request->audit_key ? realpath(request->audit_key, NULL) : NULL;
	auto_strlist struct strlist shown = { 0 };
	if (!key)
		return 0;
	strlist_add(&shown, "/usr");
	policy_collect(&request->policy, "base", "show", &shown);
	for (size_t i = 0; i < request->grants.count; i++)
		if (request->grants.items[i].kind != GRANT_WORKSPACE &&
		    request->grants.items[i].kind != GRANT_LINK)
			strlist_add(&shown, request->grants.items[i].source);
	for (size_t i = 0; i < shown.count; i++) {
		if (path_is_within(shown.items[i], key) ||
		    fnmatch(shown.items[i], key, FNM_LEADING_DIR) == 0) {
			error_set(err, ERROR_USAGE, "the program could read the audit key, through %.300s",
			          shown.items[i]);
			return error_hint(err, "keep the key in a folder that no run is given");
		}
	}
	return 0;
}

static int check_spared(const struct request *request, const char *option, const char *path,
                        struct error *err) {
	auto_strlist struct strlist links = { 0 };
	auto_free char *real = path ? resolve(&links, path) : NULL;
	if (!real || !strlist_has(&request->guarded, real))
		return 0;
	error_set(err, ERROR_USAGE, "%s %.300s would overwrite the run's policy, log or key", option,
	          path);
	return error_hint(err, "name another file");
}

int guard_prepare(struct request *request, struct error *err) {
	for (size_t i = 0; i < request->policy.depth; i++)
		if (request->policy.layers[i].path)
			guard(request, request->policy.layers[i].path);
	if (request->audit_log)
		mask(request, guard(request, request->audit_log));
	if (request->audit_key && !request->audit_log) {
		error_set(err, ERROR_USAGE, "--audit-key has no log to sign");
		return error_hint(err, "add --audit-log FILE");
	}
	if (request->audit_key) {
		auto_free char *public_key = xasprintf("%s.pub", request->audit_key);
		guard(request, public_key);
		mask(request, guard(request, request->audit_key));
	}
	if (check_spared(request, "--result", request->result_path, err) < 0)
		return -1;
	return check_spared(request, "--save", request->save_path, err);
}
