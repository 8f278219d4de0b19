#include "config/options.h"

#include <string.h>

#include "base/text/text.h"
#include "base/text/utf8.h"
#include "config/program/language.h"

enum { VARIABLE_NAME_MAX = 256, VARIABLES_MAX = 2000 };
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
	if (strlen(value) <= REQUEST_ID_MAX && utf8_is_valid(value, strlen(value)))
		return set_word(option, request, value, err);
	error_set(err, ERROR_USAGE, "--%s is too long, or is not UTF-8", option->name);
	return error_hint(err, "use text of at most %d bytes", REQUEST_ID_MAX);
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

/* The pattern is checked here so that an error in a policy is reported with its line number. */
static int add_host(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	struct host_pattern unused;
	return host_parse_pattern(option->name, value, &unused, err) < 0
	           ? -1
	           : add_word(option, request, value, err);
}

/* Strips a leading "./" and a trailing "/", since the paths that a glob is matched against have
 * neither. */
static int add_glob(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	auto_free char *glob = xstrdup(text_starts_with(value, "./") ? value + 2 : value);
	if (text_ends_with(glob, "/"))
		glob[strlen(glob) - 1] = '\0';
	return add_word(option, request, glob, err);
}

/* value_name lists the choices, separated by "|", in the order of the enum's values. */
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
	if (request->env.count == VARIABLES_MAX || strcspn(value, "=") > VARIABLE_NAME_MAX) {
		error_set(err, ERROR_USAGE, "a run can have %d variables, with names of %d bytes",
		          VARIABLES_MAX, VARIABLE_NAME_MAX);
		return error_hint(err, "pass data in a file, or on standard input");
	}
	if (*value == '\0' || *value == '=') {
		error_set(err, ERROR_USAGE, "--%s needs the name of a variable", option->name);
		return error_hint(err, "write -e NAME=VALUE, or -e NAME to pass your own");
	}
	auto_free char *name = xcheck(strndup(value, strcspn(value, "=")));
	strlist_remove(&request->inherited, name);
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
	strlist_add(&request->inherited, name);
	return 0;
}

static int add_preload(const struct option_row *option, struct request *request, const char *value,
                       struct error *err) {
	static const char letters[] = TEXT_ALNUM "_., ";
	auto_free char *language = xcheck(strndup(value, strcspn(value, ":")));
	const char *modules = strchr(value, ':') ? strchr(value, ':') + 1 : "";
	request->service.preloads = true;
	if ((strchr(value, ':') && modules[strspn(modules, ", ")] == '\0') ||
	    modules[strspn(modules, letters)] != '\0')
		error_set(err, ERROR_USAGE, "--%s '%.100s' is not understood", option->name, value);
	else if (!text_equal(language_name(&request->policy, language) ?: "", "python"))
		error_set(err, ERROR_USAGE, "--%s serves only python, and not '%.100s'", option->name,
		          language);
	else
		return strlist_split(&request->service.preload, modules, ", "), 0;
	return error_hint(err, "write --preload python or --preload python:pandas,numpy; --warm alone "
	                       "serves any language");
}

static int set_compare(const struct option_row *option, struct request *request, const char *value,
                       struct error *err) {
	if (compare_parse_rule(value, &(struct compare_rule){ 0 }))
		return set_text(option, request, value, err);
	error_set(err, ERROR_USAGE, "--%s '%.100s' is not understood", option->name, value);
	return error_hint(err, "write tokens, exact, or a tolerance as in float:1e-6");
}

static int set_lock(const struct option_row *option, struct request *request, const char *value,
                    struct error *err) {
	(void)option, (void)value, (void)err;
	request_lock(request);
	return 0;
}

/* The client has already gone to the session that -s names, so this only checks for a second.
 * `value` is NULL for mcp's private session. */
static int set_session(const struct option_row *option, struct request *request, const char *value,
                       struct error *err) {
	if (!value)
		return set_text(option, request, NULL, err);
	if (!request->session.is_started || text_equal(value, request->session.name))
		return set_word(option, request, value, err);
	error_set(err, ERROR_USAGE, "a command can run in only one session");
	return error_hint(err, "give -s once");
}

#define INTO(as, setter, member) \
	.kind = (as), .set = (setter), .field = offsetof(struct request, member)
