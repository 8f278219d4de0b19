/* batch_reader.h: reads a batch's JSON Lines and queues the requests, except those that belong to
 * another shard and those that the --resume file already answers. */
#pragma once

#include "base/text/lines.h"
#include "service/queue.h"
#include "service/resume.h"

struct batch_reader {
	int source;         /* -1 once it has ended */
	const char *tenant; /* the command line's, or NULL */
	unsigned shard, shards;
	struct resume resume;
	struct lines lines;
	uint64_t line_count;
	uint64_t accepted, skipped; /* this shard's requests: queued, and answered before */
};

#define BATCH_READER_INIT ((struct batch_reader){ .source = -1, .resume = RESUME_INIT })

/* `request` is the command line's. */
int batch_reader_open(struct batch_reader *reader, const struct request *request,
                      struct error *err);
/* Counts this shard's requests without consuming them. Returns 0 unless the source is a file. */
uint64_t batch_reader_count(const struct batch_reader *reader);
/* Reads one chunk without blocking, and queues the requests on the lines that it completes. */
int batch_reader_read(struct batch_reader *reader, struct queue *queue, struct error *err);
void batch_reader_close(struct batch_reader *reader);
