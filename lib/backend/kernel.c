#include "backend/kernel.h"

#include <elf.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/io/file.h"
#include "base/libarchive.h"
#include "base/text/text.h"

#define KERNEL_HINT \
	"run sudo apt install linux-image-amd64 (on Ubuntu, linux-image-generic), or unpack a " \
	"kernel's package with dpkg-deb -x and name its vmlinuz with --kernel FILE"
enum { SECTOR = 512, HEADER_SIZE = 1024, IMAGE_MAX = 512 << 20 };
/* Offsets in the x86 boot header. <asm/bootparam.h> has them too, but only on x86. */
enum { SECTORS_AT = 0x1f1, MAGIC_AT = 0x202, RELEASE_AT = 0x20e, PAYLOAD_AT = 0x248 };

/* Text that each driver brings into a kernel, for one that has no list of what is built in. */
static const struct {
	const char *module, *text;
} signs[] = {
	{ "virtio_mmio", "virtio-mmio" },
	{ "virtio_console", "virtio-ports" },
	{ "virtio_net", "virtio/net:online" },
	{ "virtio_blk", "virtblk" },
	{ "vmw_vsock_virtio_transport", "vmw_vsock_virtio_transport" },
	{ "9pnet_virtio", "9pnet_virtio" },
	{ "9p", "v9fs_inode_cache" },
	{ "fuse", "fuse_inode" },
	{ "squashfs", "squashfs_inode_cache" },
	{ "overlay", "ovl_inode" },
};

struct kernel {
	const char *path;
	char *bytes; /* the mapped file */
	size_t size;
	bool is_elf;
	char *modules; /* the modules' folder; NULL for an ELF kernel that has none */
	struct strlist loaded;
};

