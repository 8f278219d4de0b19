#include "config/program/rootfs.h"

#include <fcntl.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/workspace/workspace.h"

static int refuse_folder(const char *path, struct error *err) {
	error_errno(err, ERROR_USAGE, "use --rootfs %s", path);
	return error_hint(err, "name a folder that holds a root file system; import an archive with "
	                       "agentrun image import");
}

static int check_folder(const char *path, const char *real, struct error *err) {
	auto_close int folder = real ? open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (folder < 0)
		return refuse_folder(path, err);
	if (!path_is_too_wide(real))
		return 0;
	error_set(err, ERROR_USAGE, "--rootfs %.400s would show a whole home folder", real);
	return error_hint(err, "for this host's own system, write --rootfs host");
}

/* Sets the image's environment variables. They override the built-in policy's defaults, but not
 * values from a policy file or an option. */
static void set_variables(struct request *request) {
	const struct strlist *wanted = &request->image.env;
	auto_strlist struct strlist defaults = { 0 };
	if (request->policy.layers[0].builtin)
		json_read_texts(request->policy.layers[0].settings, "env", &defaults);
	for (size_t i = 0; i < wanted->count; i++) {
		const size_t prefix = strcspn(wanted->items[i], "=") + 1;
		/* The image's HOME is ignored, because the program does not run as the image's user. */
		bool is_chosen = text_starts_with(wanted->items[i], "HOME=");
		for (size_t set = 0; set < request->env.count; set++)
			is_chosen |= strncmp(request->env.items[set], wanted->items[i], prefix) == 0 &&
			             !strlist_has(&defaults, request->env.items[set]);
		if (!is_chosen)
			request_set_variable(request, xstrdup(wanted->items[i]));
	}
}

bool rootfs_is_folder(const char *name) {
	return strchr(name, '/') || *name == '.';
}

int rootfs_prepare(struct request *request, struct error *err) {
	const char *name = request->rootfs;
	if (!name || text_equal(name, "host"))
		return 0;
	if (request->tools.count > 0) {
		error_set(err, ERROR_USAGE,
		          "--tool brings programs of the host, which cannot run on another --rootfs");
		return error_hint(
			err,
			"put the tool into the image, or give a static one with --ro FILE:/usr/local/bin/NAME");
	}
	const bool is_folder = rootfs_is_folder(name);
	if (!is_folder && store_open(name, &request->image, err) < 0)
		return -1;
	const char *path = is_folder ? name : request->image.root;
	request->base = realpath(path, NULL);
	if (check_folder(path, request->base, err) < 0)
		return -1;
	grants_add(&request->grants, GRANT_BASE, request->base, "/");
	set_variables(request);
	return 0;
}

bool rootfs_has_program(const struct request *request, const char *path) {
	auto_close int root = open(request->base ?: "/", O_PATH | O_CLOEXEC);
	auto_close int file = beneath_open_as_root(root, path, O_PATH);
	struct stat info;
	return fstat(file, &info) == 0 && S_ISREG(info.st_mode) && (info.st_mode & S_IXUSR);
}

char *rootfs_describe(const struct request *request) {
	if (*request->image.digest.hex)
		return xasprintf("%s@sha256:%s", request->image.name, request->image.digest.hex);
	return xstrdup(request->base ?: request->rootfs ?: "host");
}
