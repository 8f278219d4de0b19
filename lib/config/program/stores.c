#include "config/program/stores.h"

#include <limits.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/text.h"

enum { RECORD_MAX = 16 << 20 };

/* The store that node_modules came from, without its last folder, which names a format. The record
 * is YAML or JSON, and the workspace's, so the path is used only as a name inside. */
static char *recorded_store(int workspace) {
	auto_close int fd =
		beneath_open(workspace, "node_modules/.modules.yaml", O_RDONLY | O_NONBLOCK);
	auto_buffer struct buffer text = { 0 };
	const char *key = fd >= 0 && file_read_all(fd, RECORD_MAX, &text) == 0
	                      ? strstr(buffer_text(&text), "storeDir")
	                      : NULL;
	const char *path =
		key ? key + strlen("storeDir") + strspn(key + strlen("storeDir"), "\"': ") : "";
	const char *last = memrchr(path, '/', strcspn(path, "\"'\r\n"));
	return *path == '/' && last - path < PATH_MAX ? xcheck(strndup(path, (size_t)(last - path)))
	                                              : NULL;
}

/* pnpm refuses to work with another store than the recorded one. Left to choose, it makes one in
 * the project, since that is a mount of its own. Inside, the store starts empty. */
void stores_prepare(struct request *request) {
	static const char *const variables[] = { "npm_config_store_dir", "pnpm_config_store_dir" };
	auto_close int workspace = request->workspace ? open(request->workdir, O_PATH | O_CLOEXEC) : -1;
	auto_free char *store = workspace >= 0 ? recorded_store(workspace) : NULL;
	const bool uses_pnpm = faccessat(workspace, "pnpm-lock.yaml", F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
	                       (request->argv.count > 0 && text_equal(request->argv.items[0], "pnpm"));
	if (!store && workspace >= 0 && uses_pnpm)
		store = xasprintf("%s/.local/share/pnpm/store", getenv("HOME") ?: "");
	for (size_t i = 0; store && i < COUNT_OF(variables); i++)
		if (*request_variable(request, variables[i]) == '\0')
			request_set_variable(request, xasprintf("%s=%s", variables[i], store));
}
