"""What agentrun records is never lost, garbled or made up, and no secret's value gets into it."""

import json
import os
import subprocess
import time

import pytest
from host import helper, setting

SECRET = "sk-canary-0123456789"
GRANT = ["--allow-net", "api.test", "--secret", "TOKEN@api.test"]


@pytest.fixture
def offline(host):
    """Its runs start in a network namespace with no way out."""
    host.env["TOKEN"] = SECRET
    unshare = ["unshare", "-n"] if os.getuid() == 0 else ["unshare", "-nc"]
    host.words = [*unshare, helper("agentrun"), *setting("OPTIONS").split(), *GRANT]
    return host


@pytest.mark.parametrize("blocks", [9, 10, 12, 14])
def test_a_batch_stops_when_its_log_is_full_and_resumes(host, blocks):
    requests = "".join(json.dumps({"argv": ["echo", str(i)]}) + "\n" for i in range(8))
    (host.ws / "requests").write_text(requests)
    batch = "agentrun batch -j1 --audit-log log --resume out requests"
    stopped = host.try_sh(f"set -o pipefail; (ulimit -f {blocks}; {batch}) | cat >>out")
    assert stopped.exit == 125 and "audit log" in stopped.complained, stopped
    host.sh(f"{batch} >>out")
    results = [json.loads(line) for line in (host.ws / "out").read_text().splitlines()]
    assert [result["stdout"] for result in results] == [f"{i}\n" for i in range(8)]
    assert all(result["audit"]["log"] for result in results)


@pytest.mark.parametrize("action, is_logged", [("rm ../log", False), ("mv ../log ../old", True)])
def test_a_deleted_log_gives_no_receipt(host, action, is_logged):
    with host.paused("true", "true", "--audit-log", "../log") as runs:
        host.sh(action)
    assert bool(runs[0].audit["log"]) == is_logged and runs[0].exit == (0 if is_logged else 125)


@pytest.mark.parametrize("start", ["", '{"schema":', "text\\n", '{"other": 1}\\n'])
def test_a_large_file_that_holds_no_results_is_not_resumed_from(host, start):
    host.sh(f"printf '{start}' >out; truncate -s 1G out")
    run = host.try_sh("ulimit -v 300000; agentrun batch --resume out </dev/null")
    assert run.exit == 125 and "holds no result" in run.complained, run
    assert (host.ws / "out").stat().st_size == 1 << 30


def test_a_large_result_is_resumed_from(host):
    (host.ws / "requests").write_text('{"argv": ["seq", "400000"]}\n')
    batch = "agentrun batch --max-output 8M --resume out requests >>out"
    assert host.sh(f"{batch}; {batch}; wc -l <out") == "1\n"


@pytest.mark.parametrize("command", ["batch requests", "mcp", "policy"])
def test_a_closed_standard_output_is_an_error(host, command):
    (host.ws / "requests").write_text('{"argv": ["true"]}\n')
    run = host.try_sh(f"agentrun {command} >&-")
    assert run.exit == 125 and "standard output is closed" in run.complained
    assert host.try_sh(f"agentrun {command} >/dev/null").exit == 0


def test_the_callers_alarm_ends_a_run(host):
    alarm = "perl -e 'alarm 1; exec @ARGV'"
    run = host.try_sh(f"yes | {alarm} agentrun -f raw -- sh -c 'head -1; sleep 20'")
    assert run.exit == 142, run


@pytest.mark.parametrize("option", ["--tenant", "--request-id", "--trust", "--out"])
def test_a_secrets_value_in_an_option_is_refused_and_not_shown(offline, option):
    run = offline.command(*offline.words, option, f"x{SECRET}", "--", "true")
    assert run.error_code == "usage" and SECRET not in run.printed + run.complained, run
    assert offline.command(*offline.words, option, "x", "--", "true").exit == 0


def feed(host, pieces):
    process = host.start(*host.words, "--", "cat", stdin=subprocess.PIPE)
    for piece in pieces:
        process.stdin.write(piece)
        process.stdin.flush()
        time.sleep(0.1)
    return host.finish(process)


@pytest.mark.parametrize("before", ["", "first\n", "x" * 4090, "x" * 70000], ids=len)
def test_a_secrets_value_on_standard_input_never_reaches_the_program(offline, before):
    (offline.ws / "input").write_text(before + SECRET)
    offline.words += ["--max-output", "1M"]
    for run in (feed(offline, [before + SECRET[:9], SECRET[9:]]),
                offline.command(*offline.words, "--stdin", "input", "--", "cat")):
        assert run.stdout == before and run.error_code == "usage", run
    control = feed(offline, [before + SECRET[:9], "other" + SECRET[:9]])
    assert control.exit == 0 and control.stdout == f"{before}{SECRET[:9]}other{SECRET[:9]}"


def test_a_policy_is_never_printed_with_a_garbled_path(host):
    host.sh("mkdir $'caf\\xe9' café")
    for script in ("agentrun policy -w $'caf\\xe9'", "cd $'caf\\xe9'; agentrun policy -w ."):
        assert "not UTF-8" in host.try_sh(script).error["message"]
    host.sh("agentrun policy -w café >p.json")
    assert host.sh("agentrun -p p.json -f raw -- pwd").endswith("café\n")
