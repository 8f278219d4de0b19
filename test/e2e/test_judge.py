"""--cases and a request's `cases`: one build, and a fresh sandbox and a verdict for each case."""

import os
import signal

import processes
import pytest
from host import HAS_CGROUPS, HAS_LISTENER, helper
from runs import agentrun, background, batch, read_json_lines, send, write

SUM_IN_C = """#include <stdio.h>
int main() { int a, b; scanf("%d%d", &a, &b); printf("%d\\n", a + b); }"""
SUMS = {"t/1.in": "1 2\n", "t/1.ans": "3\n", "t/2.in": "2 2", "t/2.out": " 4 ", "t/10.in": "5 5"}


def verdicts(run):
    return [(case["name"], case["status"], case.get("matched")) for case in run.cases]


def judged(host, code, cases, *options, language="sh", **keys):
    (run,) = batch(host, [{"language": language, "code": code, "cases": cases, **keys}], *options)
    return run


def test_a_program_is_built_once_and_run_on_each_case(one_shot):
    host = one_shot.host
    write(host.ws, {**SUMS, "t/._1.in": "", "t/notes.txt": ""})
    counting = ["sh", "-c", "echo built; install $1 $0"]
    language = {"file": "a", "compile": [*counting, "{program}", "{file}"], "run": ["{program}"]}
    write(host.ws, {"p.json": {"languages": {"c": language}}})
    code = "#!/bin/sh\nread a b; test ! -e /tmp/seen && : >/tmp/seen && echo $((a + b))"
    run = one_shot.with_options("-p", "p.json", "--cases", "t").run(language="c", code=code)
    assert verdicts(run) == [("1", "ok", True), ("2", "ok", True), ("10", "ok", None)]
    assert (run.exit, run.status, run.phase, run.build["stdout"]) == (0, "ok", "run", "built\n")
    assert [case["stdout"] for case in run.cases] == ["3\n", "4\n", "10\n"]


def test_the_options_may_follow_the_file_where_they_name_cases(host):
    write(host.ws, {**SUMS, "sum.c": SUM_IN_C, "args.sh": 'echo "$@"; false'})
    run = agentrun(host, "sum.c", "--compare", "exact", "--cases", "t", "--fail-fast")
    assert verdicts(run) == [("1", "ok", True), ("2", "ok", False)]
    assert (run.exit, run.status, run.stdout, run.omitted) == (1, "failed", "4\n", {"cases": 1})
    assert agentrun(host, "args.sh", "--cases=t", "--", "-x").cases[0]["stdout"] == "-x\n"
    assert "before FILE" in agentrun(host, "args.sh", "--cases", "t", "-t", "1").error["hint"]
    for words in ("args.sh", "--cases", "9"), ("-w", ".", "--locked", "args.sh", "--cases", "t"):
        run = agentrun(host, *words)
        assert run.stdout.startswith("--cases ") and "before FILE" in run.all_hints


def test_each_case_has_its_own_caps_usage_and_verdict(host):
    cases = [
        {"name": "right", "stdin": "echo 1", "expected": "1"},
        {"stdin": "sleep 9", "expected": ""},
        {"name": "wrong", "stdin": "echo 2", "expected": {"base64": "MQ=="}},
        {"name": 7, "stdin": "dd bs=99M count=9 if=/dev/zero of=/dev/null"},
        {"name": "crash", "stdin": "echo 1; unshare -U true; kill -SEGV $$", "expected": "1"},
        {"name": "last", "stdin": "unshare -U true; :"},
    ]
    run = judged(host, "exec sh", cases, timeout="1s", memory="32M")
    assert verdicts(run) == [
        ("right", "ok", True), ("2", "timeout", True), ("wrong", "ok", False),
        ("7", "memory_limit", None), ("crash", "signaled", True), ("last", "ok", None),
    ]
    assert (run.status, run.limits_hit, run.build) == ("timeout", ["timeout", "memory"], None)
    assert [case["usage"]["wall_ms"] >= 1000 for case in run.cases].count(True) == 1
    total = sum(case["usage"]["wall_ms"] for case in run.cases)
    assert run.usage["wall_ms"] == pytest.approx(total, 0.01)
    assert run.denied == [{"kind": "syscall", "what": "unshare", "count": 2}] * HAS_LISTENER


