#include "preview.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "base/text/escape.h"
#include "files/hold/hold.h"
#include "report/changes_json.h"

enum { DIFFED_MAX_BYTES = 1 << 20 };

void preview_line(const struct change *change, struct buffer *out) {
	const mode_t old = change->old_mode, new = change->after.mode;
	buffer_printf(out, "%-8s ", changes_kind_name(change->kind));
	escape_line(out, change->path);
	buffer_add_text(out, S_ISDIR(new ?: old) ? "/" : "");
	if (change->link) {
		buffer_add_text(out, " -> ");
		escape_line(out, change->link);
	} else if (new != 0 &&
	           (old != 0 ? (old ^ new) & ACCESSPERMS : S_ISREG(new) && (new &S_IXUSR))) {
		buffer_printf(out, " (mode %03o)", new &ACCESSPERMS);
	}
	if (change->held)
		buffer_printf(out, " (held: %s)", hold_name(change->held));
	buffer_add_text(out, "\n");
}

static int copy_to_nameless(struct span span) {
	auto_close int fd = file_open_nameless();
	return fd < 0 || contents_copy(span, fd, HASH_BYTES, NULL) < 0 || lseek(fd, 0, SEEK_SET) < 0
	           ? -1
	           : take_fd(&fd);
}

/* Runs diff(1) by its absolute path, with an empty environment. The files are passed as
 * descriptors, so no hostile name is among its arguments. */
int preview_run_diff(int old, int new, struct buffer *text) {
	int ends[2], status = -1;
	if (old < 0 || new < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	const pid_t child = fork();
	if (child == 0) {
		auto_free char *path = xasprintf("/dev/fd/%d", dup(old));
		if (dup2(new, STDIN_FILENO) >= 0 && dup2(ends[1], STDOUT_FILENO) >= 0)
			execle("/usr/bin/diff", "diff", "-u", path, "-", NULL, (char *[]){ NULL });
		_exit(EXIT_AGENTRUN_ERROR);
	}
	close(ends[1]);
	const int outcome = file_read_all(ends[0], 8 * DIFFED_MAX_BYTES, text);
	close(ends[0]);
	if (child > 0)
		waitpid(child, &status, 0);
	return outcome == 0 && (status == 0 || status == W_EXITCODE(1, 0)) ? 0 : -1;
}

/* diff(1) starts each line of a hunk with a marker, so file contents cannot pose as a heading. */
static void add_hunks(char *diff, struct buffer *out) {
	for (char *line = strstr(diff, "\n@@"), *end; line && *++line != '\0'; line = end) {
		end = strchrnul(line, '\n');
		const bool is_last = *end == '\0';
		*end = '\0';
		for (char *piece; (piece = strsep(&line, "\t"));) {
			escape_line(out, piece);
			buffer_add_text(out, line ? "\t" : "\n");
		}
		end = is_last ? NULL : end;
	}
}

void preview_diff(const struct change_set *set, const struct change *change,
                  const struct worktree *target, struct buffer *out) {
	struct span new = { -1, 0, 0 };
	struct stat info = { 0 };
	struct error ignored; /* A failure to open shows below, as a diff that could not be made. */
	worktree_stat(target, change->path, &info);
	if (!S_ISREG(info.st_mode) && !S_ISREG(change->after.mode))
		return;
	auto_close int old_fd =
		S_ISREG(info.st_mode) ? worktree_open_file(target, change->path, O_RDONLY) : -1;
	const struct span old = { old_fd, 0, S_ISREG(info.st_mode) ? info.st_size : 0 };
	if (S_ISREG(change->after.mode))
		changes_open(set, change, &new, &ignored);
	auto_close int new_fd = new.fd;
	const bool is_small = old.size <= DIFFED_MAX_BYTES && new.size <= DIFFED_MAX_BYTES;
	auto_close int before = is_small ? copy_to_nameless(old) : -1;
	auto_close int after = is_small ? copy_to_nameless(new) : -1;
	auto_buffer struct buffer diff = { 0 };
	const bool is_made = preview_run_diff(before, after, &diff) == 0;
	if (is_made && diff.size == 0)
		return;
	if (is_made && strstr(diff.data, "\n@@") && strlen(diff.data) == diff.size)
		add_hunks(diff.data, out);
	else
		buffer_printf(out, "  (%" PRId64 " bytes become %" PRId64 "; not shown, as %s)\n", old.size,
		              new.size,
		              is_made    ? "it is binary"
		              : is_small ? "/usr/bin/diff failed"
		                         : "it is over 1M");
}
