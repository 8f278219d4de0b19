#include "backend/backend.h"

#include "spec/layout.h"

static const struct backend namespaces = { .name = "namespace" };

static const struct backend *const backends[ISOLATION_COUNT] = {
	[ISOLATION_NAMESPACE] = &namespaces,
	[ISOLATION_GVISOR] = &backend_gvisor,
	[ISOLATION_VM] = &backend_vm,
};

const char *backend_name(enum isolation isolation) {
	return backends[isolation]->name;
}

bool backend_boots_kernel(enum isolation isolation) {
	return backends[isolation]->boots_kernel;
}

int backend_refuse(const struct runtime *runtime, const char *option, const char *fix,
                   struct error *err) {
	error_set(err, ERROR_USAGE, "--isolation %s cannot honour %s", runtime->backend->name, option);
	return error_hint(err, "%s", fix);
}

int backend_refuse_terminal(const struct runtime *runtime, struct error *err) {
	return backend_refuse(runtime, "agentrun shell",
	                      "run commands with -l bash, or use --isolation namespace", err);
}

int backend_find_runtime(struct runtime *runtime, const char *command, const char *package,
                         struct error *err) {
	auto_strlist struct strlist folders = { 0 };
	strlist_split(&folders, getenv("PATH") ?: LAYOUT_SYSTEM_PATH, ":");
	for (size_t i = 0; i < folders.count && !runtime->path; i++) {
		auto_free char *path = xasprintf("%s/%s", folders.items[i], command);
		if (*path == '/' && access(path, X_OK) == 0)
			runtime->path = realpath(path, NULL);
	}
	if (runtime->path)
		return 0;
	error_set(err, ERROR_HOST, "--isolation %s needs %s, which is not on your PATH",
	          runtime->backend->name, command);
	return error_hint(err, "install it; Debian and Ubuntu have it in the package %s", package);
}

int backend_prepare(const struct backend_options *options, struct runtime *runtime,
                    struct error *err) {
	const struct backend *backend = backends[options->isolation];
	*runtime = (struct runtime){ .backend = backend, .mechanism = "host" };
	if (!backend->boots_kernel && (options->kernel || options->accelerator != ACCELERATOR_AUTO))
		return backend_refuse(runtime, options->kernel ? "--kernel" : "--accel",
		                      "leave it out, or use --isolation vm", err);
	if (!backend->prepare)
		return 0;
	if (options->has_terminal)
		return backend_refuse_terminal(runtime, err);
	return backend->prepare(options, runtime, err);
}

struct limits backend_outer_limits(const struct runtime *runtime, struct limits limits) {
	if (runtime->path) {
		runtime->backend->add_overhead(&limits);
		limits.cpu_time_ms =
			0; /* RLIMIT_CPU would charge one runtime process for the whole guest. */
	}
	return limits;
}
