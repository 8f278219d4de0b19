#include "image/layout.h"

#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/text/json_read.h"
#include "base/text/text.h"

#ifdef __x86_64__
#define OWN_CPU "amd64"
#else
#define OWN_CPU "arm64"
#endif
#define BLOBS "blobs/sha256/"
enum { JSON_BYTES_MAX = 4 << 20, NESTING_MAX = 4, LAYERS_MAX = 1000, HEX_LENGTH = 64 };

int layout_open(int folder, const char *path) {
	struct stat info;
	auto_close int place = beneath_open_as_root(folder, path, O_PATH);
	if (place < 0 || fstat(place, &info) < 0)
		return -1;
	errno = EINVAL;
	return S_ISREG(info.st_mode) ? beneath_open_as_root(folder, path, O_RDONLY) : -1;
}

static bool is_hex(const char *text) {
	return strspn(text, "0123456789abcdef") == HEX_LENGTH && text[HEX_LENGTH] == '\0';
}

const char *layout_digest_in(const char *path) {
	return text_starts_with(path, BLOBS) && is_hex(path + strlen(BLOBS)) ? path + strlen(BLOBS)
	                                                                     : NULL;
}

/* The HEX of a "sha256:HEX" string, or NULL. */
static const char *hex_of(const cJSON *digest) {
	const char *text = json_string(digest);
	return text && text_starts_with(text, "sha256:") && is_hex(strchr(text, ':') + 1)
	           ? strchr(text, ':') + 1
	           : NULL;
}

int layout_refuse(const char *what, const char *fault, struct error *err) {
	error_set(err, ERROR_IO, "the image is damaged: %.200s %.250s", what, fault);
	return error_hint(err, "save or copy it again, with SHA-256 digests and all its layers");
}

/* `id` may be NULL. */
static cJSON *read_json(int folder, const char *path, struct digest *id, struct error *err) {
	auto_close int file = layout_open(folder, path);
	auto_buffer struct buffer text = { 0 };
	size_t fault_at;
	if (file < 0 || file_read_all(file, JSON_BYTES_MAX, &text) < 0)
		return layout_refuse(path, errno == EFBIG ? "is over 4 MiB" : "is missing", err), NULL;
	const struct digest digest = digest_of(text.data, text.size);
	auto_free char *stem = xcheck(strndup(basename(path), strcspn(basename(path), ".")));
	if (is_hex(stem) && !text_equal(stem, digest.hex))
		return layout_refuse(path, "does not have the digest that it is named for", err), NULL;
	if (id)
		*id = digest;
	cJSON *json = json_read(&text, JSON_MESSAGE, &fault_at, err);
	return json ?: (layout_refuse(path, "is not JSON", err), NULL);
}

int layout_check_cpu(const char *architecture, struct error *err) {
	if (text_equal(architecture, OWN_CPU))
		return 0;
	error_set(err, ERROR_HOST, "the image is for another CPU, %.50s, and this one is " OWN_CPU,
	          architecture);
	return error_hint(err, "get the image for linux/" OWN_CPU);
}

static int read_config(int folder, const char *path, struct layout *layout, struct error *err) {
	auto_json cJSON *config = read_json(folder, path, &layout->id, err);
	if (!config ||
	    layout_check_cpu(json_string(json_member(config, "architecture")) ?: "unnamed", err) < 0)
		return -1;
	if (!text_equal(json_string(json_member(config, "os")) ?: "linux", "linux")) {
		error_set(err, ERROR_HOST, "the image is not for Linux");
		return error_hint(err, "get the image for linux/" OWN_CPU);
	}
	const char *workdir = json_string(json_member(json_member(config, "config"), "WorkingDir"));
	layout->workdir = workdir && *workdir == '/' ? xstrdup(workdir) : NULL;
	const cJSON *variables = json_member(json_member(config, "config"), "Env"), *item;
	const cJSON *digests = json_member(json_member(config, "rootfs"), "diff_ids");
	cJSON_ArrayForEach(item, variables)
		if (json_string(item) && strchr(item->valuestring, '=') && *item->valuestring != '=')
			strlist_add(&layout->env, item->valuestring);
	cJSON_ArrayForEach(item, digests)
		strlist_add(&layout->plain_digests, hex_of(item) ?: "");
	if (layout->layers.count == 0)
		return layout_refuse("it", "has no layer", err);
	if (layout->plain_digests.count != layout->layers.count || layout->layers.count > LAYERS_MAX)
		return layout_refuse(path, "does not have one digest for each layer, of at most 1000", err);
	return 0;
}

