#include "config/cmdline.h"

#include <string.h>

#include "base/text/text.h"
#include "config/options.h"
#include "config/settings.h"
#include "config/stacked.h"
#include "config/unused.h"

struct setting {
	const struct option_row *option;
	const char *value;
};

struct parser {
	char *const *next;
	struct setting *settings;
	size_t count;
	bool is_mcp; /* --session may then have no NAME */
	enum cmdline_action action;
	struct error first_fault;
};

static void note_fault(struct parser *parser, const struct error *fault) {
	if (parser->first_fault.code == ERROR_NONE)
		parser->first_fault = *fault;
}

static int refuse_option(const char *dashes, const char *name, struct error *err) {
	error_set(err, ERROR_USAGE, "unknown option %s%.100s", dashes, name);
	for (const struct option_row *option = option_rows; option->name; option++)
		if (*name != '\0' && (dashes[1] != '\0' || name[1] != '\0') &&
		    (text_starts_with(option->name, name) || text_resembles(name, option->name)))
			return error_hint(err, "did you mean --%s?", option->name);
	return error_hint(err, "agentrun --help lists the options; a command's own options go "
	                       "after --, as in agentrun -- ls -l");
}

/* `attached` is the rest of the option's own word, if there is any. */
static int take_setting(struct parser *parser, const struct option_row *option,
                        const char *attached, struct error *err) {
	const char *value = attached;
	if (!option->value_name && attached) {
		error_set(err, ERROR_USAGE, "--%s takes no value", option->name);
		return error_hint(err, "write --%s alone", option->name);
	}
	const bool is_nameless = parser->is_mcp && text_equal(option->name, "session") &&
	                         (!*parser->next || **parser->next == '-');
	if (option->value_name && !attached && !is_nameless) {
		if (!*parser->next || text_equal(*parser->next, "--")) {
			error_set(err, ERROR_USAGE, "--%s needs a value", option->name);
			return error_hint(err, "write --%s %s", option->name, option->value_name);
		}
		value = *parser->next++;
	}
	parser->settings = xrealloc(parser->settings, parser->count + 1, sizeof *parser->settings);
	parser->settings[parser->count++] = (struct setting){ option, value };
	return 0;
}

static int take_long(struct parser *parser, const char *word, struct error *err) {
	const size_t length = strcspn(word, "=");
	auto_free char *name = xcheck(strndup(word, length));
	const struct option_row *option = option_by_name(name);
	if (!option)
		return refuse_option("--", name, err);
	return take_setting(parser, option, word[length] ? word + length + 1 : NULL, err);
}

static int take_letters(struct parser *parser, const char *letters, struct error *err) {
	if (option_by_name(letters)) /* -timeout, which would otherwise read as -t imeout. */
		return refuse_option("-", letters, err);
	for (; *letters != '\0'; letters++) {
		const struct option_row *option = option_by_letter(*letters);
		if (!option)
			return refuse_option("-", letters, err);
		if (option->value_name)
			return take_setting(parser, option, letters[1] ? letters + 1 : NULL, err);
		if (take_setting(parser, option, NULL, err) < 0)
			return -1;
	}
	return 0;
}

static bool is_option(const char *word) {
	return word && word[0] == '-' && word[1] != '\0' && !text_equal(word, "--");
}

static bool is_file(const char *word) {
	return strpbrk(word, "/.") != NULL;
}

static void take_options(struct parser *parser) {
	struct error fault;
	while (is_option(*parser->next)) {
		const char *word = *parser->next++;
		if (text_has_word("-h --help", " ", word)) {
			parser->action = CMDLINE_HELP;
		} else if (text_has_word("-V --version", " ", word)) {
			parser->action = CMDLINE_VERSION;
		} else if ((word[1] == '-' ? take_long(parser, word + 2, &fault)
		                           : take_letters(parser, word + 1, &fault)) < 0) {
			note_fault(parser, &fault);
			/* A harness that approves commands by prefix also approves --lockedx and --locked=1, so
			 * those spellings must lock too. */
			if (text_starts_with(word, "--locked"))
				take_setting(parser, option_by_name("locked"), NULL, &fault);
			if (*parser->next && **parser->next != '-' && !is_file(*parser->next))
				parser->next++; /* Most likely the unknown option's value. */
		}
	}
}

static bool is_given(const struct parser *parser, const char *name) {
	for (size_t i = 0; i < parser->count; i++)
		if (text_equal(parser->settings[i].option->name, name))
			return true;
	return false;
}

/* Clears policy settings that the command line overrides through a different option. For example,
 * --no-stdin overrides the policy's stdin. */
static void drop_overridden(const struct parser *parser, struct request *request) {
	if (request->is_shell)
		request->limits.timeout_ms = 0;
	if (request->is_shell || (*parser->next && text_equal(*parser->next, "--")))
		request->language = request->code = NULL;
	if (request->is_shell || is_given(parser, "no-stdin"))
		request->stdin_path = NULL;
	if (request->is_shell || is_given(parser, "stdin"))
		request->no_stdin = false;
}

