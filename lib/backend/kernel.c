#include "backend/kernel.h"

#include <elf.h>
#include <glob.h>
#include <string.h>

#include "base/io/file.h"
#include "base/libarchive.h"
#include "base/text/text.h"

#define KERNEL_HINT \
	"install linux-image-amd64 or linux-image-generic, or unpack one and name its vmlinuz with " \
	"--kernel FILE"
enum { SECTOR = 512, START_SIZE = 65536, IMAGE_MAX = 512 << 20 };
/* Offsets in the x86 boot header. <asm/bootparam.h> has them too, but only on x86. */
enum { SECTORS_AT = 0x1f1, MAGIC_AT = 0x202, RELEASE_AT = 0x20e, PAYLOAD_AT = 0x248 };

struct kernel {
	char *modules; /* the modules' folder; NULL for an ELF kernel, which loads no modules */
	struct strlist loaded;
};

static void kernel_free(struct kernel *kernel) {
	free(kernel->modules);
	strlist_free(&kernel->loaded);
}

#define auto_kernel __attribute__((cleanup(kernel_free)))

/* Returns the kernel's module folder. A package that was unpacked but not installed keeps its
 * modules next to its boot/ folder, so those places are tried before /lib/modules. */
static char *find_modules(const char *path, const char *release) {
	static const char *const places[] = { "/../lib/modules", "/../usr/lib/modules", "/.." };
	auto_free char *real = realpath(path, NULL);
	if (real)
		*strrchr(real, '/') = '\0';
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		auto_free char *modules = xasprintf("%s%s/%s", real ?: "", places[i], release);
		if (access(modules, F_OK) == 0)
			return xstrdup(modules);
	}
	return xasprintf("/lib/modules/%s", release);
}

static int kernel_open(const char *path, struct kernel *kernel, struct error *err) {
	/* Twice what is read, so that any 16-bit offset of the release string is in bounds. */
	auto_free char *start = xcheck(calloc(2, START_SIZE));
	auto_close int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file < 0 || pread(file, start, START_SIZE, 0) < 0) {
		error_host(err, "read the kernel %s", path);
		return error_hint(err, KERNEL_HINT);
	}
	if (memcmp(start, ELFMAG, SELFMAG) == 0)
		return 0;
	if (memcmp(start + MAGIC_AT, "HdrS", 4) != 0) {
		error_set(err, ERROR_HOST, "%.300s is no Linux kernel for x86", path);
		return error_hint(err, KERNEL_HINT);
	}
	uint16_t release_at;
	memcpy(&release_at, start + RELEASE_AT, sizeof release_at);
	char *release = start + SECTOR + release_at;
	release[strcspn(release, " ")] = '\0';
	kernel->modules = find_modules(path, release);
	return 0;
}

/* Returns the path of module `name` from `list` (modules.order or modules.builtin), or NULL. '-'
 * and '_' are interchangeable in a module's name. libkmod cannot do this lookup: it needs the
 * indexes that depmod writes, which an unpacked package lacks. */
static char *find_in_list(const struct kernel *kernel, const char *list, const char *name) {
	auto_free char *path = xasprintf("%s/%s", kernel->modules, list),
				   *wanted = xasprintf("%s.ko", name);
	auto_buffer struct buffer text = { 0 };
	auto_strlist struct strlist lines = { 0 };
	file_load(AT_FDCWD, path, &text);
	strlist_split(&lines, text.data, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *file = basename(lines.items[i]), *rest = wanted;
		for (; *rest && (*file == *rest || (strchr("-_", *file) && strchr("-_", *rest) && *file));
		     rest++)
			file++;
		if (*rest == '\0')
			return xasprintf("%s/%s", kernel->modules, lines.items[i]);
	}
	return NULL;
}

static int read_module(const char *path, struct buffer *bytes, struct error *err) {
	static const char *const suffixes[] = { "", ".xz", ".zst", ".gz" };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		auto_free char *file = xasprintf("%s%s", path, suffixes[i]);
		auto_buffer struct buffer packed = { 0 };
		if (file_load(AT_FDCWD, file, i == 0 ? bytes : &packed) == 0)
			return i == 0 ? 0 : libarchive_expand(packed.data, packed.size, IMAGE_MAX, bytes, err);
	}
	return error_host(err, "read the module %s", path);
}

