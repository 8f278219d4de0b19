/* intake.h: reads a batch's lines, and queues those that are its to answer. */
#pragma once

#include "base/lines.h"
#include "serve/answers.h"
#include "serve/queue.h"

struct intake {
	int source;         /* -1 once it has ended */
	const char *tenant; /* the command line's, or NULL */
	unsigned shard, shards;
	struct answers answers;
	struct lines lines;
	uint64_t line_count;
	uint64_t accepted, skipped; /* of this shard's requests */
};

#define INTAKE_INIT ((struct intake){ .source = -1, .answers = ANSWERS_INIT })

/* `request` is the command line's. */
int intake_open(struct intake *intake, const struct request *request, struct error *err);
/* How many requests of this shard a file has in all; 0 for any other source. */
uint64_t intake_count(const struct intake *intake);
/* Whether the queue has room, and there may be more to read. */
bool intake_is_hungry(const struct intake *intake, const struct queue *queue);
int intake_read(struct intake *intake, struct queue *queue, struct error *err);
void intake_close(struct intake *intake);
