#include "config/workspace/workspace.h"

#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/workspace/git_setup.h"
#include "config/workspace/masks.h"
#include "spec/layout.h"

static char *resolve(const char *option, const char *path, struct stat *info, struct error *err) {
	char *real = realpath(path, NULL);
	if (real && stat(real, info) == 0 &&
	    access(real, S_ISDIR(info->st_mode) ? R_OK | X_OK : R_OK) == 0)
		return real;
	error_errno(err, ERROR_USAGE, "use %s %s", option, path);
	error_hint(err, "name a file or folder that exists and that you can read");
	free(real);
	return NULL;
}

static int check_place(const char *option, const char *target, struct error *err) {
	if (!text_has_word("/ /usr /etc /dev /run", " ", target) && !path_is_within("/proc", target) &&
	    !path_is_within("/sys", target))
		return 0;
	error_set(err, ERROR_USAGE, "%s cannot take the place of the sandbox's own %.300s", option,
	          target);
	return error_hint(err,
	                  "name something in it, or for --ro another place, as in --ro PATH:/mnt/NAME");
}

/* The caller, and the files that its tools wrote, may know the workspace by a path with a symlink.
 */
static void grant_other_name(struct request *request) {
	static const char *const fixed[] = { LAYOUT_SYSTEM_TREES, "/dev", "/etc", "/proc", "/sys" };
	auto_free char *here = get_current_dir_name() ?: xstrdup("/");
	auto_free char *named = path_absolute(here, request->workspace), *real = realpath(named, NULL);
	bool is_wanted = real && text_equal(real, request->workdir) && !path_is_within(real, named) &&
	                 !path_is_within(named, real);
	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		is_wanted &= !path_is_within(fixed[i], named);
	if (is_wanted)
		grants_add(&request->grants, GRANT_LINK, real, named);
}

static int prepare_folder(struct request *request, struct error *err) {
	struct stat info;
	request->workdir = resolve("-w", request->workspace, &info, err);
	if (!request->workdir)
		return -1;
	if (!S_ISDIR(info.st_mode)) {
		error_set(err, ERROR_USAGE, "-w %.400s is not a folder", request->workspace);
		return error_hint(err, "give a single file with --in FILE");
	}
	if (path_is_too_wide(request->workdir)) {
		error_set(err, ERROR_USAGE, "-w %.400s would show a whole home folder", request->workdir);
		return error_hint(err, "name the project's own folder, or give single files with --in");
	}
	if (check_place("-w", request->workdir, err) < 0 || masks_prepare(request, err) < 0)
		return -1;
	grants_add(&request->grants, GRANT_WORKSPACE, request->workdir, request->workdir);
	grant_other_name(request);
	git_setup_prepare(request);
	return 0;
}

/* Parses PATH[:DEST]. If the whole value names an existing file, its colon is part of PATH. */
static int grant_path(struct request *request, enum grant_kind kind, const char *value,
                      struct error *err) {
	const char *option = kind == GRANT_INPUT ? "--in" : "--ro";
	const char *colon = access(value, F_OK) == 0 ? NULL : strrchr(value, ':');
	auto_free char *path = xcheck(strndup(value, colon ? (size_t)(colon - value) : strlen(value)));
	auto_free char *here = xcheck(realpath(".", NULL) ?: xstrdup("/"));
	auto_free char *named = path_absolute(here, path);
	struct stat info;
	auto_free char *source = resolve(option, path, &info, err);
	if (!source)
		return -1;
	if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) {
		error_set(err, ERROR_USAGE, "%s %.400s is neither a regular file nor a folder", option,
		          path);
		return error_hint(err, "a socket or device would lead out; pass a stream with --stdin");
	}
	const char *usual = kind == GRANT_READ_ONLY   ? named
	                    : text_equal(named, here) ? "."
	                                              : basename(named);
	auto_free char *target = path_absolute(request->workdir, colon ? colon + 1 : usual);
	const bool is_workdir = text_equal(target, request->workdir);
	if (kind == GRANT_INPUT &&
	    (!path_is_within(request->workdir, target) || (is_workdir && !S_ISDIR(info.st_mode)))) {
		error_set(err, ERROR_USAGE, "--in %.400s does not name a place in the working directory",
		          value);
		return error_hint(err, "write --in PATH:NAME with a relative NAME, or use --ro PATH:DEST");
	}
	if (kind == GRANT_READ_ONLY && is_workdir) {
		error_set(err, ERROR_USAGE, "--ro %.400s would cover the working directory", value);
		return error_hint(err, "use -w, which never writes to the folder unless you add --apply");
	}
	if (check_place(option, target, err) < 0)
		return -1;
	grants_add(&request->grants, kind, source, target);
	return 0;
}

static int check_needs_workspace(const struct request *request, struct error *err) {
	const char *option = request->applies            ? "--apply"
	                     : request->hidden.count > 0 ? "--hide"
	                     : request->shown.count > 0  ? "--show"
	                     : request->workspace_mode != WORKSPACE_AUTO && !request->base
	                         ? "--workspace-mode"
	                         : NULL;
	if (!option)
		return 0;
	error_set(err, ERROR_USAGE, "%s needs a workspace", option);
	return error_hint(err, "add -w DIR; without one, --out DIR copies new files out");
}

