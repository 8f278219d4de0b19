#include "progress.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/io/stream.h"

#define INTERVAL (100 * MILLISECOND)
#define ERASE "\r\033[K"
enum { BAR_WIDTH = 20 };

void progress_start(struct progress *progress) {
	*progress = (struct progress){ .is_terminal = isatty(STDERR_FILENO), .began = clock_now() };
}

bool progress_is_due(const struct progress *progress) {
	return progress->is_terminal && clock_now() >= progress->next_at;
}

static void add_time_left(double seconds, struct buffer *line) {
	const uint64_t whole = (uint64_t)seconds + 1;
	if (whole >= 3600)
		buffer_printf(line, ", %" PRIu64 "h%02" PRIu64 "m left", whole / 3600, whole / 60 % 60);
	else if (whole >= 60)
		buffer_printf(line, ", %" PRIu64 "m%02" PRIu64 "s left", whole / 60, whole % 60);
	else
		buffer_printf(line, ", %" PRIu64 "s left", whole);
}

void progress_show(struct progress *progress, uint64_t done, uint64_t skipped, uint64_t total,
                   const char *unit) {
	const int64_t now = clock_now();
	const double rate = (double)(done - skipped) * SECOND / (double)MAX(now - progress->began, 1);
	auto_buffer struct buffer line = { 0 };
	struct winsize window = { 0 };
	buffer_add_text(&line, ERASE);
	if (total > 0) {
		total = MAX(total, done);
		buffer_printf(&line, "[%-*.*s] %" PRIu64 " of %" PRIu64, BAR_WIDTH,
		              (int)(done * BAR_WIDTH / total), "####################", done, total);
	} else {
		buffer_printf(&line, "%" PRIu64, done);
	}
	buffer_printf(&line, " %s, %.1f/s", unit, rate);
	if (total > 0 && rate > 0)
		add_time_left((double)(total - done) / rate, &line);
	/* A line that wraps could not be erased. */
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
		buffer_cut(&line, MIN(line.size, strlen(ERASE) + window.ws_col - 1));
	stream_write(STDERR_FILENO, line.data, line.size);
	progress->is_shown = true;
	progress->next_at = now + INTERVAL;
}

void progress_clear(struct progress *progress) {
	if (progress->is_shown)
		stream_write(STDERR_FILENO, ERASE, strlen(ERASE));
	progress->is_shown = false;
}
