/* A normal path is its own normal form, and stays where it is however a server decodes it. */
#include "base/text/text.h"
#include "fuzz.h"
#include "net/gateway/http/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_free char *given = text_of(data, size);
	auto_free char *path = url_normalize_path(given);
	if (!path)
		return 0;
	auto_free char *again = url_normalize_path(path);
	require(again && text_equal(again, path) && *path == '/');
	for (int round = 0; round < 5; round++) {
		require(!strstr(path, "/../") && !text_ends_with(path, "/..") && !strstr(path, "\\..\\") &&
		        !strstr(path, "/..;") && !text_starts_with(path, "//"));
		path[url_decode(path, strlen(path))] = '\0';
	}
	return 0;
}
