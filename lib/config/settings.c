#include "config/settings.h"

#include <string.h>

#include "base/io/file.h"
#include "base/path.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "base/text/utf8.h"
#include "config/options.h"
#include "config/program/rootfs.h"
#include "config/sections.h"
#include "config/unused.h"

enum { GIVEN_DEPTH_MAX = 32 };

/* The context for applying one JSON key to a request. */
struct setting_source {
	struct request *request;
	const struct option_row *option;
	const char *folder; /* where relative paths start; NULL to leave them */
	const cJSON *fault;
};

static char *command_in(const char *folder, const char *value) {
	const char *sign = strchr(value, '='), *command = sign ? sign + 1 : "";
	struct buffer text = { 0 };
	if (*command == '\0' || text_starts_with(command, "cd '/") || text_starts_with(command, "cd /"))
		return xstrdup(value);
	buffer_printf(&text, "%.*scd '", (int)(command - value), value);
	for (; *folder != '\0'; folder++)
		buffer_printf(&text, *folder == '\'' ? "%c\\''" : "%c", *folder);
	buffer_printf(&text, "' || exit; %s", command);
	return text.data;
}

/* Rewrites a `value` that is relative to `folder` so that it means the same from any folder. */
static char *anchor(const struct option_row *option, const char *folder, const char *value) {
	if (folder && text_equal(option->name, "secret-cmd"))
		return command_in(folder, value);
	if (!folder || option->path == PATH_NONE || *value == '\0' ||
	    (option->path == PATH_NAME_OR_FOLDER && !rootfs_is_folder(value)) ||
	    ((option->path == PATH_IF_SLASH || option->path == PATH_PROGRAM) && !strchr(value, '/')) ||
	    (text_equal(option->name, "stdin") && text_equal(value, "-")))
		return xstrdup(value);
	if (!text_equal(option->name, "in") || strchr(value, ':'))
		return path_from(folder, value);
	auto_free char *path = path_from(folder, value), *named = path_absolute(folder, path);
	return xasprintf("%s:%s", path, text_equal(named, folder) ? "." : basename(named));
}

static int refuse_type(const struct setting_source *in, struct error *err) {
	static const char *const wanted[] = {
		[OPTION_SWITCH] = "true or false",          [OPTION_TEXT] = "a string",
		[OPTION_QUANTITY] = "a string or a number", [OPTION_CHOICE] = "a string",
		[OPTION_LIST] = "an array of strings",
	};
	auto_free char *key = option_key(in->option);
	error_set(err, ERROR_USAGE, "\"%s\" must be %s, with no NUL", key, wanted[in->option->kind]);
	return error_hint(err, "it is --%s %s", in->option->name, in->option->value_name ?: "");
}

/* From 2^53 on, a JSON number may have lost digits when it was parsed into a double. */
static bool is_inexact(const cJSON *value) {
	return cJSON_IsNumber(value) && (value->valuedouble >= 0x1p53 || value->valuedouble <= -0x1p53);
}

/* A scalar as text, or NULL for any other value. The caller frees it. */
static char *text_of(const cJSON *value) {
	if (cJSON_IsNumber(value))
		return xasprintf("%.16g", value->valuedouble);
	if (cJSON_IsBool(value))
		return xstrdup(cJSON_IsTrue(value) ? "true" : "false");
	return json_string(value) ? xstrdup(value->valuestring) : NULL;
}

/* Clears the option. After --locked, that is allowed only if it is already unset. */
static int unset(const struct setting_source *in, struct error *err) {
	auto_strlist struct strlist values = { 0 };
	if (!in->request->is_locked)
		option_clear(in->option, in->request);
	option_values(in->option, in->request, &values);
	if (values.count == 0)
		return 0;
	error_set(err, ERROR_LOCKED, "the run is locked, and --%s cannot be undone", in->option->name);
	return error_hint(err, "leave that key out");
}

static int take_scalar(struct setting_source *in, const cJSON *value, const char *name,
                       struct error *err) {
	struct request *request = in->request;
	auto_free char *text = text_of(value);
	const bool is_switch = in->option->kind == OPTION_SWITCH;
	in->fault = value;
	if (is_inexact(value) && in->option->kind != OPTION_QUANTITY) {
		error_set(err, ERROR_USAGE, "the number for --%s is too long to keep exactly",
		          in->option->name);
		return error_hint(err, "write it as a string");
	}
	if (is_switch && text && strcasecmp(text, "false") == 0)
		return unset(in, err);
	if (!text || (is_switch ? strcasecmp(text, "true") != 0 : cJSON_IsBool(value) && !name))
		return refuse_type(in, err);
	strlist_adopt(&request->owned,
	              name ? xasprintf("%s=%s", name, text) : anchor(in->option, in->folder, text));
	return option_apply(in->option, request, request->owned.items[request->owned.count - 1], err);
}

