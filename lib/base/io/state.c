#include "base/io/state.h"

#include "base/io/file.h"

char *state_path(void) {
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	if (state && *state == '/')
		return xasprintf("%s/agentrun", state);
	return home && *home == '/' ? xasprintf("%s/.local/state/agentrun", home) : NULL;
}

int state_open(const char *name, bool makes, struct error *err) {
	auto_free char *top = state_path();
	if (!top) {
		errno = ENOENT;
		return error_errno(err, ERROR_IO, "find the state folder from XDG_STATE_HOME or HOME");
	}
	auto_free char *path = xasprintf("%s/%s", top, name);
	const mode_t callers_umask = umask(077);
	const int made = makes ? file_make_folder(AT_FDCWD, path) : 0;
	umask(callers_umask);
	auto_close int store = made < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat info;
	if (store < 0 || fstat(store, &info) < 0)
		return error_errno(err, ERROR_IO, "open %s", path);
	if (info.st_uid != geteuid())
		return error_set(err, ERROR_IO, "%.400s belongs to another user", path);
	if ((info.st_mode & (S_IRWXG | S_IRWXO)) && fchmod(store, S_IRWXU) < 0)
		return error_errno(err, ERROR_IO, "make %s private", path);
	return take_fd(&store);
}
