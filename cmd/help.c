#include <string.h>

#include "commands.h"
#include "config/options.h"
#include "config/program/language.h"
#include "config/settings.h"
#include "print.h"

enum { FORM_WIDTH = 24 };

static const char introduction[] =
	"Runs untrusted code once in a throwaway sandbox, and prints a JSON result.\n"
	"\n"
	"Usage:\n"
	"  agentrun [run] [OPTIONS] -- COMMAND [ARG...]\n"
	"  agentrun [run] [OPTIONS] FILE [ARG...]\n"
	"  agentrun [run] [OPTIONS] -l LANG [-c CODE]    without -c, code is standard input\n"
	"  agentrun shell [OPTIONS]                      a shell in the same sandbox\n"
	"  agentrun session start NAME [OPTIONS]         keep files and processes between commands\n"
	"  agentrun -s NAME [--repl] ...                 any of the above, in that session\n"
	"  agentrun session diff NAME [--json] [PATH...] | list [--json] | stop NAME\n"
	"  agentrun session apply NAME [--trust GLOB] [--force] [PATH...]\n"
	"  agentrun session revert NAME PATH... | end NAME [--force]\n"
	"  agentrun batch [OPTIONS] [FILE]               JSON Lines requests in, results out\n"
	"  agentrun mcp [--session [NAME]] [OPTIONS]     an MCP server on standard input\n"
	"  agentrun apply [--dry-run] [-p POLICY] [--trust GLOB] [--no-undo] FILE DIR\n"
	"                                                write changes that --save kept\n"
	"  agentrun undo [--list] [DIR]                  take back the latest apply\n"
	"  agentrun image import [--max-size SIZE] NAME FILE | list | remove NAME\n"
	"  agentrun policy [OPTIONS] | --schema          the effective policy; runs nothing\n"
	"  agentrun keygen FILE                          make a key for --audit-key\n"
	"  agentrun verify LOG [--key FILE.pub] [--head SHA256] [--allow-crashes]\n"
	"  agentrun completion bash|zsh|fish\n"
	"  agentrun doctor [--json] [--cgroup PATH] [--kernel FILE] | --apparmor-profile\n"
	"                                                what this host can enforce\n"
	"  agentrun --help | --version\n"
	"\n"
	"Examples:\n"
	"  agentrun -l python -c 'print(6*7)'\n"
	"  agentrun -t 5s -m 256M solve.py --verbose\n"
	"  agentrun -l c < main.c | jq -r .stdout\n"
	"  agentrun -p build -w . --apply -- make\n"
	"  agentrun --in data.csv --out plots plot.py\n"
	"  agentrun --allow-net api.example.com --secret TOKEN@api.example.com job.py\n"
	"  agentrun batch --resume results.jsonl requests.jsonl >> results.jsonl\n"
	"  seq 10 | agentrun -f raw -- sort -rn\n";

static const char conclusion[] =
	"\n"
	"Sizes: 64K, 512M, 1.5G, or bytes. Durations: 500ms, 30s, 2m, 1h, 7d, or seconds.\n"
	"Exit status: the program's; 128+N for signal N; 124 if a cap ended it; 125 if\n"
	"agentrun failed; 126 or 127 if the command could not be run or found.\n"
	"More: man agentrun, and the pages that it lists\n";

static void describe(const struct option_row *option, const struct request *defaults,
                     struct buffer *out) {
	const char letter[] = { '-', option->letter, ',', '\0' };
	auto_free char *form = xasprintf("%3s --%s %s", option->letter ? letter : "", option->name,
	                                 option->value_name ? option->value_name : "");
	if (option->heading)
		buffer_printf(out, "\n%s:\n", option->heading);
	buffer_printf(out, "  %-*s%s %s", FORM_WIDTH, form,
	              strlen(form) > FORM_WIDTH ? "\n                          " : "", option->help);
	if (option->kind == OPTION_QUANTITY && !option->commands) {
		auto_strlist struct strlist values = { 0 };
		option_values(option, defaults, &values);
		buffer_printf(out, " (%s)", values.count > 0 ? values.items[0] : "none");
	}
	buffer_add_text(out, "\n");
}

int command_help(void) {
	auto_request struct request defaults = REQUEST_INIT;
	auto_buffer struct buffer text = { 0 };
	struct error err;
	if (policy_open(&defaults.policy, builtin_policies, "default", &err) < 0 ||
	    settings_from_policy(&defaults, &err) < 0) {
		print_error(&err);
		return EXIT_AGENTRUN_ERROR;
	}
	auto_free char *languages = language_names(&defaults.policy);
	buffer_add_text(&text, introduction);
	for (const struct option_row *option = option_rows; option->name; option++)
		describe(option, &defaults, &text);
	buffer_printf(&text, "\nLanguages: %s%s", languages, conclusion);
	return print_text(text.data);
}

int command_version(void) {
	return print_text("agentrun " AGENTRUN_VERSION "\n");
}
