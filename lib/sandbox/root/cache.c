#include "sandbox/root/cache.h"

#include <string.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/io/stamps.h"
#include "base/proc.h"
#include "base/text/text.h"
#include "init/mount/mount_api.h"
#include "sandbox/root/skeleton.h"
#include "sandbox/root/snapshot.h"
#include "sandbox/root/store.h"
#include "sandbox/root/topology.h"
#include "spec/layout.h"
#include "spec/wire.h"

/* The index is a mount plan with these further lists. */
enum { INDEX_SOURCE = 's', INDEX_STAMPS = 'd' };

struct user {
	const struct sandbox_spec *spec;
	const struct host_identity *identity;
	int user_namespace;
};

char *root_cache_open(struct root_cache *cache) {
	return layer_store_open("roots", &cache->store);
}

/* The boot is in the key because an entry is not synced, and so may not survive a crash whole. */
static struct digest key_of(const struct sandbox_spec *spec) {
	auto_strlist struct strlist build = { 0 };
	auto_buffer struct buffer text = { 0 };
	strlist_split(&build, "/proc/self/exe /", " ");
	buffer_printf(&text, "%s %s %u %d\n", proc_boot_id(), stamps_digest(&build).hex, getegid(),
	              spec->base != NULL);
	if (!spec->base)
		wire_add_list(&text, PLAN_BIND, &spec->base_shown);
	return digest_of(text.data, text.size);
}

/* An overlay can copy up only what the sandbox's user owns, and root's sandboxes each have another
 * one. So root's entries belong to LAYOUT_ID, which the sandbox's own map turns into that user. */
static int open_idmapped(int folder, const char *path, int user_namespace) {
	auto_close int tree = mount_api_clone_at(folder, path);
	const struct mount_attr mapped = { .attr_set = MOUNT_ATTR_IDMAP,
		                               .propagation = MS_PRIVATE,
		                               .userns_fd = (unsigned)user_namespace };
	return tree < 0 || mount_api_set(tree, "", AT_EMPTY_PATH, mapped) < 0 ? -1 : take_fd(&tree);
}

static bool is_current(const struct buffer *index) {
	auto_strlist struct strlist sources = wire_list(index, INDEX_SOURCE);
	auto_free char *stamps = wire_text(index, INDEX_STAMPS);
	return stamps && text_equal(stamps, stamps_digest(&sources).hex);
}

static bool find_entry(struct root_cache *cache, const char *key, const struct user *user,
                       struct buffer *plan) {
	char name[NAME_MAX + 1];
	auto_buffer struct buffer index = { 0 };
	auto_close int entry = layer_store_find(cache->store, key, name);
	if (entry < 0 || file_load(entry, LAYER_INDEX, &index) < 0 || !is_current(&index) ||
	    (!user->identity->is_callers &&
	     (cache->tree = open_idmapped(entry, "root", user->user_namespace)) < 0))
		return false;
	auto_free char *root = xasprintf("%s/root", name);
	auto_strlist struct strlist trees = wire_list(&index, PLAN_TREE),
								binds = wire_list(&index, PLAN_BIND);
	wire_add(plan, PLAN_CACHED, root);
	wire_add_list(plan, PLAN_TREE, &trees);
	wire_add_list(plan, PLAN_BIND, &binds);
	cache->entry = take_fd(&entry);
	return true;
}

static int open_new_root(int entry, const struct user *user) {
	const bool is_callers = user->identity->is_callers;
	if (mkdirat(entry, "root", 0700) < 0 ||
	    fchownat(entry, "root", is_callers ? geteuid() : LAYOUT_ID,
	             is_callers ? getegid() : LAYOUT_ID, 0) < 0 ||
	    fchmodat(entry, "root", 0755, 0) < 0)
		return -1;
	return is_callers ? openat(entry, "root", O_PATH | O_CLOEXEC)
	                  : open_idmapped(entry, "root", user->user_namespace);
}

static bool fill_entry(int entry, const void *context) {
	const struct user *user = context;
	const struct sandbox_spec *spec = user->spec;
	const int64_t began = clock_read(CLOCK_REALTIME);
	auto_buffer struct buffer index = { 0 };
	auto_strlist struct strlist sources = { 0 };
	auto_close int top = open_new_root(entry, user);
	struct error ignored;
	if (top < 0)
		return false;
	idmap_act_as_sandbox(user->identity);
	const bool is_written =
		skeleton_write(top, spec, true, &index, &ignored) == 0 &&
		topology_write(top, NULL, &ignored) == 0 &&
		(spec->base || snapshot_write(top, &spec->base_shown, &index, &sources, &ignored) == 0);
	idmap_restore(user->identity);
	wire_add_list(&index, INDEX_SOURCE, &sources);
	wire_add(&index, INDEX_STAMPS, stamps_digest(&sources).hex);
	return is_written && stamps_are_settled(&sources, began) &&
	       file_create(entry, LAYER_INDEX, index.data, index.size) == 0;
}

/* One run builds at a time, and the others do without meanwhile. */
static bool build_entry(int store, const char *key, const struct user *user) {
	auto_close int building = layer_store_lock(store);
	return building >= 0 && layer_store_add(store, key, fill_entry, user);
}

/* Root needs CAP_SYS_ADMIN, and Linux 5.19 for an overlay of an idmapped mount. */
static bool can_mount(int store, const struct user *user) {
	if (user->identity->is_callers)
		return true;
	auto_close int tree = open_idmapped(store, ".", user->user_namespace);
	return tree >= 0 && proc_kernel_is_at_least(5, 19);
}

bool root_cache_load(struct root_cache *cache, const struct sandbox_spec *spec,
                     const struct host_identity *identity, int user_namespace,
                     struct buffer *plan) {
	const struct user user = { spec, identity, user_namespace };
	if (cache->store < 0)
		return false;
	const struct digest key = key_of(spec);
	const bool is_loaded =
		find_entry(cache, key.hex, &user, plan) ||
		(can_mount(cache->store, &user) && build_entry(cache->store, key.hex, &user) &&
	     find_entry(cache, key.hex, &user, plan));
	drop_fd(&cache->store);
	return is_loaded;
}

void root_cache_close(struct root_cache *cache) {
	drop_fd(&cache->store);
	drop_fd(&cache->entry);
	drop_fd(&cache->tree);
	drop_fd(&cache->packaged);
}
