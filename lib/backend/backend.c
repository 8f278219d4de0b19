#include "backend/backend.h"

#include <string.h>
#include <sys/stat.h>

#include "spec/layout.h"

static const struct backend namespaces = { .name = "namespace" };

static const struct backend *const backends[ISOLATION_COUNT] = {
	[ISOLATION_NAMESPACE] = &namespaces, [ISOLATION_GVISOR] = &backend_gvisor,
	[ISOLATION_VM] = &backend_vm,        [ISOLATION_FIRECRACKER] = &backend_firecracker,
	[ISOLATION_OCI] = &backend_oci,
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

static char *real_program(const char *path) {
	struct stat info;
	const bool runs = stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
	return runs ? realpath(path, NULL) : NULL;
}

static char *search_path(const char *commands) {
	auto_strlist struct strlist names = { 0 }, folders = { 0 };
	char *found = NULL;
	strlist_split(&names, commands, " ");
	strlist_split(&folders, getenv("PATH") ?: LAYOUT_SYSTEM_PATH, ":");
	for (size_t name = 0; name < names.count; name++)
		for (size_t i = 0; i < folders.count && !found; i++) {
			auto_free char *path = xasprintf("%s/%s", folders.items[i], names.items[name]);
			found = *path == '/' ? real_program(path) : NULL;
		}
	return found;
}

int backend_find_runtime(const struct backend_options *options, struct runtime *runtime,
                         const char *commands, const char *fix, struct error *err) {
	const char *given = options->runtime;
	const bool is_path = given && strchr(given, '/');
	if ((runtime->path = is_path ? real_program(given) : search_path(given ?: commands)))
		return 0;
	if (given) {
		error_set(err, ERROR_USAGE, "--runtime %.300s is %s", given,
		          is_path ? "no program that you may run" : "not on your PATH");
		return error_hint(err, "give the path of the runtime's program, or leave --runtime out");
	}
	error_set(err, ERROR_HOST, "--isolation %s needs %.*s, which is not on your PATH",
	          runtime->backend->name, (int)strcspn(commands, " "), commands);
	return error_hint(err, "%s", fix);
}

int backend_prepare(const struct backend_options *options, struct runtime *runtime,
                    struct error *err) {
	const struct backend *backend = backends[options->isolation];
	*runtime = (struct runtime){ .backend = backend, .mechanism = "host" };
	if (!backend->boots_kernel && (options->kernel || options->accelerator != ACCELERATOR_AUTO))
		return backend_refuse(runtime, options->kernel ? "--kernel" : "--accel",
		                      "leave it out, or use --isolation vm", err);
	if (!backend->lay_out && options->runtime)
		return backend_refuse(runtime, "--runtime", "add --isolation oci", err);
	for (size_t i = 0; i < BACKEND_NEEDS_MAX && backend->needs[i]; i++)
		if (backend->needs[i](options, runtime, err) < 0)
			return -1;
	return 0;
}

void backend_free_runtime(struct runtime *runtime) {
	free(runtime->path);
	free(runtime->kernel);
	free(runtime->disk);
}

size_t backend_list_missing(const struct backend_options *options,
                            struct error missing[BACKEND_NEEDS_MAX]) {
	const struct backend *backend = backends[options->isolation];
	struct runtime runtime = { .backend = backend };
	size_t count = 0;
	for (size_t i = 0; i < BACKEND_NEEDS_MAX && backend->needs[i]; i++)
		count += backend->needs[i](options, &runtime, &missing[count]) < 0;
	backend_free_runtime(&runtime);
	return count;
}

struct limits backend_outer_limits(const struct runtime *runtime, struct limits limits) {
	if (runtime->path) {
		runtime->backend->add_overhead(runtime, &limits);
		limits.cpu_time_ms =
			0; /* RLIMIT_CPU would charge one runtime process for the whole guest. */
	}
	return limits;
}

/* An OCI runtime has threads and files of its own, and makes some in the guest's /dev. */
struct limits backend_starting_limits(const struct runtime *runtime, struct limits limits) {
	limits = backend_outer_limits(runtime, limits);
	if (runtime->nests) {
		limits.memory += 32 << 20;
		limits.inodes += 64;
	}
	return limits;
}
