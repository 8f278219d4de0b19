/* orders.h: what to run, for an init that was forked before its request came.
 * Runs in: the supervisor, which writes them, and init, which reads them. */
#pragma once

#include "request/request.h"

/* Returns a file that holds them. */
int orders_write(const struct request *request, struct error *err);
/* Puts them in place of those that `request` has. Init never frees either. */
int orders_read(int file, struct request *request, struct error *err);
