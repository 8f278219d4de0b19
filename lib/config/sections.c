#include "config/sections.h"

#include <string.h>

#include "base/path.h"
#include "base/text/text.h"
#include "seccomp/syscalls.h"

const struct section sections[] = {
	{ "base", "show generated hide",
	  "host paths to add to the base system, those that change only with the packages, and paths "
	  "to hide" },
	{ "masks", "credentials examples", "names to mask at the top of a workspace, and exceptions" },
	{ "hold", "harmless names whole",
	  "dot files that are not held, other names that are, and names that hold their whole folder" },
	{ "toolchains", "parts proofs signs usual sessions plain",
	  "what is mounted of a toolchain, what shows it to be one, the commands that every run "
	  "brings, further ones for a session, and those that need none" },
	{ "syscalls", "allow deny absent ignored", "how system calls are answered" },
	{ 0 },
};

const struct language_part language_parts[] = {
	{ "aliases", PART_WORDS, false },  { "extensions", PART_WORDS, false },
	{ "file", PART_FILE_NAME, true },  { "needs_extension", PART_SWITCH, false },
	{ "compile", PART_WORDS, false },  { "run", PART_WORDS, true },
	{ "fallback", PART_WORDS, false }, { 0 },
};

/* Init runs under the program's seccomp filter too, and needs these calls to start, watch and kill
 * the program. */
static const char inits_calls[] =
	"brk close execve exit_group getrusage kill mmap munmap newfstatat openat ppoll recvmsg "
	"rt_sigaction rt_sigprocmask rt_sigreturn sendmsg wait4 "
#ifdef __x86_64__
	"access dup2 vfork";
#else
	"faccessat dup3 fcntl clone";
#endif

void sections_list_keys(struct strlist *keys) {
	strlist_split(keys, "$schema version extends languages", " ");
	for (const struct section *section = sections; section->name; section++)
		strlist_add(keys, section->name);
}

int sections_refuse_key(const char *key, const struct strlist *known, struct error *err) {
	error_set(err, ERROR_POLICY, "unknown key \"%.100s\"", key);
	const char *nearest = text_nearest(key, known);
	if (nearest)
		return error_hint(err, "did you mean \"%s\"?", nearest);
	auto_free char *choices = strlist_join(known, ", ");
	return error_hint(err, "the keys here are %s", choices);
}

static int refuse_shape(const struct policy_layer *layer, const cJSON *value, const char *wanted,
                        struct error *err) {
	error_set(err, ERROR_POLICY, "%s%.100s%s must be %s", value->string ? "\"" : "",
	          value->string ?: "this", value->string ? "\"" : "", wanted);
	error_hint(err, "agentrun policy prints an example of each key");
	return policy_blame(layer, value, err);
}

static int check_object(const struct policy_layer *layer, const cJSON *value,
                        const struct strlist *keys, struct error *err) {
	if (!cJSON_IsObject(value))
		return refuse_shape(layer, value, "an object", err);
	for (const cJSON *member = value->child; keys && member; member = member->next)
		if (!strlist_has(keys, member->string) && sections_refuse_key(member->string, keys, err))
			return policy_blame(layer, member, err);
	return 0;
}

static int check_words(const struct policy_layer *layer, const cJSON *value, struct error *err) {
	if (!cJSON_IsArray(value))
		return refuse_shape(layer, value, "an array of strings", err);
	for (const cJSON *item = value->child; item; item = item->next)
		if (!cJSON_IsString(item))
			return refuse_shape(layer, item, "a string", err);
	return 0;
}

static int check_call(const cJSON *section, const cJSON *list, const char *name,
                      struct error *err) {
	if (syscalls_number(name) == SYSCALL_UNKNOWN) {
		auto_free char *nearest = syscalls_nearest(name);
		error_set(err, ERROR_POLICY, "unknown system call \"%.100s\"", name);
		return nearest ? error_hint(err, "did you mean \"%s\"?", nearest)
		               : error_hint(err, "name it as `denied` does, or syscalls(2)");
	}
	for (const cJSON *other = section->child; other != list; other = other->next) {
		for (const cJSON *item = other->child; item; item = item->next) {
			if (text_equal(item->valuestring, name)) {
				error_set(err, ERROR_POLICY, "%s is in both \"%s\" and \"%s\"", name, other->string,
				          list->string);
				return error_hint(err, "take it out of one");
			}
		}
	}
	return 0;
}

static int check_entry(const cJSON *section, const cJSON *list, const char *text,
                       struct error *err) {
	enum { CALLS_MAX = 2000 }; /* Bounds a quadratic check. */
	if (text_equal(section->string, "syscalls")) {
		if (text == list->child->valuestring && cJSON_GetArraySize(list) > CALLS_MAX) {
			error_set(err, ERROR_POLICY, "\"%s\" lists more calls than there are", list->string);
			return error_hint(err, "name each call once");
		}
		return check_call(section, list, text, err);
	}
	const bool is_base = text_equal(section->string, "base");
	if (is_base ? *text == '/' && path_is_plain(text + 1) : path_is_plain(text))
		return 0;
	error_set(err, ERROR_POLICY, "\"%.200s\" is no plain %s path", text,
	          is_base ? "absolute" : "relative");
	return error_hint(err, "write it with no \"..\", \".\" or final slash");
}

