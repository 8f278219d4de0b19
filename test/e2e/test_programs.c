/* Ordinary programs just work: every language, the workloads, and CPython's own tests. */
#include "base/text/text.h"
#include "harness.h"

static void check_language(const char *language, const char *file, const char *code) {
	skip_if_emulated();
	const struct run named = AGENTRUN("-m", "256M", "-t", "2m", "-l", language, "-c", code);
	expect_ok(named, "42\n");
	expect_json(named, "denied", "[]");
	expect_json(named, "files", "[]");
	const struct run by_extension = AGENTRUN("-t", "2m", scratch_file(file, code));
	expect_ok(by_extension, "42\n");
	expect_json(by_extension, "audit.code", json_at(&named, "audit.code"));
}

#define LANGUAGE(test, alias, file, code) \
	Test(languages, test) { \
		check_language(alias, file, code); \
	}

/* clang-format off */
LANGUAGE(python, "Python3", "My Code.PY", "print(6*7)")
LANGUAGE(node, "JavaScript", "My Code.JS", "console.log(6*7)")
LANGUAGE(sh, "sh", "My Code.SH", "echo $((6*7))")
LANGUAGE(bash, "bash", "My Code.BASH", "a=(6 7); echo $((a[0]*a[1]))")
LANGUAGE(perl, "perl", "My Code.PL", "print 6*7, qq(\\n)")
LANGUAGE(ruby, "rb", "My Code.RB", "puts 6*7")
LANGUAGE(c, "C", "My Code.C", "#define _GNU_SOURCE\n#include <math.h>\n#include <stdio.h>\n"
         "int main(int new, char **v) { printf(\"%.0f\\n\", exp10(new) + 32); }")
LANGUAGE(cpp, "cpp", "My Code.CPP", "#include <iostream>\nint main() { std::cout << 42 << '\\n'; }")
LANGUAGE(rust, "rust", "My Code.RS", "#![allow(unused)]\nfn main() { println!(\"{}\", 6*7); }")
LANGUAGE(go, "go", "My Code.GO", "package main\nimport \"fmt\"\nfunc main() { fmt.Println(6*7) }")
LANGUAGE(java, "java", "My Code.JAVA",
         "public class Any { public static void main(String[] a) { System.out.println(6*7); } }")
LANGUAGE(r, "R", "My Code.r", "cat(6*7, '\\n', sep='')")
/* clang-format on */

Test(languages, a_compile_error_ends_in_the_compile_phase) {
	skip_if_emulated();
	const struct run run = AGENTRUN("-l", "c", "-c", "int main() { return nope; }");
	expect_that(run, text_equal(run.status, "failed") && strstr(run.err, "main.c:1"));
	expect_json(run, "phase", "\"compile\"");
}

Test(languages, the_compiler_is_under_the_caps_and_leaves_the_input_alone) {
	skip_if_emulated();
	const struct run greedy =
		shell("prlimit --as=1000000000 agentrun -m 64M -l c -c '#include \"/dev/zero\"'");
	expect_status(greedy, "memory_limit");
	expect_json(greedy, "phase", "\"compile\"");
	scratch_file("echo.c", "#include \"/dev/stdin\"\n#include <stdio.h>\n"
	                       "int main(int n, char **v) { printf(\"%c%s\", getchar(), v[1]); }");
	const struct run run = shell("echo x | agentrun echo.c y");
	expect_ok(run, "xy");
	expect_json(run, "phase", "\"run\"");
}

static void check_workload(const char *name, const char *policy) {
	skip_if_emulated();
	const struct run run =
		AGENTRUN("-p", policy, "-t", "4m", helper_path(xasprintf("workloads/%s.sh", name)));
	expect_ok(run, text_equal(name, "inherited_stdio") ? "written by name\nok\n" : "ok\n");
	expect_json(run, "denied", "[]");
	expect_json(run, "limits_hit", "[]");
}

#define WORKLOAD(name, policy) \
	Test(workloads, name) { \
		check_workload(#name, policy); \
	}

/* clang-format off */
WORKLOAD(asyncio_loopback, "default")
WORKLOAD(bash_dev_stdio, "default")
WORKLOAD(c_asan, "debug")
WORKLOAD(chmod_exec, "default")
WORKLOAD(gcc_make, "default")
WORKLOAD(git_merge, "default")
WORKLOAD(http_requests, "default")
WORKLOAD(identity_hostname, "default")
WORKLOAD(inherited_stdio, "default")
WORKLOAD(java_single_file, "default")
WORKLOAD(matplotlib_png, "default")
WORKLOAD(multiprocessing_shm, "default")
WORKLOAD(node_http_child, "default")
WORKLOAD(npm_offline, "default")
WORKLOAD(pandas_groupby, "default")
WORKLOAD(ps_sysinfo, "default")
WORKLOAD(pytest_fix, "default")
WORKLOAD(rename_dirs, "default")
WORKLOAD(sqlite_wal, "default")
WORKLOAD(subprocess_pty, "default")
WORKLOAD(timeouts_signals, "default")
WORKLOAD(unix_sockets, "default")
WORKLOAD(venv_pip, "default")
/* clang-format on */

Test(cpython, its_tests_of_the_operating_system_pass) {
	if (*setting("EMULATED"))
		cr_skip_test("too slow under emulation");
	if (!has_cgroups() && !records_calls())
		cr_skip_test("with neither a cgroup nor a listener, memfd_create is missing");
	const struct run run = AGENTRUN(
		"-t", "4m", "--", "/usr/bin/python3", "-m", "test", "-j2", "test_os", "test_posix",
		"test_shutil", "test_tempfile", "test_fcntl", "test_mmap", "test_pty", "test_resource",
		"test_pathlib", "test_time", "test_glob", "test_stat", "test_pwd", "test_grp",
		"test_select", "test_epoll", "test_openpty", "test_fileio", "test_posixpath");
	expect_that(run, text_equal(run.status, "ok") && strstr(run.out, "All 19 tests OK"));
}
