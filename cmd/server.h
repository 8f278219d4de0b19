/* server.h: what batch and mcp have in common: their options, their output and their notices. */
#pragma once

#include "service/pool.h"

enum { SERVER_RECHECK_MS = 250 }; /* A signal may come just before the poll. */

/* What waits to go to standard output. */
struct outbox {
	struct buffer bytes;
	size_t sent;
	bool is_unwanted; /* the reader has left */
};

/* Refuses the options of `unfit`, a list between spaces, and -f raw. */
int server_check_options(const struct request *request, const char *unfit, struct error *err);
struct pollfd server_output_interest(const struct outbox *outbox);
/* Writes what it can without waiting. Fails once nothing more can go. */
int server_write(struct outbox *outbox, short revents, struct error *err);
/* Tells why the pool has no warm sandbox, if that is news. */
void server_report_trouble(struct pool *pool);
