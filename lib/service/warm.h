/* warm.h: a sandbox that is built, with any --preload modules imported, before its one request is
 * known.
 * Runs in: its supervisor, a worker of batch or mcp. Files, input, caps and the clock all come with
 * the request. */
#pragma once

#include "base/clock.h"
#include "config/request.h"
#include "report/result.h"

/* Warm sandboxes and templates expire, because their modules may have been upgraded on the host. */
#define WARM_MAX_AGE (600 * SECOND)

struct warm;

/* Whether the options allow a warm sandbox. `trial` is the server's request after
 * request_prepare. */
bool warm_is_possible(const struct request *trial, struct error *why_not);
/* Whether they also allow a template. */
bool warm_can_fork(const struct request *trial, struct error *why_not);
/* Whether a child of `template` would behave as the interpreter of the prepared `request`. */
bool warm_template_suits(const struct template *template, const struct request *request);
/* Builds a warm sandbox. `original` is the server's request before request_prepare. Its interpreter
 * is forked from `template`, unless that is NULL. Returns NULL on failure. */
struct warm *warm_up(const struct request *original, const struct template *template,
                     struct error *err);
/* Builds a template for `forks` runs at once, which is a warm sandbox that never gets a request.
 * The caller closes the socket of *template, and the sandbox owns its other descriptors. */
struct warm *warm_up_template(const struct request *original, size_t forks,
                              struct template *template, struct error *err);
/* Waits until a template has exited, or for a cancel signal. */
void warm_await_end(const struct warm *warm);
/* Waits until `fd` is readable. Returns false if the sandbox dies or expires first, if a mount's
 * source has changed, or on a cancel signal. */
bool warm_await(const struct warm *warm, int fd);
/* Makes `request` reuse the secrets' stand-in values that the running gateway already has. Call it
 * before request_prepare. */
void warm_share_placeholders(const struct warm *warm, struct request *request);
/* Whether `request` would behave in this sandbox exactly as in a new one. */
bool warm_suits(const struct warm *warm, const struct request *request);
/* Each of these frees `warm`. `result` comes from result_start. The first returns the sandbox, as
 * run_execute_in does. */
struct sandbox *warm_execute(struct warm *warm, struct request *request, struct result *result);
void warm_discard(struct warm *warm);