static int take_value(struct setting_source *in, const cJSON *value, struct error *err) {
	const bool has_names = cJSON_IsObject(value) && text_equal(in->option->name, "env");
	if (cJSON_IsNull(value)) {
		if (!in->request->is_locked)
			option_clear(in->option, in->request);
		return 0;
	}
	if (in->option->kind != OPTION_LIST || !(cJSON_IsArray(value) || has_names))
		return take_scalar(in, value, NULL, err);
	for (const cJSON *item = value->child; item; item = item->next)
		if (take_scalar(in, item, item->string, err) < 0)
			return -1;
	return 0;
}

static const struct option_row *option_by_key(const char *key) {
	auto_free char *name = xstrdup(key);
	for (char *gap = name; (gap = strchr(gap, '_'));)
		*gap = '-';
	const struct option_row *option = strchr(key, '-') ? NULL : option_by_name(name);
	return option && !option->is_not_for_policies ? option : NULL;
}

static int refuse_key(const char *key, struct strlist *known, bool is_locked, struct error *err) {
	if (!is_locked && option_by_name(key) && option_by_name(key)->is_not_for_policies) {
		error_set(err, ERROR_POLICY, "--%s belongs on the command line", key);
		if (option_by_name(key)->commands)
			return error_hint(err, "write agentrun batch -p FILE --%s %s", key,
			                  option_by_name(key)->value_name);
		return error_hint(err,
		                  "write agentrun -p FILE --locked; a policy names another in \"extends\"");
	}
	for (const struct option_row *option = option_rows; option->name; option++)
		if (!option->is_not_for_policies && (!is_locked || option->lock != LOCK_REFUSED))
			strlist_adopt(known, option_key(option));
	return sections_refuse_key(key, known, err);
}

static int take_layer(struct request *request, const struct policy_layer *layer,
                      struct error *err) {
	auto_strlist struct strlist others = { 0 };
	sections_list_keys(&others);
	for (const cJSON *key = layer->settings->child; key; key = key->next) {
		struct setting_source in = { request, option_by_key(key->string), layer->folder, key };
		if (in.option ? take_value(&in, key, err) < 0
		              : !strlist_has(&others, key->string) &&
		                    refuse_key(key->string, &others, false, err))
			return policy_blame(layer, in.fault, err);
	}
	return 0;
}

int settings_from_policy(struct request *request, struct error *err) {
	for (size_t i = 0; i < request->policy.depth; i++)
		if (take_layer(request, &request->policy.layers[i], err) < 0)
			return -1;
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_strlist struct strlist values = { 0 };
		if (option->is_needed && (option_values(option, request, &values), values.count == 0)) {
			error_set(err, ERROR_POLICY, "%.200s sets no --%s", request->policy.name, option->name);
			return error_hint(err, "give it a value there, or extend the policy default");
		}
	}
	request->policy_limits = request->limits;
	return 0;
}

int settings_from_policy_only(struct request *request, const char *names, struct error *err) {
	const struct policy *policy = &request->policy;
	for (const struct policy_layer *layer = policy->layers; layer < policy->layers + policy->depth;
	     layer++) {
		for (const cJSON *key = layer->settings->child; key; key = key->next) {
			struct setting_source in = { request, option_by_key(key->string), layer->folder, key };
			if (in.option && text_has_word(names, " ", in.option->name) &&
			    take_value(&in, key, err) < 0)
				return policy_blame(layer, in.fault, err);
		}
	}
	return 0;
}

static int refuse_member(const char *message, const char *fix, struct error *err) {
	error_set(err, ERROR_USAGE, "%s", message);
	return error_hint(err, "%s", fix);
}

bool settings_read_contents(const cJSON *value, struct buffer *bytes) {
	const char *encoded = json_string(json_member(value, "base64"));
	if (!cJSON_IsString(value))
		return encoded && !value->child->next && base64_decode(encoded, bytes);
	json_bytes(value, bytes);
	return true;
}

