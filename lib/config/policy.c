#include "config/policy.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/text.h"
#include "config/sections.h"

/* The chain of layers that extend the one being read, for detecting cycles. */
struct chain {
	const struct chain *child;
	const struct policy_layer *layer;
	struct stat file;
	size_t length;
};

struct loader {
	struct policy *policy;
	const struct builtin_policy *known;
	bool needs_hash;
	struct hasher hasher;
};

static bool is_file_name(const char *name) {
	return strpbrk(name, "/.") != NULL;
}

static int blame_offset(const struct policy_layer *layer, size_t offset, struct error *err) {
	const struct error cause = *err;
	const struct json_place place = json_place_at(buffer_text(&layer->text), offset);
	error_set(err, ERROR_POLICY, "%.200s, line %zu, column %zu: %.250s", layer->path, place.line,
	          place.column, cause.message);
	return error_hint(err, "%s", cause.hint);
}

int policy_blame(const struct policy_layer *layer, const cJSON *value, struct error *err) {
	return layer->builtin ? -1 : blame_offset(layer, json_offset(value), err);
}

/* A policy that cannot be loaded is reported at the "extends" line that names it. */
static int blame_child(const struct chain *child, struct error *err) {
	const cJSON *extends = child ? json_member(child->layer->settings, "extends") : NULL;
	return extends ? policy_blame(child->layer, extends, err) : -1;
}

static void layer_free(struct policy_layer *layer) {
	cJSON_Delete(layer->settings);
	free(layer->path);
	free(layer->folder);
	buffer_free(&layer->text);
}

static int find_builtin(const struct builtin_policy *known, const char *name,
                        struct policy_layer *layer, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	for (; known->name && !text_equal(known->name, name); known++)
		strlist_add(&names, known->name);
	if (!known->name) {
		auto_free char *choices = strlist_join(&names, ", ");
		error_set(err, ERROR_POLICY, "there is no policy named '%.100s'", name);
		return error_hint(err, "choose one of %s; or for a file, write ./%.100s", choices, name);
	}
	layer->builtin = known;
	layer->settings = cJSON_Parse(known->settings ? known->settings : known->text);
	return layer->settings ? 0 : error_set(err, ERROR_POLICY, "policy %s is no JSON", name);
}

static int read_file(const char *path, struct chain *link, struct policy_layer *layer,
                     struct buffer *bytes, struct error *err) {
	auto_close int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &link->file) < 0 || file_read_all(fd, POLICY_MAX_BYTES, bytes) < 0) {
		error_errno(err, ERROR_POLICY, "read the policy %s", path);
		return error_hint(err, "name a JSON file of at most 1 MiB");
	}
	for (const struct chain *child = link->child; child; child = child->child) {
		if (file_is_same(&child->file, &link->file)) {
			error_set(err, ERROR_POLICY, "%.200s extends itself, in a cycle", path);
			return error_hint(err, "end the chain at a built-in policy, such as default");
		}
	}
	auto_free char *copy = xstrdup(path);
	const bool has_folder = S_ISREG(link->file.st_mode) && !text_starts_with(path, "/dev/fd/") &&
	                        !text_equal(path, "/dev/stdin");
	layer->path = xstrdup(path);
	layer->folder = realpath(has_folder ? dirname(copy) : ".", NULL);
	return layer->folder ? 0 : error_errno(err, ERROR_POLICY, "find the folder of %s", path);
}

static int parse_file(struct policy_layer *layer, const struct buffer *bytes, struct error *err) {
	size_t fault_at;
	buffer_add(&layer->text, bytes->data, bytes->size);
	json_decode_file(&layer->text);
	layer->settings = json_read(&layer->text, JSON_FILE, &fault_at, err);
	return layer->settings ? sections_check(layer, err) : blame_offset(layer, fault_at, err);
}

/* NULL if it extends none. The caller frees it. */
static char *parent_of(const struct policy_layer *layer) {
	const cJSON *extends = json_member(layer->settings, "extends");
	if (!cJSON_IsString(extends))
		return extends || layer->builtin ? NULL : xstrdup("default");
	const char *name = extends->valuestring;
	return is_file_name(name) && layer->folder ? path_from(layer->folder, name) : xstrdup(name);
}

static int add_layers(struct loader *loader, const char *name, const struct chain *child,
                      struct error *err) {
	__attribute__((cleanup(layer_free))) struct policy_layer layer = { 0 };
	auto_buffer struct buffer bytes = { 0 };
	struct chain link = { child, &layer, .length = child ? child->length + 1 : 1 };
	if (link.length > POLICY_MAX_DEPTH) {
		error_set(err, ERROR_POLICY, "policies extend one another more than 32 levels deep");
		error_hint(err, "merge some of them");
		return blame_child(child, err);
	}
	if (is_file_name(name) ? read_file(name, &link, &layer, &bytes, err) < 0
	                       : find_builtin(loader->known, name, &layer, err) < 0)
		return blame_child(child, err);
	if (!layer.builtin && parse_file(&layer, &bytes, err) < 0)
		return -1;
	auto_free char *parent = parent_of(&layer);
	if (parent && add_layers(loader, parent, &link, err) < 0)
		return -1;

	struct policy *policy = loader->policy;
	if (layer.builtin) {
		if (loader->needs_hash)
			hasher_add(&loader->hasher, layer.builtin->text, strlen(layer.builtin->text));
		policy->filters = layer.builtin->filters;
	} else {
		hasher_add(&loader->hasher, buffer_text(&bytes), bytes.size);
		if (json_member(layer.settings, "syscalls"))
			policy->filters = (struct filter_set){ 0 };
	}
	policy->layers[policy->depth++] = layer;
	layer = (struct policy_layer){ 0 };
	return 0;
}

int policy_open(struct policy *policy, const struct builtin_policy *known, const char *name,
                struct error *err) {
	struct loader loader = { .policy = policy,
		                     .known = known,
		                     .needs_hash = is_file_name(name) || !*known->sha256.hex };
	hasher_start(&loader.hasher);
	if (add_layers(&loader, name, NULL, err) < 0)
		return -1;
	policy->name = name;
	policy->sha256 = loader.needs_hash ? hasher_finish(&loader.hasher)
	                                   : policy->layers[policy->depth - 1].builtin->sha256;
	return policy->filters.denied ? 0 : sections_settle_calls(policy, err);
}

void policy_collect(const struct policy *policy, const char *section, const char *key,
                    struct strlist *into) {
	for (size_t i = 0; i < policy->depth; i++)
		json_read_texts(json_member(policy->layers[i].settings, section), key, into);
}

void policy_free(struct policy *policy) {
	for (size_t i = 0; i < policy->depth; i++)
		layer_free(&policy->layers[i]);
	free(policy->own_denied);
	*policy = (struct policy){ 0 };
}
