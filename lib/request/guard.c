#include "request/guard.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "files/beneath.h"
#include "request/options.h"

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
	struct stat file, input;
	if (!key)
		return 0;
	if (stat(key, &file) == 0 && fstat(request->stdin_fd, &input) == 0 &&
	    file.st_dev == input.st_dev && file.st_ino == input.st_ino)
		strlist_add(&shown, key);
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

/* A link in the place of one would make the next run read or write something else. */
static void note_named_paths(struct request *request) {
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_strlist struct strlist values = { 0 };
		if (option->path != PATH_NONE && option->path != PATH_IF_SLASH)
			option_values(option, request, &values);
		for (size_t i = 0; i < values.count; i++) {
			char *path = values.items[i], *colon = strrchr(path, ':');
			strlist_adopt(&request->named, resolve(&request->named, path));
			if (colon && option->path == PATH_AND_DEST) {
				*colon = '\0';
				strlist_adopt(&request->named, resolve(&request->named, path));
			}
		}
	}
}

/* Whether any word of a shell command, taken as a path, lies in `written`. */
static bool reaches_into(const char *command, const char *written) {
	auto_strlist struct strlist words = { 0 }, links = { 0 };
	auto_free char *here = realpath(".", NULL);
	auto_free char *quoted = xasprintf("'%s'", written);
	const char *folder = here ?: "/";
	strlist_split(&words, command, " \t\n'\";&|<>()=");
	for (size_t i = 0; i < words.count; i++) {
		if (text_equal(words.items[i], "cd") && words.items[i + 1] && *words.items[i + 1] == '/')
			folder = words.items[++i];
		auto_free char *real = follow(&links, folder, words.items[i], &(int){ LINKS_MAX });
		if (path_is_within(written, real))
			return true;
	}
	return strstr(command, quoted) != NULL;
}

static int check_commands(const struct request *request, struct error *err) {
	auto_strlist struct strlist written = { 0 }, links = { 0 };
	const struct strlist *minted = &request->network_options.minted;
	if (request->is_locked && request->applies && request->workspace)
		strlist_add(&written, request->workdir);
	if (request->is_locked && request->out_path)
		strlist_adopt(&written, resolve(&links, request->out_path));
	for (size_t i = 0; i < minted->count * written.count; i++) {
		const char *folder = written.items[i % written.count];
		if (reaches_into(strchrnul(minted->items[i / written.count], '='), folder)) {
			error_set(err, ERROR_LOCKED,
			          "a --secret-cmd would run in or from %.300s, which the run can change",
			          folder);
			return error_hint(
				err, "keep its script elsewhere, and start the command with cd /FOLDER &&");
		}
	}
	return 0;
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
	if (request->workspace || request->out_path)
		note_named_paths(request);
	if (check_commands(request, err) < 0 ||
	    check_spared(request, "--result", request->result_path, err) < 0)
		return -1;
	return check_spared(request, "--save", request->save_path, err);
}
