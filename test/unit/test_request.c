#include <criterion/criterion.h>
#include <string.h>

#include "base/text/text.h"
#include "config/cmdline.h"
#include "config/options.h"
#include "config/program/language.h"

static int parse(const char *line, struct strlist *words, struct request *request,
                 struct error *err) {
	enum cmdline_action action;
	strlist_split(words, line, " ");
	return cmdline_parse(words->items, request, &action, err);
}

Test(cmdline, options_take_their_values_in_every_usual_way_and_override_the_policy) {
	auto_strlist struct strlist words = { 0 };
	auto_request struct request request = REQUEST_INIT;
	struct error err;
	cr_assert_eq(
		parse("-nt5 --memory=2G --pids 3 -p debug --pids 4 a.py -t 9", &words, &request, &err), 0);
	cr_assert(request.no_stdin && request.limits.timeout_ms == 5000 && request.limits.pids == 4);
	cr_assert(request.limits.memory == UINT64_C(2) << 30 && request.limits.disk == 512 << 20);
	cr_assert(text_equal(request.file, "a.py") && request.arguments.count == 2);
}

static void expect_scan(const char *line, enum cmdline_dashes dashes, const char *wanted) {
	auto_strlist struct strlist words = { 0 }, tags = { 0 };
	const char *key = NULL, *file = NULL;
	bool all = false;
	const struct cmdline_arg args[] = {
		{ "--all", .flag = &all },
		{ "--key", .value = &key },
		{ "--tag", .values = &tags },
		{ "FILE", .value = &file },
		{ 0 },
	};
	strlist_split(&words, line, " ");
	const char *stray = cmdline_scan(words.items, args, dashes);
	auto_free char *got =
		stray ? xasprintf("stray %s", stray)
			  : xasprintf("all=%d key=%s tags=%zu file=%s", all, key ?: "", tags.count, file ?: "");
	cr_assert_str_eq(got, wanted, "%s gave %s", line, got);
}

Test(cmdline, a_subcommands_words_fill_its_table_up_to_the_first_stray_one) {
	expect_scan("--key a f --key=b --tag c --tag=d --all", DASHES_STDIN,
	            "all=1 key=b tags=2 file=f");
	expect_scan("--all=1", DASHES_STDIN, "stray --all=1");
	expect_scan("--keys a", DASHES_STDIN, "stray --keys");
	expect_scan("--key", DASHES_STDIN, "stray --key");
	expect_scan("f g --bad", DASHES_STDIN, "stray g");
	expect_scan("-", DASHES_STDIN, "all=0 key= tags=0 file=-");
	expect_scan("-- f", DASHES_STDIN, "stray --");
	expect_scan("-", DASHES_AFTER_SEPARATOR, "stray -");
	expect_scan("-- --all", DASHES_AFTER_SEPARATOR, "all=0 key= tags=0 file=--all");
	expect_scan("-f", DASHES_SINGLE, "all=0 key= tags=0 file=-f");
	expect_scan("--f", DASHES_SINGLE, "stray --f");
}

Test(cmdline, no_option_may_be_abbreviated) {
	for (const struct option_row *option = option_rows; option->name; option++) {
		auto_free char *line =
			xasprintf("--%.*s 1 -- true", (int)strlen(option->name) - 1, option->name);
		auto_strlist struct strlist words = { 0 };
		auto_request struct request request = REQUEST_INIT;
		struct error err;
		cr_assert_eq(parse(line, &words, &request, &err), -1, "%s", line);
		cr_assert(strstr(err.message, "unknown option") && strstr(err.hint, "did you mean"), "%s",
		          line);
	}
}

Test(cmdline, any_words_give_a_request_or_an_error_with_a_fix) {
	static const char *const pieces[] = {
		"--",   "-",     "-l",      "sh",    "-c",  "-t",           "1",
		"-n",   "-nn",   "--env",   "A=",    "=",   "x.py",         "--strict=1",
		"-p",   "debug", "--cpus=", "-\xff", "---", "--format=raw", "--tenant",
		"\xff",
	};
	unsigned short seed[3] = { 5 };
	for (int round = 0; round < 1000; round++) {
		auto_buffer struct buffer line = { 0 };
		for (long left = 1 + nrand48(seed) % 6; left > 0; left--)
			buffer_printf(&line, "%s ", pieces[(size_t)nrand48(seed) % COUNT_OF(pieces)]);
		auto_strlist struct strlist words = { 0 };
		auto_request struct request request = REQUEST_INIT;
		struct error err;
		if (parse(line.data, &words, &request, &err) < 0)
			cr_assert(*err.message && *err.hint, "%s", line.data);
		else
			cr_assert(request.language || request.file || request.arguments.count, "%s", line.data);
	}
}

static void expect_plan(const char *file, const char *code, const char *command) {
	auto_request struct request request = REQUEST_INIT;
	struct error err;
	request.file = file;
	cr_assert(policy_open(&request.policy, builtin_policies, "default", &err) == 0 &&
	              source_from_text(&request.source, code, &err) == 0 &&
	              language_plan(&request, &err) == 0,
	          "%s", err.message);
	auto_free char *planned = strlist_join(&request.argv, " ");
	cr_assert_str_eq(planned, command, "%s", planned);
}

Test(language, a_first_line_is_read_as_its_author_meant_it) {
	expect_plan("d/x", "#!/usr/bin/env python\n", "python3 x");
	expect_plan("x", "#! /usr/bin/env -S python3.12 -u -B\r\n", "python3.12 -u -B x");
	expect_plan("x", "#!/home/me/venv/bin/python\n", "python3 x");
	expect_plan("x", "#!/usr/bin/env A=1 zsh", "/usr/bin/env A=1 zsh x");
	expect_plan("x", "#!/usr/bin/env -S sh -c 'a  b'", "/usr/bin/env -S sh -c 'a  b' x");
	expect_plan("x", "#!/usr/bin/env", "/usr/bin/env x");
	expect_plan("x.rs", "#![allow(unused)]\n", "/run/main");
	expect_plan("./-i.py", "", "python3 ./-i.py");
	expect_plan("A.JAVA", "", "java -jar /run/main");
}

Test(source, only_a_crlf_file_loses_its_carriage_returns) {
	struct source windows = { 0 }, mixed = { 0 };
	struct error err;
	cr_assert_eq(source_from_text(&windows, "\ufeffa\r\nb\rc\r\n", &err), 0);
	cr_assert_eq(source_from_text(&mixed, "a\nb\r\n", &err), 0);
	cr_assert_str_eq(windows.text.data, "a\nb\rc\n");
	cr_assert_eq(windows.given_bytes, 11);
	cr_assert_str_eq(mixed.text.data, "a\nb\r\n");
	source_free(&windows);
	source_free(&mixed);
}
