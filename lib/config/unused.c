#include "config/unused.h"

#include <string.h>

#include "base/path.h"
#include "base/text/text.h"
#include "files/credentials.h"

static bool is_mcp(const struct request *request) {
	return text_equal(request->service.name ?: "", "mcp");
}

static bool is_session(const struct request *request) {
	return request->default_policy || request->session.is_started;
}

static bool has_no_grant(const struct request *request) {
	const struct network_options *options = &request->network_options;
	return options->hosts.count + options->requests.count + options->host_ports.count == 0;
}

static bool applies_nothing(const struct request *request) {
	return !request->applies && !is_session(request);
}

static bool writes_nothing(const struct request *request) {
	return applies_nothing(request) && !request->out_path;
}

static bool keeps_no_undo(const struct request *request) {
	return request->no_undo;
}

static bool prints_no_json(const struct request *request) {
	return request->format != FORMAT_JSON && !request->result_path && !request->audit_log;
}

static bool only_streams(const struct request *request) {
	return request->format == FORMAT_RAW && prints_no_json(request);
}

static bool must_answer_in_text(const struct request *request) {
	return is_mcp(request) && request->format != FORMAT_TEXT;
}

static bool is_a_request_without_cases(const struct request *request) {
	return (request->code || request->arguments.count > 0) && request->cases.count == 0 &&
	       !request->cases.path;
}

static bool memory_ends_first(const struct request *request) {
	return request->limits.disk > request->limits.memory && !is_session(request);
}

static bool time_ends_first(const struct request *request) {
	const struct limits *limits = &request->limits;
	const uint64_t cpus = (limits->millicpus + 999) / 1000;
	return limits->timeout_ms > 0 && limits->cpu_time_ms > limits->timeout_ms * cpus;
}

static const struct {
	const char *options;
	bool (*is_unused)(const struct request *request);
	const char *why;
} rules[] = {
	{ "ca-file resolve net-rate net-max", has_no_grant, "without a grant such as --allow-net" },
	{ "trust", writes_nothing, "without --apply or --out; agentrun apply takes its own" },
	{ "no-undo undo-keep undo-max", applies_nothing, "without --apply" },
	{ "undo-keep undo-max", keeps_no_undo, "with --no-undo" },
	{ "inline-files", is_mcp, "in agentrun mcp, which returns only images" },
	{ "inline-files", prints_no_json, "without -f json or --result" },
	{ "max-output", only_streams, "with -f raw, which passes all output on" },
	{ "format", must_answer_in_text, "in agentrun mcp, which answers in text" },
	{ "compare fail-fast", is_a_request_without_cases, "without cases" },
	{ "disk", memory_ends_first, "above --memory, which counts written files too" },
	{ "cpu-time", time_ends_first, "above --timeout times --cpus" },
};

static void warn(struct request *request, const char *what, const char *value, const char *why) {
	auto_free char *warning =
		xasprintf("--%s%s%.200s has no effect %s.", what, *value ? " " : "", value, why);
	if (!strlist_has(&request->warnings, warning))
		strlist_add(&request->warnings, warning);
}

static bool is_masked_by_default(const struct request *request, const char *top,
                                 const char *whole) {
	struct credential_rules masks = { .workspace = top, .shown = &(struct strlist){ 0 } };
	const char *path = path_beneath(top, whole);
	policy_collect(&request->policy, "masks", "credentials", &masks.patterns);
	policy_collect(&request->policy, "masks", "examples", &masks.examples);
	bool is_masked = path && (*path == '\0' || credentials_cover(&masks, path));
	for (size_t i = 0; path && i < masks.patterns.count; i++)
		is_masked |= path_is_within(path, masks.patterns.items[i]);
	strlist_free(&masks.patterns);
	strlist_free(&masks.examples);
	return is_masked;
}

static void check_shown(struct request *request) {
	auto_free char *top = request->workspace ? realpath(request->workspace, NULL) : NULL;
	for (size_t i = 0; top && i < request->shown.count; i++) {
		const char *given = request->shown.items[i];
		auto_free char *whole = path_absolute(top, given);
		if (path_is_within_any(&request->hidden, given))
			warn(request, "show", given, "on a path that --hide masks");
		else if (!is_masked_by_default(request, top, whole))
			warn(request, "show", given, "on a path that is not masked; --ro brings one in");
	}
}

static void check_pins(struct request *request) {
	struct network network = { 0 };
	const struct network_options *given = &request->network_options;
	const struct network_options grants = { .hosts = given->hosts,
		                                    .requests = given->requests,
		                                    .pins = given->pins };
	const bool is_valid =
		!has_no_grant(request) && network_prepare(&network, &grants, &(struct error){ 0 }) == 0;
	for (size_t i = 0; is_valid && i < network.pin_count; i++) {
		struct destination place = { .port = PORT_HTTPS };
		memcpy(place.name, network.pins[i].name, sizeof place.name);
		if (!network_knows_name(&network, place.name))
			warn(request, "resolve", place.name, "on a name that is not granted");
		else if (proxy_serves(&network.proxy, &place))
			warn(request, "resolve", place.name, "through a proxy; list the name in NO_PROXY");
	}
	network_free(&network, &(struct network_options){ 0 });
}

void unused_warn(struct request *request, const struct option_row *option) {
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		if (text_has_word(rules[i].options, " ", option->name) && rules[i].is_unused(request)) {
			warn(request, option->name, "", rules[i].why);
			return;
		}
	}
	if (text_equal(option->name, "show"))
		check_shown(request);
	if (text_equal(option->name, "resolve"))
		check_pins(request);
}