static int take_argv(struct request *request, const cJSON *value, struct error *err) {
	bool is_valid = cJSON_IsArray(value) && value->child;
	for (const cJSON *word = value->child; is_valid && word; word = word->next)
		if ((is_valid = json_string(word) && (word != value->child || *word->valuestring)))
			strlist_add(&request->arguments, word->valuestring);
	return is_valid ? 0
	                : refuse_member("\"argv\" must be an array of strings, with the command first",
	                                "write it as [\"ls\", \"-l\"]; no shell reads it", err);
}

static int take_stdin(struct request *request, const cJSON *value, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	if (!settings_read_contents(value, &bytes))
		return refuse_member("\"stdin\" is not understood", "give text, or {\"base64\": \"...\"}",
		                     err);
	request->stdin_fd = file_open_holding(bytes.data, bytes.size);
	return request->stdin_fd < 0 ? error_host(err, "keep the request's input") : 0;
}

static int take_files(struct request *request, const cJSON *value, struct error *err) {
	static const char fix[] =
		"map up to 1000 relative paths, at most 32 deep and with no \"..\", to text or to "
		"{\"base64\": \"...\"}";
	if (!cJSON_IsObject(value) || cJSON_GetArraySize(value) > GIVEN_FILES_MAX)
		return refuse_member(
			"\"files\" is not understood, or has too many",
			cJSON_IsArray(value) && text_equal(request->service.name ?: "", "mcp")
				? "list up to 1000 objects with only a \"path\" of their own and a \"content\""
				: fix,
			err);
	for (const cJSON *item = value->child; item; item = item->next) {
		const char *path = item->string + (text_starts_with(item->string, "./") ? 2 : 0);
		request->given = xgrow(request->given, request->given_count, sizeof *request->given);
		struct given_file *file = &request->given[request->given_count++];
		*file = (struct given_file){ .path = xstrdup(path) };
		if (!path_is_plain(path) || path_count_slashes(path) >= GIVEN_DEPTH_MAX ||
		    strchr(path, '\xc0') || !settings_read_contents(item, &file->bytes)) {
			error_set(err, ERROR_USAGE, "the file \"%.200s\" has a bad path or contents", path);
			return error_hint(err, fix);
		}
	}
	return 0;
}

static int take_cases(struct request *request, const cJSON *value, struct error *err) {
	return cases_from_json(&request->cases, value, err);
}

static int take_member(struct request *request, const cJSON *member, struct error *err) {
	static const struct {
		const char *key;
		int (*take)(struct request *request, const cJSON *value, struct error *err);
	} own[] = { { "argv", take_argv },
		        { "stdin", take_stdin },
		        { "files", take_files },
		        { "cases", take_cases } };
	auto_strlist struct strlist known = { 0 };
	for (size_t i = 0; i < COUNT_OF(own); i++) {
		if (text_equal(member->string, own[i].key))
			return cJSON_IsNull(member) ? 0 : own[i].take(request, member, err);
		strlist_add(&known, own[i].key);
	}
	struct setting_source in = { request, option_by_key(member->string), NULL, member };
	if (in.option)
		return take_value(&in, member, err);
	refuse_key(member->string, &known, true, err);
	err->code = ERROR_USAGE;
	return -1;
}

bool settings_is_request_key(const char *key) {
	return text_has_word("argv files", " ", key) || option_by_key(key);
}

int settings_from_request(struct request *request, const cJSON *object, struct error *err) {
	static const char forms[] = "give \"language\" and \"code\", or else \"argv\"";
	request_lock(request);
	request->no_stdin = true;
	if (!cJSON_IsObject(object))
		return refuse_member("a request must be a JSON object", forms, err);
	for (const cJSON *member = object->child; member; member = member->next)
		if (take_member(request, member, err) < 0)
			return -1;
	if (request->code && request->arguments.count > 0)
		return refuse_member("the request has both code and a command", forms, err);
	if (request->code ? !request->language : request->arguments.count == 0 || request->language)
		return refuse_member("the request does not say what to run", forms, err);
	for (const cJSON *member = object->child; member; member = member->next)
		if (option_by_key(member->string) && !cJSON_IsNull(member) && !cJSON_IsFalse(member))
			unused_warn(request, option_by_key(member->string));
	return 0;
}

int settings_for_trial(struct request *request, struct error *err) {
	auto_json cJSON *trial =
		xcheck(cJSON_Parse(request_preloads(request) ? "{\"language\":\"python\",\"code\":\"\"}"
	                                                 : "{\"argv\":[\"true\"]}"));
	return settings_from_request(request, trial, err) < 0 ? -1 : request_prepare(request, err);
}

