#include "mcp_tools.h"

#include "base/cpus.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "config/program/language.h"
#include "config/settings.h"
#include "report/result_text.h"

enum { IMAGES_MAX = 10, IMAGE_BYTES = 3 << 20 }; /* Clients limit a message to a few MB. */

static const struct tool {
	const char *name, *purpose;
	const char *required; /* argument names, separated by spaces */
} tools[] = {
	{ "run_code", "Runs source code", "language code" },
	{ "run_command", "Runs a command, with no shell unless you name one,", "argv" },
};

static const struct tool *find_tool(const char *name) {
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (text_equal(tools[i].name, name))
			return &tools[i];
	return NULL;
}

bool mcp_tools_has(const char *name) {
	return find_tool(name) != NULL;
}

static void describe_limits(const struct request *request, struct buffer *out) {
	struct limits limits = request->limits;
	struct error ignored;
	cpu_set_t cpus;
	cpus_choose(&limits.millicpus, &cpus, &ignored);
	buffer_printf(out,
	              " Limits: %s of wall time, %s of memory, %s CPUs, %s processes, %s of disk, %s "
	              "of each output stream.",
	              units_format(UNIT_MILLISECONDS, limits.timeout_ms).text,
	              units_format(UNIT_BYTES, limits.memory).text,
	              units_format(UNIT_THOUSANDTHS, limits.millicpus).text,
	              units_format(UNIT_COUNT, limits.pids).text,
	              units_format(UNIT_BYTES, limits.disk).text,
	              units_format(UNIT_BYTES, limits.max_output).text);
	if (limits.cpu_time_ms > 0)
		buffer_printf(out, " CPU time: %s.",
		              units_format(UNIT_MILLISECONDS, limits.cpu_time_ms).text);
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

static void describe_files(const struct request *request, struct buffer *out) {
	auto_strlist struct strlist inputs = { 0 }, read_only = { 0 };
	buffer_printf(out, " The working directory is %s%s.", request->workdir,
	              request->workspace ? ", the user's project" : "");
	if (request->applies)
		buffer_add_text(
			out,
			" What the program changes there is written back if it succeeds; nothing else lasts.");
	else if (request->out_path)
		buffer_add_text(
			out, " New files there are copied out for the user, but no later call sees them.");
	else
		buffer_add_text(out, " Nothing lasts from one call to the next.");
	for (size_t i = 0; i < request->grants.count; i++) {
		const struct grant *grant = &request->grants.items[i];
		if (grant->kind == GRANT_INPUT || grant->kind == GRANT_READ_ONLY)
			strlist_add(grant->kind == GRANT_INPUT ? &inputs : &read_only, grant->target);
	}
	describe_list("Given files", &inputs, out);
	describe_list("Read-only", &read_only, out);
	describe_list("Tools beyond the base system", &request->tools, out);
}

static cJSON *property(cJSON *properties, const char *name, const char *type, const char *help) {
	cJSON *schema = json_put(properties, name, json_object());
	json_put(schema, "type", json_text(type));
	json_put(schema, "description", json_text(help));
	return schema;
}

static cJSON *input_schema(const struct tool *tool, const struct strlist *languages) {
	static const char contents[] = "{\"anyOf\":[{\"type\":\"string\"},{\"type\":\"object\","
								   "\"properties\":{\"base64\":{\"type\":"
								   "\"string\"}},\"required\":[\"base64\"]}]}";
	auto_strlist struct strlist required = { 0 };
	cJSON *schema = json_object();
	json_put(schema, "type", json_text("object"));
	cJSON *properties = json_put(schema, "properties", json_object());
	strlist_split(&required, tool->required, " ");
	if (strlist_has(&required, "code")) {
		json_put(property(properties, "language", "string", "The code's language."), "enum",
		         json_texts(languages));
		property(properties, "code", "string", "A whole program. Print what you want to see.");
	} else {
		json_put(property(properties, "argv", "array", "The command, and then each argument."),
		         "items", json_raw("{\"type\":\"string\"}"));
	}
	property(properties, "stdin", "string", "Standard input.");
	json_put(property(properties, "files", "object",
	                  "Inputs for this call alone, by their paths in the working directory."),
	         "additionalProperties", json_raw(contents));
	property(properties, "timeout", "string", "A shorter wall time, such as \"5s\".");
	json_put(schema, "required", json_texts(&required));
	return schema;
}

cJSON *mcp_tools_describe(const struct request *original, struct error *err) {
	auto_strlist struct strlist languages = { 0 };
	auto_buffer struct buffer environment = { 0 };
	auto_request struct request trial = request_copy(original);
	const struct request *request = &trial;
	if (settings_for_trial(&trial, err) < 0)
		return NULL;
	language_list_usable(request, &languages);
	describe_limits(request, &environment);
	describe_network(request, &environment);
	describe_files(request, &environment);
	cJSON *list = json_array();
	for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
		auto_buffer struct buffer text = { 0 };
		cJSON *item = json_push(list, json_object());
		buffer_printf(
			&text,
			"%s in a fresh Linux sandbox, and returns its status, output and changed "
			"files. New PNG and JPEG files, and matplotlib's show(), come back as images.",
			tool->purpose);
		if (text_has_word(tool->required, " ", "code"))
			describe_list("Languages", &languages, &text);
		buffer_add_text(&text, environment.data);
		json_put(item, "name", json_text(tool->name));
		json_put(item, "description", json_text(text.data));
		json_put(item, "inputSchema", input_schema(tool, &languages));
		cJSON *hints = json_put(item, "annotations", json_object());
		const bool is_open = network_is_granted(&request->network);
		json_put(hints, "readOnlyHint",
		         json_bool(!request->applies && !request->out_path && !is_open));
		json_put(hints, "openWorldHint", json_bool(is_open));
	}
	return list;
}

