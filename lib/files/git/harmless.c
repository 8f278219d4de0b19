#include "files/git/harmless.h"

#include <limits.h>
#include <regex.h>
#include <string.h>

#include "base/text/text.h"

#define NAME "[A-Za-z0-9_][A-Za-z0-9_.@+-]*"

/* Matches any line of a rebase or cherry-pick todo list except `exec`, which runs a command. */
static const char todo_line[] = "^[ \t]*(#|$|(p|pick|revert|e|edit|r|reword|f|fixup|s|squash|b|"
								"break|l|label|t|reset|m|merge|u|update-ref|noop|d|drop)([ \t]|$))";
/* These patterns match a config line exactly as git writes it, prefixed with its section header. */
#define BARE "[^\"\\;#]+"
#define VALUE(start) "(" start BARE "|\"" start "[^\"\\]+\")"
#define BRANCH "\\[branch \"[^\"]+\"\\]\t(remote = (" NAME "|\\.)|merge = " VALUE("refs/") ")"
static const char upstream_setting[] = "^(" BRANCH ")$";
static const char initial_setting[] = "^(" BRANCH "|\\[user\\]\t(name|email) = " VALUE(
	"") "|\\[extensions\\]\tobjectformat = sha256|"
		"\\[core\\]\t(repositoryformatversion = [01]|filemode = true|bare = false|logallrefupdates "
		"= true)|"
		"\\[remote \"" NAME
		"\"\\]\t(url = " VALUE("(/|https://)") "|"
											   "fetch = \\+refs/(heads|tags)/" BARE
											   ":refs/(remotes|tags)/" BARE "))$";
static const char structure_setting[] =
	"^\\[(submodule |extensions\\]|core\\]\t(worktree|sparse|bare|repositoryformat))";
static const char plain_header[] = "^\\[[a-zA-Z]+( \"[^\"]*\")?\\]$";

#define auto_regex __attribute__((cleanup(regfree)))

static regex_t compile(const char *pattern) {
	regex_t regex;
	xcheck(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) == 0 ? &regex : NULL);
	return regex;
}

static bool matches(const regex_t *regex, const char *text) {
	return regexec(regex, text, 0, NULL, 0) == 0;
}

static bool is_text(const struct buffer *text) {
	return strlen(buffer_text(text)) == text->size;
}

bool harmless_needs_reading(const char *rest) {
	return text_has_word("packed-refs rebase-merge/git-rebase-todo rebase-merge/update-refs "
	                     "rebase-merge/head-name sequencer/todo sequencer/opts",
	                     " ", rest);
}

static bool is_harmless_todo(const char *text) {
	auto_regex regex_t allowed = compile(todo_line);
	auto_free char *copy = xstrdup(text);
	for (char *next = copy, *line; (line = strsep(&next, "\n"));)
		if (!matches(&allowed, line))
			return false;
	return true;
}

bool harmless_data(const char *rest, const struct buffer *bytes) {
	const char *text = buffer_text(bytes);
	if (!is_text(bytes) || strcasestr(text, "refs/replace/"))
		return false;
	if (text_equal(rest, "sequencer/opts"))
		return !strcasestr(text, "strategy") && !strcasestr(text, "gpg");
	return !text_ends_with(rest, "todo") || is_harmless_todo(text);
}

/* Appends to `listed` the config lines that match `pattern` (or, if `matching` is false, those that
 * do not), each prefixed with its section header. Returns false for syntax that cannot be judged
 * line by line, such as a continuation line. */
static bool list_lines(const struct buffer *config, const char *pattern, bool matching,
                       struct buffer *listed) {
	auto_regex regex_t setting = compile(pattern);
	auto_regex regex_t header = compile(plain_header);
	auto_free char *copy = xstrdup(buffer_text(config));
	const char *section = "";
	if (!is_text(config) || strstr(copy, "\\\n") || strchr(copy, '\r'))
		return false;
	for (char *next = copy, *line; (line = strsep(&next, "\n"));) {
		if (line[strspn(line, " \t")] == '[') {
			if (strlen(line) > NAME_MAX || strchr(line, '\\') || !matches(&header, line))
				return false;
			section = line;
		} else if (*line != '\0') {
			auto_free char *whole = xasprintf("%s%s", section, line);
			if (matches(&setting, whole) == matching)
				buffer_printf(listed, "%s\n", whole);
		}
	}
	return true;
}

/* Returns 1 or 0; or -1 if either text is not understood. */
static int has_same_lines(const struct buffer *before, const struct buffer *after,
                          const char *pattern, bool matching) {
	auto_buffer struct buffer old = { 0 }, new = { 0 };
	if (!list_lines(before, pattern, matching, &old) || !list_lines(after, pattern, matching, &new))
		return -1;
	return text_equal(buffer_text(&old), buffer_text(&new));
}

enum config_change harmless_config(const struct buffer *before, const struct buffer *after) {
	enum { CONFIG_MAX_BYTES = 256 << 10 };
	if (after->size > CONFIG_MAX_BYTES)
		return CONFIG_OTHER;
	if (has_same_lines(before ?: &(struct buffer){ 0 }, after,
	                   before ? upstream_setting : initial_setting, false) == 1)
		return CONFIG_HARMLESS;
	/* If a new config is held, git assumes the defaults, which is wrong only if it has
	 * extensions. */
	const bool is_structure = before ? has_same_lines(before, after, structure_setting, true) == 0
	                                 : strcasestr(buffer_text(after), "[extensions]") != NULL;
	return is_structure ? CONFIG_STRUCTURE : CONFIG_OTHER;
}
