/* tagged.h: several lists of strings in one run of bytes. Each string is a letter for its list,
 * its text, and a NUL. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

void tagged_add(struct buffer *bytes, char tag, const char *text);
void tagged_add_list(struct buffer *bytes, char tag, const struct strlist *list);
struct strlist tagged_list(const struct buffer *bytes, char tag);