char *settings_peek_id(const cJSON *object, const char *key) {
	const cJSON *value = cJSON_IsObject(object) ? json_member(object, key) : NULL;
	char *text = value && !cJSON_IsBool(value) && !is_inexact(value) ? text_of(value) : NULL;
	if (text && *text != '\0' && strlen(text) <= REQUEST_ID_MAX)
		return text;
	free(text);
	return NULL;
}

/* An option's values as a policy must have them, to mean the same from any folder. */
static struct strlist policy_values(const struct option_row *option,
                                    const struct request *request) {
	auto_strlist struct strlist values = { 0 };
	struct strlist anchored = { 0 };
	if (!option->is_not_for_policies)
		option_values(option, request, &values);
	const char *start = option->path == PATH_IF_SLASH ? request->workspace : ".";
	auto_free char *folder = start && values.count > 0 ? realpath(start, NULL) : NULL;
	for (size_t i = 0; i < values.count; i++)
		strlist_adopt(&anchored, anchor(option, folder, values.items[i]));
	return anchored;
}

int settings_check_printable(const struct request *request, struct error *err) {
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_strlist struct strlist values = policy_values(option, request);
		for (size_t i = 0; i < values.count; i++) {
			if (utf8_is_valid(values.items[i], strlen(values.items[i])))
				continue;
			error_set(err, ERROR_USAGE, "--%s %.300s is not UTF-8, so no policy can hold it",
			          option->name, values.items[i]);
			return error_hint(err, "give that option on the command line, beside -p");
		}
	}
	return 0;
}

static cJSON *option_json(const struct option_row *option, const struct request *request) {
	auto_strlist struct strlist values = policy_values(option, request);
	if (values.count == 0)
		return NULL;
	if (option->kind == OPTION_SWITCH)
		return json_bool(true);
	if (option->kind == OPTION_QUANTITY && option->unit >= UNIT_COUNT)
		return json_raw(values.items[0]);
	return option->kind == OPTION_LIST ? json_texts(&values) : json_text(values.items[0]);
}

static cJSON *section_json(const struct policy *policy, const struct section *section) {
	auto_calls struct syscall_lists calls = { 0 };
	auto_strlist struct strlist keys = { 0 };
	const bool is_calls = text_equal(section->name, "syscalls");
	cJSON *object = json_object();
	strlist_split(&keys, section->lists, " ");
	if (is_calls)
		sections_collect_calls(policy, &calls);
	for (size_t i = 0; i < keys.count; i++) {
		auto_strlist struct strlist items = { 0 };
		policy_collect(policy, section->name, keys.items[i], &items);
		json_put_copied(
			object, keys.items[i],
			json_texts(is_calls ? sections_calls_under(&calls, keys.items[i]) : &items));
	}
	return object;
}

/* A language that is defined anew keeps the aliases and extensions of the `earlier` one. */
static cJSON *language_json(const cJSON *row, const cJSON *earlier) {
	static const char *const keys[] = { "aliases", "extensions" };
	cJSON *copy = xcheck(cJSON_Duplicate(row, true));
	for (size_t key = 0; earlier && key < COUNT_OF(keys); key++) {
		auto_strlist struct strlist words = { 0 };
		json_read_texts(earlier, keys[key], &words);
		json_read_texts(row, keys[key], &words);
		cJSON *list = json_array();
		for (size_t i = 0; i < words.count; i++)
			json_push(list, xcheck(cJSON_CreateString(words.items[i])));
		json_put_copied(copy, keys[key], list);
	}
	return copy;
}

cJSON *settings_to_policy(const struct request *request) {
	const struct policy *policy = &request->policy;
	cJSON *root = json_object();
	json_put(root, "version", json_count(POLICY_VERSION));
	json_put(root, "extends", json_null());
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_free char *key = option_key(option);
		cJSON *value = option_json(option, request);
		if (value)
			json_put_copied(root, key, value);
	}
	cJSON *languages = json_put(root, "languages", json_object());
	for (size_t i = 0; i < policy->depth; i++) {
		const cJSON *table = json_member(policy->layers[i].settings, "languages"), *row;
		cJSON_ArrayForEach(row, table) {
			json_put_copied(languages, row->string,
			                language_json(row, json_member(languages, row->string)));
		}
	}
	for (const struct section *section = sections; section->name; section++)
		json_put(root, section->name, section_json(policy, section));
	return root;
}
