#include "mcp_describe.h"

#include "base/cpus.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "config/program/language.h"
#include "mcp_schema.h"

static void describe_limits(const struct request *request, struct buffer *out) {
	struct limits limits = request->limits;
	struct error ignored;
	cpu_set_t cpus;
	cpus_choose(&limits.millicpus, &cpus, &ignored);
	buffer_printf(out, " Limits for each call: %s of wall time, ",
	              units_format(UNIT_MILLISECONDS, limits.timeout_ms).text);
	if (limits.cpu_time_ms > 0)
		buffer_printf(out, "%s of CPU time, ",
		              units_format(UNIT_MILLISECONDS, limits.cpu_time_ms).text);
	buffer_printf(
		out, "%s of each output stream%s %s of memory, %s CPUs, %s processes, %s of disk.",
		units_format(UNIT_BYTES, limits.max_output).text,
		request->session.is_started ? ". For the whole sandbox:" : ",",
		units_format(UNIT_BYTES, limits.memory).text,
		units_format(UNIT_THOUSANDTHS, limits.millicpus).text,
		units_format(UNIT_COUNT, limits.pids).text, units_format(UNIT_BYTES, limits.disk).text);
}

static void describe_list(const char *what, const struct strlist *list, struct buffer *out) {
	auto_free char *joined = strlist_join(list, ", ");
	if (list->count > 0)
		buffer_printf(out, " %s: %s.", what, joined);
}

static void describe_network(const struct request *request, struct buffer *out) {
	const struct network_options *options = &request->network_options;
	if (!network_is_granted(&request->network))
		buffer_add_text(out, " There is no network, so no package can be installed.");
	describe_list("Hosts that it can reach, on ports 80 and 443 unless one is given",
	              &options->hosts, out);
	describe_list("HTTP requests that it can make", &options->requests, out);
	describe_list("Ports of the host, at localhost", &options->host_ports, out);
	for (size_t i = 0; i < request->network.secret_count; i++)
		buffer_printf(out, " $%s works as a credential in HTTPS headers to %s.",
		              request->network.secrets[i].variable, request->network.secrets[i].given_host);
}

static void describe_grants(const struct request *request, struct buffer *out) {
	auto_strlist struct strlist inputs = { 0 }, read_only = { 0 };
	for (size_t i = 0; i < request->grants.count; i++) {
		const struct grant *grant = &request->grants.items[i];
		if (grant->kind == GRANT_INPUT || grant->kind == GRANT_READ_ONLY)
			strlist_add(grant->kind == GRANT_INPUT ? &inputs : &read_only, grant->target);
	}
	describe_list("Given files", &inputs, out);
	describe_list("Read-only", &read_only, out);
	describe_list("Tools beyond the base system", &request->tools, out);
}

static void describe_folder(const struct request *request, struct buffer *out) {
	if (request->start_dir && !text_equal(request->start_dir, request->workdir))
		buffer_printf(out, " Without cwd, a call starts in %s.", request->start_dir);
	buffer_printf(out, " The working directory is %s%s.", request->workdir,
	              !request->workspace           ? ""
	              : request->session.is_started ? ", a copy of the user's project that follows the "
	                                              "user's edits"
	                                            : ", the user's project");
}

static const char *fate_of_changes(const struct request *request,
                                   const struct mcp_session_facts *session) {
	if (!session && request->applies)
		return " What the program changes there is written back if it succeeds; nothing else "
			   "lasts.";
	if (!session)
		return request->out_path
		           ? " New files there are copied out for the user, but no later call sees them."
		           : " Nothing lasts from one call to the next.";
	if (request->applies)
		return " After each call, even one that fails, changes there are written to the project, "
			   "except held files, such as git hooks and virtual environments.";
	if (session->is_private)
		return " Changes stay in the sandbox, and are discarded when this server ends.";
	return request->workspace ? " Changes stay in the sandbox until the user applies them." : "";
}

static void describe_state(const struct mcp_tool *tool, const struct mcp_session_facts *session,
                           struct buffer *out) {
	if (tool->kind == TOOL_RUN_CODE)
		buffer_add_text(
			out, " Python and node keep their variables from call to call, as in a notebook, "
				 "and show the value of a last expression; Python also returns its open "
				 "figures. Set repl to false for a fresh interpreter.");
	buffer_printf(out,
	              " Files in the working directory, $HOME and /tmp last from call to call. So do "
	              "background processes, which later calls reach on localhost. After %s with no "
	              "call, processes and variables are lost, but files stay. A shell's variables and "
	              "cd do not carry over.",
	              units_format(UNIT_MILLISECONDS, session->idle_ms).text);
}

static void describe_running(const struct mcp_tool *tool, const struct request *request,
                             const struct mcp_session_facts *session,
                             const struct strlist *languages, struct buffer *out) {
	buffer_printf(out,
	              " in %s, and returns its status, output and changed files. New PNG and JPEG "
	              "files, and matplotlib's show(), come back as images.",
	              session ? "a Linux sandbox that all calls share" : "a fresh Linux sandbox");
	if (tool->kind == TOOL_RUN_CODE)
		describe_list("Languages", languages, out);
	if (session)
		describe_state(tool, session, out);
	describe_limits(request, out);
	describe_network(request, out);
}

static bool only_reads(const struct mcp_tool *tool) {
	return tool->kind == TOOL_READ || tool->kind == TOOL_LIST;
}

/* Where destructiveHint is left out, it is true. */
static cJSON *annotations(const struct mcp_tool *tool, const struct request *request) {
	const bool is_open = !tool->is_for_files && network_is_granted(&request->network);
	const bool leaves_nothing =
		!request->session.is_started && !request->applies && !request->out_path && !is_open;
	cJSON *hints = json_object();
	json_put(hints, "readOnlyHint", json_bool(only_reads(tool) || leaves_nothing));
	if (tool->kind == TOOL_WRITE)
		json_put(hints, "idempotentHint", json_bool(true));
	json_put(hints, "openWorldHint", json_bool(is_open));
	return hints;
}

static cJSON *describe_tool(const struct mcp_tool *tool, const struct request *request,
                            const struct mcp_session_facts *session,
                            const struct strlist *languages) {
	auto_buffer struct buffer text = { 0 };
	buffer_add_text(&text, tool->purpose);
	if (!tool->is_for_files)
		describe_running(tool, request, session, languages, &text);
	if (only_reads(tool))
		buffer_printf(&text, " A call returns up to %s of text.",
		              units_format(UNIT_BYTES, request->limits.max_output).text);
	describe_folder(request, &text);
	if (!only_reads(tool))
		buffer_add_text(&text, fate_of_changes(request, session));
	if (!tool->is_for_files)
		describe_grants(request, &text);
	cJSON *item = json_object();
	json_put(item, "name", json_text(tool->name));
	json_put(item, "description", json_text(text.data));
	json_put(item, "inputSchema", mcp_schema(tool, session != NULL, languages));
	json_put(item, "annotations", annotations(tool, request));
	return item;
}

void mcp_describe(const struct request *request, const struct mcp_session_facts *session,
                  struct buffer *out) {
	auto_strlist struct strlist languages = { 0 };
	auto_json cJSON *list = json_array();
	language_list_usable(request, &languages);
	for (const struct mcp_tool *tool = mcp_tools; tool < mcp_tools + TOOL_COUNT; tool++)
		if (session || !tool->is_for_files)
			json_push(list, describe_tool(tool, request, session, &languages));
	auto_free char *text = json_print(list, false);
	buffer_add_text(out, text);
}
