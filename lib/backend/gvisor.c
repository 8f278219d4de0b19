/* gvisor.c: runs the guest under runsc, whose gofer process serves the sandbox's root to the
 * guest. */
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "backend/backend.h"
#include "backend/self.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/json.h"
#include "init/guest/guest.h"
#include "spec/layout.h"
#include "spec/mount_plan.h"
#include "spec/wire.h"

static int prepare(const struct backend_options *options, struct runtime *runtime,
                   struct error *err) {
	enum { FEWEST_DESCRIPTORS = 512 }; /* With 256, runsc fails without saying why. */
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max < FEWEST_DESCRIPTORS) {
		error_set(err, ERROR_HOST, "the caller's limit on open files is too low for runsc");
		return error_hint(err, "allow at least %d, as in ulimit -n 4096", FEWEST_DESCRIPTORS);
	}
	(void)options;
	runtime->mechanism = "gvisor";
	runtime->memory_file = "/memfd:runsc-memory";
	runtime->nests = runtime->traces = runtime->has_pid_rlimit = true;
	return backend_find_runtime(runtime, "runsc", "runsc", err);
}

/* Each thread of the guest uses one host thread in the sentry and one in a stub process. */
static void add_overhead(struct limits *limits) {
	limits->memory += 32 << 20;
	limits->pids = MIN(4 * limits->pids + 128, 4000000);
}

static void add_mount(cJSON *mounts, const char *type, const char *source, const char *target) {
	cJSON *mount = json_push(mounts, json_object());
	json_put(mount, "type", json_text(type));
	json_put(mount, "source", json_text(source));
	json_put(mount, "destination", json_text(target));
	if (*source == '/')
		json_put(mount, "options", json_raw("[\"rbind\"]"));
}

/* runsc would put a tmpfs of its own on /tmp and /dev/shm, outside the cap on disk. */
static cJSON *mounts_json(void) {
	cJSON *mounts = json_array();
	add_mount(mounts, "proc", "proc", "/proc");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/proc/meminfo", "/proc/meminfo");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/sys", "/sys");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/tmp", "/tmp");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/dev/shm", "/dev/shm");
	return mounts;
}

static char *config_text(void) {
	auto_strlist struct strlist command = { 0 };
	auto_json cJSON *config = json_object();
	strlist_split(&command, SELF_LOADER " " SELF_ARGUMENTS " " GUEST_WORD " gvisor", " ");
	json_put(config, "ociVersion", json_text("1.0.0"));
	json_put(config, "hostname", json_text(LAYOUT_HOSTNAME));
	json_put(json_put(config, "root", json_object()), "path", json_text(RUNTIME_GUEST_ROOT));
	json_put(config, "mounts", mounts_json());
	cJSON *process = json_put(config, "process", json_object());
	json_put(process, "cwd", json_text("/"));
	json_put(process, "capabilities",
	         json_raw("{\"bounding\":[\"CAP_CHOWN\"],\"permitted\":[\"CAP_CHOWN\"],\"effective\":["
	                  "\"CAP_CHOWN\"]}"));
	json_put(process, "args", json_texts(&command));
	return json_print(config, false);
}

/* Without a network grant, the guest uses gVisor's own network stack and never touches the host
 * kernel's sockets. */
static void add_command(const struct sandbox_spec *spec, struct buffer *plan) {
	auto_strlist struct strlist words = { 0 };
	strlist_split(&words, "/runsc --rootless --ignore-cgroups --root=/tmp", " ");
	/* A session's supervisor reads and writes the files too, so gVisor must not cache them. */
	strlist_split(&words,
	              spec->store ? "--file-access=shared --file-access-mounts=shared"
	                          : "--file-access-mounts=exclusive",
	              " ");
	strlist_add(&words, network_is_granted(&spec->network) ? "--network=host" : "--network=none");
	strlist_split(&words, "--overlay2=none run --bundle=/ sandbox", " ");
	wire_add_list(plan, PLAN_COMMAND, &words);
}

/* Init runs as the sandbox's user and mounts only /usr and other system folders, so a runsc from
 * anywhere else is copied in. Later releases look for their other programs in gvisor-bin beside it.
 */
static int bring_runsc(const char *path, int stage) {
	auto_free char *others = path_absolute(path, "../gvisor-bin");
	if (path_is_within("/usr", path))
		return symlinkat(others, stage, RUNTIME_ROOT "/gvisor-bin") < 0
		           ? -1
		           : symlinkat(path, stage, RUNTIME_ROOT "/runsc");
	auto_closedir DIR *folder = opendir(others);
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		auto_free char *source = path_join(others, entry->d_name);
		auto_free char *target = xasprintf(RUNTIME_ROOT "/gvisor-bin/%s", entry->d_name);
		if (file_copy_program(source, stage, target) < 0)
			return -1;
	}
	return file_copy_program(path, stage, RUNTIME_ROOT "/runsc");
}

static int lay_out(const struct sandbox_spec *spec, const struct limits *limits, int stage,
                   struct buffer *plan, struct error *err) {
	auto_strlist struct strlist sources = { 0 }, targets = { 0 };
	auto_free char *config = config_text();
	(void)limits;
	self_list(&sources, &targets);
	for (size_t i = 0; i < sources.count; i++) {
		auto_free char *target = xasprintf("base%s", targets.items[i]);
		if (file_copy_program(sources.items[i], stage, target) < 0)
			return error_host(err, "copy %s for the guest", sources.items[i]);
	}
	if (file_create(stage, RUNTIME_ROOT "/config.json", config, strlen(config)) < 0)
		return error_host(err, "write the bundle for runsc");
	if (bring_runsc(spec->runtime.path, stage) < 0)
		return error_host(err, "bring %s", spec->runtime.path);
	add_command(spec, plan);
	return 0;
}

const struct backend backend_gvisor = { "gvisor", .prepare = prepare, lay_out, add_overhead };
