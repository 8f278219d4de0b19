#include "backend/backend.h"

#include "spec/layout.h"

const struct isolation_kind *isolation_of(const struct request *request) {
	static const struct isolation_kind namespaces = { .name = "namespace" };
	static const struct isolation_kind *const kinds[] = {
		[ISOLATION_NAMESPACE] = &namespaces,
		[ISOLATION_GVISOR] = &isolation_gvisor,
		[ISOLATION_VM] = &isolation_vm,
	};
	return kinds[request->isolation];
}

int isolation_refuse(const struct request *request, const char *option, const char *fix,
                     struct error *err) {
	error_set(err, ERROR_USAGE, "--isolation %s cannot honour %s", isolation_of(request)->name,
	          option);
	return error_hint(err, "%s", fix);
}

int isolation_find_runtime(struct request *request, const char *command, const char *package,
                           struct error *err) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, getenv("PATH") ?: LAYOUT_SYSTEM_PATH, ":");
	for (size_t i = 0; i < folders.count && !request->runtime; i++) {
		auto_free char *path = xasprintf("%s/%s", folders.items[i], command);
		if (*path == '/' && access(path, X_OK) == 0)
			request->runtime = realpath(path, NULL);
	}
	if (request->runtime)
		return 0;
	error_set(err, ERROR_HOST, "--isolation %s needs %s, which is not on your PATH",
	          isolation_of(request)->name, command);
	return error_hint(err, "install it; Debian and Ubuntu have it in the package %s", package);
}

int isolation_prepare(struct request *request, struct error *err) {
	const struct isolation_kind *kind = isolation_of(request);
	if (request->isolation != ISOLATION_VM &&
	    (request->kernel || request->accelerator != ACCELERATOR_AUTO))
		return isolation_refuse(request, request->kernel ? "--kernel" : "--accel",
		                        "leave it out, or use --isolation vm", err);
	if (!kind->prepare)
		return 0;
	if (request->is_shell)
		return isolation_refuse(request, "agentrun shell",
		                        "run commands with -l bash, or use --isolation namespace", err);
	/* Only the default kind's listener can help an overlay to rename a folder. */
	if (request->workspace && request->workspace_mode == WORKSPACE_AUTO)
		request->workspace_mode = WORKSPACE_COPY;
	return kind->prepare(request, err);
}

struct limits isolation_outer_limits(const struct request *request, struct limits limits) {
	const struct isolation_kind *kind = isolation_of(request);
	if (kind->allow_for) {
		kind->allow_for(&limits);
		limits.cpu_time_ms = 0; /* A runtime's one process may spend that of many. */
	}
	return limits;
}