def test_the_whole_output_is_compared_and_not_only_what_is_kept(host):
    numbers = " ".join(str(number) for number in range(1, 50001))
    cases = [{"expected": numbers}, {"expected": numbers.replace(" 25000", " 0")}]
    run = judged(host, "seq 50000", cases, max_output=20)
    assert [case["matched"] for case in run.cases] == [True, False]
    assert len(run.cases[0]["stdout"]) < 100


def test_a_request_chooses_the_comparison(host):
    cases = [{"expected": "0.3334"}, {"expected": "0.34"}, {"expected": "0.3333"}]
    run = judged(host, "echo 0.3333", cases, compare="float:1e-3", fail_fast=True)
    assert [case["matched"] for case in run.cases] == [True, False]


@pytest.mark.slow
def test_a_failed_build_runs_no_case_and_a_cases_caps_do_not_stop_a_compiler(host):
    write(host.ws, {**SUMS, "sum.c": SUM_IN_C, "bad.c": "int main( {"})
    run = agentrun(host, "--cases", "t", "bad.c")
    assert (run.status, run.phase, run.cases, run.exit) == ("failed", "compile", [], 1)
    assert "error" in run.build["stderr"] and run.stderr == run.build["stderr"]
    tight = "-m", "3M"
    assert agentrun(host, *tight, "--cases", "t", "sum.c").status == "ok"
    assert agentrun(host, *tight, "sum.c").phase == "compile"
    cases = [{"stdin": "1 1"}]
    assert judged(host, SUM_IN_C, cases, language="c", memory="3M").status == "ok"
    assert judged(host, SUM_IN_C, cases, *tight, language="c").phase == "compile"


@pytest.mark.parametrize("made", ["ln -s /etc/passwd $0", "mkfifo $0", "truncate -s 1G $0", ":"])
def test_a_build_that_leaves_no_ordinary_program_is_an_error(host, made):
    language = {"file": "a", "compile": ["sh", "-c", made, "{program}"], "run": ["{program}"]}
    write(host.ws, {"p.json": {"languages": {"c": language}}})
    run = judged(host, "", [{}], "-p", "p.json", language="c")
    assert (run.status, run.error_code, run.cases) == ("error", "io", [])


LOOK = "grep -rl canary-answer . /mnt /tmp 2>/dev/null; cat kept"


@pytest.mark.parametrize("grants, folder", [
    ("-w . --workspace-mode copy", "t"), ("-w . --workspace-mode overlay", "t"), ("-w .", "."),
    ("--in .:copy --in kept", "t"), ("--ro .:/mnt/all --in kept", "t"), ("--in t --in kept", "t"),
])
def test_no_grant_shows_the_answers(host, grants, folder):
    write(host.ws, {f"{folder}/a.in": "", f"{folder}/real": "canary-answer", "kept": "kept\n"})
    (host.ws / folder / "a.ans").symlink_to("real")
    words = *grants.split(), "--", "sh", "-c", LOOK
    assert agentrun(host, "--cases", folder, *words).cases[0]["stdout"] == "kept\n"
    assert "real" in agentrun(host, *words).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read init's memory")
@pytest.mark.parametrize("way", ["folder", "request"])
def test_init_holds_no_answer(host, marker, way):
    answers = [f"{'x' * size}canary-answer" for size in (0, 100, 9000, 300000)]
    code = f"read go && exec sleep {marker}; :"
    cases = [{"expected": answer} for answer in answers]
    cases += [{"expected": {"base64": "eHh4" * 99 + "Y2FuYXJ5LWFuc3dlcg=="}}]
    cases += [{"stdin": "go\n", "expected": answers[1]}]
    write(host.ws, {"t/1.in": "", "t/1.ans": answers[1], "t/2.in": "go\n", "t/2.ans": answers[1]})
    words = ("batch",) if way == "request" else ("--cases", "t", "-l", "sh", "-c", code)
    with background(host, "agentrun", *words) as process:
        if way == "request":
            send(process, {"language": "sh", "code": code, "cases": cases})
        init = processes.parent(marker.wait_for_sleeper())
        assert processes.memory_holds(processes.parent(init), b"canary-answer")
        assert not processes.memory_holds(init, b"canary-answer")
        assert not processes.memory_holds(init, b"Y2FuYXJ5LWFuc3dlcg")


