#include "image/import.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "base/io/beneath.h"
#include "base/io/file.h"
#include "base/io/remove.h"
#include "base/text/text.h"
#include "image/layout.h"
#include "image/unpack.h"

#define auto_unpacking __attribute__((cleanup(unpack_free)))

struct import {
	struct draft draft;
	uint64_t most_bytes;
	struct import_progress *reporter;
	struct image *image;
};

static int begin(const struct import *import, const char *name, struct unpacking *work,
                 struct error *err) {
	*work = (struct unpacking){ .root = -1, .most_bytes = import->most_bytes };
	if (mkdirat(import->draft.folder, name, 0755) < 0 ||
	    (work->root = beneath_open(import->draft.folder, name, O_RDONLY)) < 0)
		return error_errno(err, ERROR_IO, "make the image's folder");
	return 0;
}

static uint64_t size_of(int file) {
	struct stat info;
	return fstat(file, &info) == 0 && S_ISREG(info.st_mode) ? (uint64_t)info.st_size : 0;
}

static int unpack_layers(struct import *import, int folder, struct layout *layout,
                         struct error *err) {
	auto_unpacking struct unpacking work;
	struct import_progress *reporter = import->reporter;
	if (begin(import, "root", &work, err) < 0)
		return -1;
	*reporter = (struct import_progress){ reporter->show, reporter->context, "unpacked", 0, 0 };
	for (size_t i = 0; i < layout->layers.count; i++) {
		auto_close int file = layout_open(folder, layout->layers.items[i]);
		if (file < 0)
			return layout_refuse(layout->layers.items[i], "is missing", err);
		reporter->total += size_of(file);
	}
	for (size_t i = 0; i < layout->layers.count; i++) {
		const char *path = layout->layers.items[i];
		auto_close int file = layout_open(folder, path);
		auto_free char *name = xasprintf("the image's layer %zu", i + 1);
		struct tarball layer = {
			.fd = file, name, reporter, layout_digest_in(path), layout->plain_digests.items[i]
		};
		if (unpack_tarball(&work, &layer, true, &(struct digest){ 0 }, err) < 0)
			return -1;
	}
	import->image->digest = layout->id;
	import->image->bytes = work.bytes;
	import->image->env = strlist_copy(&layout->env);
	import->image->workdir = layout->workdir ? xstrdup(layout->workdir) : NULL;
	return unpack_finish(&work, err);
}

/* Returns 1 if it imported a layout, and 0 if `folder` is not one. */
static int try_layout(struct import *import, int folder, struct error *err) {
	__attribute__((cleanup(layout_free))) struct layout layout = { 0 };
	const int found = layout_read(folder, &layout, err);
	return found > 0 && unpack_layers(import, folder, &layout, err) < 0 ? -1 : found;
}

/* A plain tarball does not state its architecture, so read it from a common binary's ELF header. */
static int check_programs(int root, struct error *err) {
	static const char *const usual[] = { "bin/sh", "bin/busybox", "usr/bin/env" };
	for (size_t i = 0; i < COUNT_OF(usual); i++) {
		auto_close int file = layout_open(root, usual[i]);
		Elf64_Ehdr header;
		if (read(file, &header, sizeof header) == sizeof header &&
		    memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
			return layout_check_cpu(header.e_machine == EM_X86_64    ? "amd64"
			                        : header.e_machine == EM_AARCH64 ? "arm64"
			                                                         : "an unusual one",
			                        err);
	}
	return 0;
}

/* Refuses an archive that would import but could run nothing: one with everything inside a single
 * top folder, or a `docker save` archive that lists no layers. */
static int check_top(int root, const char *name, struct error *err) {
	static const char *const signs[] = { "etc", "oci-layout", "manifest.json" };
	auto_closedir DIR *top = file_open_folder(root, ".");
	const struct dirent *first = top ? file_next_entry(top) : NULL;
	auto_free char *only = first ? xstrdup(first->d_name) : NULL;
	struct stat info, other;
	if (beneath_stat(root, "manifest.json", &info) == 0 &&
	    beneath_stat(root, "repositories", &other) == 0 && info.st_mode && other.st_mode)
		return layout_refuse("its manifest.json", "lists no layers", err);
	if (!only || file_next_entry(top) || text_equal(only, "usr"))
		return 0;
	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		auto_free char *path = xasprintf("%s/%s", only, signs[i]);
		if (beneath_stat(root, path, &info) == 0 && info.st_mode != 0) {
			error_set(err, ERROR_USAGE, "%.200s has everything in one folder, %.200s", name, only);
			return error_hint(err,
			                  "archive what is in that folder, as with tar -C FOLDER -cf FILE .");
		}
	}
	return 0;
}

/* An image archive cannot be told from a root file system until all of it is read, so the archive
 * is unpacked first in both cases. */
static int import_archive(struct import *import, int file, const char *name, struct error *err) {
	const int draft = import->draft.folder;
	auto_unpacking struct unpacking work;
	struct tarball tarball = { .fd = file, name, import->reporter };
	import->reporter->step = "read";
	import->reporter->total = size_of(file);
	if (begin(import, "archive", &work, err) < 0 ||
	    unpack_tarball(&work, &tarball, false, &import->image->digest, err) < 0)
		return -1;
	const int is_layout = try_layout(import, work.root, err);
	if (is_layout < 0 ||
	    (!is_layout && (check_top(work.root, name, err) < 0 || check_programs(work.root, err) < 0 ||
	                    unpack_finish(&work, err) < 0)))
		return -1;
	if (work.entries == 0) {
		error_set(err, ERROR_IO, "%.300s is an empty archive", name);
		return error_hint(err, "give one that holds a root file system");
	}
	if (!is_layout)
		import->image->bytes = work.bytes;
	if ((is_layout ? remove_tree(draft, "archive") : renameat(draft, "archive", draft, "root")) < 0)
		return error_errno(err, ERROR_IO, "store the image");
	return 0;
}

static int import_from(struct import *import, int source, const char *name, struct error *err) {
	struct stat info;
	if (fstat(source, &info) < 0 || !S_ISDIR(info.st_mode))
		return import_archive(import, source, name, err);
	const int found = try_layout(import, source, err);
	if (found != 0)
		return found < 0 ? -1 : 0;
	error_set(err, ERROR_USAGE, "the folder %.300s is no OCI layout", name);
	return error_hint(err, "a folder that is a root file system needs no import: use --rootfs DIR");
}

int import_image(const char *path, uint64_t most_bytes, struct import_progress *reporter,
                 struct image *image, struct error *err) {
	const bool is_piped = text_equal(path, "-");
	auto_close int source = is_piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
	                                 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct import import = { .most_bytes = most_bytes, reporter, image };
	if (source < 0) {
		error_errno(err, ERROR_USAGE, "open %s", path);
		return error_hint(err, "name a tar archive or an OCI layout, or - for standard input");
	}
	int outcome = store_draft(image->name, &import.draft, err);
	const mode_t callers_umask = umask(022);
	if (outcome == 0)
		outcome = import_from(&import, source, is_piped ? "standard input" : path, err);
	if (outcome == 0)
		outcome = store_publish(&import.draft, image, err);
	umask(callers_umask);
	store_close_draft(&import.draft);
	return outcome;
}
