#include "sandbox/files/mask_layer.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/io/beneath.h"
#include "files/changes.h"
#include "files/copy.h"
#include "files/credentials.h"

/* Creates a whiteout for the path or, if the host lacks one of its parent folders, for the first
 * missing one. */
static int hide(int top, int host, const char *whole, struct error *err) {
	auto_free char *path = xstrdup(whole);
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		struct stat info, hidden;
		*slash = '\0';
		if (beneath_stat(host, path, &info) < 0 || beneath_stat(top, path, &hidden) < 0)
			return error_errno(err, ERROR_IO, "look at the way to %s", whole);
		if (S_ISCHR(hidden.st_mode) || (info.st_mode != 0 && !S_ISDIR(info.st_mode)))
			return 0;
		if (info.st_mode == 0)
			break;
	}
	const char *name;
	if (copy_make_parents(top, path, host, NULL, err) < 0)
		return -1;
	auto_close int parent = beneath_open_parent(top, path, &name);
	if (parent < 0 || (mknodat(parent, name, S_IFCHR, 0) < 0 && errno != EEXIST))
		return error_host(err, "mask %s", whole);
	return 0;
}

int mask_layer_fill(int top, const struct sandbox_spec *spec, const struct grant *grant,
                    struct error *err) {
	auto_strlist struct strlist paths = strlist_copy(spec_masks(spec, grant));
	auto_close int host = open(grant->source, O_PATH | O_CLOEXEC);
	if (host < 0)
		return error_errno(err, ERROR_IO, "open %s", grant->source);
	if (grant->kind == GRANT_WORKSPACE) {
		credentials_list_absent(spec->credentials, &paths);
		strlist_add(&paths, CHANGES_STAGING);
	}
	/* A folder comes before the masks in it, which its own whiteout then covers. */
	qsort(paths.items, paths.count, sizeof *paths.items, path_order);
	for (size_t i = 0; i < paths.count; i++)
		if (hide(top, host, paths.items[i], err) < 0)
			return -1;
	return 0;
}

int mask_layer_update(struct mask_layer *layer, int host, const struct sandbox_spec *spec,
                      const struct host_identity *identity, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	struct stat info;
	if (layer->top < 0)
		return 0;
	if (fstat(host, &info) < 0)
		return error_errno(err, ERROR_IO, "look at the workspace");
	if (memcmp(&info.st_ctim, &layer->listed_at, sizeof info.st_ctim) == 0)
		return 0;
	/* File timestamps are coarse: a change just after this scan could leave the ctime the same. So
	 * remember the ctime only once it is 20 ms old. */
	const int64_t age =
		clock_read(CLOCK_REALTIME) - info.st_ctim.tv_sec * SECOND - info.st_ctim.tv_nsec;
	if (age > 20 * MILLISECOND)
		layer->listed_at = info.st_ctim;
	if (credentials_find(spec->credentials, &names) < 0)
		return errno == ENOENT ? 0 : error_errno(err, ERROR_IO, "list the workspace");
	if (names.count == 0)
		return 0;
	if (idmap_own_new_files(identity, err) < 0)
		return -1;
	int outcome = 0;
	for (size_t i = 0; i < names.count && outcome == 0; i++)
		outcome = hide(layer->top, host, names.items[i], err);
	idmap_restore(identity);
	return outcome;
}
