"""What a model is told: little after a clean run, and the cause of what stopped it."""

import re

import pytest
from runs import agentrun, batch, in_python, in_shell, write

REPOSITORY = "git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm a"


def account(host, script, *options):
    return in_shell(host, script, "-f", "text", "-w", ".", *options).printed


def test_a_clean_run_adds_about_100_bytes(host):
    write(host.ws, {"a.py": "", ".gitignore": "*.log\n"})
    host.sh(REPOSITORY)
    script = "mkdir __pycache__ .cache; touch __pycache__/a.pyc .cache/a a.log; git status -s >&-"
    for options, fate in ([], "discarded\n"), (["--apply"], "changed\n"):
        text = account(host, f"{script}; echo passed", *options)
        assert text.endswith("3 cached or ignored files " + fate), text
        assert len(text) - len("passed\n") <= 105


def test_gits_data_is_one_line_and_only_the_cause_of_a_hold_is_named(host):
    write(host.ws, {"a": ""})
    host.sh(REPOSITORY)
    applied = account(host, "git reset -q HEAD; git tag t", "--apply")
    assert applied.endswith("ms\ngit's data changed\n")
    held = account(host, "git tag u; touch .git/BISECT_LOG", "--apply")
    assert "git's data changed, held" in held and "BISECT_LOG" in held and "refs" not in held


def test_a_program_cannot_ignore_its_own_changes(host):
    write(host.ws, {"a": ""})
    host.sh(REPOSITORY)
    assert 'added "b"' in account(host, "echo b >.gitignore; touch b", "--apply")


@pytest.mark.parametrize("script, hint", [
    ("sleep 9 & :", "background process was killed"),
    ("sleep 9 & kill $!; wait", None),
    ("mkdir /mnt/data; echo a >/mnt/data/a", '"/mnt/data/a" is outside'),
    ("echo a >~/a", '"/home/sandbox/a" is outside'),
    ("echo a >../a", '/a" is outside'),
    ("echo a >/tmp/a; mkdir ~/.cache; echo a >~/.cache/a", None),
    ("echo a >/usr/a", "read-only"),
    ("echo /etc/passwd: user not found >&2; false", None),
    ("bash -c ': </dev/tcp/127.0.0.1/5432'", "--host-port"),
])
def test_what_stops_an_agent_gets_one_hint(host, script, hint):
    hints = in_shell(host, script, "-w", ".").hints
    assert [hint in each for each in hints] == [True] * (hint is not None), hints


def test_changes_that_are_discarded_are_said_to_be(host):
    assert "discarded; --apply" in account(host, "touch a")
    assert "discarded" not in account(host, "touch a", "--apply")


def test_a_helper_that_ends_with_its_parent_is_no_background_job(host):
    code = "from multiprocessing import resource_tracker as r; r.ensure_running(); import time"
    assert in_python(host, code + "; time.sleep(1)").hints == []


@pytest.mark.parametrize("idle, cure", [
    ("--ca-file /etc/ssl/certs/ca-certificates.crt", "--host-port 1"),
    ("--net-max 1M", "--host-port 1"),
    ("--resolve b.test=10.0.0.1 --allow-net a.test", "--allow-net b.test"),
    ("--show a -w .", None),
    ("--show .env --hide .env -w .", None),
    ("--trust .env", "--out out"),
    ("--no-undo -w .", "--apply"),
    ("--inline-files 1M -f text", "--result r"),
    ("--max-output 1 -f raw", "--result r"),
    ("--disk 2G", "-m 2G"),
    ("--cpu-time 1h", "-t 1h"),
])
def test_an_option_with_no_effect_gets_a_hint(host, idle, cure):
    write(host.ws, {"a": "", ".env": ""})
    run = agentrun(host, *idle.split(), "--", "true")
    assert run.exit == 0
    assert re.search(rf"{idle.split()[0]} (\S+ )?has no effect", run.printed + run.complained), run
    run = agentrun(host, *(f"{idle} {cure}" if cure else "-w . --show .env").split(), "--", "true")
    assert run.exit == 0 and "no effect" not in run.printed + run.complained


def test_a_server_says_once_what_has_no_effect(host):
    assert "--format has no effect" in host.try_sh("agentrun mcp -f json </dev/null").complained
    runs = batch(host, [{"argv": ["true"]}, {"argv": ["true"], "fail_fast": True}], "--no-undo")
    assert sorted(run.all_hints for run in runs) == ["", "--fail-fast has no effect without cases."]


def test_a_later_policy_keeps_an_earlier_ones_caps_and_nothing_else(host):
    write(host.ws, {"p.json": {"pids": 7, "env": ["A=1"]}})

    def seen(*names):
        words = [word for name in names for word in ("-p", name)]
        run = agentrun(host, *words, "--", "printenv", "A")
        limits = run.audit["limits"]
        return limits["timeout_ms"], limits["pids"], run.stdout, run.all_hints

    assert seen("build", "debug") == (1800000, 4096, "", "")
    assert seen("build", "p.json") == (1800000, 7, "1\n", "")
    assert seen("build", "default") == (30000, 256, "", "")
    *caps, hint = seen("build", "p.json", "debug")
    assert caps == [1800000, 7, ""] and "not its env" in hint
    assert "not its syscalls" in seen("strict", "build")[3]
