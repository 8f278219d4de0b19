#include "service/cases.h"

#include <string.h>
#include <sys/param.h>

#include "audit/log_run.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "report/result_json.h"
#include "sandbox/cgroup/cgroup.h"
#include "service/run.h"

enum { FAILURES_NAMED = 10, EXIT_MISMATCH = 1 };
/* The output that all the cases share, and what each stream of a case keeps once that is spent. */
enum { SHARED_OUTPUT = 4 << 20, LEAST_OUTPUT = 128 };

struct judge {
	const struct request *request;
	struct result *result;
	struct compare_rule rule;
	struct buffer program;
	uint64_t output_kept;
	int records; /* the cases' JSON, which stays out of the memory that each init starts with */
};

static void add_denials(struct denials *into, const struct denials *from) {
	into->omitted += from->omitted;
	for (const struct denial *one = from->items; one < from->items + from->count; one++) {
		size_t at = 0;
		while (at < into->count && !text_equal(into->items[at].what, one->what))
			at++;
		if (at < into->count) {
			into->items[at].count += one->count;
		} else if (at == RESULT_LIST_MAX) {
			into->omitted += one->count;
		} else {
			into->items = xgrow(into->items, into->count++, sizeof *into->items);
			into->items[at] = *one;
			into->items[at].what = xstrdup(one->what);
		}
	}
}

/* What every sandbox of the run adds to its one record. */
static void add_to_record(struct result *result, struct result *part) {
	add_denials(&result->denied, &part->denied);
	if (part->egress)
		egress_log_merge(result->egress = result->egress ?: egress_log_create(), part->egress);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		result->hit[limit] |= part->hit[limit];
	for (size_t i = 0; i < part->hints.count; i++)
		if (!strlist_has(&result->hints, part->hints.items[i]))
			strlist_add(&result->hints, part->hints.items[i]);
	if (part->error.code != ERROR_NONE)
		run_note_late_failure(result, &part->error);
	result->phase = MAX(result->phase, part->phase);
	result->deadline = MAX(result->deadline, part->deadline);
	if (!part->enforced.built)
		return;
	result->limits = part->limits;
	result->enforced = part->enforced;
	memcpy(result->methods, part->methods, sizeof result->methods);
	if (!*result->inputs.sha256.hex) {
		result->inputs = part->inputs;
		part->inputs = (struct inputs){ 0 };
	}
}

static void add_time(int64_t *sum, int64_t time) {
	if (time != NOT_MEASURED)
		*sum = MAX(*sum, 0) + time;
}

static void add_usage(struct usage *all, const struct usage *one) {
	add_time(&all->setup, one->setup);
	add_time(&all->wall, one->wall);
	add_time(&all->cpu, one->cpu);
	all->memory_peak = MAX(all->memory_peak, one->memory_peak);
	all->max_rss = MAX(all->max_rss, one->max_rss);
	all->disk = MAX(all->disk, one->disk);
}

/* Gives the run the status and the streams of the part that failed. */
static void fail_as(struct result *result, struct result *part) {
	const struct result earlier = *result;
	result->status = part->status == STATUS_OK ? STATUS_FAILED : part->status;
	result->exit_code = part->status == STATUS_OK ? EXIT_MISMATCH : part->exit_code;
	result->signal = part->signal;
	result->out = part->out;
	result->err = part->err;
	part->out = earlier.out;
	part->err = earlier.err;
}

/* The caps that the options lowered are meant for the cases, and would often stop a compiler. */
static struct limits limits_for_build(const struct request *request) {
	const struct limits *wider = request->is_locked ? &request->ceiling : &request->policy_limits;
	struct limits limits = request->limits;
	limits.timeout_ms = MAX(limits.timeout_ms, wider->timeout_ms);
	limits.cpu_time_ms = wider->cpu_time_ms > 0 ? MAX(limits.cpu_time_ms, wider->cpu_time_ms) : 0;
	limits.memory = MAX(limits.memory, wider->memory);
	limits.pids = MAX(limits.pids, wider->pids);
	limits.disk = MAX(limits.disk, wider->disk);
	limits.inodes = MAX(limits.inodes, wider->inodes);
	limits.max_output = MAX(limits.max_output, wider->max_output);
	return limits;
}

static void build(struct judge *judge) {
	struct request request = *judge->request;
	auto_result struct result part;
	struct stdio stdio;
	request.limits = limits_for_build(judge->request);
	request.stdin_fd = -1;
	result_start(&part);
	stdio_start(&stdio, false, request.limits.max_output);
	run_execute_part(&(struct run_part){ true, &judge->program, &stdio }, &request, &part);
	add_to_record(judge->result, &part);
	judge->result->build = part.build;
	part.build = NULL;
	if (part.status != STATUS_OK) {
		judge->result->usage = part.usage;
		fail_as(judge->result, &part);
	}
}

/* A file is passed on as it is, and few programs expect what some editors add. */
static const char *find_oddity(const char *bytes, size_t size, bool ignores_space) {
	const char *line_end = memchr(bytes, '\n', size);
	if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
		return "is UTF-16; save it as UTF-8";
	if (ignores_space)
		return NULL;
	if (size >= strlen(TEXT_MARK) && memcmp(bytes, TEXT_MARK, strlen(TEXT_MARK)) == 0)
		return "starts with a byte-order mark; save it without one";
	return line_end && line_end > bytes && line_end[-1] == '\r'
	           ? "has CRLF line ends; if that is the cause, save it with LF"
	           : NULL;
}