/* A session that starts in a folder of its image, such as /testbed, takes that as its workspace. */
static int prepare_image_folder(struct request *request, struct error *err) {
	auto_free char *path = path_absolute(LAYOUT_WORKDIR, request->cwd);
	auto_close int root = open(request->base, O_PATH | O_CLOEXEC);
	auto_close int folder = beneath_open(root, path + 1, O_PATH | O_DIRECTORY);
	if (path_is_within(LAYOUT_WORKDIR, path) || path_is_within(LAYOUT_HOME, path) ||
	    path_is_within("/tmp", path))
		return 0;
	if (folder < 0) {
		error_errno(err, ERROR_USAGE, "open %s in the --rootfs", path);
		return error_hint(err, "give -C the real path of a folder in it, with no link on the way");
	}
	request->workdir = xstrdup(path);
	return check_place("-C", path, err);
}

/* A one-shot run works in its image's own folder as in a workspace, unless -C leads elsewhere. */
static void take_images_folder(struct request *request) {
	auto_free char *path = path_absolute("/", request->image.workdir);
	auto_free char *start = path_absolute(path, request->cwd ?: ".");
	auto_close int root = open(request->base, O_PATH | O_CLOEXEC);
	auto_close int folder = beneath_open(root, path + 1, O_PATH | O_DIRECTORY);
	if (folder < 0 || !path_is_within(path, start) || text_equal(path, "/tmp") ||
	    check_place("-C", path, &(struct error){ 0 }) < 0)
		return;
	auto_free char *source = xasprintf("%s%s", request->base, path);
	request->workdir = xstrdup(path);
	request->works_in_image = true;
	grants_add(&request->grants, GRANT_WORKSPACE, source, path);
}

void workspace_choose_start(struct request *request) {
	free(request->start_dir);
	request->start_dir = request->cwd ? path_absolute(request->workdir, request->cwd) : NULL;
}

int workspace_prepare(struct request *request, struct error *err) {
	if (request->workspace ? prepare_folder(request, err) < 0
	                       : check_needs_workspace(request, err) < 0)
		return -1;
	if (!request->workdir && request->session.is_started && request->base && request->cwd &&
	    prepare_image_folder(request, err) < 0)
		return -1;
	if (!request->workdir && request->image.workdir && !request->default_policy &&
	    !request->session.is_started)
		take_images_folder(request);
	if (!request->workdir)
		request->workdir = xstrdup(LAYOUT_WORKDIR);
	workspace_choose_start(request);
	for (size_t i = 0; i < request->inputs.count; i++)
		if (grant_path(request, GRANT_INPUT, request->inputs.items[i], err) < 0)
			return -1;
	for (size_t i = 0; i < request->read_only.count; i++)
		if (grant_path(request, GRANT_READ_ONLY, request->read_only.items[i], err) < 0)
			return -1;
	return 0;
}

/* Resolves the path as text and then opens it with RESOLVE_BENEATH, so that the outcome reveals
 * nothing about files outside the workspace. */
static int open_within(const struct request *request) {
	auto_free char *here = realpath(".", NULL) ?: xstrdup("/");
	auto_free char *whole = path_absolute(here, request->file);
	auto_free char *as_given = path_absolute(here, request->workspace);
	const char *path = path_beneath(request->workdir, whole) ?: path_beneath(as_given, whole);
	auto_close int top = open(request->workdir, O_PATH | O_CLOEXEC);
	const struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		                          .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS };
	return path ? (int)syscall(SYS_openat2, top, path, &how, sizeof how) : -1;
}

int workspace_open_file(struct request *request, struct error *err) {
	auto_close int fd = request->workspace ? open_within(request) : -1;
	auto_free char *link = xasprintf("/proc/self/fd/%d", fd);
	auto_free char *real = realpath(link, NULL);
	const char *path = real ? path_beneath(request->workdir, real) : NULL;
	struct stat info;
	if (!path || path_is_within_any(&request->masks, path) || fstat(fd, &info) < 0 ||
	    !S_ISREG(info.st_mode)) {
		error_set(err, ERROR_LOCKED,
		          "%.300s is no file of the workspace, as FILE must be after --locked",
		          request->file);
		return error_hint(err, "give the code with -l LANG, on standard input or with -c CODE");
	}
	strlist_add(&request->owned, real);
	request->file = request->owned.items[request->owned.count - 1];
	return take_fd(&fd);
}

/* FILE's path from the top of the workspace, or NULL. The file need not exist on the host. */
static char *relative_file(const struct request *request) {
	auto_free char *here = realpath(".", NULL) ?: xstrdup("/");
	auto_free char *whole = path_absolute(here, request->file);
	auto_free char *as_given = request->workspace ? path_absolute("/", request->workspace) : NULL;
	const char *path =
		as_given ? path_beneath(request->workdir, whole) ?: path_beneath(as_given, whole) : NULL;
	return path ? xstrdup(path) : NULL;
}

bool workspace_has_file(const struct request *request) {
	auto_free char *path = relative_file(request);
	return path != NULL;
}

int workspace_open_in_session(struct request *request, struct error *err) {
	char *path = request->source.path_in_session = relative_file(request);
	const struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		                          .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS };
	auto_close int fd =
		(int)syscall(SYS_openat2, request->session.workspace, path, &how, sizeof how);
	struct stat info;
	if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode))
		return take_fd(&fd);
	error_set(err, ERROR_USAGE, "%.300s is no file of the session's workspace", request->file);
	return error_hint(err, "check the path, which must not be masked or link out of the workspace");
}
