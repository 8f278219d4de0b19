"""Ordinary programs just work: every language, the workloads, and CPython's own tests."""

from pathlib import Path

import pytest
from host import HAS_CGROUPS, HAS_LISTENER, IS_EMULATED, helper

pytestmark = pytest.mark.slow

C_CODE = r"""#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
int main(int new, char **v) { printf("%.0f\n", exp10(new) + 32); }
"""
JAVA_CODE = "public class Any { public static void main(String[] a) { System.out.println(6*7); } }"
LANGUAGES = {  # by a name or an alias: a file extension, and code that prints 42
    "Python3": ("PY", "print(6*7)"),
    "JavaScript": ("JS", "console.log(6*7)"),
    "sh": ("SH", "echo $((6*7))"),
    "bash": ("BASH", "a=(6 7); echo $((a[0]*a[1]))"),
    "perl": ("PL", r"print 6*7, qq(\n)"),
    "rb": ("RB", "puts 6*7"),
    "C": ("C", C_CODE),
    "cpp": ("CPP", "#include <iostream>\nint main() { std::cout << 42 << '\\n'; }"),
    "rust": ("RS", '#![allow(unused)]\nfn main() { println!("{}", 6*7); }'),
    "go": ("GO", 'package main\nimport "fmt"\nfunc main() { fmt.Println(6*7) }'),
    "java": ("JAVA", JAVA_CODE),
    "ts": ("TS", "const n: number = await Promise.resolve(6*7); console.log(n)"),
    "PHP": ("PHP", '<?php echo 6*7, "\\n";'),
    "R": ("r", r"cat(6*7, '\n', sep='')"),
}
WORKLOADS = sorted(Path(helper("workloads")).glob("*.sh"))
assert WORKLOADS
CPYTHON_TESTS = [
    "test_os", "test_posix", "test_shutil", "test_tempfile", "test_fcntl", "test_mmap", "test_pty",
    "test_resource", "test_pathlib", "test_time", "test_glob", "test_stat", "test_pwd", "test_grp",
    "test_select", "test_epoll", "test_openpty", "test_fileio", "test_posixpath",
]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_language_runs_by_name_and_by_extension(host, agentrun, language):
    extension, code = LANGUAGES[language]
    named = agentrun.with_options("-m", "256M", "-t", "2m").run(language=language, code=code)
    named.assert_ok("42\n")
    assert (named.denied, named.files) == ([], [])
    by_extension = host.command("agentrun", "-t", "2m", host.write(f"My Code.{extension}", code))
    by_extension.assert_ok("42\n")
    assert by_extension.audit["code"] == named.audit["code"]


@pytest.mark.parametrize("language, code, place", [
    ("c", "int main() { return nope; }", "main.c:1"),
    ("java", 'class A { int x = "s"; }', "Main.java:1"),
    ("ts", "const x: = 3", "main.ts"),
])
def test_a_compile_error_ends_in_the_compile_phase(agentrun, language, code, place):
    run = agentrun.run(language=language, code=code)
    assert (run.status, run.phase) == ("failed", "compile")
    assert place in run.stderr


def test_the_compiler_is_under_the_caps(agentrun):
    capped = agentrun.under("prlimit", "--as=1000000000").with_options("-m", "64M")
    run = capped.run(language="c", code='#include "/dev/zero"')
    assert (run.status, run.phase) == ("memory_limit", "compile")


def test_the_compiler_leaves_the_programs_input_alone(host):
    main = 'int main(int n, char **v) { printf("%c%s", getchar(), v[1]); }'
    host.write("echo.c", f'#include "/dev/stdin"\n#include <stdio.h>\n{main}')
    run = host.try_sh("echo x | agentrun echo.c y")
    run.assert_ok("xy")
    assert run.phase == "run"


@pytest.mark.parametrize("script", WORKLOADS, ids=lambda script: script.stem)
def test_workload(host, script):
    policy = "debug" if script.stem == "c_asan" else "default"
    run = host.command("agentrun", "-p", policy, "-t", "4m", script)
    run.assert_ok("written by name\nok\n" if script.stem == "inherited_stdio" else "ok\n")
    assert (run.denied, run.limits_hit) == ([], [])


@pytest.mark.skipif(IS_EMULATED, reason="too slow under emulation, even for a full run")
@pytest.mark.skipif(
    not HAS_CGROUPS and not HAS_LISTENER,
    reason="with neither a cgroup nor a listener, memfd_create is missing",
)
def test_cpythons_tests_of_the_operating_system_pass(agentrun):
    patient = agentrun.with_options("-t", "4m")
    run = patient.run("/usr/bin/python3", "-m", "test", "-j2", *CPYTHON_TESTS)
    assert run.status == "ok" and "All 19 tests OK" in run.stdout, run
