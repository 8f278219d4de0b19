/* warm.h: a sandbox that is built, and has preloaded, before its one request is known.
 * Runs in: its supervisor, a worker of batch or mcp. Files, input, caps and the clock all come with
 * the request. */
#pragma once

#include "config/request.h"
#include "report/result.h"

struct warm;

/* `trial` is the server's request, prepared. */
bool warm_is_possible(const struct request *trial, struct error *why_not);
/* `original` is the server's request, not prepared. NULL on failure. */
struct warm *warm_up(const struct request *original, struct error *err);
/* Waits until `fd` can be read. False if the sandbox is of no more use by then. */
bool warm_await(const struct warm *warm, int fd);
/* Before `request` is prepared, since the gateway already has them. */
void warm_share_placeholders(const struct warm *warm, struct request *request);
/* Whether it would run here just as in a new sandbox. */
bool warm_suits(const struct warm *warm, const struct request *request);
/* Each of these destroys the sandbox. `result` comes from result_start. */
void warm_execute(struct warm *warm, const struct request *request, struct result *result);
void warm_discard(struct warm *warm);
