/* oci.c: runs the guest as the container of an OCI runtime. gVisor's runsc gives it a kernel of its
 * own. Any other runtime is taken to share the host's, and the guest checks which is so. */
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "backend/backend.h"
#include "backend/bundle.h"
#include "backend/self.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static int allow_descriptors(const struct backend_options *options, struct runtime *runtime,
                             struct error *err) {
	enum { FEWEST_DESCRIPTORS = 512 }; /* With 256, runsc fails without saying why. */
	struct rlimit limit;
	(void)options;
	if (!runtime->has_own_kernel || getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    limit.rlim_max >= FEWEST_DESCRIPTORS)
		return 0;
	error_set(err, ERROR_HOST, "the caller's limit on open files is too low for runsc");
	return error_hint(err, "allow at least %d, as in ulimit -n 4096", FEWEST_DESCRIPTORS);
}

static void describe(struct runtime *runtime, bool is_gvisor) {
	runtime->nests = runtime->has_pid_rlimit = true;
	if (!is_gvisor)
		return;
	runtime->mechanism = "gvisor";
	runtime->memory_file = "/memfd:runsc-memory";
	runtime->has_own_kernel = runtime->traces = true;
}

static int find_runsc(const struct backend_options *options, struct runtime *runtime,
                      struct error *err) {
	describe(runtime, true);
	return backend_find_runtime(options, runtime, "runsc",
	                            "install the package runsc: sudo apt install runsc", err);
}

static int find_any(const struct backend_options *options, struct runtime *runtime,
                    struct error *err) {
	if (backend_find_runtime(options, runtime, "crun runc",
	                         "name one with --runtime PATH, or run: sudo apt install crun",
	                         err) < 0)
		return -1;
	const char *name = basename(runtime->path);
	describe(runtime, text_starts_with(name, "runsc"));
	if (!strstr(name, "kata"))
		return 0;
	error_set(err, ERROR_USAGE,
	          "Kata Containers has no OCI command line: only containerd or "
	          "CRI-O can start it");
	return error_hint(err, "run agentrun inside a Kata container, as agentrun-isolation(7) shows");
}

/* Under gVisor, each process of the guest has a stub on the host, with a thread for each thread of
 * the sentry that has run it. Another runtime leaves only the guest's init, but starts with many
 * threads.
 */
static void add_overhead(const struct runtime *runtime, struct limits *limits) {
	limits->memory += (runtime->has_own_kernel ? 32U : 2U) << 20;
	limits->pids =
		MIN(runtime->has_own_kernel ? 16 * limits->pids + 512 : limits->pids + 64, 4000000);
}

/* Without a network grant, the guest uses gVisor's own network stack and never touches the host
 * kernel's sockets. */
static void add_runsc_options(const struct sandbox_spec *spec, struct strlist *words) {
	strlist_split(words, "--rootless --ignore-cgroups --overlay2=none", " ");
	/* A session's supervisor reads and writes the files too, so gVisor must not cache them. */
	strlist_split(words,
	              spec->store ? "--file-access=shared --file-access-mounts=shared"
	                          : "--file-access-mounts=exclusive",
	              " ");
	strlist_add(words, network_is_granted(&spec->network) ? "--network=host" : "--network=none");
}

/* With --detach the runtime hands its standard input, which is the link, to the container. */
static void add_command(const struct sandbox_spec *spec, const char *program, struct buffer *plan) {
	const bool is_gvisor = spec->runtime.has_own_kernel;
	auto_strlist struct strlist words = { 0 };
	strlist_add(&words, program);
	strlist_add(&words, "--root=/tmp");
	if (is_gvisor)
		add_runsc_options(spec, &words);
	else if (text_starts_with(program, "/crun")) /* It alone fails if it can make no cgroup. */
		strlist_add(&words, "--cgroup-manager=disabled");
	strlist_split(&words, is_gvisor ? "run" : "run --detach", " ");
	strlist_split(&words, "--bundle=/ sandbox", " ");
	wire_add_list(plan, PLAN_COMMAND, &words);
}

/* Init runs as the sandbox's user and mounts only /usr and other system folders, so a runtime from
 * anywhere else is copied in. Later releases of runsc look for their other programs in gvisor-bin
 * beside it. */
static int bring_runtime(const char *path, int stage, const char *place) {
	auto_free char *others = path_absolute(path, "../gvisor-bin");
	if (path_is_within("/usr", path))
		return symlinkat(others, stage, RUNTIME_ROOT "/gvisor-bin") < 0
		           ? -1
		           : symlinkat(path, stage, place);
	auto_closedir DIR *folder = opendir(others);
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		auto_free char *source = path_join(others, entry->d_name);
		auto_free char *target = xasprintf(RUNTIME_ROOT "/gvisor-bin/%s", entry->d_name);
		if (file_copy_program(source, stage, target) < 0)
			return -1;
	}
	return file_copy_program(path, stage, place);
}

static int lay_out(const struct sandbox_spec *spec, const struct limits *limits, int stage,
                   struct buffer *plan, struct error *err) {
	auto_strlist struct strlist sources = { 0 }, targets = { 0 };
	auto_free char *place = xasprintf(RUNTIME_ROOT "/%s", basename(spec->runtime.path));
	(void)limits;
	self_list(&sources, &targets);
	for (size_t i = 0; i < sources.count; i++) {
		auto_free char *target = xasprintf("base%s", targets.items[i]);
		if (file_copy_program(sources.items[i], stage, target) < 0)
			return error_host(err, "copy %s for the guest", sources.items[i]);
	}
	if (bundle_write(spec, stage) < 0)
		return error_host(err, "write the runtime's bundle");
	if (bring_runtime(spec->runtime.path, stage, place) < 0)
		return error_host(err, "bring %s", spec->runtime.path);
	add_command(spec, place + strlen(RUNTIME_ROOT), plan);
	return 0;
}

const struct backend backend_gvisor = { "gvisor", .needs = { find_runsc, allow_descriptors },
	                                    lay_out, add_overhead };
const struct backend backend_oci = { "oci", .needs = { find_any, allow_descriptors }, lay_out,
	                                 add_overhead };
