/* result_text.h: the shortest faithful account of a run, for a model or a person.
 * Runs in: the supervisor. The program's output stands only between fences, whose mark it cannot
 * know; elsewhere its words are quoted, or limited to a host name's letters. */
#pragma once

#include "config/request.h"
#include "report/result.h"

void result_text(const struct request *request, const struct result *result, struct buffer *out);
