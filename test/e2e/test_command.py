"""The command line: its three forms, its options, and bad input."""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest
from host import Run, helper, sha256
from runs import agentrun, in_shell, output, write


def assert_error(run, status, code, cause, fix):
    assert run.status == ("error" if status == 125 else "exec_failed"), run
    assert (run.exit, run.exit_code, run.stdout, run.error_code) == (status, None, "", code)
    assert cause in run.error["message"] and fix in run.error["hint"]
    assert run.complained.endswith("\n") and run.complained.count("\n") == 1


def test_arguments_reach_execve_unchanged(host):
    run = host.agentrun("run", "--", "printf", "[%s]", "", "a b", "$HOME", "*", "--help", "--")
    assert output(run) == "[][a b][$HOME][*][--help][--]" and run.audit["code"] is None


def test_options_stop_at_the_file(host):
    write(host.ws, {"args.sh": 'echo "$0 $*"'})
    run = agentrun(host, host.ws / "args.sh", "-t", "x", "--help")
    assert output(run) == "args.sh -t x --help\n"


def test_code_can_come_from_standard_input(host):
    write(host.ws, {"in": "data\n"})
    assert output(host.try_sh("echo 'echo hi; cat' | agentrun -l sh")) == "hi\n"
    assert output(host.try_sh("echo cat | agentrun -l sh --stdin in")) == "data\n"


def test_the_language_comes_from_the_option_then_the_first_line_then_the_extension(host):
    write(host.ws, {"which.pl": '#!/usr/bin/env bash\necho "${BASH:+bash}"'})
    by_line = agentrun(host, host.ws / "which.pl")
    assert output(by_line) == "bash\n" and by_line.audit["code"]["language"] == "bash"
    assert agentrun(host, "-l", "sh", host.ws / "which.pl").audit["argv"] == ["sh", "which.pl"]


def test_a_first_line_keeps_its_options(host):
    write(host.ws, {"script": "#!/bin/sh -e\nfalse\necho on"})
    run = agentrun(host, host.ws / "script")
    assert run.exit == 1 and run.stdout == ""


@pytest.mark.parametrize(
    "script", ["#!/usr/bin/awk -f\nBEGIN { print 42 }", "#!/opt/elsewhere/bash\necho 42"]
)
def test_a_first_line_may_name_any_interpreter(host, script):
    write(host.ws, {"script": script})
    assert output(agentrun(host, host.ws / "script")) == "42\n"


def test_variables_are_set_passed_and_recorded_by_name(host):
    host.env["PASSED"] = "mine"
    options = "-e", "A=1", "-eA=x=y", "--env=PASSED", "-e", "HOME=/tmp"
    run = in_shell(host, "echo $A $PASSED $HOME", *options)
    assert output(run) == "x=y mine /tmp\n"
    assert '"A", "PASSED"' in json.dumps(run.audit["env"]) and "mine" not in json.dumps(run.audit)


def test_the_audit_record_tells_what_was_asked(host):
    audit = host.try_sh(
        """echo in | agentrun --tenant 'a"b' --request-id r1 -t 1.5m -m '512 mb' --cpus 1 """
        "--cpu-time 20 --pids 9 --disk 1GiB --inodes 7 --max-output 100 -p debug -l sh -c cat"
    ).audit
    assert (audit["tenant"], audit["request_id"], audit["policy"]["name"]) == ('a"b', "r1", "debug")
    assert audit["limits"] == {
        "timeout_ms": 90000, "cpu_time_ms": 20000, "cpus": 1, "memory_bytes": 512 << 20,
        "pids": 9, "disk_bytes": 1 << 30, "inodes": 7, "max_output_bytes": 100,
        "net_rate_bytes": 50 << 20, "net_max_bytes": 2 << 30,
    }
    assert audit["code"] == {"language": "sh", "bytes": 3, "sha256": sha256(b"cat")}
    assert audit["sha256"]["stdin"] == audit["sha256"]["stdout"] == sha256(b"in\n")
    assert audit["sha256"]["stderr"] == sha256(b"")
    started = datetime.fromisoformat(audit["started_at"])
    assert abs(time.time() - started.timestamp()) < 300


def test_the_audit_record_tells_runs_and_policies_apart(host):
    default = agentrun(host, "--", "true")
    debug = agentrun(host, "-p", "debug", "--", "true")
    assert default.id != debug.id and default.audit["policy"]["sha256"] not in debug.printed
    assert default.audit["limits"]["timeout_ms"] == 30000


def test_a_policys_hash_covers_what_it_extends(host):
    folder = Path(helper("source/policies"))
    both = (folder / "default.json").read_bytes() + (folder / "strict.json").read_bytes()
    assert agentrun(host, "-p", "strict", "--", "true").audit["policy"]["sha256"] == sha256(both)


