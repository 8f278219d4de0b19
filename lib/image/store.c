#include "image/store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/path.h"
#include "base/text/json_read.h"
#include "base/text/text.h"

#define RECORD "image.json"
enum { VERSION = 1, NAME_LENGTH_MAX = 100, RECORD_BYTES_MAX = 32 << 20 };

static bool is_name(const char *name) {
	static const char letters[] = TEXT_ALNUM "_-.:";
	return name[strspn(name, letters)] == '\0' && !strchr("-.:", name[0]) &&
	       strlen(name) <= NAME_LENGTH_MAX && !text_equal(name, "host");
}

static int check_name(const char *name, struct error *err) {
	if (is_name(name))
		return 0;
	error_set(err, ERROR_USAGE, "'%.120s' cannot be an image's name", name);
	return error_hint(err,
	                  "use up to 100 letters, digits and _-.: as in python:3.12, but not host");
}

static char *store_path(struct error *err) {
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
	if (data && *data == '/')
		return xasprintf("%s/agentrun/images", data);
	if (home && *home == '/')
		return xasprintf("%s/.local/share/agentrun/images", home);
	error_set(err, ERROR_HOST, "there is no place for images");
	error_hint(err, "set XDG_DATA_HOME or HOME to an absolute path");
	return NULL;
}

static int refuse_missing(const char *name, struct error *err) {
	auto_strlist struct strlist names = { 0 };
	store_list(&names, err);
	auto_free char *known = strlist_join(&names, ", ");
	error_set(err, ERROR_USAGE, "there is no image named '%.120s'", name);
	return error_hint(
		err, "make it with agentrun image import NAME FILE, or for a folder write ./%.100s%s%.300s",
		name, *known ? "; there are " : "", known);
}

/* Returns a descriptor of the image's folder, locked with flock(`how`). The caller frees
 * `*path`. */
