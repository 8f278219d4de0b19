/* server.h: the option checks and the notices that batch and mcp share. */
#pragma once

#include "service/scheduler.h"

/* Refuses -f raw, and each option in `unsupported`, a space-separated list of names. */
int server_check_options(const struct request *request, const char *unsupported, struct error *err);
/* Prints which of the caller's tools requests lack, and why a warm sandbox could not be started,
 * once for each failure. */
void server_report_warm_error(struct pool *pool);