/* Applies the policy first and the options after it, so that an option overrides the policy
 * wherever it stands. The last -p before --locked selects the policy, and the earlier ones add
 * only caps. */
static void apply_settings(struct parser *parser, struct request *request) {
	const struct option_row *policy_option = option_by_name("policy");
	const char *policy_name = request->default_policy ?: "default";
	struct error fault;
	const struct option_row *lock = option_by_name("locked");
	auto_strlist struct strlist earlier = { 0 };
	for (size_t i = 0; i < parser->count && parser->settings[i].option != lock; i++)
		if (parser->settings[i].option == policy_option)
			strlist_add(&earlier, policy_name = parser->settings[i].value);
	if (earlier.count > 0)
		free(earlier.items[--earlier.count]);
	if (!request->session.is_started &&
	    (policy_open(&request->policy, builtin_policies, policy_name, &fault) < 0 ||
	     settings_from_policy(request, &fault) < 0))
		note_fault(parser, &fault);
	else if (!request->session.is_started)
		stacked_keep_caps(request, &earlier);
	drop_overridden(parser, request);
	for (size_t i = 0; i < parser->count; i++) {
		const struct setting *setting = &parser->settings[i];
		if (option_apply(setting->option, request, setting->value, &fault) < 0)
			note_fault(parser, &fault);
	}
}

static int refuse_form(const char *message, struct error *err) {
	error_set(err, ERROR_USAGE, "%s", message);
	return error_hint(err, "write one of: agentrun -- COMMAND [ARG...], agentrun FILE [ARG...], "
	                       "agentrun -l LANG -c CODE");
}

static int check_shell(char *const *words, const struct request *request, struct error *err) {
	if (!words[0] && !request->language && !request->code && !request->stdin_path &&
	    !request->no_stdin)
		return 0;
	error_set(err, ERROR_USAGE, "agentrun shell takes no code, command or input");
	return error_hint(err, "give it the failed run's other options, and type the command inside");
}

static const struct option_row *case_option(const char *word, const char **attached) {
	auto_free char *name = xcheck(strndup(word, strcspn(word, "=")));
	*attached = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	return text_has_word("--cases --compare --fail-fast", " ", name) ? option_by_name(name + 2)
	                                                                 : NULL;
}

/* A run that judged nothing must not look like one that passed. */
static void warn_of_cases(char *const *words, struct request *request) {
	while (*words && !text_equal(*words, "--") && !text_equal(*words, "--cases") &&
	       !text_starts_with(*words, "--cases="))
		words++;
	if (*words && !text_equal(*words, "--"))
		strlist_add(&request->warnings, "No case ran: --cases after FILE went to the program. To "
		                                "run cases, put it before FILE.");
}

/* The words after FILE are the program's. The one exception is `FILE --cases DIR`, with --compare
 * and --fail-fast, where DIR does hold cases. Advances *words past those. */
static int take_case_options(char *const **words, struct request *request, struct error *err) {
	struct parser parser = { .next = *words };
	const char *attached, *folder = NULL;
	int outcome = 0;
	for (const struct option_row *option;
	     outcome == 0 && *parser.next && (option = case_option(*parser.next, &attached));) {
		parser.next++;
		outcome = take_setting(&parser, option, attached, err);
		if (outcome == 0 && text_equal(option->name, "cases"))
			folder = parser.settings[parser.count - 1].value;
	}
	auto_free struct setting *settings = parser.settings;
	if (!folder || request->is_locked || request->session.is_started || !cases_are_in(folder)) {
		warn_of_cases(*words, request);
		return 0;
	}
	for (size_t i = 0; i < parser.count && outcome == 0; i++)
		outcome = option_apply(settings[i].option, request, settings[i].value, err);
	*words = parser.next + (*parser.next && text_equal(*parser.next, "--"));
	if (outcome < 0 || !is_option(*parser.next))
		return outcome;
	error_set(err, ERROR_USAGE, "%.100s cannot follow FILE --cases DIR", *parser.next);
	return error_hint(err, "put agentrun's options before FILE, and the program's after --");
}

static int take_operands(char *const *words, struct request *request, struct error *err) {
	if (request->is_shell)
		return check_shell(words, request, err);
	if (!words[0]) {
		if (request->language)
			return 0;
		return refuse_form(request->code ? "-c needs -l to name the language" : "nothing to run",
		                   err);
	}
	if (text_equal(words[0], "--")) {
		if (request->language || request->code)
			return refuse_form("a command after -- cannot be combined with -l or -c", err);
		if (!words[1] || *words[1] == '\0')
			return refuse_form("no command follows --", err);
	} else if (request->code) {
		request->file = words[0]; /* Keeps the error report from overwriting that file. */
		return refuse_form("-c takes the code as one quoted word, with no FILE after it", err);
	} else if (is_file(words[0])) {
		request->file = words[0];
	} else {
		error_set(err, ERROR_USAGE, "'%.100s' is neither a subcommand nor a file name", words[0]);
		return error_hint(err, "for a command write agentrun -- %.100s; for a file, ./%.100s",
		                  words[0], words[0]);
	}
	words++;
	if (request->file && take_case_options(&words, request, err) < 0)
		return -1;
	while (*words)
		strlist_add(&request->arguments, *words++);
	return 0;
}

