/* wire.h: several lists of strings in one run of bytes. Each string is a letter for its list,
 * its text, and a NUL. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

void wire_add(struct buffer *bytes, char tag, const char *text);
void wire_add_list(struct buffer *bytes, char tag, const struct strlist *list);
struct strlist wire_list(const struct buffer *bytes, char tag);
