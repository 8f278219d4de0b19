/* No JSON request widens the run that the command line set up. */
#include "base/path.h"
#include "config/options.h"
#include "config/settings.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_request struct request request = REQUEST_INIT;
	auto_buffer struct buffer text = { 0 };
	struct error err;
	size_t fault_at;
	buffer_add(&text, data, size);
	request.limits = (struct limits){ .timeout_ms = 1000, .memory = 1 << 24 };
	auto_json cJSON *object = json_read(&text, JSON_MESSAGE, &fault_at, &err);
	require(fault_at <= size);
	if (!object || settings_from_request(&request, object, &err) < 0)
		require(*err.message != '\0' && *err.hint != '\0');
	require(request.limits.timeout_ms - 1 < 1000 && request.limits.memory - 1 < 1 << 24);
	require(request.inherited.count == 0);
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_strlist struct strlist values = { 0 };
		option_values(option, &request, &values);
		require(option->lock != LOCK_REFUSED || values.count == (option->kind == OPTION_CHOICE));
	}
	for (size_t i = 0; i + 1 < request.given_count; i++) /* The last may be the one refused. */
		require(path_is_plain(request.given[i].path));
	return 0;
}