static int check_section(const struct policy_layer *layer, const struct section *row,
                         struct error *err) {
	const cJSON *section = json_member(layer->settings, row->name);
	auto_strlist struct strlist keys = { 0 };
	strlist_split(&keys, row->lists, " ");
	if (!section || check_object(layer, section, &keys, err) < 0)
		return section ? -1 : 0;
	for (const cJSON *list = section->child; list; list = list->next) {
		if (check_words(layer, list, err) < 0)
			return -1;
		for (const cJSON *item = list->child; item; item = item->next)
			if (check_entry(section, list, item->valuestring, err) < 0)
				return policy_blame(layer, item, err);
	}
	return 0;
}

static int check_part(const struct policy_layer *layer, const cJSON *language,
                      const struct language_part *part, struct error *err) {
	const cJSON *value = json_member(language, part->name);
	const char *text = cJSON_GetStringValue(value);
	if (part->is_needed && (!value || (cJSON_IsArray(value) && !value->child))) {
		error_set(err, ERROR_POLICY, "the language %.100s has no \"%s\"", language->string,
		          part->name);
		error_hint(err, "write it as {\"file\": \"main.lua\", \"run\": [\"lua\", \"{file}\"]}");
		return policy_blame(layer, language, err);
	}
	if (value && part->kind == PART_WORDS)
		return check_words(layer, value, err);
	if (value && part->kind == PART_SWITCH && !cJSON_IsBool(value))
		return refuse_shape(layer, value, "true or false", err);
	if (value && part->kind == PART_FILE_NAME &&
	    (!text || !path_is_plain(text) || strchr(text, '/')))
		return refuse_shape(layer, value, "a file's name", err);
	return 0;
}

static int check_languages(const struct policy_layer *layer, struct error *err) {
	enum { LANGUAGES_MAX = 200 };
	const cJSON *table = json_member(layer->settings, "languages");
	auto_strlist struct strlist keys = { 0 };
	for (const struct language_part *part = language_parts; part->name; part++)
		strlist_add(&keys, part->name);
	if (!table || check_object(layer, table, NULL, err) < 0)
		return table ? -1 : 0;
	if (cJSON_GetArraySize(table) > LANGUAGES_MAX)
		return refuse_shape(layer, table, "of 200 languages at most", err);
	for (const cJSON *language = table->child; language; language = language->next) {
		if (check_object(layer, language, &keys, err) < 0)
			return -1;
		for (const struct language_part *part = language_parts; part->name; part++)
			if (check_part(layer, language, part, err) < 0)
				return -1;
	}
	return 0;
}

int sections_check(const struct policy_layer *layer, struct error *err) {
	const cJSON *version = json_member(layer->settings, "version");
	const cJSON *extends = json_member(layer->settings, "extends");
	if (check_object(layer, layer->settings, NULL, err) < 0)
		return -1;
	if (version && (cJSON_IsString(version) ? strtod(version->valuestring, NULL)
	                                        : version->valuedouble) != POLICY_VERSION)
		return refuse_shape(layer, version, "1, or the policy is for a later agentrun", err);
	if (extends && !cJSON_IsString(extends) && !cJSON_IsNull(extends))
		return refuse_shape(layer, extends, "one policy's name or path", err);
	for (const struct section *section = sections; section->name; section++)
		if (check_section(layer, section, err) < 0)
			return -1;
	return check_languages(layer, err);
}

struct strlist *sections_calls_under(struct syscall_lists *lists, const char *key) {
	return text_equal(key, "allow")    ? &lists->allow
	       : text_equal(key, "deny")   ? &lists->deny
	       : text_equal(key, "absent") ? &lists->absent
	                                   : &lists->ignored;
}

void sections_collect_calls(const struct policy *policy, struct syscall_lists *lists) {
	auto_strlist struct strlist settled = { 0 };
	for (const struct policy_layer *layer = policy->layers + policy->depth;
	     layer-- > policy->layers;) {
		auto_json cJSON *whole = layer->builtin ? cJSON_Parse(layer->builtin->text) : NULL;
		const cJSON *section = json_member(whole ?: layer->settings, "syscalls");
		const cJSON *list, *item;
		cJSON_ArrayForEach(list, section) {
			cJSON_ArrayForEach(item, list) {
				if (strlist_has(&settled, item->valuestring))
					continue;
				strlist_add(&settled, item->valuestring);
				strlist_add(sections_calls_under(lists, list->string), item->valuestring);
			}
		}
	}
}

int sections_settle_calls(struct policy *policy, struct error *err) {
	auto_calls struct syscall_lists lists = { 0 };
	auto_strlist struct strlist needed = { 0 };
	sections_collect_calls(policy, &lists);
	policy->filters.helps = filter_helps(&lists);
	policy->filters.denied = policy->own_denied = strlist_join(&lists.deny, " ");
	strlist_split(&needed, inits_calls, " ");
	for (size_t i = 0; i < needed.count; i++) {
		if (!strlist_has(&lists.allow, needed.items[i])) {
			error_set(err, ERROR_POLICY, "%.200s does not allow %s, which the sandbox's init needs",
			          policy->name, needed.items[i]);
			return error_hint(err, "keep these allowed: %s", inits_calls);
		}
	}
	return 0;
}