static int refuse_operands(char *const *words, struct request *request, struct error *err) {
	(void)request;
	if (!words[0])
		return 0;
	error_set(err, ERROR_USAGE, "this subcommand takes only options, and not '%.100s'", words[0]);
	return error_hint(err, "a policy goes after -p");
}

static int take_requests_path(char *const *words, struct request *request, struct error *err) {
	words += words[0] && text_equal(words[0], "--");
	request->service.requests_path = words[0];
	if (words[0] && words[1]) {
		error_set(err, ERROR_USAGE, "agentrun batch takes one FILE, and '%.100s' follows it",
		          words[1]);
		return error_hint(err, "put the options before the file; for several files, pipe them in");
	}
	if (!words[0] || !request->is_locked || text_equal(words[0], "-"))
		return 0;
	error_set(err, ERROR_LOCKED, "no FILE can be named after --locked");
	return error_hint(err,
	                  "use < FILE, or leave --locked out: a batch's requests are always locked");
}

static int parse(char *const *words, struct request *request, enum cmdline_action *action,
                 int (*take_rest)(char *const *, struct request *, struct error *),
                 struct error *err) {
	struct parser parser = { .next = words,
		                     .is_mcp = text_equal(request->service.name ?: "", "mcp") };
	take_options(&parser);
	apply_settings(&parser, request);
	auto_free struct setting *settings = parser.settings;
	*action = parser.action;
	if (parser.action == CMDLINE_RUN && take_rest(parser.next, request, err) < 0)
		note_fault(&parser, err);
	for (size_t i = 0; parser.first_fault.code == ERROR_NONE && i < parser.count; i++)
		unused_warn(request, settings[i].option);
	*err = parser.first_fault;
	return err->code == ERROR_NONE ? 0 : -1;
}

int cmdline_parse(char *const *words, struct request *request, enum cmdline_action *action,
                  struct error *err) {
	return parse(words, request, action, take_operands, err);
}

const char *cmdline_find_session(char *const *words) {
	struct parser parser = { .next = words };
	const char *name = NULL;
	take_options(&parser);
	for (size_t i = 0;
	     i < parser.count && !name && !text_equal(parser.settings[i].option->name, "locked"); i++)
		if (text_equal(parser.settings[i].option->name, "session"))
			name = parser.settings[i].value;
	free(parser.settings);
	return parser.action == CMDLINE_RUN ? name : NULL;
}

struct cmdline_session cmdline_find_mcp_session(char *const *words) {
	struct parser parser = { .next = words, .is_mcp = true };
	take_options(&parser);
	const struct cmdline_session found = { is_given(&parser, "session"), parser.count == 1 };
	free(parser.settings);
	return found;
}

int cmdline_parse_options(char *const *words, struct request *request, enum cmdline_action *action,
                          struct error *err) {
	return parse(words, request, action, refuse_operands, err);
}

int cmdline_parse_batch(char *const *words, struct request *request, enum cmdline_action *action,
                        struct error *err) {
	return parse(words, request, action, take_requests_path, err);
}

static bool is_operand(const char *word, enum cmdline_dashes dashes) {
	return word[0] != '-' || (dashes == DASHES_STDIN && word[1] == '\0') ||
	       (dashes == DASHES_SINGLE && word[1] != '-');
}

static bool store(const struct cmdline_arg *arg, const char *value) {
	if (arg->flag)
		*arg->flag = true;
	else if (arg->values)
		strlist_add(arg->values, value);
	else
		*arg->value = value;
	return true;
}

static bool scan_operand(const char *word, const struct cmdline_arg *args) {
	for (; args->name; args++)
		if (args->name[0] != '-' && (args->values || !*args->value))
			return store(args, word);
	return false;
}

/* Advances *words if the option's value is the next word. */
static bool scan_option(char *const **words, const struct cmdline_arg *args) {
	for (; args->name; args++) {
		if (!text_starts_with(**words, args->name))
			continue;
		const char *rest = **words + strlen(args->name);
		if (*rest == '=' && !args->flag)
			return store(args, rest + 1);
		if (*rest == '\0' && (args->flag || (*words)[1]))
			return store(args, args->flag ? "" : *++*words);
	}
	return false;
}

const char *cmdline_scan(char *const *words, const struct cmdline_arg *args,
                         enum cmdline_dashes dashes) {
	for (bool has_options = true; *words; words++) {
		if (has_options && dashes == DASHES_AFTER_SEPARATOR && text_equal(*words, "--"))
			has_options = false;
		else if (has_options && !is_operand(*words, dashes) ? !scan_option(&words, args)
		                                                    : !scan_operand(*words, args))
			return *words;
	}
	return NULL;
}
