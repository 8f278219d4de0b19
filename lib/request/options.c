#include "request/options.h"

#include <string.h>

#include "base/text.h"
#include "base/utf8.h"

enum { ID_MAX_BYTES = 256 };
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define TIB (MIB * MIB)
#define YEAR_MS (UINT64_C(8760) * 3600 * 1000)

static void *field_of(const struct option_row *option, struct request *request) {
	return (char *)request + option->field;
}

static int set_switch(const struct option_row *option, struct request *request, const char *value,
                      struct error *err) {
	(void)value, (void)err;
	*(bool *)field_of(option, request) = true;
	return 0;
}

static int set_text(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	(void)err;
	*(const char **)field_of(option, request) = value;
	return 0;
}

static int set_word(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	if (*value != '\0')
		return set_text(option, request, value, err);
	error_set(err, ERROR_USAGE, "--%s is empty", option->name);
	return error_hint(err, "write --%s %s, or leave it out", option->name, option->value_name);
}

/* An id must come back in the audit record exactly as it was given. */
static int set_id(const struct option_row *option, struct request *request, const char *value,
                  struct error *err) {
	if (strlen(value) <= ID_MAX_BYTES && utf8_is_valid(value, strlen(value)))
		return set_word(option, request, value, err);
	error_set(err, ERROR_USAGE, "--%s is too long, or is not UTF-8", option->name);
	return error_hint(err, "use text of at most %d bytes", ID_MAX_BYTES);
}

static int set_quantity(const struct option_row *option, struct request *request, const char *value,
                        struct error *err) {
	uint64_t quantity = 0;
	const enum units_outcome outcome = units_parse(option->unit, value, &quantity);
	const char *fault = NULL;
	if (outcome == UNITS_MALFORMED)
		fault = "is not understood";
	else if (outcome == UNITS_OVERFLOW || quantity > option->most)
		fault = "is too large";
	else if (outcome == UNITS_NEGATIVE || quantity == 0)
		fault = "must be above zero";
	else if (quantity < option->least)
		fault = "is too small";
	if (!fault) {
		*(uint64_t *)field_of(option, request) = quantity;
		return 0;
	}
	error_set(err, ERROR_USAGE, "--%s '%.100s' %s", option->name, value, fault);
	return error_hint(err, "give %s, from %s to %s", units_examples(option->unit),
	                  units_format(option->unit, option->least).text,
	                  units_format(option->unit, option->most).text);
}

static int add_word(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	if (*value == '\0')
		return set_word(option, request, value, err);
	strlist_add(field_of(option, request), value);
	return 0;
}

/* A glob is matched against a path from the top, which has neither of these. */
static int add_glob(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	auto_free char *glob = xstrdup(text_starts_with(value, "./") ? value + 2 : value);
	if (text_ends_with(glob, "/"))
		glob[strlen(glob) - 1] = '\0';
	return add_word(option, request, glob, err);
}

/* The words of value_name, between bars, stand for an enum's values in order. */
static int set_choice(const struct option_row *option, struct request *request, const char *value,
                      struct error *err) {
	auto_strlist struct strlist choices = { 0 };
	strlist_split(&choices, option->value_name, "|");
	for (unsigned i = 0; i < choices.count; i++) {
		if (strcasecmp(value, choices.items[i]) == 0) {
			memcpy(field_of(option, request), &i, sizeof i);
			return 0;
		}
	}
	error_set(err, ERROR_USAGE, "unknown %s '%.100s'", option->name, value);
	return error_hint(err, "write --%s %s", option->name, option->value_name);
}

static int set_env(const struct option_row *option, struct request *request, const char *value,
                   struct error *err) {
	if (*value == '\0' || *value == '=') {
		error_set(err, ERROR_USAGE, "--%s needs the name of a variable", option->name);
		return error_hint(err, "write -e NAME=VALUE, or -e NAME to pass your own");
	}
	if (strchr(value, '=')) {
		request_set_variable(request, xstrdup(value));
		return 0;
	}
	const char *inherited = getenv(value);
	if (!inherited) {
		error_set(err, ERROR_USAGE, "--%s %.100s: that variable is not set", option->name, value);
		return error_hint(err, "export it first, or write -e %.100s=VALUE", value);
	}
	request_set_variable(request, xasprintf("%s=%s", value, inherited));
	return 0;
}

