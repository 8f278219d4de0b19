#include "service/batch_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/io/file.h"
#include "base/io/stream.h"
#include "base/text/text.h"
#include "config/settings.h"

enum { CHUNK_SIZE = 16384, SHARDS_MAX = 1000000 };

static int read_shard(struct batch_reader *reader, const char *text, struct error *err) {
	auto_free char *index = xstrdup(text);
	char *count = strchr(index, '/');
	if (count)
		*count++ = '\0';
	if (count && text_to_number(index, SHARDS_MAX, &reader->shard) &&
	    text_to_number(count, SHARDS_MAX, &reader->shards) && reader->shard < reader->shards)
		return 0;
	error_set(err, ERROR_USAGE, "--shard '%.100s' is not understood", text);
	return error_hint(err, "write I/N with I from 0 to N-1, as in 0/4, and N up to %d", SHARDS_MAX);
}

static int open_source(struct batch_reader *reader, const char *path, struct error *err) {
	struct stat info, output;
	reader->source = path && !text_equal(path, "-") ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)
	                                                : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	if (reader->source >= 0 && fstat(reader->source, &info) == 0 && S_ISDIR(info.st_mode)) {
		errno = EISDIR;
		drop_fd(&reader->source);
	}
	if (reader->source < 0) {
		error_errno(err, ERROR_USAGE, "read requests from %s", path ?: "standard input");
		return error_hint(err, "name a file with one JSON request a line, or pipe them in");
	}
	if (fstat(reader->source, &info) < 0 || fstat(STDOUT_FILENO, &output) < 0 ||
	    !S_ISREG(info.st_mode) || !file_is_same(&info, &output))
		return 0;
	error_set(err, ERROR_USAGE, "the results would go into the file of requests");
	return error_hint(err, "send them to another file");
}

int batch_reader_open(struct batch_reader *reader, const struct request *request,
                      struct error *err) {
	const struct service_options *options = &request->service;
	reader->tenant = request->tenant;
	reader->lines.limit = JOB_MESSAGE_MAX;
	reader->shards = 1;
	if ((options->shard && read_shard(reader, options->shard, err) < 0) ||
	    open_source(reader, options->requests_path, err) < 0)
		return -1;
	return options->resume_path
	           ? resume_load(&reader->resume, options->resume_path, reader->shards > 1, err)
	           : 0;
}

/* Whether the line belongs to this shard and is not blank. `index` counts lines from 0. */
static bool is_shard_request(const struct batch_reader *reader, uint64_t index,
                             struct lines *lines) {
	lines_drop_mark(&lines->line);
	return index % reader->shards == reader->shard &&
	       (lines->is_too_long || !lines_is_blank(&lines->line));
}

uint64_t batch_reader_count(const struct batch_reader *reader) {
	struct lines lines = { .limit = JOB_MESSAGE_MAX };
	struct stat info;
	char chunk[CHUNK_SIZE];
	uint64_t index = 0, count = 0;
	off_t offset = lseek(reader->source, 0, SEEK_CUR);
	if (fstat(reader->source, &info) < 0 || !S_ISREG(info.st_mode))
		return 0;
	for (ssize_t size;
	     !cancel_signal() && (size = pread(reader->source, chunk, sizeof chunk, offset)) > 0;
	     offset += size) {
		for (size_t at = 0; at < (size_t)size;) {
			at += lines_take(&lines, chunk + at, (size_t)size - at);
			count += lines.is_whole && is_shard_request(reader, index++, &lines);
		}
	}
	count += !lines.is_whole && is_shard_request(reader, index, &lines);
	buffer_free(&lines.line);
	return count;
}

static cJSON *parse(const struct batch_reader *reader, struct error *fault) {
	const struct buffer *line = &reader->lines.line;
	struct error cause;
	size_t fault_at;
	if (reader->lines.is_too_long) {
		error_set(fault, ERROR_USAGE, "line %" PRIu64 " is over the limit of 32 MiB",
		          reader->line_count);
		error_hint(fault, "give large data to the whole batch, with --ro PATH or --in PATH");
		return NULL;
	}
	cJSON *message = json_read(line, JSON_MESSAGE, &fault_at, &cause);
	if (message)
		return message;
	error_set(fault, ERROR_USAGE, "line %" PRIu64 " is not JSON, at column %zu: %.400s",
	          reader->line_count, json_place_at(line->data, fault_at).column, cause.message);
	error_hint(fault, "write each request as one JSON object, on a line of its own");
	return NULL;
}

static void handle_line(struct batch_reader *reader, struct queue *queue) {
	const uint64_t line_number = ++reader->line_count;
	struct queued_job queued = { 0 };
	struct label *label = &queued.job.label;
	struct error fault;
	if (!is_shard_request(reader, line_number - 1, &reader->lines))
		return;
	auto_json cJSON *message = parse(reader, &fault);
	auto_free char *id =
		settings_peek_id(message, "request_id") ?: xasprintf("%" PRIu64, line_number);
	auto_free char *tenant = settings_peek_id(message, "tenant");
	snprintf(label->request_id, sizeof label->request_id, "%s", id);
	snprintf(label->tenant, sizeof label->tenant, "%s", reader->tenant ?: tenant ?: "");
	if (resume_take(&reader->resume, label)) {
		reader->skipped++;
		return;
	}
	if (!message)
		queued.fault = memcpy(xrealloc(NULL, 1, sizeof fault), &fault, sizeof fault);
	queued.job.message = reader->lines.line;
	reader->lines.line = (struct buffer){ 0 };
	reader->accepted++;
	queue_add(queue, &queued);
}

/* Refuses gzip and UTF-16 input as a whole; otherwise each line would get a confusing error. */
static int check_encoding(const unsigned char *start, struct error *err) {
	if (start[0] == 0x1f && start[1] == 0x8b) {
		error_set(err, ERROR_USAGE, "the requests are compressed");
		return error_hint(err, "pipe them in through zcat");
	}
	if (start[0] + start[1] != 0xff + 0xfe && !(start[0] == '{' && start[1] == '\0'))
		return 0;
	error_set(err, ERROR_USAGE, "the requests are saved as UTF-16");
	return error_hint(err, "save them as UTF-8, or convert them: iconv -f UTF-16 -t UTF-8");
}

int batch_reader_read(struct batch_reader *reader, struct queue *queue, struct error *err) {
	char chunk[CHUNK_SIZE];
	ssize_t size = stream_read(reader->source, chunk, sizeof chunk);
	const bool is_first =
		reader->line_count == 0 && reader->lines.line.size == 0 && !reader->lines.is_too_long;
	if (size < 0)
		return errno == EAGAIN ? 0 : error_errno(err, ERROR_IO, "read the requests");
	if (size >= 2 && is_first && check_encoding((unsigned char *)chunk, err) < 0)
		return -1;
	if (size == 0) {
		drop_fd(&reader->source);
		chunk[size++] = '\n'; /* The last line may have no newline. */
	}
	for (size_t at = 0; at < (size_t)size;) {
		at += lines_take(&reader->lines, chunk + at, (size_t)size - at);
		if (reader->lines.is_whole)
			handle_line(reader, queue);
	}
	return 0;
}

void batch_reader_close(struct batch_reader *reader) {
	drop_fd(&reader->source);
	resume_free(&reader->resume);
	buffer_free(&reader->lines.line);
}
