/* secret_values.h: checks on the values of --secret, which stay in the caller's environment.
 * Runs in: the supervisor, the gateway and its secret helper. */
#pragma once

#include "spec/network.h"

enum { SECRET_MIN = 4, SECRET_MAX = 16384 };
enum { SECRET_DISTINCT_SIZE = 8 }; /* A shorter value could be part of any text by chance. */

/* The length of a value without its trailing white space. */
size_t secrets_trim(const char *value, size_t size);
/* Why a trimmed value cannot be used, or NULL. */
const char *secrets_fault(const char *value, size_t size);
/* Whether the secret may be sent to `place`. */
bool secrets_cover(const struct secret *secret, const struct destination *place);
/* The offset of the first secret value in `bytes`, or of the first part of one that the end cuts
 * off; `size` if there is neither. *whole is the secret if all of it is there, and otherwise NULL.
 */
size_t secrets_find(const struct network *network, const char *bytes, size_t size,
                    const struct secret **whole);
/* Wipes and frees a string, or NULL. Init is forked later, and would inherit the freed memory. */
void secrets_free_copy(char **value);