#define INTO(setter, member) .set = (setter), .field = offsetof(struct request, member)
#define CAP(member, in, from, to) \
	INTO(set_quantity, limits.member), .unit = (in), .least = (from), .most = (to)

/* clang-format off */
const struct option_row option_rows[] = {
	{ "Code", "language", 'l', "LANG", "the language of FILE, CODE or standard input",
	  INTO(set_word, language) },
	{ NULL, "code", 'c', "CODE", "the code to run", INTO(set_text, code) },

	{ "Caps", "timeout", 't', "T", "wall time",
	  CAP(timeout_ms, UNIT_MILLISECONDS, 1, YEAR_MS) },
	{ NULL, "cpu-time", 0, "T", "CPU time of all processes together",
	  CAP(cpu_time_ms, UNIT_MILLISECONDS, 1, YEAR_MS) },
	{ NULL, "cpus", 0, "N", "CPU rate, and the CPU count the program sees",
	  CAP(millicpus, UNIT_THOUSANDTHS, 10, 1024000) },
	{ NULL, "memory", 'm', "SIZE", "real memory of all processes and written files",
	  CAP(memory, UNIT_BYTES, MIB, 1024 * TIB) },
	{ NULL, "pids", 0, "N", "processes and threads at once",
	  CAP(pids, UNIT_COUNT, 1, 4000000) },
	{ NULL, "disk", 0, "SIZE", "everything written, in all places together",
	  CAP(disk, UNIT_BYTES, 1, 1024 * TIB) },
	{ NULL, "inodes", 0, "N", "files, folders and links made",
	  CAP(inodes, UNIT_COUNT, 1, 1000000000) },
	{ NULL, "max-output", 0, "SIZE", "kept of each stream: the head and the tail",
	  CAP(max_output, UNIT_BYTES, 1, 128 * MIB) },

	{ "Input", "env", 'e', "NAME[=VALUE]", "set a variable, or pass yours; none is inherited",
	  .set = set_env },
	{ NULL, "stdin", 0, "FILE", "standard input (yours, unless it is a terminal)",
	  INTO(set_word, stdin_path) },
	{ NULL, "no-stdin", 'n', NULL, "empty standard input", INTO(set_switch, no_stdin) },

	{ "Files in", "workspace", 'w', "DIR", "work in DIR, copy-on-write, at its own path",
	  INTO(set_word, workspace) },
	{ NULL, "in", 0, "PATH[:DEST]", "a private copy in the working directory", INTO(add_word, inputs) },
	{ NULL, "ro", 0, "PATH[:DEST]", "a host path, read-only", INTO(add_word, read_only) },
	{ NULL, "tool", 0, "NAME", "a toolchain on your PATH, read-only", INTO(add_word, tools) },
	{ NULL, "hide", 0, "PATH", "mask a path of the workspace", INTO(add_word, hidden) },
	{ NULL, "show", 0, "PATH", "lift a default mask, such as that of .env", INTO(add_word, shown) },
	{ NULL, "workspace-mode", 0, "auto|copy|overlay", "how the workspace gets in",
	  INTO(set_choice, workspace_mode) },

	{ "Files out", "out", 0, "DIR", "copy added and modified files to DIR", INTO(set_word, out_path) },
	{ NULL, "apply", 0, NULL, "write the changes to the workspace if the run is ok",
	  INTO(set_switch, applies) },
	{ NULL, "save", 0, "FILE", "keep the changes for agentrun apply", INTO(set_word, save_path) },
	{ NULL, "inline-files", 0, "SIZE", "carry new files in the result, up to SIZE in all",
	  INTO(set_quantity, inline_bytes), .unit = UNIT_BYTES, .least = 1, .most = 256 * MIB },
	{ NULL, "trust", 0, "GLOB", "let a held file through", INTO(add_glob, trusted) },

	{ "Network", "allow-net", 0, "HOST[:PORT]", "TCP to a name, *.name, address, [v6] or CIDR",
	  INTO(add_word, network_options.hosts) },
	{ NULL, "allow-http", 0, "'METHOD HOST[:PORT]/PATH*'", "a grant narrowed to some HTTP requests",
	  INTO(add_word, network_options.requests) },
	{ NULL, "host-port", 0, "PORT", "your loopback PORT, as localhost:PORT inside",
	  INTO(add_word, network_options.host_ports) },
	{ NULL, "resolve", 0, "NAME=ADDRESS", "pin a granted name",
	  INTO(add_word, network_options.pins) },
	{ NULL, "net-rate", 0, "SIZE", "bytes a second, each way",
	  CAP(net_rate, UNIT_BYTES, KIB, TIB) },
	{ NULL, "net-max", 0, "SIZE", "bytes sent and received in all",
	  CAP(net_max, UNIT_BYTES, 1, 1024 * TIB) },
	{ NULL, "secret", 0, "NAME@HOST", "your variable, as a stand-in that works at HOST",
	  INTO(add_word, network_options.secrets) },
	{ NULL, "secret-cmd", 0, "NAME@HOST=COMMAND", "the same, printed by a command at first use",
	  INTO(add_word, network_options.minted) },
	{ NULL, "ca-file", 0, "FILE", "more roots for TLS, in PEM",
	  INTO(set_word, network_options.ca_file) },

	{ "Sandbox", "policy", 'p', "NAME", "default, build (large caps) or debug (allows ptrace)",
	  INTO(set_word, policy_name) },
	{ NULL, "strict", 0, NULL, "refuse to run where a control would use a fallback",
	  INTO(set_switch, strict) },
	{ NULL, "cgroup", 0, "PATH", "a delegated parent cgroup; none uses the watchdog",
	  INTO(set_word, cgroup) },

	{ "Result", "format", 'f', "json|raw", "the result, or the streams as they come",
	  INTO(set_choice, format) },
	{ NULL, "result", 0, "FILE", "also write the JSON result there", INTO(set_word, result_path) },
	{ NULL, "tenant", 0, "ID", "carried into the audit record", INTO(set_id, tenant) },
	{ NULL, "request-id", 0, "ID", "carried into the audit record", INTO(set_id, request_id) },
	{ 0 },
};
/* clang-format on */