#define SWITCH(member) INTO(OPTION_SWITCH, set_switch, member)
#define WORD(member) INTO(OPTION_TEXT, set_word, member)
#define LIST(member) INTO(OPTION_LIST, add_word, member)
#define CHOICE(member) INTO(OPTION_CHOICE, set_choice, member)
#define QUANTITY(member, in, from, to) \
	INTO(OPTION_QUANTITY, set_quantity, member), .unit = (in), .least = (from), .most = (to)
#define CAP(member, ...) QUANTITY(limits.member, __VA_ARGS__), .lock = LOCK_LOWER, .is_needed = true

#define ONLY_FOR(names) .commands = (names), .is_not_for_policies = true

/* clang-format off */
const struct option_row option_rows[] = {
	{ "Code", "language", 'l', "LANG", "the language of FILE, CODE or standard input",
	  WORD(language), .lock = LOCK_FREE,
	  .is_per_command = true },
	{ NULL, "code", 'c', "CODE", "the code to run", INTO(OPTION_TEXT, set_text, code),
	  .lock = LOCK_FREE,
	  .is_per_command = true },
	{ NULL, "cwd", 'C', "DIR", "start in DIR, as seen inside; relative to the workspace",
	  WORD(cwd), .lock = LOCK_FREE, .is_per_command = true },

	{ "Caps", "timeout", 't', "T", "wall time",
	  CAP(timeout_ms, UNIT_MILLISECONDS, 1, YEAR_MS),
	  .is_per_command = true },
	{ NULL, "cpu-time", 0, "T", "CPU time of all processes together",
	  QUANTITY(limits.cpu_time_ms, UNIT_MILLISECONDS, 1, YEAR_MS), .lock = LOCK_LOWER,
	  .is_per_command = true },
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
	  CAP(max_output, UNIT_BYTES, 1, 128 * MIB),
	  .is_per_command = true },

	{ "Input", "env", 'e', "NAME[=VALUE]", "set a variable, or pass yours; none is inherited",
	  INTO(OPTION_LIST, set_env, env), .lock = LOCK_LITERAL,
	  .is_per_command = true },
	{ NULL, "stdin", 0, "FILE", "standard input (yours, unless it is a terminal)",
	  WORD(stdin_path), .path = PATH_FILE,
	  .is_per_command = true },
	{ NULL, "no-stdin", 'n', NULL, "empty standard input", SWITCH(no_stdin), .lock = LOCK_FREE,
	  .is_per_command = true },

	{ "Cases", "cases", 0, "DIR", "build once; run each NAME.in, and check NAME.ans",
	  WORD(cases.path), .path = PATH_FOLDER },
	{ NULL, "compare", 0, "tokens|exact|float:TOL", "how an output must match its answer",
	  INTO(OPTION_TEXT, set_compare, cases.compare), .lock = LOCK_FREE },
	{ NULL, "fail-fast", 0, NULL, "stop at the first case that fails",
	  SWITCH(cases.fails_fast), .lock = LOCK_FREE },

	{ "Files in", "workspace", 'w', "DIR", "work in DIR, copy-on-write, at its own path",
	  WORD(workspace), .path = PATH_FOLDER },
	{ NULL, "in", 0, "PATH[:DEST]", "a private copy in the working directory",
	  LIST(inputs), .path = PATH_AND_DEST },
	{ NULL, "ro", 0, "PATH[:DEST]", "a host path, read-only",
	  LIST(read_only), .path = PATH_AND_DEST },
	{ NULL, "tool", 0, "NAME", "a toolchain on your PATH, read-only",
	  LIST(tools), .path = PATH_IF_SLASH },
	{ NULL, "hide", 0, "PATH", "mask a path of the workspace", LIST(hidden) },
	{ NULL, "show", 0, "PATH", "lift a default mask, such as that of .env", LIST(shown) },
	{ NULL, "workspace-mode", 0, "auto|copy|overlay", "how the workspace gets in",
	  CHOICE(workspace_mode) },

	{ "Files out", "out", 0, "DIR", "copy added and modified files to DIR",
	  WORD(out_path), .path = PATH_FOLDER },
	{ NULL, "apply", 0, NULL, "write the changes to the workspace if the run is ok",
	  SWITCH(applies) },
	{ NULL, "save", 0, "FILE", "keep the changes for agentrun apply",
	  WORD(save_path), .path = PATH_FILE },
	{ NULL, "inline-files", 0, "SIZE", "carry changed files in the result, up to SIZE",
	  QUANTITY(inline_bytes, UNIT_BYTES, 1, 256 * MIB),
	  .is_per_command = true },
	{ NULL, "trust", 0, "GLOB", "let a held file through", INTO(OPTION_LIST, add_glob, trusted) },
	{ NULL, "no-undo", 0, NULL, "keep no record for agentrun undo", SWITCH(no_undo) },
	{ NULL, "undo-keep", 0, "T", "how long an apply can be undone",
	  QUANTITY(undo_keep_ms, UNIT_MILLISECONDS, 1000, YEAR_MS) },
	{ NULL, "undo-max", 0, "SIZE", "all undo records together; the oldest go first",
	  QUANTITY(undo_max_bytes, UNIT_BYTES, KIB, 1024 * TIB) },

	{ "Network", "allow-net", 0, "HOST[:PORT]", "TCP to a name, *.name, address, [v6] or CIDR",
	  INTO(OPTION_LIST, add_host, network_options.hosts) },
	{ NULL, "allow-http", 0, "'METHOD HOST[:PORT]/PATH*'", "a grant narrowed to some HTTP requests",
	  LIST(network_options.requests) },
	{ NULL, "host-port", 0, "PORT", "your loopback PORT, as localhost:PORT inside",
	  LIST(network_options.host_ports) },
	{ NULL, "resolve", 0, "NAME=ADDRESS", "pin a granted name",
	  LIST(network_options.pins) },
	{ NULL, "net-rate", 0, "SIZE", "bytes a second, each way",
	  CAP(net_rate, UNIT_BYTES, KIB, TIB) },
	{ NULL, "net-max", 0, "SIZE", "bytes sent and received in all",
	  CAP(net_max, UNIT_BYTES, 1, 1024 * TIB) },
	{ NULL, "secret", 0, "NAME@HOST", "your variable, as a stand-in that works at HOST",
	  LIST(network_options.secrets) },
	{ NULL, "secret-cmd", 0, "NAME@HOST=COMMAND", "the same, printed by a command at first use",
	  LIST(network_options.commands) },
	{ NULL, "ca-file", 0, "FILE", "more roots for TLS, in PEM",
	  WORD(network_options.ca_file), .path = PATH_FILE },

	{ "Sandbox", "policy", 'p', "NAME|FILE", "default, strict, build, debug, or a JSON file",
	  WORD(policy_name), .path = PATH_FILE, .is_not_for_policies = true },
	{ NULL, "locked", 0, NULL, "what follows may only narrow the run",
	  INTO(OPTION_SWITCH, set_lock, is_locked), .lock = LOCK_FREE, .is_not_for_policies = true,
	  .is_per_command = true },
	{ NULL, "strict", 0, NULL, "refuse to run where a control would use a fallback",
	  SWITCH(strict), .lock = LOCK_FREE },
	{ NULL, "rootfs", 0, "NAME|DIR", "the base system: host, an imported image or a folder",
	  WORD(rootfs), .path = PATH_NAME_OR_FOLDER, .lock = LOCK_ALLOWED_ROOTFS },
	{ NULL, "isolation", 0, "namespace|gvisor|vm|firecracker|oci",
	  "the wall between the program and this kernel", CHOICE(isolation) },
	{ NULL, "runtime", 0, "PATH", "the program that makes that wall, such as crun",
	  WORD(runtime_name), .path = PATH_PROGRAM },
	{ NULL, "kernel", 0, "FILE", "the guest's, in place of the distribution's",
	  WORD(kernel), .path = PATH_FILE },
	{ NULL, "accel", 0, "auto|kvm|tcg", "how the guest runs: KVM, or emulation",
	  CHOICE(accelerator) },
	{ NULL, "cgroup", 0, "PATH", "a delegated parent cgroup; none uses the watchdog",
	  WORD(cgroup) },

	{ "Result", "format", 'f', "json|text|raw", "the result, a short account, or the live streams",
	  CHOICE(format), .lock = LOCK_FREE,
	  .is_per_command = true },
	{ NULL, "result", 0, "FILE", "also write the JSON result there",
	  WORD(result_path), .path = PATH_FILE,
	  .is_per_command = true },
	{ NULL, "tenant", 0, "ID", "carried into the audit record",
	  INTO(OPTION_TEXT, set_id, tenant), .lock = LOCK_IF_UNSET },
	{ NULL, "request-id", 0, "ID", "carried into the audit record",
	  INTO(OPTION_TEXT, set_id, request_id), .lock = LOCK_IF_UNSET,
	  .is_per_command = true },
	{ NULL, "audit-log", 0, "FILE", "append the run to a hash-chained log",
	  WORD(audit_log), .path = PATH_FILE },
	{ NULL, "audit-key", 0, "FILE", "sign that log with a key from agentrun keygen",
	  WORD(audit_key), .path = PATH_FILE },

	{ "Sessions", "session", 's', "NAME", "run in that session",
	  INTO(OPTION_TEXT, set_session, session.name), ONLY_FOR("run mcp"), .is_per_command = true },
	{ NULL, "repl", 0, NULL, "in its interpreter, which keeps its variables",
	  SWITCH(session.repl), .lock = LOCK_FREE, ONLY_FOR("run"), .is_per_command = true },
	{ NULL, "idle", 0, "T", "for session start: stop after this long unused (30m)",
	  QUANTITY(session.idle_ms, UNIT_MILLISECONDS, 100, YEAR_MS), ONLY_FOR("session mcp") },
	{ NULL, "from", 0, "OTHER", "for session start: copy its files and options",
	  WORD(session.from), ONLY_FOR("session mcp") },

	{ "For batch", "jobs", 'j', "N", "requests at once; one for each CPU if not given",
	  QUANTITY(service.jobs, UNIT_COUNT, 1, 4096), ONLY_FOR("batch") },
	{ NULL, "shard", 0, "I/N", "take every Nth line from line I, counted from 0",
	  WORD(service.shard), ONLY_FOR("batch") },
	{ NULL, "resume", 0, "FILE", "skip the requests that FILE already answers",
	  WORD(service.resume_path), .path = PATH_FILE, ONLY_FOR("batch") },
	{ NULL, "allow-rootfs", 0, "NAME|DIR", "a further base system that a request may choose",
	  LIST(allowed_rootfs), .path = PATH_NAME_OR_FOLDER, ONLY_FOR("batch") },

	{ "For batch and mcp", "warm", 0, "N", "keep N unused sandboxes started",
	  QUANTITY(service.warm, UNIT_COUNT, 1, 256), ONLY_FOR("batch mcp") },
	{ NULL, "preload", 0, "python[:MODULE,...]", "start Python and import these once; fork each run",
	  INTO(OPTION_LIST, add_preload, service.preload), ONLY_FOR("batch mcp") },
	{ NULL, "no-fork", 0, NULL, "preload in each warm sandbox instead; runs share nothing",
	  SWITCH(service.no_fork), ONLY_FOR("batch mcp") },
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

