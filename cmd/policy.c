/* policy: prints the policy that the options add up to, or the JSON Schema of all policies. */
#include "base/text/text.h"
#include "commands.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "config/sections.h"
#include "config/settings.h"
#include "print.h"

static cJSON *typed(const char *types) {
	cJSON *schema = json_object();
	json_put(schema, "type", json_raw(types));
	return schema;
}

static cJSON *words_schema(void) {
	cJSON *schema = typed("\"array\"");
	json_put(schema, "items", typed("\"string\""));
	return schema;
}

/* Forbids unknown keys in an object's schema, and returns its empty `properties` to be filled. */
static cJSON *close_object(cJSON *schema) {
	json_put(schema, "additionalProperties", json_bool(false));
	return json_put(schema, "properties", json_object());
}

static cJSON *option_schema(const struct option_row *option) {
	auto_strlist struct strlist choices = { 0 };
	const char *types = "[\"string\",\"number\",\"null\"]";
	if (option->kind == OPTION_SWITCH)
		types = "[\"boolean\",\"null\"]";
	else if (text_equal(option->name, "env"))
		types = "[\"array\",\"object\",\"string\",\"null\"]";
	else if (option->kind == OPTION_LIST)
		types = "[\"array\",\"string\",\"number\",\"null\"]";
	cJSON *schema = typed(types);
	json_put(schema, "description", json_text(option->help));
	if (option->kind == OPTION_LIST)
		json_put(schema, "items", typed("[\"string\",\"number\"]"));
	if (option->kind == OPTION_CHOICE) {
		strlist_split(&choices, option->value_name, "|");
		json_push(json_put(schema, "enum", json_texts(&choices)), json_null());
	}
	return schema;
}

static cJSON *languages_schema(void) {
	cJSON *table = typed("\"object\"");
	cJSON *row = json_put(table, "additionalProperties", typed("\"object\""));
	cJSON *parts = close_object(row), *required = json_put(row, "required", json_array());
	for (const struct language_part *part = language_parts; part->name; part++) {
		json_put(parts, part->name,
		         part->kind == PART_WORDS
		             ? words_schema()
		             : typed(part->kind == PART_SWITCH ? "\"boolean\"" : "\"string\""));
		if (part->is_needed)
			json_push(required, json_text(part->name));
	}
	return table;
}

static cJSON *policy_schema(void) {
	cJSON *root = typed("\"object\"");
	json_put(root, "$schema", json_text("https://json-schema.org/draft/2020-12/schema"));
	json_put(root, "title", json_text("An agentrun policy; see agentrun-policy(5)"));
	cJSON *keys = close_object(root);
	json_put(keys, "$schema", typed("\"string\""));
	json_put(json_put(keys, "version", json_object()), "const", json_count(POLICY_VERSION));
	json_put(keys, "extends", typed("[\"string\",\"null\"]"));
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_free char *key = option_key(option);
		if (!option->is_not_for_policies)
			json_put_copied(keys, key, option_schema(option));
	}
	json_put(keys, "languages", languages_schema());
	for (const struct section *section = sections; section->name; section++) {
		auto_strlist struct strlist names = { 0 };
		cJSON *schema = json_put(keys, section->name, typed("\"object\""));
		json_put(schema, "description", json_text(section->help));
		cJSON *lists = close_object(schema);
		strlist_split(&names, section->lists, " ");
		for (size_t i = 0; i < names.count; i++)
			json_put_copied(lists, names.items[i], words_schema());
	}
	return root;
}

/* Prints `value`, and frees it. */
static int print_indented(cJSON *value) {
	auto_free char *text = json_print(value, true);
	auto_free char *line = xasprintf("%s\n", text);
	cJSON_Delete(value);
	return print_text(line);
}

/* Checks the network options except --secret, whose environment variables need not be set just to
 * print a policy. */
static int check_network(struct request *request, struct error *err) {
	struct network_options options = request->network_options;
	options.secrets = (struct strlist){ 0 };
	return network_prepare(&request->network, &options, err);
}

int command_policy(char *const *words) {
	auto_request struct request request = REQUEST_INIT;
	enum cmdline_action action;
	struct error err;
	if (words[0] && text_equal(words[0], "--schema") && !words[1])
		return print_indented(policy_schema());
	const int outcome = cmdline_parse_options(words, &request, &action, &err);
	if (action != CMDLINE_RUN)
		return action == CMDLINE_HELP ? command_help() : command_version();
	if (outcome < 0 || check_network(&request, &err) < 0)
		return print_failure(&err);
	if (settings_check_printable(&request, &err) < 0)
		return print_failure(&err);
	return print_indented(settings_to_policy(&request));
}