/* Goes by the file's magic number, not its name, because an invalid image can break a client. */
static const char *image_type(const struct change *change) {
	if (change->base64 && text_starts_with(change->base64, "iVBORw0KGgoAAAANSUhEU"))
		return "image/png";
	return change->base64 && text_starts_with(change->base64, "/9j/") ? "image/jpeg" : NULL;
}

static cJSON *content_of(const struct request *request, const struct result *result) {
	auto_buffer struct buffer text = { 0 };
	cJSON *content = json_array(), *text_item = json_push(content, json_object());
	size_t count = 0, shown = 0, omitted = 0;
	auto_free struct change **listed = changes_listed(&result->changes, &count);
	for (size_t i = 0; i < count; i++) {
		const char *type = shown < IMAGES_MAX ? image_type(listed[i]) : NULL;
		omitted += !type && changes_has_image_name(listed[i]);
		if (!type)
			continue;
		cJSON *image = json_push(content, json_object());
		json_put(image, "type", json_text("image"));
		json_put(image, "data", json_text(listed[i]->base64));
		json_put(image, "mimeType", json_text(type));
		shown++;
	}
	result_text(request, result, &text);
	if (request->applies && request->given_count > 0)
		buffer_add_text(
			&text,
			"note: `files` were only inputs; to change the project, have the program write\n");
	if (omitted > 0)
		buffer_printf(
			&text, "note: %zu of the images are not shown; up to 10 valid ones are, of 3M in all\n",
			omitted);
	json_put(text_item, "type", json_text("text"));
	json_put(text_item, "text", json_text(text.data));
	return content;
}

int mcp_tools_check(const char *name, const cJSON *arguments, struct error *err) {
	const struct tool *tool = find_tool(name);
	auto_strlist struct strlist required = { 0 };
	strlist_split(&required, tool->required, " ");
	for (size_t i = 0; i < required.count; i++) {
		if (!json_member(arguments, required.items[i])) {
			error_set(err, ERROR_USAGE, "%s needs the argument %s", tool->name, required.items[i]);
			return error_hint(err, "run_code takes language and code; run_command takes argv");
		}
	}
	return 0;
}

void mcp_tools_configure(struct request *request) {
	request->inline_bytes = IMAGE_BYTES;
	request->inlines_only_images = true;
	request->format = FORMAT_TEXT;
}

void mcp_tools_answer(const struct request *request, const struct result *result,
                      struct buffer *answer) {
	auto_json cJSON *content = content_of(request, result);
	auto_free char *text = json_print(content, false);
	buffer_add_text(answer, text);
}
