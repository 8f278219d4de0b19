/* A policy file is refused with a fix, or else prints as one that prints the same again. */
#include "base/io/file.h"
#include "base/text/text.h"
#include "config/settings.h"
#include "fuzz.h"

static char *load(const char *bytes, size_t size) {
	auto_request struct request request = REQUEST_INIT;
	auto_close int fd = file_open_nameless();
	auto_free char *path = xasprintf("/dev/fd/%d", fd);
	struct error err;
	require(file_write_all(fd, bytes, size) == 0);
	if (policy_open(&request.policy, builtin_policies, path, &err) < 0 ||
	    settings_from_policy(&request, &err) < 0) {
		require(err.code == ERROR_POLICY && *err.hint != '\0');
		return NULL;
	}
	auto_json cJSON *effective = settings_to_policy(&request);
	return json_print(effective, false);
}

/* It must not wander off to whatever file the fuzzer thinks of. */
static bool names_a_file(const uint8_t *data, size_t size) {
	auto_buffer struct buffer text = { 0 };
	buffer_add(&text, data, size);
	json_decode_file(&text);
	auto_json cJSON *root = json_read(&text, JSON_FILE, &(size_t){ 0 }, &(struct error){ 0 });
	return strpbrk(json_string(json_member(root, "extends")) ?: "", "/.") != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_free char *first = names_a_file(data, size) ? NULL : load((const char *)data, size);
	auto_free char *second = first && size % 8 == 0 ? load(first, strlen(first)) : NULL;
	require(!first || size % 8 != 0 || (second && text_equal(first, second)));
	return 0;
}
