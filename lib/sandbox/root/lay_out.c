#include "sandbox/root/lay_out.h"

#include <string.h>

#include "backend/backend.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "files/git/settings.h"
#include "sandbox/root/skeleton.h"
#include "sandbox/root/snapshot.h"
#include "sandbox/root/topology.h"
#include "spec/layout.h"
#include "spec/wire.h"

/* With a runtime they are mounted in its root, and the guest makes its own. */
static void plan_devices(const struct sandbox_spec *spec, struct buffer *plan) {
	static const char *const devices[] = { LAYOUT_DEVICES };
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (access(devices[i], F_OK) == 0 || errno != ENOENT)
			wire_add(plan, spec->runtime.path ? PLAN_RUNTIME_BIND : PLAN_BIND, devices[i]);
}

static int add_shown(int base, const struct strlist *patterns, bool has_cache, struct buffer *plan,
                     struct error *err) {
	auto_strlist struct strlist paths = { 0 };
	for (size_t i = 0; i < patterns->count; i++)
		if (!(has_cache && snapshot_covers(patterns->items[i])) &&
		    skeleton_expand(patterns->items[i], &paths, err) < 0)
			return -1;
	for (size_t i = 0; i < paths.count; i++)
		if (skeleton_add_mount(base, paths.items[i], PLAN_BIND, plan, err) < 0)
			return -1;
	return 0;
}

/* No mount point can be made in a folder of the packaged layer that belongs to the host's root. */
static void make_room_for_grants(int base, const struct grants *grants) {
	for (const struct grant *grant = grants->items; grant < grants->items + grants->count;
	     grant++) {
		if (!path_is_within("/etc", grant->target) && !path_is_within("/var", grant->target))
			continue;
		auto_free char *parent = path_absolute(grant->target, ".."),
					   *real = file_resolve(parent, NULL);
		if (real && text_equal(real, parent))
			file_make_folder(base, parent + 1);
	}
}

/* Writes `text` after what the skeleton has at that path. */
static int extend_file(int base, const struct builtin_file *skeleton, const char *path,
                       const struct buffer *text, struct error *err) {
	auto_buffer struct buffer whole = { 0 };
	if (text->size == 0)
		return 0;
	for (const struct builtin_file *file = skeleton; file->path; file++)
		if (text_equal(file->path, path + 1))
			buffer_add_text(&whole, file->text);
	buffer_add(&whole, text->data, text->size);
	unlinkat(base, path + 1, 0);
	if (file_create(base, path + 1, whole.data, whole.size) < 0)
		return error_host(err, "write the sandbox's %s", path);
	return 0;
}

static int add_git_settings(int base, const struct sandbox_spec *spec, struct error *err) {
	const struct git_settings *git = spec->git;
	if (extend_file(base, spec->skeleton, "/etc/gitconfig", &git->config, err) < 0 ||
	    extend_file(base, spec->skeleton, GIT_SETTINGS_IGNORE, &git->ignore, err) < 0)
		return -1;
	return extend_file(base, spec->skeleton, GIT_SETTINGS_ATTRIBUTES, &git->attributes, err);
}

static int add_runtime_root(int stage, const struct sandbox_spec *spec, const struct limits *limits,
                            struct buffer *plan, struct error *err) {
	static const char *const folders[] = { "/proc", "/sys/fs/cgroup", "/tmp", RUNTIME_GUEST_ROOT,
		                                   RUNTIME_WORKDIR };
	auto_close int top = mkdirat(stage, RUNTIME_ROOT, 0755) < 0
	                         ? -1
	                         : openat(stage, RUNTIME_ROOT, O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (top < 0 || file_make_folder(top, folders[i] + 1) < 0)
			return error_host(err, "make the runtime's root");
	if (skeleton_add_devices(top, err) < 0 ||
	    skeleton_add_system(top, PLAN_RUNTIME_TREE, plan, err) < 0 ||
	    skeleton_add_mount(top, "/etc/ld.so.cache", PLAN_RUNTIME_BIND, plan, err) < 0 ||
	    (spec->runtime.uses_kvm &&
	     skeleton_add_mount(top, LAYOUT_KVM, PLAN_RUNTIME_BIND, plan, err) < 0) ||
	    (spec->runtime.uses_tap &&
	     skeleton_add_mount(top, LAYOUT_TUN, PLAN_RUNTIME_BIND, plan, err) < 0))
		return -1;
	return spec->runtime.backend->lay_out(spec, limits, stage, plan, err);
}

int lay_out_stage(int stage, const struct sandbox_spec *spec, const struct limits *limits,
                  const cpu_set_t *cpus, bool has_cache, struct buffer *plan, struct error *err) {
	auto_close int base = openat(stage, "base", O_PATH | O_CLOEXEC);
	if (base < 0)
		return error_host(err, "open the sandbox's base");
	plan_devices(spec, plan);
	if (!spec->base)
		make_room_for_grants(base, &spec->grants);
	if ((!has_cache && (skeleton_write(base, spec, false, plan, err) < 0 ||
	                    topology_write(base, cpus, err) < 0)) ||
	    add_git_settings(base, spec, err) < 0 ||
	    (!spec->base && add_shown(base, &spec->base_shown, has_cache, plan, err) < 0) ||
	    (spec->runtime.path && add_runtime_root(stage, spec, limits, plan, err) < 0))
		return -1;
	if (file_create(stage, MOUNT_PLAN_FILE, plan->data, plan->size) < 0)
		return error_host(err, "list the sandbox's mounts");
	return 0;
}
