#include "backend/bundle.h"

#include <string.h>

#include "backend/self.h"
#include "base/io/file.h"
#include "base/path.h"
#include "base/text/json.h"
#include "init/guest/guest.h"
#include "spec/layout.h"

static cJSON *words_json(const char *text, const char *separators) {
	auto_strlist struct strlist words = { 0 };
	strlist_split(&words, text, separators);
	return json_texts(&words);
}

static void add_mount(cJSON *mounts, const char *type, const char *source, const char *target,
                      const char *options) {
	cJSON *mount = json_push(mounts, json_object());
	json_put(mount, "type", json_text(type));
	json_put(mount, "source", json_text(source));
	json_put(mount, "destination", json_text(target));
	json_put(mount, "options", words_json(options, ","));
}

static cJSON *mounts_json(bool is_gvisor) {
	cJSON *mounts = json_array();
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/proc", GUEST_COVERS, "rbind");
	if (!is_gvisor) {
		add_mount(mounts, "proc", "proc", "/proc", "nosuid,nodev,noexec,hidepid=ptraceable");
		add_mount(mounts, "devpts", "devpts", "/dev/pts", "nosuid,noexec," LAYOUT_PTYS);
		return mounts;
	}
	add_mount(mounts, "proc", "proc", "/proc", "");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/sys", "/sys", "rbind");
	/* runsc would put a tmpfs of its own on these, outside the cap on disk. */
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/tmp", "/tmp", "rbind");
	add_mount(mounts, "bind", RUNTIME_GUEST_ROOT "/dev/shm", "/dev/shm", "rbind");
	return mounts;
}

/* The capabilities are for init/guest/container.c, and are gone before a command runs. */
static cJSON *process_json(bool is_gvisor) {
	static const char *const sets[] = { "bounding", "permitted", "effective" };
	cJSON *process = json_object();
	json_put(process, "cwd", json_text("/"));
	json_put(process, "user", json_raw("{\"uid\":0,\"gid\":0}"));
	json_put(process, "args",
	         words_json(is_gvisor ? SELF_COMMAND " " GUEST_WORD " " GUEST_GVISOR
	                              : SELF_COMMAND " " GUEST_WORD " " GUEST_CONTAINER,
	                    " "));
	cJSON *capabilities = json_put(process, "capabilities", json_object());
	for (size_t i = 0; i < COUNT_OF(sets); i++)
		json_put(capabilities, sets[i],
		         words_json(is_gvisor
		                        ? "CAP_SYS_ADMIN CAP_CHOWN CAP_NET_ADMIN CAP_SYS_PTRACE CAP_SETFCAP"
		                        : "CAP_SYS_ADMIN CAP_SETFCAP",
		                    " "));
	return process;
}

/* The other namespaces are the sandbox's, so the host sees the container's packets as usual. */
static cJSON *linux_json(const struct sandbox_spec *spec) {
	const struct strlist *hidden = &spec->base_hidden;
	cJSON *object = json_object();
	json_put(object, "namespaces", json_raw("[{\"type\":\"pid\"},{\"type\":\"mount\"}]"));
	cJSON *masked = json_put(object, "maskedPaths", json_array());
	for (size_t i = 0; i < hidden->count; i++)
		if (path_is_within("/proc", hidden->items[i]))
			json_push(masked, json_text(hidden->items[i]));
	return object;
}

int bundle_write(const struct sandbox_spec *spec, int stage) {
	const bool is_gvisor = spec->runtime.has_own_kernel;
	auto_json cJSON *config = json_object();
	json_put(config, "ociVersion", json_text("1.0.0"));
	json_put(json_put(config, "root", json_object()), "path", json_text(RUNTIME_GUEST_ROOT));
	json_put(config, "mounts", mounts_json(is_gvisor));
	json_put(config, "process", process_json(is_gvisor));
	if (is_gvisor)
		json_put(config, "hostname", json_text(LAYOUT_HOSTNAME));
	else
		json_put(config, "linux", linux_json(spec));
	auto_free char *text = json_print(config, false);
	if (file_make_folder(stage, "base" GUEST_COVERS) < 0)
		return -1;
	return file_create(stage, RUNTIME_ROOT "/config.json", text, strlen(text));
}