static int refuse_several(struct error *err) {
	error_set(err, ERROR_USAGE, "the archive holds several images");
	return error_hint(err, "save just one, as with docker save NAME:TAG, or skopeo copy");
}

static int read_dockers(int folder, const cJSON *images, struct layout *layout, struct error *err) {
	const cJSON *layers = json_member(images->child, "Layers"), *item;
	if (images->child->next)
		return refuse_several(err);
	cJSON_ArrayForEach(item, layers)
		strlist_add(&layout->layers, json_string(item) ?: "");
	return read_config(folder, json_string(json_member(images->child, "Config")) ?: "Config",
	                   layout, err);
}

static char *blob_of(const cJSON *descriptor) {
	return xasprintf(BLOBS "%s", hex_of(json_member(descriptor, "digest")) ?: "?");
}

static const char *platform_of(const cJSON *descriptor, const char *key, const char *otherwise) {
	return json_string(json_member(json_member(descriptor, "platform"), key)) ?: otherwise;
}

/* Picks the one manifest for Linux on this CPU, and of several variants the one that asks least of
 * it. It skips attestations, whose architecture is "unknown", and allows several tags that name the
 * same image. */
static const cJSON *choose(const cJSON *descriptors, struct error *err) {
	const cJSON *chosen = NULL, *item;
	bool has_rival = false;
	layout_refuse("its index", "names no image for Linux", err);
	cJSON_ArrayForEach(item, descriptors) {
		if (!text_equal(platform_of(item, "os", "linux"), "linux") ||
		    text_equal(platform_of(item, "architecture", ""), "unknown") ||
		    layout_check_cpu(platform_of(item, "architecture", OWN_CPU), err) < 0)
			continue;
		const int order = chosen ? strverscmp(platform_of(item, "variant", ""),
		                                      platform_of(chosen, "variant", ""))
		                         : -1;
		if (order < 0) {
			chosen = item;
			has_rival = false;
		}
		has_rival |= order == 0 && !cJSON_Compare(json_member(chosen, "digest"),
		                                          json_member(item, "digest"), true);
	}
	return has_rival ? (refuse_several(err), NULL) : chosen;
}

static int read_oci(int folder, const char *path, int depth, struct layout *layout,
                    struct error *err) {
	auto_json cJSON *node = read_json(folder, path, NULL, err);
	const cJSON *layers = json_member(node, "layers"), *item;
	if (!node)
		return -1;
	if (json_member(node, "config")) {
		auto_free char *config = blob_of(json_member(node, "config"));
		cJSON_ArrayForEach(item, layers)
			strlist_adopt(&layout->layers, blob_of(item));
		return read_config(folder, config, layout, err);
	}
	if (!(item = choose(json_member(node, "manifests"), err)))
		return -1;
	auto_free char *next = blob_of(item);
	return depth == NESTING_MAX ? layout_refuse(path, "nests too deep", err)
	                            : read_oci(folder, next, depth + 1, layout, err);
}

static bool has(int folder, const char *name) {
	return faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A root file system may have an unrelated manifest.json, so only one with "Layers" counts. */
int layout_read(int folder, struct layout *layout, struct error *err) {
	auto_json cJSON *images = read_json(folder, "manifest.json", NULL, err);
	if (cJSON_IsArray(images) && json_member(images->child, "Layers"))
		return read_dockers(folder, images, layout, err) < 0 ? -1 : 1;
	if (has(folder, "oci-layout"))
		return read_oci(folder, "index.json", 0, layout, err) < 0 ? -1 : 1;
	return 0;
}

void layout_free(struct layout *layout) {
	strlist_free(&layout->env);
	free(layout->workdir);
	strlist_free(&layout->layers);
	strlist_free(&layout->plain_digests);
}