static int lock_image(const char *name, int how, char **path, struct error *err) {
	auto_free char *store = store_path(err);
	if (!store || check_name(name, err) < 0)
		return -1;
	*path = xasprintf("%s/%s", store, name);
	auto_close int folder = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return errno == ENOENT ? refuse_missing(name, err)
		                       : error_errno(err, ERROR_IO, "open %s", *path);
	if (flock(folder, how | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return take_fd(&folder);
	error_set(err, ERROR_CONFLICT, "the image %s is %s", name,
	          how == LOCK_EX ? "in use" : "being removed");
	return error_hint(err, "try again when that has ended");
}

static int read_record(struct image *image, struct error *err) {
	auto_close int file = openat(image->lock, RECORD, O_RDONLY | O_CLOEXEC);
	auto_buffer struct buffer text = { 0 };
	size_t fault_at;
	auto_json cJSON *record = file < 0 || file_read_all(file, RECORD_BYTES_MAX, &text) < 0
	                              ? NULL
	                              : json_read(&text, JSON_MESSAGE, &fault_at, err);
	const double version = cJSON_GetNumberValue(json_member(record, "version"));
	const double bytes = cJSON_GetNumberValue(json_member(record, "bytes"));
	const char *digest = json_string(json_member(record, "sha256"));
	const cJSON *env = json_member(record, "env"), *item;
	if (version != VERSION || !digest || !(bytes >= 0 && bytes < 1e19)) {
		error_set(err, ERROR_IO, "the image %s %s", image->name,
		          version > VERSION ? "is of a later agentrun" : "is damaged");
		return error_hint(err, "remove it and import it again%s",
		                  version > VERSION ? ", or upgrade" : "");
	}
	snprintf(image->digest.hex, sizeof image->digest.hex, "%s", digest);
	image->bytes = (uint64_t)bytes;
	const char *workdir = json_string(json_member(record, "workdir"));
	image->workdir = workdir ? xstrdup(workdir) : NULL;
	cJSON_ArrayForEach(item, env)
		if (json_string(item) && strchr(item->valuestring, '='))
			strlist_add(&image->env, item->valuestring);
	return 0;
}

int store_open(const char *name, struct image *image, struct error *err) {
	auto_free char *path = NULL;
	image->lock = lock_image(name, LOCK_SH, &path, err);
	if (image->lock < 0)
		return -1;
	image->name = xstrdup(name);
	image->root = xasprintf("%s/root", path);
	return read_record(image, err);
}

int store_list(struct strlist *names, struct error *err) {
	auto_free char *path = store_path(err);
	auto_closedir DIR *store = path ? opendir(path) : NULL;
	if (!store)
		return !path ? -1 : errno == ENOENT ? 0 : error_errno(err, ERROR_IO, "list %s", path);
	for (const struct dirent *entry; (entry = file_next_entry(store));)
		if (is_name(entry->d_name))
			strlist_add(names, entry->d_name);
	if (names->count > 0)
		qsort(names->items, names->count, sizeof *names->items, path_order);
	return 0;
}

static void name_at_random(char name[32]) {
	uint64_t noise = (uint64_t)getpid();
	(void)!getrandom(&noise, sizeof noise, GRND_INSECURE);
	snprintf(name, 32, ".draft-%016jx", (uintmax_t)noise);
}

static void remove_stale_drafts(int store) {
	auto_closedir DIR *folder = file_open_folder(store, ".");
	for (const struct dirent *entry; folder && (entry = file_next_entry(folder));) {
		auto_close int draft = text_starts_with(entry->d_name, ".draft-")
		                           ? beneath_open(store, entry->d_name, O_RDONLY)
		                           : -1;
		if (draft >= 0 && flock(draft, LOCK_EX | LOCK_NB) == 0)
			remove_tree(store, entry->d_name);
	}
}

/* Renames the image before deleting it, so that a partly removed one is never used. */
int store_remove(const char *name, struct error *err) {
	auto_free char *path = NULL;
	auto_close int folder = lock_image(name, LOCK_EX, &path, err);
	char doomed[32];
	if (folder < 0)
		return -1;
	*strrchr(path, '/') = '\0';
	auto_close int store = open(path, O_PATH | O_CLOEXEC);
	name_at_random(doomed);
	if (renameat(store, name, store, doomed) < 0 || remove_tree(store, doomed) < 0)
		return error_errno(err, ERROR_IO, "remove the image %s", name);
	return 0;
}

void image_free(struct image *image) {
	free(image->name);
	free(image->root);
	strlist_free(&image->env);
	free(image->workdir);
	drop_fd(&image->lock);
	*image = IMAGE_INIT;
}

static int refuse_taken(const char *name, struct error *err) {
	error_set(err, ERROR_CONFLICT, "there is already an image named %s", name);
	return error_hint(err, "choose another name, or first run agentrun image remove %s", name);
}

/* Holds the store's lock until the draft has its own. Otherwise another import could take the
 * unlocked draft for an abandoned one and remove it. */
int store_draft(const char *name, struct draft *draft, struct error *err) {
	auto_free char *path = store_path(err);
	*draft = (struct draft){ .store = -1, .folder = -1 };
	if (!path || check_name(name, err) < 0)
		return -1;
	if (file_make_folder(AT_FDCWD, path) < 0 ||
	    (draft->store = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
		error_errno(err, ERROR_IO, "make the store of images, %s", path);
		return error_hint(err, "set XDG_DATA_HOME to a folder that you can write to");
	}
	flock(draft->store, LOCK_EX);
	remove_stale_drafts(draft->store);
	if (faccessat(draft->store, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return refuse_taken(name, err);
	name_at_random(draft->name);
	if (mkdirat(draft->store, draft->name, 0700) < 0 ||
	    (draft->folder = beneath_open(draft->store, draft->name, O_RDONLY)) < 0)
		return error_errno(err, ERROR_IO, "make a folder in %s", path);
	flock(draft->folder, LOCK_SH);
	flock(draft->store, LOCK_UN);
	return 0;
}

int store_publish(const struct draft *draft, const struct image *image, struct error *err) {
	auto_json cJSON *record = json_object();
	json_put(record, "version", json_count(VERSION));
	json_put(record, "sha256", json_text(image->digest.hex));
	json_put(record, "bytes", json_count(image->bytes));
	json_put(record, "workdir", json_text(image->workdir));
	json_put(record, "env", json_texts(&image->env));
	auto_free char *text = json_print(record, true);
	if (file_create(draft->folder, RECORD, text, strlen(text)) == 0 && syncfs(draft->folder) == 0 &&
	    renameat(draft->store, draft->name, draft->store, image->name) == 0)
		return 0;
	return errno == ENOTEMPTY || errno == EEXIST ? refuse_taken(image->name, err)
	                                             : error_errno(err, ERROR_IO, "store the image");
}

void store_close_draft(struct draft *draft) {
	if (draft->folder >= 0)
		remove_tree(draft->store, draft->name);
	drop_fd(&draft->folder);
	drop_fd(&draft->store);
}
