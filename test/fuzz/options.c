/* The values of the network options and of the proxy variables, one a line in a fixed order. */
#include "config/network.h"
#include "fuzz.h"

static void check_authority(const char *text) {
	struct destination place, again;
	if (!host_parse_authority(text, &place))
		return;
	auto_free char *written = host_with_port(host_label(&place).text, 1);
	require(host_parse_authority(written, &again) && host_is_same(&place, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	auto_free char *text = text_of(data, size);
	struct network_options options = { 0 };
	struct network network = { 0 };
	struct strlist variables = { 0 };
	struct strlist *const lists[] = { &options.hosts, &options.requests, &options.host_ports,
		                              &options.pins, &options.commands };
	static const char *const names[] = { "HTTPS_PROXY", "NO_PROXY" };
	char *rest = text, **outer = environ;
	check_authority(text);
	for (size_t i = 0; rest && i < COUNT_OF(lists) + COUNT_OF(names); i++) {
		const char *line = strsep(&rest, "\n");
		if (i >= COUNT_OF(lists))
			strlist_adopt(&variables, xasprintf("%s=%s", names[i - COUNT_OF(lists)], line));
		else if (*line != '\0')
			strlist_add(lists[i], line);
	}
	struct error err;
	environ = variables.items;
	if (network_prepare(&network, &options, &err) < 0)
		require(err.code == ERROR_USAGE && *err.hint != '\0');
	else
		proxy_serves(&network.proxy, &(struct destination){ "x.a.test", .port = 443 });
	environ = outer;
	network_free(&network, &options);
	strlist_free(&variables);
	return 0;
}
