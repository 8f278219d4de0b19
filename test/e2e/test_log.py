"""--audit-log, keygen and verify."""

import hashlib
import itertools
import re
import signal

import pytest
from host import fixture, helper, setting
from manual import example
from runs import background_sh, output, read_json_lines, write
from sleepers import Marker

pytestmark = pytest.mark.slow

LOGGED = "agentrun --audit-log log"
SIGNED = "agentrun --audit-log log --audit-key key"


def records(host):
    return read_json_lines((host.ws / "log").read_text())


def signal_a_logged_run(host, fatal):
    marker = Marker()
    with background_sh(host, f"{LOGGED} -- sleep {marker}") as process:
        marker.wait_for_sleeper()
        process.send_signal(fatal)
        host.finish(process)


def test_one_record_binds_the_run_and_the_manuals_script_checks_it(host):
    code = "\ufeffcat data - >new\r\necho out\r\n"
    write(host.ws, {"data": "d", "x.sh": code, "check.py": example("load_pem_public_key")})
    host.sh("umask 0; agentrun keygen key")
    run = host.try_sh(f"umask 0; echo in | {SIGNED} --in data --tenant t --request-id r x.sh")
    assert output(run) == "out\n" and run.audit["log"]["seq"] == 2
    assert run.audit["inputs"][0]["sha256"] == hashlib.sha256(b"d").hexdigest()
    assert host.sh("stat -c %a log key") == "600\n600\n"

    start, end = records(host)
    assert (start["type"], end["type"], end["code"]) == ("start", "end", code)
    assert end["result"] == {**run.json, "audit": {**run.audit, "log": None}}

    assert host.sh("python3 check.py log key.pub") == run.audit["log"]["sha256"] + "\n"
    host.sh("sed -i s/out/our/ log")
    tampered = host.try_sh("python3 check.py log key.pub")
    assert tampered.exit != 0 and "AssertionError" in tampered.complained


def test_sixty_four_runs_at_once_keep_one_chain(host):
    host.sh("agentrun keygen key")
    host.sh(f"seq 64 | xargs -P 64 -I @ {SIGNED} -t 2m -- seq 5000 >/dev/null")
    run = host.try_sh("agentrun verify log --key key.pub")
    assert run.exit == 0 and run.records == 128, run


@pytest.mark.parametrize("command, cause", [
    ("agentrun --audit-log missing/log", "No such file"),
    ("agentrun --audit-log notes", "not an audit log"),
    ("agentrun --audit-log /dev/null", "not an audit log"),
    ("agentrun --audit-log link", "symbolic links"),
    ("agentrun --audit-log log --audit-key key.pub", "no Ed25519 PRIVATE KEY"),
    ("agentrun --audit-log log --audit-key loose", "others than its owner"),
    ("agentrun --audit-key key", "no log"),
    ("prlimit --fsize=$(($(stat -c %s full) + 50)) agentrun --audit-log full", "too large"),
])
def test_without_a_start_record_nothing_runs(host, command, cause):
    notes = '{\n  "my": 1}\n'
    write(host.ws, {"notes": notes})
    host.sh("agentrun keygen key; agentrun keygen loose; chmod 640 loose; ln -s other link")
    host.sh("agentrun --audit-log full -- true")
    run = host.try_sh(f"{command} -- echo ran")
    assert run.status == "error" and run.stdout == "" and cause in run.error["message"], run
    assert host.sh("agentrun verify full >/dev/null; cat notes") == notes


def test_an_end_record_that_cannot_be_written_is_an_error(host):
    run = host.try_sh(f"prlimit --fsize=200000 {LOGGED} --max-output 1M -- seq 100000")
    assert run.status == "ok" and run.error_code == "io" and run.audit["log"] is None


def test_records_are_on_disk_before_the_sandbox_is_built_and_before_the_result(host):
    words = [helper("agentrun"), *setting("OPTIONS").split(), "--audit-log", "log", "--", "true"]
    run, calls = host.trace(words)
    assert run.exit == 0, run
    lines = (re.sub(r"^pwritev2\(", "write(", line) for _, _, line in calls)
    found = (re.search(r"^fdatasync|CLONE_NEWPID|^write\(1,", line) for line in lines)
    steps = [step for step, _ in itertools.groupby(match[0] for match in found if match)]
    assert steps == ["fdatasync", "CLONE_NEWPID", "fdatasync", "write(1,"]


def test_a_crash_is_reported_and_blocks_nothing(host):
    signal_a_logged_run(host, signal.SIGKILL)
    killed = host.try_sh("agentrun verify log")
    assert killed.exit == 1 and "line 1: this start has no end" in killed.complained

    host.sh(f"{LOGGED} -- true; truncate -s -100 log")
    torn = host.try_sh("agentrun verify log")
    assert torn.exit == 1 and "line 3: it is torn" in torn.complained

    assert host.try_sh(f"{LOGGED} -- true").audit["log"]["seq"] == 4
    allowed = host.try_sh("agentrun verify log --allow-crashes")
    assert allowed.exit == 0
    assert [(problem["line"], problem["kind"]) for problem in allowed.problems] == [
        (3, "torn"), (1, "unfinished"), (2, "unfinished")]


def test_a_cancelled_run_still_has_its_end(host):
    signal_a_logged_run(host, signal.SIGTERM)
    host.sh("agentrun verify log")
    assert records(host)[-1]["result"]["status"] == "cancelled"


def test_a_cut_tail_takes_a_receipt_to_find_and_a_new_chain_the_key(host):
    host.sh(f"agentrun keygen key; {SIGNED} -- true")
    receipt = host.try_sh(f"{SIGNED} -- true").audit["log"]["sha256"]
    host.sh(f"{SIGNED} -- true; agentrun verify log --key key.pub --head {receipt}")
    host.sh("head -2 log | agentrun verify - --key key.pub")
    assert host.try_sh(f"head -2 log | agentrun verify - --head {receipt}").exit == 1
    host.sh(f"{LOGGED} -- true")
    assert "line 7: it is not signed" in host.try_sh("agentrun verify log --key key.pub").complained


def test_keygen_never_replaces_a_key(host):
    host.sh("agentrun keygen key")
    before = host.files()
    assert host.try_sh("agentrun keygen key").exit == 125 and host.files() == before


def test_a_record_with_its_sum_taken_off_does_not_pass_for_torn(host):
    host.sh(f"""{LOGGED} -- true; sed -i '2s/,"sum":.*/}}/' log; {LOGGED} -- true""")
    run = host.try_sh("agentrun verify log --allow-crashes")
    assert run.exit == 1 and "line 2: it was changed" in run.complained


def test_the_log_keeps_the_values_of_an_agents_variables_and_of_no_others(host):
    host.sh(f"{LOGGED} -e A=canary --locked -e B=code -- true")
    assert records(host)[0]["env"] == ["B=code"]
    assert "canary" not in (host.ws / "log").read_text()


def test_the_log_of_version_1_verifies_and_grows(host):
    host.sh(f"agentrun verify {fixture('log-1')} --key {fixture('log-1.pub')}")
    host.sh(f"cat {fixture('log-1')} >log; {LOGGED} -- true")
    run = host.try_sh("agentrun verify log")
    assert run.exit == 0 and run.records == 4, run


def test_the_key_of_version_1_signs(host):
    host.sh(f"install -m 600 {fixture('key-1')} key; {SIGNED} -- true")
    own = host.try_sh(f"agentrun verify log --key {fixture('key-1.pub')}")
    assert own.exit == 0 and own.records == 2, own
    assert host.try_sh(f"agentrun verify log --key {fixture('log-1.pub')}").exit == 1