@pytest.mark.parametrize("setup, words, cause", [
    (":", "--cases none", "No such file"),
    ("mkdir -p e/sub; : >e/sub/1.in", "--cases e", "has no NAME.in"),
    ("echo secret >s; ln -s ../s t/3.in", "--cases t", "t/3.in"),
    ("mkfifo t/3.in", "--cases t", "no regular file"),
    ("truncate -s 257M t/10.ans", "--cases t", "larger than 256M"),
    ("(cd t; seq -f %g.in 10001 | xargs touch)", "--cases t", "more than 10000"),
    (":", "--cases t --in t/1.ans", "expected answers"),
    (":", "--cases t -w . --apply", "no changes"),
    (":", "--cases t --stdin t/1.in", "its own input"),
    (":", "--cases t --compare float", "not understood"),
    (":", "--fail-fast", "need cases"),
    (":", "--locked --cases t", "locked"),
])
def test_bad_cases_are_refused_before_any_runs(host, setup, words, cause):
    write(host.ws, SUMS)
    host.sh(setup)
    run = agentrun(host, *words.split(), "--", "cat")
    assert run.exit == 125 and cause in run.error["message"] and run.error["hint"], run
    assert not run.json.get("cases")


def test_bad_cases_in_a_request_are_refused(host):
    wrong = [[], {}, [1], [{"input": ""}], [{"stdin": 1}], [{"expected": {"base64": "?"}}],
             [{"name": []}]]
    runs = batch(host, [{"argv": ["cat"], "cases": cases} for cases in wrong])
    assert [run.error_code for run in runs] == ["usage"] * len(wrong)
    assert judged(host, "cat", [{}], stdin="x").error_code == "usage"


@pytest.mark.parametrize("name, contents, compare, cause", [
    ("1.in", "\ufeffa\n".encode(), "tokens", "input starts with a byte-order mark"),
    ("1.in", b"a\r\n", "exact", "input has CRLF"),
    ("1.ans", b"a\r\n", "exact", "answer has CRLF"),
    ("1.ans", "a\n".encode("utf-16"), "tokens", "answer is UTF-16"),
    ("1.ans", "\ufeffa\r\n".encode(), "tokens", None),
])
def test_a_file_as_an_editor_saved_it_passes_or_is_named(host, name, contents, compare, cause):
    write(host.ws / "t", {"1.in": "a\n", "1.ans": "a\n", name: contents})
    run = agentrun(host, "--cases", "t", "--compare", compare, "--", "cat")
    assert (run.status == "ok") if cause is None else cause in run.all_hints, run


def test_a_signal_keeps_the_verdicts_so_far(host, marker):
    write(host.ws / "t", {"1.in": "false", "2.in": f"sleep {marker}", "3.in": ""})
    process = host.start("agentrun", "--cases", "t", "--", "sh")
    marker.wait_for_sleeper()
    process.send_signal(signal.SIGTERM)
    run = host.finish(process)
    assert verdicts(run) == [("1", "failed", None), ("2", "cancelled", None)]
    assert (run.status, run.exit, run.omitted) == ("cancelled", 143, {"cases": 1})


def test_text_names_the_failures_and_the_log_has_one_run(host):
    write(host.ws, SUMS)
    run = agentrun(host, "-f", "text", "--audit-log", "log", "--cases", "t", "--", "echo", "3")
    assert run.printed.splitlines()[1:3] == [
        "2 of 3 cases passed", "failed: 2 (wrong output), shown below"
    ]
    host.sh("agentrun verify log")
    _, end = read_json_lines((host.ws / "log").read_text())
    assert [case.get("matched") for case in end["result"]["cases"]] == [True, False, None]


@pytest.mark.slow
def test_python_cases_are_forked(host):
    cases = [{"stdin": "2", "expected": "4"}] * 2
    run = judged(host, "print(int(input()) * 2)", cases, "--preload", "python", language="python")
    assert run.status == "ok" and run.audit["forked"] and len(run.cases) == 2


