#include "server.h"

#include "config/options.h"
#include "print.h"

int server_check_options(const struct request *request, const char *unsupported,
                         struct error *err) {
	auto_strlist struct strlist names = { 0 };
	const char *given = request->format == FORMAT_RAW ? "format raw" : NULL;
	strlist_split(&names, unsupported, " ");
	for (size_t i = 0; i < names.count; i++) {
		auto_strlist struct strlist values = { 0 };
		option_values(option_by_name(names.items[i]), request, &values);
		given = values.count > 0 ? names.items[i] : given;
	}
	if (!given)
		return 0;
	error_set(err, ERROR_USAGE, "agentrun %s cannot take --%s, which is for a single run",
	          request->service.name, given);
	return error_hint(err, "leave it out: each request brings its own code and input, and "
	                       "--audit-log FILE keeps every result");
}

static void report_absent_tools(struct strlist *absent) {
	auto_free char *tools = strlist_join(absent, ", ");
	auto_free char *notice =
		xasprintf("requests do not get your own %s; --tool NAME brings one", tools);
	print_notice(notice);
	strlist_free(absent);
}

void server_report_warm_error(struct pool *pool) {
	if (pool->absent_tools.count > 0)
		report_absent_tools(&pool->absent_tools);
	if (pool->warm_error.code != ERROR_NONE)
		print_cause("requests run cold: ", &pool->warm_error);
	if (pool->keepers.error.code != ERROR_NONE)
		print_cause("requests are not forked, as with --no-fork: ", &pool->keepers.error);
	pool->warm_error.code = pool->keepers.error.code = ERROR_NONE;
}
