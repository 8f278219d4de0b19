/* batch_reader.h: reads a batch's lines, and queues those that are its to answer. */
#pragma once

#include "base/text/lines.h"
#include "service/queue.h"
#include "service/resume.h"

struct batch_reader {
	int source;         /* -1 once it has ended */
	const char *tenant; /* the command line's, or NULL */
	unsigned shard, shards;
	struct resume answers;
	struct lines lines;
	uint64_t line_count;
	uint64_t accepted, skipped; /* of this shard's requests */
};

#define BATCH_READER_INIT ((struct batch_reader){ .source = -1, .answers = RESUME_INIT })

/* `request` is the command line's. */
int batch_reader_open(struct batch_reader *reader, const struct request *request,
                      struct error *err);
/* How many requests of this shard a file has in all; 0 for any other source. */
uint64_t batch_reader_count(const struct batch_reader *reader);
/* Whether the queue has room, and there may be more to read. */
bool batch_reader_is_hungry(const struct batch_reader *reader, const struct queue *queue);
int batch_reader_read(struct batch_reader *reader, struct queue *queue, struct error *err);
void batch_reader_close(struct batch_reader *reader);