char *option_key(const struct option_row *option) {
	char *key = xstrdup(option->name);
	for (char *gap = key; (gap = strchr(gap, '-'));)
		*gap = '_';
	return key;
}

static const void *value_of(const struct option_row *option, const struct request *request) {
	return (const char *)request + option->field;
}

static int refuse_past_lock(const struct option_row *option, const char *fault, struct error *err) {
	error_set(err, ERROR_LOCKED, "the run is locked, and --%s %s", option->name, fault);
	return error_hint(err, "only whoever set it up can change that, in the policy, before --locked "
	                       "or at the start of a session");
}

static int lower(const struct option_row *option, struct request *request, const char *value,
                 struct error *err) {
	uint64_t *quantity = field_of(option, request), ceiling;
	const uint64_t before = *quantity;
	memcpy(&ceiling, (char *)&request->ceiling + (option->field - offsetof(struct request, limits)),
	       sizeof ceiling);
	if (option->set(option, request, value, err) < 0)
		return -1;
	if (ceiling == 0 || *quantity <= ceiling)
		return 0;
	*quantity = before;
	auto_free char *fault =
		xasprintf("can be %s at most", units_format(option->unit, ceiling).text);
	return refuse_past_lock(option, fault, err);
}

/* A session's options lock its commands. Without --locked, their caller may still use its own files
 * for input and for the result, which gives the sandbox no new access. */