static void add_oddity_hints(const struct judge *judge, int input,
                             const struct case_answer *answer) {
	char start[4096];
	const ssize_t size = pread(input, start, sizeof start, 0);
	const char *of_input = size > 0 ? find_oddity(start, (size_t)size, false) : NULL;
	const char *of_answer =
		answer->bytes ? find_oddity(answer->bytes, answer->size, judge->rule.mode != COMPARE_EXACT)
					  : NULL;
	if (of_input)
		strlist_adopt(&judge->result->hints, xasprintf("The failing case's input %s.", of_input));
	if (of_answer)
		strlist_adopt(&judge->result->hints, xasprintf("The failing case's answer %s.", of_answer));
}

static int record_case(const struct judge *judge, const char *name, const struct result *part,
                       const bool *matched, struct error *err) {
	struct cases_result *cases = &judge->result->cases;
	auto_json cJSON *json = result_json_of_case(name, part, matched);
	auto_free char *text = json_print(json, false);
	if (file_write_all(judge->records, ",", cases->ran > 0) < 0 ||
	    file_write_all(judge->records, text, strlen(text)) < 0)
		return error_host(err, "keep the result of the case %s", name);
	cases->ran++;
	if (part->status == STATUS_OK && (!matched || *matched))
		cases->passed++;
	else if (cases->failures.count < FAILURES_NAMED)
		strlist_adopt(&cases->failures,
		              xasprintf("%s (%s)", name,
		                        part->status == STATUS_OK ? "wrong output"
		                                                  : result_status_name(part->status)));
	return 0;
}

static uint64_t output_limit(const struct judge *judge) {
	const uint64_t cap = judge->request->limits.max_output, all = MAX(SHARED_OUTPUT, 2 * cap);
	return judge->output_kept < all ? cap : MIN(cap, LEAST_OUTPUT);
}

static int run_case(struct judge *judge, const struct test_case *item, struct error *err) {
	__attribute__((cleanup(cases_drop_answer))) struct case_answer answer = { 0 };
	struct result *result = judge->result;
	struct request request = *judge->request;
	auto_close int input = cases_open_input(&request.cases, item, err);
	if (input < 0 ||
	    (item->answer.exists && cases_load_answer(&request.cases, item, &answer, err) < 0))
		return -1;

	auto_result struct result part;
	struct comparison comparison;
	struct stdio stdio;
	request.stdin_fd = input;
	result_start(&part);
	stdio_start(&stdio, false, output_limit(judge));
	compare_start(&comparison, judge->rule, answer.bytes ?: "", answer.size);
	stdio.outputs[0].comparison = answer.bytes ? &comparison : NULL;
	run_execute_part(&(struct run_part){ false, &judge->program, &stdio }, &request, &part);
	const bool matched = compare_finish(&comparison);
	explicit_bzero(&comparison, sizeof comparison);

	add_to_record(result, &part);
	add_usage(&result->usage, &part.usage);
	judge->output_kept += part.out.bytes - part.out.dropped + part.err.bytes - part.err.dropped;
	if (record_case(judge, item->name, &part, answer.bytes ? &matched : NULL, err) < 0)
		return -1;
	const bool is_first_failure =
		result->status == STATUS_OK && result->cases.passed < result->cases.ran;
	if (is_first_failure)
		add_oddity_hints(judge, input, &answer);
	if (is_first_failure || part.status == STATUS_CANCELLED || part.status == STATUS_ERROR)
		fail_as(result, &part);
	return 0;
}

/* After an error or a signal, no later case could have a verdict either. */
static bool goes_on(const struct judge *judge) {
	const struct result *result = judge->result;
	return result->error.code == ERROR_NONE && result->status != STATUS_CANCELLED &&
	       (result->status == STATUS_OK || !judge->request->cases.fails_fast);
}

static int run_all(struct judge *judge, struct error *err) {
	const struct cases *cases = &judge->request->cases;
	struct result *result = judge->result;
	result->status = STATUS_OK;
	if (judge->request->compile.count > 0)
		build(judge);
	if (result->status != STATUS_OK)
		return 0;
	if ((judge->records = file_open_nameless()) < 0)
		return error_host(err, "keep the results of the cases");
	int outcome = 0;
	for (size_t i = 0; i < cases->count && outcome == 0 && goes_on(judge); i++)
		outcome = run_case(judge, &cases->items[i], err);
	struct buffer *json = &result->cases.json;
	const off_t size = lseek(judge->records, 0, SEEK_CUR);
	buffer_reserve(json, (size_t)size);
	if (file_read_exactly(judge->records, json->data, (size_t)size, 0) < 0)
		return error_host(err, "read the results of the cases");
	json->data[json->size = (size_t)size] = '\0';
	return outcome;
}

void cases_execute(const struct request *request, struct result *result) {
	struct judge judge = { request, result, .records = -1 };
	struct run_log log = { .fd = -1 };
	struct error err;
	compare_parse_rule(request->cases.compare ?: "tokens", &judge.rule);
	result->limits = request->limits;
	result->cases.total = request->cases.count;
	if (log_run_start(&log, request, result, &err) < 0 ||
	    cgroup_start_serving(request->cgroup, &err) < 0 || run_all(&judge, &err) < 0)
		result_fail(result, &err);
	drop_fd(&judge.records);
	buffer_free(&judge.program);
	run_add_hints(request, result);
	if (log_run_end(&log, request, result, &err) < 0)
		run_note_late_failure(result, &err);
}