const struct option_row *option_by_name(const char *name) {
	for (const struct option_row *option = option_rows; option->name; option++)
		if (text_equal(option->name, name))
			return option;
	return NULL;
}

const struct option_row *option_by_letter(char letter) {
	for (const struct option_row *option = option_rows; option->name; option++)
		if (option->letter == letter)
			return option;
	return NULL;
}

uint64_t option_quantity(const struct option_row *option, const struct request *request) {
	uint64_t quantity;
	memcpy(&quantity, (const char *)request + option->field, sizeof quantity);
	return quantity;
}

static int set_from_json(const struct option_row *option, struct request *request,
                         const cJSON *value, struct error *err) {
	if (cJSON_IsArray(value)) {
		for (const cJSON *item = value->child; item; item = item->next)
			if (set_from_json(option, request, item, err) < 0)
				return -1;
		return 0;
	}
	if (cJSON_IsString(value) && option->value_name)
		return option->set(option, request, value->valuestring, err);
	if (cJSON_IsNumber(value) && option->most > 0) {
		auto_free char *text = xasprintf("%.17g", value->valuedouble);
		return option->set(option, request, text, err);
	}
	return error_set(err, ERROR_POLICY, "the policy's %s has the wrong type", option->name);
}

int options_from_policy(struct request *request, struct error *err) {
	for (size_t i = 0; i < request->policy.depth; i++) {
		for (const cJSON *key = request->policy.layers[i]->child; key; key = key->next) {
			if (text_has_word("extends base masks hold toolchains languages syscalls", " ",
			                  key->string))
				continue;
			auto_free char *name = xstrdup(key->string);
			for (char *gap = name; (gap = strchr(gap, '_'));)
				*gap = '-';
			const struct option_row *option = option_by_name(name);
			if (!option)
				return error_set(err, ERROR_POLICY, "unknown policy key %s", key->string);
			if (set_from_json(option, request, key, err) < 0)
				return -1;
		}
	}
	return 0;
}
