/* wire.h: encodes several lists of strings into one buffer. Each string is one tag byte that names
 * its list, then its text, then a NUL. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

void wire_add(struct buffer *bytes, char tag, const char *text);
void wire_add_list(struct buffer *bytes, char tag, const struct strlist *list);
struct strlist wire_list(const struct buffer *bytes, char tag);
/* The first string with that tag, or NULL. The caller frees it. */
char *wire_text(const struct buffer *bytes, char tag);