/* Appends each named module to `modules`, after the modules that it depends on. If `modules` is
 * NULL, only checks that the kernel has them. */
static int add_modules(struct kernel *kernel, const char *names, struct buffer *modules,
                       struct error *err) {
	static const char key[] = "\0depends=";
	auto_strlist struct strlist wanted = { 0 };
	strlist_split(&wanted, names, " ,");
	for (size_t i = 0; i < wanted.count && kernel->modules; i++) {
		const char *name = wanted.items[i];
		auto_free char *path = find_in_list(kernel, "modules.order", name);
		auto_free char *built_in = path ? NULL : find_in_list(kernel, "modules.builtin", name);
		auto_buffer struct buffer bytes = { 0 };
		if (!path && !built_in) {
			error_set(err, ERROR_HOST, "the kernel has no module %s in %.300s", name,
			          kernel->modules);
			return error_hint(err, access(kernel->modules, F_OK) < 0
			                           ? "that folder is missing: " KERNEL_HINT
			                           : "a cloud kernel lacks 9p: " KERNEL_HINT);
		}
		if (!path || !modules || strlist_has(&kernel->loaded, path))
			continue;
		strlist_add(&kernel->loaded, path);
		if (read_module(path, &bytes, err) < 0)
			return -1;
		const char *needs = memmem(bytes.data, bytes.size, key, sizeof key - 1);
		if (needs && add_modules(kernel, needs + sizeof key - 1, modules, err) < 0)
			return -1;
		buffer_add(modules, &bytes.size, sizeof bytes.size);
		buffer_add(modules, bytes.data, bytes.size);
	}
	return 0;
}

int kernel_check(const char *path, const char *names, struct error *err) {
	auto_kernel struct kernel kernel = { 0 };
	return kernel_open(path, &kernel, err) < 0 ? -1 : add_modules(&kernel, names, NULL, err);
}

static int newest_first(const void *a, const void *b) {
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

char *kernel_find(struct error *err) {
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	error_set(err, ERROR_HOST, "--isolation vm needs a kernel, and there is none in /boot");
	error_hint(err, KERNEL_HINT);
	if (glob("/{boot/vmlinuz-*,usr/lib/modules/*/vmlinuz}", GLOB_BRACE, NULL, &found) != 0)
		return NULL;
	qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (kernel_check(found.gl_pathv[i], KERNEL_MODULES, err) == 0)
			return xstrdup(found.gl_pathv[i]);
	return NULL;
}

/* Replaces a bzImage with the ELF kernel inside it, because an emulated CPU takes ten times as long
 * as the host to decompress it. QEMU can boot the ELF file only if a Xen note gives its PVH entry
 * point. The payload's last 4 bytes hold the decompressed size and are skipped. */
static void expand(struct buffer *image) {
	static const char pvh_note[] = "\x12\0\0\0Xen";
	struct {
		uint32_t offset, length;
	} payload;
	memcpy(&payload, image->data + PAYLOAD_AT, sizeof payload);
	const size_t at =
		((unsigned char)image->data[SECTORS_AT] + (size_t)1) * SECTOR + payload.offset;
	struct buffer plain = { 0 };
	struct error unneeded;
	if (payload.length > 4 && at + payload.length <= image->size &&
	    libarchive_expand(image->data + at, payload.length - 4, IMAGE_MAX, &plain, &unneeded) ==
	        0 &&
	    text_starts_with(buffer_text(&plain), ELFMAG) &&
	    memmem(plain.data, plain.size, pvh_note, sizeof pvh_note)) {
		buffer_free(image);
		*image = plain;
	} else {
		buffer_free(&plain);
	}
}

int kernel_load(const char *path, const char *names, struct buffer *image, struct buffer *modules,
                struct error *err) {
	auto_kernel struct kernel kernel = { 0 };
	auto_close int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (kernel_open(path, &kernel, err) < 0 || add_modules(&kernel, names, modules, err) < 0)
		return -1;
	if (file_read_all(file, IMAGE_MAX, image) < 0)
		return error_host(err, "read the kernel %s", path);
	if (kernel.modules && image->size > START_SIZE)
		expand(image);
	return 0;
}
