/* command.h: what to run, for an init that was forked before its request came, or is a guest's.
 * Runs in: the supervisor, which writes them, and init, which reads them. */
#pragma once

#include "config/request.h"

void orders_pack(const struct request *request, struct buffer *bytes);
/* Puts them in place of those that `request` has. Init never frees either. */
void orders_unpack(const struct buffer *bytes, struct request *request);
/* The same, through a file, which the first returns. */
int orders_write(const struct request *request, struct error *err);
int orders_read(int file, struct request *request, struct error *err);
