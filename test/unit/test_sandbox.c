/* The calls of sandbox.h in orders that a one-shot run does not use. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "config/cmdline.h"
#include "config/spec.h"
#include "report/result.h"
#include "sandbox/sandbox.h"

static struct request request;
static struct result result;
static struct sandbox_spec spec;
static struct sandbox *sandbox;
static struct error err;

static void create(void) {
#ifdef __SANITIZE_ADDRESS__
	cr_skip_test("the sanitizer needs calls that init's filter refuses");
#endif
	enum cmdline_action action;
	request = REQUEST_INIT;
	result_start(&result);
	cr_assert(cmdline_parse((char *[]){ "-n", "--", "sh", NULL }, &request, &action, &err) == 0 &&
	          request_prepare(&request, &err) == 0);
	spec = spec_from_request(&request, result.id);
	const int outcome = sandbox_create(&spec, &sandbox, &err);
	if (outcome < 0 && err.errnum == EPERM &&
	    sandbox_peek(sandbox)->failed_stage == STAGE_NAMESPACES)
		cr_skip_test("this process may make no namespace, as inside a sandbox");
	cr_assert_eq(outcome, 0, "%s", err.message);
}

TestSuite(sandbox, .init = create, .timeout = 60);

static void expect_run(const char *script, int64_t timeout, enum status status, const char *text) {
	struct command command = { .env = request.env, .timeout = timeout };
	struct stream_record out, errors;
	struct command_result ended;
	struct stdio stdio;
	strlist_split(&command.argv, "sh -c", " ");
	strlist_add(&command.argv, script);
	stdio_start(&stdio, false, 4096);
	input_connect(&stdio.input, -1, &spec.network);
	cr_assert(sandbox_exec(sandbox, &command, &stdio, &err) == 0 &&
	              sandbox_wait(sandbox, &ended, &err) == 0,
	          "%s", err.message);
	stdio_finish(&stdio, INT64_MAX, &out, &errors);
	cr_assert_eq(ended.status, status, "%s: %s", script, buffer_text(&errors.head));
	cr_assert_str_eq(buffer_text(&out.head), text);
}

static int put(const char *path, const char *text) {
	struct given_file file = { .path = xstrdup(path) };
	buffer_add_text(&file.bytes, text);
	return sandbox_put(sandbox, &file, &err);
}

static void stop_and_diff(void) {
	struct sandbox_report report;
	cr_assert(sandbox_stop(sandbox, &report, &err) == 0 &&
	              sandbox_diff(sandbox, false, &result.changes, &err) == 0,
	          "%s", err.message);
	sandbox_destroy(sandbox);
}

Test(sandbox, commands_share_files_and_outlive_a_timeout) {
	cr_assert_eq(put("given", "one\n"), 0, "%s", err.message);
	expect_run("cat given | tee made", 20 * SECOND, STATUS_OK, "one\n");
	expect_run("sleep 20", 100 * MILLISECOND, STATUS_TIMEOUT, "");
	cr_assert_eq(put("/tmp/later", "two\n"), 0, "%s", err.message);
	expect_run("cat made /tmp/later; false", 20 * SECOND, STATUS_FAILED, "one\ntwo\n");
	stop_and_diff();
	cr_assert(result.changes.count == 1 && changes_find(&result.changes, "made"));
}

Test(sandbox, put_follows_no_link_that_a_command_made) {
	expect_run("mkdir real; echo kept >target; ln -s target file; ln -s real folder", 20 * SECOND,
	           STATUS_OK, "");
	cr_assert_eq(put("real/new", "control\n"), 0, "%s", err.message);
	cr_assert_eq(put("file", "replaced\n"), 0, "%s", err.message);
	expect_run("cat real/new file target", 20 * SECOND, STATUS_OK, "control\nreplaced\nkept\n");
	cr_assert_eq(put("folder/other", "escaped\n"), -1);
	stop_and_diff();
	cr_assert_null(changes_find(&result.changes, "real/other"));
}
