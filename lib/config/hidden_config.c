#include "config/hidden_config.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text/text.h"

static bool reports_absence(const char *errors) {
	static const char *const phrases[] = { "no such file", "not found", "NotFound", "ENOENT",
		                                   "not available" };
	for (size_t i = 0; i < COUNT_OF(phrases); i++)
		if (strcasestr(errors, phrases[i]))
			return true;
	return false;
}

static bool is_in_skeleton(const char *path) {
	const struct builtin_file *file = builtin_skeleton;
	while (file->path && !text_equal(file->path, path + 1))
		file++;
	return file->path != NULL;
}

char *hidden_config_hint(const struct request *request, const char *errors) {
	const char *start = request->is_locked || request->base ? NULL : strstr(errors, "/etc/");
	auto_free char *path = start ? xcheck(strndup(start, strspn(start, TEXT_ALNUM "/._+-"))) : NULL;
	struct stat info;
	if (!path || !reports_absence(errors) || !path_is_plain(path + 1) || stat(path, &info) < 0 ||
	    !S_ISREG(info.st_mode) || !(info.st_mode & S_IROTH) ||
	    grants_show(&request->grants, path) || is_in_skeleton(path))
		return NULL;
	return xasprintf("The sandbox may lack %s, as it shows only unedited files of packages; if "
	                 "that holds no secret, add --ro %s.",
	                 path, path);
}
