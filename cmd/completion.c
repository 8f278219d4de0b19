/* completion: prints a shell's completion script, from the option table. */
#include <string.h>

#include "base/text/text.h"
#include "commands.h"
#include "config/options.h"
#include "config/program/language.h"
#include "print.h"

/* Options that are not in option_rows, because their subcommands parse them directly. */
static const struct option_row other_rows[] = {
	{ .name = "dry-run", .help = "apply: print a diff, and write nothing" },
	{ .name = "list", .help = "undo: list the applies that can be taken back" },
	{ .name = "json", .help = "doctor: print JSON" },
	{ .name = "apparmor-profile", .help = "doctor: print a profile for this binary" },
	{ .name = "max-size", .value_name = "SIZE", .help = "image import: the most to unpack" },
	{ .name = "schema", .help = "policy: print the schema of policy files" },
	{ .name = "key", .value_name = "FILE", .help = "verify: the public key", .path = PATH_FILE },
	{ .name = "head", .value_name = "SHA256", .help = "verify: a receipt that the log must hold" },
	{ .name = "allow-crashes", .help = "verify: accept runs that were cut off" },
	{ 0 },
};

/* Goes through option_rows and then other_rows, from NULL to NULL. */
static const struct option_row *next_option(const struct option_row *option) {
	if (!option)
		return option_rows;
	if (option[1].name)
		return option + 1;
	return option + 2 == other_rows + COUNT_OF(other_rows) ? NULL : other_rows;
}

/* The words that may follow an option, between spaces. The caller frees them. */
static char *choices_of(const struct option_row *option, const struct policy *policy) {
	auto_strlist struct strlist words = { 0 };
	auto_free char *languages = language_names(policy);
	if (option->kind == OPTION_CHOICE)
		strlist_split(&words, option->value_name, "|");
	if (text_equal(option->name, "language"))
		strlist_split(&words, languages, ", ");
	for (const struct builtin_policy *known = builtin_policies; known->name; known++)
		if (text_equal(option->name, "policy"))
			strlist_add(&words, known->name);
	return strlist_join(&words, " ");
}

static bool takes_command(const struct option_row *option) {
	return option->path == PATH_IF_SLASH || option->path == PATH_PROGRAM;
}

static bool takes_file(const struct option_row *option) {
	return option->path == PATH_FILE || option->path == PATH_AND_DEST ||
	       option->path == PATH_NAME_OR_FOLDER;
}

static void add_bash(const struct option_row *option, const char *choices, struct buffer *out) {
	if (!option->value_name)
		return;
	buffer_printf(out, "\t--%s", option->name);
	if (option->letter)
		buffer_printf(out, " | -%c", option->letter);
	buffer_printf(out, ") kind=(-W '%s'%s) ;;\n", choices,
	              takes_file(option)            ? " -f"
	              : option->path == PATH_FOLDER ? " -d"
	              : takes_command(option)       ? " -c"
	                                            : "");
}

/* Escapes `text` for use inside single quotes, with a backslash before each character of
 * `special`. */
static void add_quoted(const char *text, const char *special, struct buffer *out) {
	for (; *text != '\0'; text++)
		buffer_printf(out,
		              *text == '\''            ? "%c\\''"
		              : strchr(special, *text) ? "\\%c"
		                                       : "%c",
		              *text);
}

static void add_zsh(const struct option_row *option, const char *choices, struct buffer *out) {
	buffer_add_text(out, option->kind == OPTION_LIST ? "\t'*'" : "\t");
	if (option->letter)
		buffer_printf(out, "{-%c,--%s}'[", option->letter, option->name);
	else
		buffer_printf(out, "--%s'[", option->name);
	add_quoted(option->help, "[]:", out);
	buffer_add_text(out, option->value_name ? "]:value:" : "]");
	if (*choices)
		buffer_printf(out, "{compadd %s%s}", choices, takes_file(option) ? "; _files" : "");
	else if (option->value_name)
		buffer_add_text(out, takes_file(option)            ? "_files"
		                     : option->path == PATH_FOLDER ? "_files -/"
		                     : takes_command(option)       ? "_command_names -e"
		                                                   : " ");
	buffer_add_text(out, "' \\\n");
}

static void add_fish(const struct option_row *option, const char *choices, struct buffer *out) {
	buffer_printf(out, "complete -c agentrun -l %s", option->name);
	if (option->letter)
		buffer_printf(out, " -s %c", option->letter);
	if (option->value_name)
		buffer_printf(out, " %s -a '%s'", takes_file(option) ? "-rF" : "-x",
		              option->path == PATH_FOLDER ? "(__fish_complete_directories)"
		              : takes_command(option)     ? "(__fish_complete_command)"
		                                          : choices);
	buffer_add_text(out, " -d '");
	add_quoted(option->help, "", out);
	buffer_add_text(out, "'\n");
}

/* @S stands for the subcommands, and @O for the long options. */
static const struct shell {
	const char *name, *start;
	void (*add)(const struct option_row *option, const char *choices, struct buffer *out);
	const char *end;
} shells[] = {
	{ "bash",
	  "_agentrun() {\n"
	  "\tlocal word=$2 kind=(-f)\n"
	  "\t[[ $COMP_CWORD != 1 ]] || kind+=(-W '@S')\n"
	  "\t[[ $word != -* ]] || kind=(-W '@O')\n"
	  "\t[[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || kind=(-f)\n"
	  "\tcase $3 in\n"
	  "\t--) kind=(-c) ;;\n",
	  add_bash,
	  "\tesac\n"
	  "\tmapfile -t COMPREPLY < <(compgen \"${kind[@]}\" -- \"$word\")\n"
	  "}\n"
	  "complete -o filenames -F _agentrun agentrun\n" },
	{ "zsh", "#compdef agentrun\n_arguments -S \\\n", add_zsh,
	  "\t'1:subcommand or file:{compadd @S; _files}' '*:file:_files'\n" },
	{ "fish", "complete -c agentrun -n __fish_use_subcommand -a '@S'\n", add_fish, "" },
};

static void add_template(const char *text, struct buffer *out) {
	for (; *text != '\0'; text++) {
		if (text_starts_with(text, "@S")) {
			for (const struct subcommand *command = commands; command->name; command++)
				buffer_printf(out, command == commands ? "%s" : " %s", command->name);
		} else if (text_starts_with(text, "@O")) {
			for (const struct option_row *option = NULL; (option = next_option(option));)
				buffer_printf(out, "--%s ", option->name);
			buffer_add_text(out, "--help --version");
		} else {
			buffer_add(out, text, 1);
			continue;
		}
		text++;
	}
}

int command_completion(char *const *words) {
	__attribute__((cleanup(policy_free))) struct policy policy = { 0 };
	auto_buffer struct buffer script = { 0 };
	struct error err;
	if (policy_open(&policy, builtin_policies, "default", &err) < 0)
		return print_failure(&err);
	for (const struct shell *shell = shells; shell < shells + COUNT_OF(shells); shell++) {
		if (!words[0] || words[1] || !text_equal(words[0], shell->name))
			continue;
		add_template(shell->start, &script);
		for (const struct option_row *option = NULL; (option = next_option(option));) {
			auto_free char *choices = choices_of(option, &policy);
			shell->add(option, choices, &script);
		}
		add_template(shell->end, &script);
		return print_text(script.data);
	}
	print_notice("usage: agentrun completion bash|zsh|fish");
	return EXIT_AGENTRUN_ERROR;
}