static enum option_lock lock_of(const struct option_row *option, const struct request *request) {
	if (!request->session.is_started)
		return request->is_locked ? option->lock : LOCK_FREE;
	const bool is_free =
		option->set == set_session || (option->lock == LOCK_REFUSED && !request->is_locked);
	return is_free ? LOCK_FREE : option->lock;
}

static int refuse_subcommand(const struct option_row *option, struct error *err) {
	const char *names = option->commands;
	error_set(err, ERROR_USAGE, "--%s is an option of agentrun %.*s%s%s", option->name,
	          (int)strcspn(names, " "), names, text_starts_with(names, "session") ? " start" : "",
	          text_ends_with(names, " mcp") ? " and agentrun mcp" : "");
	return error_hint(err, "leave it out, or put that subcommand first");
}

static int check_rootfs(const struct option_row *option, const struct request *request,
                        const char *value, struct error *err) {
	const char *own = request->rootfs ?: "host";
	if (request->allowed_rootfs.count == 0)
		return refuse_past_lock(option, "is not allowed", err);
	if (strlist_has(&request->allowed_rootfs, value) || text_equal(value, own))
		return 0;
	auto_free char *allowed = strlist_join(&request->allowed_rootfs, ", ");
	error_set(err, ERROR_LOCKED, "the run is locked, and --rootfs cannot be '%.200s'", value);
	return error_hint(err, "choose one of %.100s, %.300s", own, allowed);
}

