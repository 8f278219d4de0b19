/* url.h: the path of a URL, in the one form that --allow-http judges and the gateway sends on.
 * Runs in: the gateway, on hostile input, and the supervisor. */
#pragma once

#include <stddef.h>

/* Decodes needless escapes and resolves dot segments. NULL for a path that some server could read
 * as another: one with "..;", "..%2f", a backslash before dots, or a control character. The path
 * has no query. The caller frees the result. */
char *url_normalize_path(const char *path);
/* Decodes every %XX in place, and returns the new size. */
size_t url_decode(char *bytes, size_t size);
