#include "sandbox/root/packaged.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/stamps.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/text/text.h"
#include "files/walk.h"
#include "sandbox/root/packages.h"
#include "sandbox/root/skeleton.h"
#include "sandbox/root/store.h"
#include "spec/wire.h"

#define BUILDER_PATIENCE (20 * SECOND)
enum { FORMAT = 1, FILE_MAX = 16 << 20 };

struct filling {
	const struct sandbox_spec *spec;
	struct packages *packages; /* NULL while it copies base.generated */
	int root;
	const char *top; /* the host's folder that is being walked */
	struct strlist links;
};

/* base.show has fresher copies, beneath which a removed file must not show. The shells' start-up
 * files would replace the run's variables, such as the PATH that leads to the caller's tools. */
static bool is_left_out(const struct filling *filling, const char *path) {
	const struct strlist *shown = &filling->spec->base_shown;
	for (size_t i = 0; i < shown->count; i++)
		if (fnmatch(shown->items[i], path, FNM_PATHNAME) == 0)
			return true;
	return text_has_word(
		"/etc/profile /etc/bash.bashrc /etc/bashrc /etc/zsh /etc/zshenv /etc/zprofile", " ", path);
}

/* What is checked is the very bytes that are written. Some programs compare the times of files. */
static int copy_file(const struct filling *filling, const struct walk_entry *entry,
                     const char *path) {
	auto_close int fd = beneath_open(entry->folder, entry->name, O_RDONLY | O_NONBLOCK);
	auto_buffer struct buffer bytes = { 0 };
	if (fd < 0 || file_read_all(fd, FILE_MAX, &bytes) < 0 ||
	    (filling->packages && !packages_ship(filling->packages, path, &bytes)))
		return 0;
	const struct timespec times[] = { entry->info.st_mtim, entry->info.st_mtim };
	if (file_create(filling->root, path + 1, bytes.data, bytes.size) < 0)
		return errno == EEXIST ? 0 : -1;
	if ((entry->info.st_mode & S_IXOTH) && fchmodat(filling->root, path + 1, 0755, 0) < 0)
		return -1;
	return utimensat(filling->root, path + 1, times, 0);
}

static enum walk_step visit(void *context, const struct walk_entry *entry, struct error *err) {
	struct filling *filling = context;
	auto_free char *path = path_join(filling->top, entry->path);
	const mode_t mode = entry->info.st_mode;
	int outcome = 0;
	(void)err;
	if (is_left_out(filling, path) || !(mode & S_IROTH) ||
	    (S_ISDIR(mode) &&
	     (!(mode & S_IXOTH) || faccessat(entry->folder, entry->name, R_OK | X_OK, 0) < 0)))
		return WALK_SKIP;
	if (S_ISLNK(mode))
		strlist_add(&filling->links, path);
	else if (S_ISREG(mode))
		outcome = copy_file(filling, entry, path);
	else if (S_ISDIR(mode) && (!filling->packages || packages_ship(filling->packages, path, NULL)))
		outcome = file_make_folder(filling->root, path + 1);
	return outcome < 0 ? WALK_STOP : WALK_ON;
}

/* Returns false if the layer could not be written. What cannot be read is left out. */
static bool copy_path(struct filling *filling, const char *path) {
	auto_free char *parent = path_absolute(path, "..");
	auto_close int folder = open(parent, O_PATH | O_CLOEXEC);
	struct walk_entry itself = { "", folder, .name = basename(path) };
	struct error ignored;
	filling->top = path;
	if (fstatat(folder, itself.name, &itself.info, AT_SYMLINK_NOFOLLOW) < 0)
		return true;
	const enum walk_step step = visit(filling, &itself, &ignored);
	if (step != WALK_ON || !S_ISDIR(itself.info.st_mode))
		return step != WALK_STOP;
	auto_close int top = beneath_open(folder, itself.name, O_PATH);
	return walk_tree(&(struct walk){ top, .is_live = true, visit, filling }, "", &ignored) == 0 &&
	       !cancel_signal();
}

/* A link is kept if it leads to something that the program sees anyway. Links come last, so that
 * nothing is written through one. */