@pytest.mark.slow
def test_the_compilers_usage_is_reported_apart(sandbox):
    heavy = "dd bs=40M count=1 if=/dev/zero of=/dev/null; sleep .5; install $1 $0"
    language = {"file": "a", "compile": ["sh", "-c", heavy, "{program}", "{file}"],
                "run": ["{program}"]}
    write(sandbox.host.ws, {"p.json": {"languages": {"c": language}}})
    run = sandbox.with_options("-p", "p.json").run(language="c", code="#!/bin/sh\necho ran")
    build, own = run.build["usage"], run.usage
    assert (run.stdout, run.build["stdout"], run.build["status"]) == ("ran\n", "", "ok")
    assert "records in" in run.build["stderr"] and run.stderr == run.build["stderr"]
    assert own["wall_ms"] < build["wall_ms"] >= 500 and own["cpu_ms"] < build["cpu_ms"]
    assert own["max_rss_bytes"] < 20 << 20 < build["max_rss_bytes"]
    if HAS_CGROUPS and not sandbox.mode.is_session and own["memory_peak_bytes"] is not None:
        assert own["memory_peak_bytes"] < 20 << 20 < build["memory_peak_bytes"]


def test_a_request_may_choose_only_an_allowed_root(host):
    host.sh(f"python3 {helper('archives.py')} /canary 0")
    host.sh("agentrun image import i oci; agentrun image import other oci")
    look = {"language": "sh", "code": "test -e /etc/own"}
    requests = [{**look, "rootfs": name} for name in ("i", "host", "other", "/", None)]
    runs = batch(host, requests, "-j1", "--allow-rootfs", "i", "--warm", "1")
    assert [run.error_code or run.status for run in runs] == [
        "ok", "failed", "locked", "locked", "failed"
    ]
    assert runs[0].audit["rootfs"].startswith("i@sha256:")
    assert batch(host, requests[:1])[0].error_code == "locked"
    assert agentrun(host, "batch", "--allow-rootfs", "missing").exit == 125


def test_the_cases_share_a_bound_on_the_output_that_is_kept(host):
    run = judged(host, "yes | head -c 900000", [{}] * 8, "--max-output", "1M")
    kept = [len(case["stdout"]) > 1000 for case in run.cases]
    assert kept == [True] * 5 + [False] * 3


def test_a_link_is_followed_only_within_the_cases_folder(host):
    write(host.ws, {"t/1.in": "in", "t/2.in": "in", "t/x": "in", "x": "out"})
    host.sh("ln -s $PWD/t/x t/1.ans; ln -s ../t/x t/2.ans")
    assert agentrun(host, "--cases", "t", "--", "cat").status == "ok"
    host.sh("ln -sf ../x t/2.ans")
    assert "leads out" in agentrun(host, "--cases", "t", "--", "cat").error["message"]


def test_an_answer_that_is_not_used_is_hidden_too(host):
    write(host.ws, {"p.sh": "cat 1.*", "1.in": "input", "1.ans": "canary", "1.out": "canary"})
    assert agentrun(host, "-w", ".", "p.sh", "--cases", ".").stdout == "input"


@pytest.mark.parametrize("words", ["--cases typo", "-t 1s --cases t"])
def test_a_run_that_judged_nothing_says_so(host, words):
    write(host.ws, {**SUMS, "p.sh": ":"})
    run = agentrun(host, "p.sh", *words.split())
    assert run.status == "ok" and "No case ran" in run.all_hints


@pytest.mark.slow
@pytest.mark.parametrize("language, code, files, status", [
    ("ts", 'import {setTimeout} from "timers/promises"; await setTimeout(1)', {}, 0),
    ("ts", "await new Promise(() => {})", {}, 13),
    ("ts", "await Promise.reject(new Error())", {}, 1),
    ("ts", 'import {n} from "./u.js"; process.exit(n)', {"u.ts": "export const n: number = 7"}, 7),
    ("php", "<?php assert(1 == 2);", {}, 255),
    ("java", "class A { int main(int x) { return x; } }"
     "class B { public static void main(String... a) { System.exit(7); } }", {}, 7),
])
def test_a_programs_verdict_is_its_languages_own(host, language, code, files, status):
    (run,) = batch(host, [{"language": language, "code": code, "files": files}])
    assert (run.phase, run.exit_code) == ("run", status), run
