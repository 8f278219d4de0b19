/* result_text.h: a short text summary of a run, for a model or a person.
 * Runs in: the supervisor. The program's output appears only between delimiters whose tag it cannot
 * predict. Any other text from the program is quoted, or limited to the characters of a host
 * name. */
#pragma once

#include "config/request.h"
#include "report/result.h"

void result_text(const struct request *request, const struct result *result, struct buffer *out);