static bool copy_link(const struct filling *filling, const char *path) {
	auto_free char *real = realpath(path, NULL), *parent = path_absolute(path, "..");
	char target[PATH_MAX] = "";
	bool is_visible = real && (path_is_within("/usr", real) || path_is_within("/lib", real) ||
	                           path_is_within_any(&filling->spec->base_shown, real) ||
	                           faccessat(filling->root, real + 1, F_OK, 0) == 0);
	if (!is_visible || readlink(path, target, sizeof target - 1) < 0)
		return true;
	return file_make_folder(filling->root, parent + 1) == 0 &&
	       (symlinkat(target, filling->root, path + 1) == 0 || errno == EEXIST);
}

static bool fill(int entry, const struct sandbox_spec *spec) {
	umask(022);
	struct filling filling = { spec, .packages = packages_read() };
	auto_strlist struct strlist generated = { 0 };
	if (mkdirat(entry, "root", 0755) < 0 || (filling.root = openat(entry, "root", O_PATH)) < 0 ||
	    !copy_path(&filling, "/etc"))
		return false;
	filling.packages = NULL;
	for (size_t i = 0; i < spec->base_generated.count; i++)
		skeleton_expand(spec->base_generated.items[i], &generated, &(struct error){ 0 });
	for (size_t i = 0; i < generated.count; i++)
		if (path_is_plain(generated.items[i] + 1) && !copy_path(&filling, generated.items[i]))
			return false;
	for (size_t i = 0; i < filling.links.count; i++)
		if (!copy_link(&filling, filling.links.items[i]))
			return false;
	return file_make_empty(entry, LAYER_INDEX) == 0;
}

/* In a child, since every later init would inherit the bytes of the files that were left out. */
static bool fill_in_child(int entry, const void *spec) {
	int status = -1;
	const pid_t child = fork();
	if (child == 0)
		_exit(fill(entry, spec) ? EXIT_SUCCESS : EXIT_FAILURE);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

/* The boot is in the key because an entry is not synced, and so may not survive a crash whole. */
static struct digest key_of(const struct sandbox_spec *spec) {
	auto_strlist struct strlist databases = { 0 };
	auto_buffer struct buffer text = { 0 };
	strlist_split(&databases, PACKAGES_DATABASES, " ");
	buffer_printf(&text, "%d %s %s\n", FORMAT, proc_boot_id(), stamps_digest(&databases).hex);
	wire_add_list(&text, 's', &spec->base_shown);
	wire_add_list(&text, 'g', &spec->base_generated);
	return digest_of(text.data, text.size);
}

static int find_whole(int store, const char *key, char name[NAME_MAX + 1]) {
	auto_close int entry = layer_store_find(store, key, name);
	return entry >= 0 && faccessat(entry, LAYER_INDEX, F_OK, 0) == 0 ? take_fd(&entry) : -1;
}

/* A run waits for another that is building, since it would behave differently without the layer. */
static int build(int store, const char *key, const struct sandbox_spec *spec,
                 char name[NAME_MAX + 1]) {
	const int64_t give_up = clock_now() + BUILDER_PATIENCE;
	auto_close int building = -1;
	while ((building = layer_store_lock(store)) < 0 && errno == EWOULDBLOCK &&
	       clock_now() < give_up && !cancel_signal())
		usleep(10000);
	const int entry = find_whole(store, key, name);
	if (entry >= 0 || building < 0 || !layer_store_add(store, key, fill_in_child, spec))
		return entry;
	return find_whole(store, key, name);
}

char *packaged_open(const struct sandbox_spec *spec, int *entry) {
	auto_close int store = -1;
	auto_free char *path = spec->base ? NULL : layer_store_open("packaged", &store);
	char name[NAME_MAX + 1];
	if (!path)
		return NULL;
	const struct digest key = key_of(spec);
	if ((*entry = find_whole(store, key.hex, name)) < 0 &&
	    (*entry = build(store, key.hex, spec, name)) < 0)
		return NULL;
	return xasprintf("%s/%s/root", path, name);
}