static void kernel_free(struct kernel *kernel) {
	if (kernel->bytes)
		munmap(kernel->bytes, kernel->size);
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

static const char *find_text(const struct kernel *kernel, const char *text) {
	return memmem(kernel->bytes, kernel->size, text, strlen(text));
}

/* Returns the offset of the release, such as 6.1.0-9-amd64, or 0 if the file is no kernel. */
static size_t find_release(const struct kernel *kernel) {
	static const char banner[] = "Linux version ";
	if (kernel->is_elf) {
		const char *found = find_text(kernel, banner);
		return found ? (size_t)(found - kernel->bytes) + strlen(banner) : 0;
	}
	uint16_t offset;
	memcpy(&offset, kernel->bytes + RELEASE_AT, sizeof offset);
	return memcmp(kernel->bytes + MAGIC_AT, "HdrS", 4) == 0 ? SECTOR + (size_t)offset : 0;
}

static int refuse_other_file(const char *path, struct error *err) {
	error_set(err, ERROR_HOST, "%.300s is no Linux kernel for x86", path);
	return error_hint(err, KERNEL_HINT);
}

static int map_file(const char *path, struct kernel *kernel, struct error *err) {
	auto_close int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info = { 0 };
	if (file >= 0 && fstat(file, &info) == 0 &&
	    (!S_ISREG(info.st_mode) || info.st_size < HEADER_SIZE))
		return refuse_other_file(path, err);
	char *bytes =
		file < 0 ? MAP_FAILED : mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (bytes == MAP_FAILED) {
		error_host(err, "read the kernel %s", path);
		return error_hint(err, KERNEL_HINT);
	}
	*kernel = (struct kernel){ path, bytes, (size_t)info.st_size,
		                       .is_elf = memcmp(bytes, ELFMAG, SELFMAG) == 0 };
	return 0;
}

static int kernel_open(const char *path, struct kernel *kernel, struct error *err) {
	if (map_file(path, kernel, err) < 0 || !kernel->bytes)
		return -1;
	const size_t at = find_release(kernel);
	if (at == 0 || at >= kernel->size)
		return refuse_other_file(path, err);
	auto_free char *release = xcheck(strndup(kernel->bytes + at, MIN(kernel->size - at, NAME_MAX)));
	release[strcspn(release, " ")] = '\0';
	auto_free char *modules = find_modules(path, release);
	if (!kernel->is_elf || access(modules, F_OK) == 0)
		kernel->modules = xstrdup(modules);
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

static int check_built_in(const struct kernel *kernel, const char *names, struct error *err) {
	auto_strlist struct strlist missing = { 0 };
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (text_has_word(names, " ", signs[i].module) && !find_text(kernel, signs[i].text))
			strlist_add(&missing, signs[i].module);
	if (missing.count == 0)
		return 0;
	auto_free char *list = strlist_join(&missing, ", ");
	error_set(err, ERROR_HOST, "the kernel %.300s has no modules beside it, and lacks %s",
	          kernel->path, list);
	return error_hint(err, "build those in, or " KERNEL_HINT);
}

/* Appends each named module to `modules`, after the modules that it depends on. If `modules` is
 * NULL, only checks that the kernel has them. */
static int add_modules(struct kernel *kernel, const char *names, struct buffer *modules,
                       struct error *err) {
	static const char key[] = "\0depends=";
	auto_strlist struct strlist wanted = { 0 };
	if (!kernel->modules)
		return check_built_in(kernel, names, err);
	strlist_split(&wanted, names, " ,");
	for (size_t i = 0; i < wanted.count; i++) {
		const char *name = wanted.items[i];
		auto_free char *path = find_in_list(kernel, "modules.order", name);
		auto_free char *built_in = path ? NULL : find_in_list(kernel, "modules.builtin", name);
		auto_buffer struct buffer bytes = { 0 };
		if (!path && !built_in) {
			error_set(err, ERROR_HOST, "the kernel has no module %s in %.300s", name,
			          kernel->modules);
			return error_hint(err, access(kernel->modules, F_OK) < 0
			                           ? "that folder is missing: " KERNEL_HINT
			                           : "a cloud or minimal kernel lacks some: " KERNEL_HINT);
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

char *kernel_find(const char *names, struct error *err) {
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	error_set(err, ERROR_HOST, "a virtual machine needs a kernel, and there is none in /boot");
	error_hint(err, KERNEL_HINT);
	if (glob("/{boot/vmlinuz-*,usr/lib/modules/*/vmlinuz}", GLOB_BRACE, NULL, &found) != 0)
		return NULL;
	qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (kernel_check(found.gl_pathv[i], names, err) == 0)
			return xstrdup(found.gl_pathv[i]);
	return NULL;
}

/* Takes the ELF kernel out of a bzImage, because an emulated CPU takes ten times as long
 * as the host to decompress it. QEMU can boot the ELF file only if a Xen note gives its PVH entry
 * point. The payload's last 4 bytes hold the decompressed size and are skipped. */
static bool expand(const struct kernel *kernel, bool needs_elf, struct buffer *image) {
	static const char pvh_note[] = "\x12\0\0\0Xen";
	struct {
		uint32_t offset, length;
	} payload;
	memcpy(&payload, kernel->bytes + PAYLOAD_AT, sizeof payload);
	const size_t at =
		((unsigned char)kernel->bytes[SECTORS_AT] + (size_t)1) * SECTOR + payload.offset;
	struct error unneeded;
	return payload.length > 4 && at + payload.length <= kernel->size &&
	       libarchive_expand(kernel->bytes + at, payload.length - 4, IMAGE_MAX, image, &unneeded) ==
	           0 &&
	       text_starts_with(buffer_text(image), ELFMAG) &&
	       (needs_elf || memmem(image->data, image->size, pvh_note, sizeof pvh_note));
}

int kernel_load(const char *path, const char *names, bool needs_elf, struct buffer *image,
                struct buffer *modules, struct error *err) {
	auto_kernel struct kernel kernel = { 0 };
	if (kernel_open(path, &kernel, err) < 0 || add_modules(&kernel, names, modules, err) < 0)
		return -1;
	if (!kernel.is_elf && expand(&kernel, needs_elf, image))
		return 0;
	if (!kernel.is_elf && needs_elf) {
		error_set(err, ERROR_HOST,
		          "the kernel %.300s is not compressed with bzip2, gzip, lz4, xz or zstd", path);
		return error_hint(err, "give --kernel the vmlinux from inside it");
	}
	buffer_cut(image, 0);
	buffer_add(image, kernel.bytes, kernel.size);
	return 0;
}
