/* warm.h: a sandbox that is built, with any --preload modules imported, before its one request is
 * known.
 * Runs in: its supervisor, a worker of batch or mcp. Files, input, caps and the clock all come with
 * the request. */
#pragma once

#include "config/request.h"
#include "report/result.h"

struct warm;

/* Whether the options allow a warm sandbox. `trial` is the server's request after
 * request_prepare. */
bool warm_is_possible(const struct request *trial, struct error *why_not);
/* Builds a warm sandbox. `original` is the server's request before request_prepare. Returns NULL on
 * failure. */
struct warm *warm_up(const struct request *original, struct error *err);
/* Waits until `fd` is readable. Returns false if the sandbox dies or expires first, if a mount's
 * source has changed, or on a cancel signal. */
bool warm_await(const struct warm *warm, int fd);
/* Makes `request` reuse the secrets' stand-in values that the running gateway already has. Call it
 * before request_prepare. */
void warm_share_placeholders(const struct warm *warm, struct request *request);
/* Whether `request` would behave in this sandbox exactly as in a new one. */
bool warm_suits(const struct warm *warm, const struct request *request);
/* Each of these destroys the sandbox. `result` comes from result_start. */
void warm_execute(struct warm *warm, const struct request *request, struct result *result);
void warm_discard(struct warm *warm);
