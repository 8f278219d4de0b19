#include "spec/secret_values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"

size_t secrets_trim(const char *value, size_t size) {
	while (size > 0 && isspace((unsigned char)value[size - 1]))
		size--;
	return size;
}

const char *secrets_fault(const char *value, size_t size) {
	if (size < SECRET_MIN)
		return "is empty, or shorter than 4 bytes";
	if (size > SECRET_MAX)
		return "is longer than 16K";
	return text_has_control(value, size) ? "has several lines, or a control character" : NULL;
}

bool secrets_cover(const struct secret *secret, const struct destination *place) {
	return host_matches(&secret->host, place) &&
	       (secret->host.port == 0 || secret->host.port == place->port);
}

size_t secrets_find(const struct network *network, const char *bytes, size_t size,
                    const struct secret **whole) {
	size_t first = size;
	*whole = NULL;
	for (size_t i = 0; i < network->secret_count; i++) {
		const char *value =
			network->secrets[i].command ? NULL : getenv(network->secrets[i].variable);
		const size_t length = value ? secrets_trim(value, strlen(value)) : 0;
		if (length < SECRET_DISTINCT_SIZE)
			continue;
		const char *found = memmem(bytes, size, value, length);
		size_t at = found ? (size_t)(found - bytes) : size - MIN(size, length - 1);
		while (!found && at < size && memcmp(bytes + at, value, size - at) != 0)
			at++;
		first = MIN(first, at);
		*whole = found ? &network->secrets[i] : *whole;
	}
	return first;
}

void secrets_free_copy(char **value) {
	if (*value)
		explicit_bzero(*value, strlen(*value));
	free(*value);
	*value = NULL;
}