int option_apply(const struct option_row *option, struct request *request, const char *value,
                 struct error *err) {
	const enum option_lock lock = lock_of(option, request);
	if (request->session.is_started && !option->is_per_command) {
		error_set(err, ERROR_LOCKED, "--%s is fixed when a session starts", option->name);
		return error_hint(err, text_has_word("apply trust", " ", option->name)
		                           ? "use agentrun session apply"
		                           : "give it to agentrun session start, for a new session");
	}
	if (lock == LOCK_REFUSED)
		return refuse_past_lock(option, "is not allowed", err);
	if (option->commands && !text_has_word(option->commands, " ", request->service.name ?: "run"))
		return refuse_subcommand(option, err);
	if (lock == LOCK_LITERAL && !strchr(value, '='))
		return refuse_past_lock(option, "needs NAME=VALUE", err);
	if (lock == LOCK_ALLOWED_ROOTFS && check_rootfs(option, request, value, err) < 0)
		return -1;
	if (lock == LOCK_IF_UNSET && *(const char *const *)value_of(option, request))
		return refuse_past_lock(option, "is already set", err);
	if (request->is_locked && text_equal(option->name, "tenant") &&
	    request->network_options.commands.count > 0)
		return refuse_past_lock(option, "would choose whose secret is minted", err);
	if (lock == LOCK_LITERAL)
		strlist_add(&request->env_past_lock, value);
	return (lock == LOCK_LOWER ? lower : option->set)(option, request, value, err);
}

void option_clear(const struct option_row *option, struct request *request) {
	static const size_t sizes[] = {
		[OPTION_SWITCH] = sizeof(bool),         [OPTION_TEXT] = sizeof(char *),
		[OPTION_QUANTITY] = sizeof(uint64_t),   [OPTION_CHOICE] = sizeof(unsigned),
		[OPTION_LIST] = sizeof(struct strlist),
	};
	if (option->kind == OPTION_LIST)
		strlist_free(field_of(option, request));
	memset(field_of(option, request), 0, sizes[option->kind]);
}

/* An inherited variable is listed by name only, without the caller's value. */
static void list_values(const struct option_row *option, const struct request *request,
                        struct strlist *values) {
	const struct strlist *list = value_of(option, request);
	for (size_t i = 0; i < list->count; i++) {
		auto_free char *name = xcheck(strndup(list->items[i], strcspn(list->items[i], "=")));
		const bool is_inherited = option->set == set_env && strlist_has(&request->inherited, name);
		strlist_add(values, is_inherited ? name : list->items[i]);
	}
}

void option_values(const struct option_row *option, const struct request *request,
                   struct strlist *values) {
	const void *value = value_of(option, request);
	auto_strlist struct strlist choices = { 0 };
	if (option->kind == OPTION_LIST) {
		list_values(option, request, values);
	} else if (option->kind == OPTION_CHOICE) {
		strlist_split(&choices, option->value_name, "|");
		strlist_add(values, choices.items[*(const unsigned *)value]);
	} else if (option->kind == OPTION_QUANTITY && *(const uint64_t *)value > 0) {
		strlist_add(values, units_format(option->unit, *(const uint64_t *)value).text);
	} else if (option->kind == OPTION_TEXT && *(const char *const *)value) {
		strlist_add(values, *(const char *const *)value);
	} else if (option->kind == OPTION_SWITCH && *(const bool *)value) {
		strlist_add(values, "");
	}
}
