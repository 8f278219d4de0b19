/* evaluation.c: many small programs, and one program on many cases, beside no sandbox. */
#include <stdio.h>

#include "measure.h"

enum { ROUNDS = 3, SHORT_ROUNDS = 15, CASES = 100 };

/* Shaped like a task of HumanEval. Each program gets its own number after this. */
static const char function[] =
	"from typing import List\n"
	"def running_max(numbers: List[int]) -> List[int]:\n"
	"    return [max(numbers[:i + 1]) for i in range(len(numbers))]\n"
	"def check(n):\n"
	"    assert running_max([]) == [] and running_max([1, n + 2, 2]) == [1, n + 2, n + 2]\n";
static const char table[] =
	"import pandas\n"
	"def check(n):\n"
	"    frame = pandas.DataFrame({'key': list('abab'), 'value': [n, 1, n, 1]})\n"
	"    assert frame.groupby('key').value.sum()['a'] == 2 * n\n";
static const char solution[] =
	"#include <algorithm>\n#include <iostream>\n#include <vector>\n"
	"int main() { int n; std::cin >> n; std::vector<long> v(n); for (auto &x : v) std::cin >> x;\n"
	"  std::sort(v.begin(), v.end()); std::cout << v[n / 2] << '\\n'; }\n";

/* The ratio of the medians of two scripts that take turns. `time` gets the first one's. */
static double time_ratio(const char *ours, const char *theirs, const char *word, size_t rounds,
                         double *time) {
	double times[2][SHORT_ROUNDS];
	for (size_t turn = 0; turn < 2 * rounds; turn++)
		times[turn % 2][turn / 2] =
			time_command(SCRIPT(turn % 2 ? theirs : ours, agentrun, word), 0);
	*time = percentile(times[0], rounds, 50);
	return *time / percentile(times[1], rounds, 50);
}

static void write_file(char *path, char *text) {
	FILE *file = fopen(path, "w");
	if (!file || fputs(text, file) < 0 || fclose(file) != 0)
		die(path);
	free(path);
	free(text);
}

/* A native rate is steady from the start, so a slow one is taken from fewer programs. */
static void programs(const char *what, const char *code, const char *modules, int native_count,
                     double least) {
	auto_free char *ours =
		xasprintf("$0 batch --preload python:$1 requests 2>&1 >results | grep -q ' %d ok' && "
	              "! grep -q '\"forked\":false' results",
	              REQUESTS);
	auto_free char *theirs =
		xasprintf("seq -f %%g.py %d | xargs -P $(nproc) -n 1 python3", native_count);
	double time;
	for (int i = 1; i <= REQUESTS; i++)
		write_file(xasprintf("%d.py", i), xasprintf("%scheck(%d)\n", code, i));
	time_command(
		SCRIPT("jq -nRc 'reduce inputs as $line ({}; .[input_filename] += $line + \"\\n\") "
	           "| {language: \"python\", code: .[]}' *.py >requests",
	           "sh"),
		0);
	const double ratio = time_ratio(ours, theirs, modules, ROUNDS, &time);
	report(what, REQUESTS * 1000 / time, "runs/s");
	judge_least("  over parallel python3 with no sandbox", REQUESTS / (ratio * native_count), "",
	            least);
}

static void cases(void) {
	static const char make[] =
		"mkdir t; for i in $(seq $0); do (echo 1001; seq $i $((i + 1000)) | tac) >t/$i.in; "
		"echo $((i + 500)) >t/$i.ans; done";
	static const char ours[] = "$0 solve.cpp --cases t";
	static const char theirs[] =
		"c++ -std=gnu++20 -O2 solve.cpp -o solve && "
		"for i in t/*.in; do ./solve <$i | cmp - ${i%.in}.ans || exit; done";
	auto_free char *count = xasprintf("%d", CASES);
	double time;
	write_file(xstrdup("solve.cpp"), xstrdup(solution));
	time_command(SCRIPT(make, count), 0);
	const double ratio = time_ratio(ours, theirs, "", SHORT_ROUNDS, &time);
	report("a C++ solution on 100 cases", time, "ms");
	judge("  over compiling and looping with no sandbox", ratio, "", 1.5);
}

void measure_evaluation(void) {
	char folder[] = "/tmp/agentrun-bench-XXXXXX";
	auto_close int earlier = open(".", O_PATH | O_CLOEXEC);
	if (!mkdtemp(folder) || chdir(folder) < 0)
		die("mkdtemp");
	setenv("PATH", "/usr/bin:/bin", true);
	cases();
	programs("small Python functions with their tests, forked", function, "typing", REQUESTS, 1.5);
	programs("programs that import pandas, forked", table, "pandas", REQUESTS / 20, 15);
	if (fchdir(earlier) < 0)
		die("fchdir");
	time_command(WORDS("rm", "-rf", folder), 0);
}
