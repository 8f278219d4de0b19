#include "config/program/source.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text/lines.h"
#include "base/text/text.h"

static int refuse_size(const char *origin, struct error *err) {
	error_set(err, ERROR_USAGE, "the code in %.400s is over the limit of 16 MiB", origin);
	return error_hint(err, "keep data out of the code, and pass it with --stdin FILE");
}

/* Converts CRLF to LF, because shells and R treat a CR as part of the line. A file whose first line
 * ends in a bare LF is left alone: its CRs are data. */
static void drop_carriage_returns(struct buffer *text) {
	const char *first_end = memchr(text->data, '\n', text->size);
	/* Convert CR-only line endings too, or a leading #! line or comment would swallow the whole
	 * file. */
	if (!first_end && (text->data[0] == '#' || text_ends_with(text->data, "\r")))
		for (char *end = text->data; (end = strchr(end, '\r'));)
			*end = '\n';
	if (!first_end || first_end == text->data || first_end[-1] != '\r')
		return;
	size_t kept = 0;
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[kept++] = text->data[i];
	buffer_cut(text, kept);
}

static bool is_utf16(const struct buffer *text) {
	const char *bytes = text->data;
	if (text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff"))
		return true;
	/* Without a byte-order mark, ASCII text in UTF-16 has a NUL in every other byte. */
	return text->size >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] &&
	       !bytes[0] != !bytes[1];
}

static int clean(struct source *source, const char *origin, struct error *err) {
	struct buffer *text = &source->text;
	buffer_add_text(text, "");
	source->given_bytes = text->size;
	source->sha256 = digest_of(text->data, text->size);
	if (text->size >= 4 && memcmp(text->data, "\0asm", 4) == 0) /* WebAssembly is binary. */
		return 0;
	if (is_utf16(text)) {
		error_set(err, ERROR_USAGE, "the code in %.400s is saved as UTF-16", origin);
		return error_hint(err, "save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8");
	}
	if (text_starts_with(text->data, "\177ELF")) {
		error_set(err, ERROR_USAGE, "%.400s is a compiled program, not source code", origin);
		return error_hint(err, "give its source file, or run an installed program with "
		                       "agentrun -- COMMAND");
	}
	if (text_starts_with(text->data, TEXT_MARK) || memchr(text->data, '\r', text->size))
		buffer_add(&source->given, text->data, text->size);
	lines_drop_mark(text);
	drop_carriage_returns(text);
	return 0;
}

static int read_code(struct source *source, int fd, const char *origin, struct error *err) {
	if (file_read_all(fd, SOURCE_MAX_BYTES, &source->text) == 0)
		return clean(source, origin, err);
	if (errno == EFBIG)
		return refuse_size(origin, err);
	error_errno(err, ERROR_IO, "read the code in %s", origin);
	return error_hint(err, "give the code in a readable file, or with -c CODE");
}

static int refuse_file(const char *path, struct error *err) {
	error_errno(err, ERROR_USAGE, "open the source file %s", path);
	return error_hint(err, "check the path; to run a command, put -- before it");
}

int source_from_file(struct source *source, const char *path, struct error *err) {
	auto_close int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? refuse_file(path, err) : source_from_open_file(source, fd, path, err);
}

int source_from_open_file(struct source *source, int fd, const char *path, struct error *err) {
	struct stat info;
	if (fstat(fd, &info) < 0)
		return refuse_file(path, err);
	if (S_ISDIR(info.st_mode)) {
		error_set(err, ERROR_USAGE, "%.400s is a folder, not a source file", path);
		return error_hint(err, "name a file in it");
	}
	if (S_ISREG(info.st_mode) && info.st_size > SOURCE_MAX_BYTES)
		return refuse_size(path, err);
	return read_code(source, fd, path, err);
}

int source_from_text(struct source *source, const char *text, struct error *err) {
	if (strlen(text) > SOURCE_MAX_BYTES)
		return refuse_size("-c", err);
	buffer_add_text(&source->text, text);
	return clean(source, "-c", err);
}

int source_from_stdin(struct source *source, struct error *err) {
	if (!isatty(STDIN_FILENO) && read_code(source, STDIN_FILENO, "standard input", err) < 0)
		return -1;
	if (source->given_bytes > 0)
		return 0;
	error_set(err, ERROR_USAGE, "-l names a language, but no code was given");
	return error_hint(err, "add -c CODE or a FILE, or pipe the code to standard input");
}

void source_free(struct source *source) {
	buffer_free(&source->text);
	buffer_free(&source->given);
	free(source->language);
	free(source->name);
	free(source->path_in_session);
	*source = (struct source){ 0 };
}