@pytest.mark.parametrize("words, cause, fix", [
    ("", "nothing to run", "agentrun -- COMMAND"),
    ("ls -l", "'ls' is neither", "agentrun -- ls"),
    ("--", "no command", "COMMAND"),
    ("--time 5 -- echo", "unknown option --time", "--timeout"),
    ("--memroy 1G -- echo", "--memroy", "--memory"),
    ("--allow-all a.test -- echo", "unknown option", "--help"),
    ("-t", "needs a value", "--timeout T"),
    ("-m 12Q -- echo", "'12Q' is not understood", "512M"),
    ("-m 512 -- echo", "too small", "from 1M"),
    ("-t 0 -- echo", "above zero", "30s"),
    ("--pids -4 -- echo", "above zero", "whole number"),
    ("--disk 99999999999999999999 -- echo", "too large", "1024T"),
    ("-f yaml -- echo", "unknown format", "json|text|raw"),
    ("-e NOT_SET_ANYWHERE -- echo", "not set", "=VALUE"),
    ("-l cobol -c x", "unknown language 'cobol'", "python, node"),
    ("-l sh", "no code", "-c CODE"),
    ("-c echo", "needs -l", "-l LANG"),
    ("-l sh -c echo -- echo", "cannot be combined", "COMMAND"),
    ("missing.py", "No such file", "check the path"),
    ("./", "is a folder", "a file in it"),
    ("notes.txt", "cannot tell the language", "-l LANG"),
    ("/bin/true", "compiled program", "agentrun -- COMMAND"),
    ("--stdin missing -- echo", "No such file", "-n"),
    ("--stdin . -- echo", "is a folder", "a file in it"),
    ("-n --stdin notes.txt -- echo", "contradict", "one of them"),
    ("--result notes.txt -l sh notes.txt", "would overwrite", "another file"),
    ("-t 5x --result notes.txt notes.txt", "not understood", "30s"),
    ("huge.py", "16 MiB", "--stdin"),
    ("-l sh <huge.py", "16 MiB", "--stdin"),
    ("--allow-net https://u:p@a.test:8443/x -- echo", "not a URL", "--allow-net a.test:8443,"),
    ("--allow-net a.test --secret TOKEN@b.test -- echo", "not granted", "--allow-net 'b.test'"),
    ("--allow-net a.test --secret NOT_SET@a.test -- echo", "not set", "export"),
    ("--allow-net a.test --secret PATH@a.test -e P=$PATH -- echo", "hand over", "stand-in"),
    ("--allow-net a.test --ca-file notes.txt -- echo", "no PEM", "PEM file"),
])
def test_bad_input_names_its_cause_and_its_fix(host, words, cause, fix):
    write(host.ws, {"notes.txt": "echo ran"})
    with open(host.ws / "huge.py", "wb") as huge:
        huge.truncate((16 << 20) + 1)
    run = host.try_sh(f"agentrun {words}")
    assert_error(run, 125, "usage", cause, fix)
    assert run.phase == "setup" and run.usage["wall_ms"] is None
    assert (host.ws / "notes.txt").read_text() == "echo ran"


@pytest.mark.parametrize("words, status, code, cause, fix", [
    ("-p lax -- echo", 125, "policy", "'lax'", "default, strict, build, debug"),
    ("--result missing/r -- echo", 125, "io", "No such file", "folder that exists"),
    ("-- no-such-command", 127, "not_found", "no-such-command", "PATH"),
    ("-- 'echo hi'", 127, "not_found", "echo hi", "-l sh -c"),
    ("-- /etc/passwd", 126, "not_executable", "Permission denied", "executable"),
    ("-e PATH=/opt -l ruby -c 'puts 1'", 127, "not_found", "ruby", "install"),
])
def test_what_cannot_be_started_says_why(host, words, status, code, cause, fix):
    assert_error(host.try_sh(f"agentrun {words}"), status, code, cause, fix)


def test_a_program_cannot_claim_that_it_was_not_found(host):
    run = in_shell(host, "exit 127")
    assert run.status == "failed" and run.exit == 127


@pytest.mark.slow
def test_code_of_exactly_the_limit_runs(host):
    run = host.try_sh("{ echo 'echo hi; exit'; yes '#'; } | head -c 16M | agentrun -l sh")
    assert output(run) == "hi\n" and run.audit["code"]["bytes"] == 16 << 20


def test_an_error_cannot_carry_escapes_to_the_terminal(host):
    """Read from files, since a Run would itself replace an invalid byte."""
    assert host.try_sh(r"agentrun -- $'a\033[2J\nb\xff' >out 2>err").exit == 127
    assert "a\\u001b[2J\\nb\ufffd".encode() in (host.ws / "err").read_bytes()
    assert Run(127, (host.ws / "out").read_bytes().decode(), "").status == "exec_failed"


def test_an_error_reaches_the_format_and_the_file_that_follow_it(host):
    run = host.try_sh("agentrun --nope 1 -f raw --tenant t --result r -- echo")
    assert run.exit == 125 and run.printed == "" and "--nope" in run.complained
    assert host.command("cat", "r").audit["tenant"] == "t"


def test_help_has_examples_and_version_has_the_version(host):
    usage = host.sh("agentrun --help")
    assert "agentrun -l python -c" in usage and "wall time (30s)" in usage
    version = agentrun(host, "--", "true").audit["version"]
    assert host.sh("agentrun --version") == f"agentrun {version}\n"


@pytest.mark.slow
def test_the_binary_is_a_hardened_pie(host):
    elf = host.sh(f"readelf -W -dls {helper('agentrun')}")
    assert "NOW PIE" in elf and "GNU_RELRO" in elf
    assert "__stack_chk_fail" in elf and "printf_chk" in elf
    assert " RWE " not in elf and "RUNPATH" not in elf
