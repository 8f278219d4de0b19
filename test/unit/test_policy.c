/* Reading policy files, and the lock's column of the option table. */
#include <criterion/criterion.h>
#include <iconv.h>

#include "base/io/file.h"
#include "base/text/text.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "config/settings.h"

static char folder[] = "/tmp/agentrun-unit-XXXXXX";

static void enter_folder(void) {
	cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void remove_folder(void) {
	auto_closedir DIR *entries = opendir(".");
	for (const struct dirent *entry; entries && (entry = file_next_entry(entries));)
		unlink(entry->d_name);
	rmdir(folder);
}

TestSuite(policy, .init = enter_folder, .fini = remove_folder);

/* Returns the effective policy, or NULL. */
static char *load(const char *bytes, size_t size, struct error *err) {
	auto_request struct request request = REQUEST_INIT;
	enum cmdline_action action;
	unlink("p.json");
	cr_assert_eq(file_create(AT_FDCWD, "p.json", bytes, size), 0);
	if (cmdline_parse_options((char *[]){ "-p", "p.json", NULL }, &request, &action, err) < 0)
		return NULL;
	auto_json cJSON *effective = settings_to_policy(&request);
	return json_print(effective, false);
}

Test(policy, a_file_as_people_save_it_means_the_same) {
	static const char clean[] =
		"{\"memory\":\"512M\",\"pids\":9,\"strict\":true,\"env\":[\"A=\u00e9//\U0001f600\"]}";
	static const char saved[] =
		"# ours\r\n{ // caps\r\n\t\"memory\": \"512 mb\", /* , */ \"pids\": \"9\",\r\n"
		"\"strict\": \"true\", \"env\": [\"A=\u00e9//\U0001f600\",],\r\n}\r\n";
	struct error err;
	auto_free char *wanted = load(clean, strlen(clean), &err);
	cr_assert(wanted && strstr(wanted, "\"512M\""));
	for (const char *const *name = (const char *[]){ "UTF-8", "UTF-16LE", "UTF-16BE", NULL }; *name;
	     name++) {
		for (int has_mark = 0; has_mark < 2; has_mark++) {
			auto_free char *text = xasprintf("%s%s", has_mark ? "\ufeff" : "", saved);
			char bytes[1024], *in = text, *out = bytes;
			iconv_t converter = iconv_open(*name, "UTF-8");
			iconv(converter, &in, &(size_t){ strlen(text) }, &out, &(size_t){ sizeof bytes });
			iconv_close(converter);
			auto_free char *got = load(bytes, (size_t)(out - bytes), &err);
			cr_assert(got && text_equal(got, wanted), "%s: %s", *name, err.message);
		}
	}
}

Test(policy, broken_utf16_is_refused_in_a_string_but_not_in_a_comment) {
	static const char in_comment[] = "{\0}\0#\0\0\xd8x", in_string[] = "{\0\"\0\0\xd8\"\0";
	struct error err;
	auto_free char *loaded = load(in_comment, sizeof in_comment - 1, &err);
	cr_assert_not_null(loaded, "%s", err.message);
	cr_assert_null(load(in_string, sizeof in_string - 1, &err));
	cr_assert_not_null(strstr(err.message, "column 3: this is not UTF-8"), "%s", err.message);
}

static void expect_refusal(const char *text, const char *cause, const char *fix) {
	struct error err;
	cr_assert_null(load(text, strlen(text), &err), "%.200s", text);
	cr_assert(err.code == ERROR_POLICY && strstr(err.message, cause) && strstr(err.hint, fix),
	          "%.200s: %s; %s", text, err.message, err.hint);
}

Test(policy, a_fault_has_its_line_column_cause_and_fix) {
	static const char *const cases[][3] = {
		{ "", "line 1, column 1: the text ends", "JSON" },
		{ "{\r\n  \"pids\": 1\r\n  \"cpus\": 1}", "line 3, column 3: a comma", "JSON" },
		{ "{\"\u00e9\": 1, 'a': 1}", "column 10: a key", "double quotes" },
		{ "{\"memory\": 512M}", "column 12: this is no plain number", "\"512M\"" },
		{ "{\"pids\": 1,\n\"\\u0070ids\": 2}", "line 2, column 1: the key \"pids\" is a duplicate",
		  "once" },
		{ "{\"ro\": \"C:\\data\"}", "starts no escape", "\\\\" },
		{ "{\"ro\": \"a\\u0000b\"}", "NUL", "out" },
		{ "{\"tenant\": \"\xe9\"}", "not UTF-8", "UTF-8" },
		{ "{} {}", "column 4: more text", "out" },
		{ "/* {}", "never ends", "*/" },
		{ "[]", "must be an object", "agentrun policy" },
		{ "{\n \"memroy\": 1}", "line 2, column 2: unknown key", "\"memory\"" },
		{ "{\"allow-net\": []}", "unknown key", "\"allow_net\"" },
		{ "{\"Timeout\": 1}", "unknown key", "\"timeout\"" },
		{ "{\"locked\": true}", "command line", "--locked" },
		{ "{\"memory\": \"lots\"}", "column 2: --memory 'lots'", "512M" },
		{ "{\"memory\": [\"1G\"]}", "must be a string or a number", "SIZE" },
		{ "{\"memory\": null}", "sets no --memory", "default" },
		{ "{\"apply\": 1}", "true or false", "--apply" },
		{ "{\"ro\": [\"a\", {}]}", "column 14", "PATH" },
		{ "{\"syscalls\": {\"deny\": [\"chdri\"]}}", "column 24: unknown system call",
		  "\"chdir\"" },
		{ "{\"syscalls\": {\"denny\": []}}", "unknown key", "\"deny\"" },
		{ "{\"syscalls\": {\"deny\": [\"bpf\"], \"allow\": [\"bpf\"]}}", "in both", "one" },
		{ "{\"syscalls\": {\"deny\": [\"execve\"]}}", "init needs", "keep these" },
		{ "{\"languages\": {\"x\": {\"file\": \"m\", \"run\": []}}}", "has no \"run\"", "{file}" },
		{ "{\"languages\": {\"x\": {\"file\": \"../m\", \"run\": [\"x\"]}}}", "file's name",
		  "example" },
		{ "{\"base\": {\"show\": [\"etc\"]}}", "absolute", ".." },
		{ "{\"allow_net\": [\"http://a.test\"]}", "column 16", "--allow-net a.test" },
		{ "{\"version\": 2}", "later agentrun", "" },
		{ "{\"extends\": \"strikt\"}", "column 2: there is no policy", "strict" },
		{ "{\"extends\": \"no.json\"}", "No such file", "JSON file" },
		{ "{\"extends\": \"./p.json\"}", "cycle", "built-in" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_refusal(cases[i][0], cases[i][1], cases[i][2]);
}

Test(policy, size_and_depth_have_limits) {
	struct error err;
	auto_free char *large = xasprintf("%*s", POLICY_MAX_BYTES + 1, "{}");
	auto_free char *largest = load(large + 1, POLICY_MAX_BYTES, &err);
	cr_assert_not_null(largest);
	expect_refusal(large, "too large", "1 MiB");
	memset(large, '[', POLICY_MAX_BYTES);
	expect_refusal(large + 1, "column 33: this is nested more than 32", "flatten");
	for (int level = 1; level <= 31; level++) {
		auto_free char *name = xasprintf("%d.json", level);
		auto_free char *text =
			level > 1 ? xasprintf("{\"extends\": \"%d.json\"}", level - 1) : xstrdup("{}");
		file_create(AT_FDCWD, name, text, strlen(text));
	}
	auto_free char *deepest = load("{\"extends\": \"30.json\"}", 22, &err);
	cr_assert_not_null(deepest, "%s", err.message);
	expect_refusal("{\"extends\": \"31.json\"}", "32 levels", "merge");
}

static enum error_code after_lock(const struct option_row *option, const char *value) {
	auto_request struct request request = REQUEST_INIT;
	auto_free char *word = xasprintf("--%s", option->name);
	enum cmdline_action action;
	struct error err;
	cmdline_parse_options((char *[]){ "--cpu-time=9", "--request-id=r", "--locked", word,
	                                  option->value_name ? (char *)value : NULL, NULL },
	                      &request, &action, &err);
	return err.code;
}

/* An option gets past the lock only by being added here too. */
Test(lock, refuses_every_option_but_these) {
	static const char *const decided[][3] = {
		/* the option, a value that passes, and one that does not */
		{ "language", "sh" },
		{ "code", "x" },
		{ "timeout", "30", "31" },
		{ "cpu-time", "9", "10" },
		{ "cpus", "2", "2.001" },
		{ "memory", "1G", "1025M" },
		{ "pids", "256", "257" },
		{ "disk", "512M", "513M" },
		{ "inodes", "9", "100001" },
		{ "max-output", "64K", "65K" },
		{ "net-rate", "50M", "51M" },
		{ "net-max", "2G", "3G" },
		{ "env", "A=1", "PATH" },
		{ "cwd", "src" },
		{ "repl", "" },
		{ "compare", "exact" },
		{ "fail-fast", "" },
		{ "no-stdin", "" },
		{ "strict", "" },
		{ "locked", "" },
		{ "format", "text" },
		{ "tenant", "t" },
		{ "request-id", NULL, "s" },
	};
	for (const struct option_row *option = option_rows; option->name; option++) {
		const char *const *row = (const char *[]){ option->name, NULL, "1" };
		for (size_t i = 0; i < COUNT_OF(decided); i++)
			row = text_equal(decided[i][0], option->name) ? decided[i] : row;
		cr_assert(!row[1] || after_lock(option, row[1]) == ERROR_NONE, "%s", option->name);
		cr_assert(!row[2] || after_lock(option, row[2]) == ERROR_LOCKED, "%s", option->name);
	}
}
