#include "measure.h"

#include <stdio.h>
#include <sys/wait.h>

#include "base/text/json.h"

const char *agentrun;
bool all_met = true;

_Noreturn void die(const char *what) {
	fprintf(stderr, "bench: %s failed\n", what);
	exit(2);
}

pid_t start(const char *const *argv, int output) {
	const pid_t child = fork();
	if (child != 0)
		return child;
	const int nothing = open("/dev/null", O_RDWR);
	dup2(nothing, STDIN_FILENO);
	dup2(output < 0 ? nothing : output, STDOUT_FILENO);
	execvp(argv[0], (char *const *)argv);
	_exit(127);
}

double milliseconds_since(int64_t moment) {
	return (double)(clock_now() - moment) / MILLISECOND;
}

double time_command(const char *const *argv, int wanted_exit) {
	const int64_t began = clock_now();
	int status = 0;
	if (waitpid(start(argv, -1), &status, 0) < 0 || status != W_EXITCODE(wanted_exit, 0))
		die(argv[0]);
	return milliseconds_since(began);
}

void read_output(const char *const *argv, struct buffer *text) {
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		die("pipe");
	const pid_t child = start(argv, ends[1]);
	close(ends[1]);
	file_read_all(ends[0], SIZE_MAX, text);
	close(ends[0]);
	waitpid(child, NULL, 0);
}

double usage_of(const char *const *argv, const char *figure) {
	auto_buffer struct buffer text = { 0 };
	read_output(argv, &text);
	auto_json cJSON *result = cJSON_Parse(buffer_text(&text));
	const cJSON *value = cJSON_GetObjectItem(cJSON_GetObjectItem(result, "usage"), figure);
	if (!cJSON_IsNumber(value))
		die(figure);
	return value->valuedouble;
}

static int compare(const void *a, const void *b) {
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(double *values, size_t count, size_t percent) {
	qsort(values, count, sizeof *values, compare);
	return values[(count - 1) * percent / 100];
}

void report(const char *what, double figure, const char *unit) {
	printf("%-58s %8.2f %s\n", what, figure, unit);
}

void judge(const char *what, double figure, const char *unit, double most) {
	printf("%-58s %8.2f %-4s target %g: %s\n", what, figure, unit, most,
	       figure <= most ? "met" : "MISSED");
	all_met &= figure <= most;
}

void judge_least(const char *what, double figure, const char *unit, double least) {
	printf("%-58s %8.2f %-4s target %g or more: %s\n", what, figure, unit, least,
	       figure >= least ? "met" : "MISSED");
	all_met &= figure >= least;
}

int64_t field_of(pid_t pid, const char *file, const char *key) {
	auto_free char *path = xasprintf("/proc/%d/%s", pid, file);
	return file_field(AT_FDCWD, path, key);
}
