"""Policy files, `agentrun policy`, and the lock."""

import json
from pathlib import Path

import jsonschema
import pytest
from host import fixture, helper
from runs import agentrun, in_python, output, write

pytestmark = pytest.mark.slow


def test_a_policy_extends_others_and_starts_its_paths_at_its_own_folder(host):
    awk = {"extensions": ["awk"], "file": "m.awk", "run": ["awk", "-f", "{file}", "in.txt"]}
    write(host.ws, {
        "team/data/in.txt": "data\n",
        "team/base/base.json": {
            "extends": "strict", "in": "../data/in.txt", "pids": 9, "env": {"A": 1},
            "cpu_time": 5, "strict": True,
        },
        "team/p.json": {
            "extends": "base/base.json", "memory": "512 mb", "env": ["B=2"],
            "cpu_time": None, "strict": False, "languages": {"awk": awk},
        },
        "x.awk": '{ print $0, ENVIRON["A"] ENVIRON["B"] ENVIRON["C"] }',
    })
    run = host.try_sh("agentrun --pids 11 -p team/p.json -e C=3 x.awk")
    assert output(run) == "data 123\n"
    limits = {
        "timeout_ms": 10000, "cpu_time_ms": None, "cpus": 1, "memory_bytes": 512 << 20, "pids": 11,
    }
    assert {key: run.audit["limits"][key] for key in limits} == limits
    assert run.audit["policy"]["name"] == "team/p.json"


def test_no_policy_is_picked_up_from_a_folder(host):
    write(host.ws, {"default": {"pids": 3}, "team": {}})
    assert host.try_sh("agentrun -p default -- true").audit["limits"]["pids"] == 256
    assert "./team" in host.try_sh("agentrun -p team -- true").error["hint"]


def test_a_printed_policy_gives_the_same_run_from_elsewhere(host):
    def lasting_parts(run):
        audit = {**run.audit, "policy": None, "started_at": None}
        return {**run.json, "id": None, "usage": None, "audit": audit}

    write(host.ws, {
        "project/f": "",
        "p.json": {"workspace": "project", "syscalls": {"deny": ["mkdir", "mkdirat"]}},
    })
    host.env["PASSED"] = "canary-value"
    options = (
        "-p p.json -m 1.5G --cpus 1 -e PASSED --ro p.json:/mnt/p --hide f --allow-net a.test -n"
    )
    program = "-l sh -c 'mkdir d 2>&1; echo $PASSED; ls . /mnt'"
    direct = host.try_sh(f"agentrun {options} {program}")
    assert "Operation not permitted\ncanary-value" in direct.stdout

    printed, away = host.sh(f"agentrun policy {options}"), host.ws / "away"
    assert "canary" not in printed
    write(away, {"all.json": printed})
    assert host.sh("agentrun policy -p all.json", cwd=away) == printed
    again = host.try_sh(f"agentrun -p all.json {program}", cwd=away)
    assert lasting_parts(again) == lasting_parts(direct)


def test_a_redefined_language_and_an_input_mean_the_same_when_printed(host):
    python = {"file": "m", "run": ["find", "-name", "f"]}
    write(host.ws, {"d/f": "", "p.json": {"in": "d", "languages": {"python": python}}})
    host.sh("agentrun policy -p p.json >all.json")
    assert host.sh("cd d; agentrun -p ../p.json -f raw -l py -c x") == "./d/f\n"
    assert host.sh("cd d; agentrun -p ../all.json -f raw -l py -c x") == "./d/f\n"


def test_a_denied_call_is_refused_where_the_supervisor_would_help_with_it(host):
    code = """import os
for act in (lambda: os.rename('d', 'e'), lambda: os.memfd_create('m'),
            lambda: os.sched_setaffinity(0, os.sched_getaffinity(0))):
    try: act(); print('done')
    except PermissionError: print('denied')
"""
    calls = ["rename", "renameat", "renameat2", "memfd_create", "sched_setaffinity"]
    write(host.ws, {"project/d/f": "", "p.json": {"syscalls": {"deny": calls}}})
    overlay = "-w", "project", "--workspace-mode", "overlay"
    assert output(in_python(host, code, *overlay)) == "done\n" * 3
    denied = in_python(host, code, *overlay, "-p", "p.json")
    assert output(denied) == "denied\n" * 3
    assert "syscalls.deny" in denied.hints[0]


def test_a_policy_can_allow_what_the_default_refuses(host):
    code = "import ctypes; print(ctypes.CDLL(None).process_vm_readv(1, 0, 0, 0, 0, 0))"
    write(host.ws, {"p.json": {"syscalls": {"allow": ["process_vm_readv"]}}})
    assert output(in_python(host, code)) == "-1\n"
    assert output(in_python(host, code, "-p", "p.json")) == "0\n"


def test_every_call_that_init_does_not_need_can_be_withheld(host):
    policy = json.loads(host.sh("agentrun policy"))
    calls = policy["syscalls"]
    others = [name for name in calls["allow"] if name != "kill"]
    write(host.ws, {"p.json": {**policy, "syscalls": {**calls, "allow": others, "deny": ["kill"]}}})
    needed = host.try_sh("agentrun -p p.json -- true").error["hint"].split(": ")[1].split(" ")
    write(host.ws, {
        "p.json": {**policy, "syscalls": {**calls, "allow": needed}},
        "trap.c": "void _start(void) { __builtin_trap(); }",
    })
    host.sh("cc -static -nostdlib trap.c -o trap")
    run = host.try_sh("agentrun -p p.json --in trap -- ./trap")
    assert run.status == "signaled" and run.denied == [], run


@pytest.mark.parametrize("language, code", [
    ("python", "import multiprocessing as m; print(m.Pool().map(abs, [-1])[0])"),
    ("node", "console.log(1)"),
    ("bash", "echo 1 | cat"),
    ("c", 'int puts(const char *); int main(void) { puts("1"); }'),
], ids=["python", "node", "bash", "c"])
def test_strict_still_runs_ordinary_programs(host, language, code):
    run = agentrun(host, "-p", "strict", "-t", "2m", "-l", language, "-c", code)
    assert output(run) == "1\n" and run.denied == []


def test_strict_refuses_message_queues(host):
    assert host.try_sh("agentrun -p strict -- ipcmk -Q").denied[0]["what"] == "msgget"


def test_the_fixture_of_version_1_loads(host):
    run = f"agentrun -p {fixture('policy-1.json').name} -f raw -l greet -c 'echo $A'"
    assert host.sh(f"cp {fixture('policy-1.json')} .; {run}") == "1\n"


def test_built_in_old_and_printed_policies_meet_the_schema(host):
    schema = json.loads(host.sh("agentrun policy --schema"))
    built_in = [path.read_text() for path in Path(helper("source/policies")).glob("*.json")]
    printed = host.sh(f"cp {fixture('policy-1.json')} .; agentrun policy -p policy-1.json")
    assert built_in
    for text in *built_in, fixture("policy-1.json").read_text(), printed:
        jsonschema.validate(json.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"memroy": 1}, schema)


def test_showing_a_file_twice_is_harmless_and_one_of_the_sandboxs_own_is_refused(host):
    write(host.ws, {
        "twice.json": {"base": {"show": ["/etc/ld.so.cache"]}},
        "own.json": {"base": {"show": ["/etc/passwd"]}},
    })
    assert output(host.try_sh("agentrun -p twice.json -- test -s /etc/ld.so.cache")) == ""
    assert "base.show" in host.try_sh("agentrun -p own.json -- true").error["hint"]


@pytest.fixture
def team(host):
    """A policy, team.json, whose workspace has links to files that an agent must not read."""
    write(host.ws, {
        "project/ok.sh": "echo $A $1",
        "project/.env": "echo canary",
        "outside.sh": "echo canary",
        "team.json": {"workspace": "project", "timeout": 20, "tenant": "t"},
    })
    host.sh("cd project; ln -s ../outside.sh out.sh; ln -s .env env.sh; ln -s ok.sh in.sh")
    host.sh("mkfifo project/fifo.sh")
    host.env["SECRET"] = "canary"
    return host


def test_the_lock_lets_an_agent_narrow_the_run(team):
    words = "-t 1 -t 20 -e A=a --request-id r project/in.sh -p"
    run = team.try_sh(f"agentrun -p team.json --locked {words}")
    assert output(run) == "a -p\n" and run.audit["locked"] is True


@pytest.mark.parametrize("words", [
    "-t 21 -- true",
    "-p build -- true",
    "-p outside.sh -- true",
    "-e SECRET -- env",
    "--tenant u -- true",
    "--result r -- true",
    "outside.sh",
    "project/../outside.sh",
    "project/out.sh",
    "-l sh project/.env",
    "project/env.sh",
    "project/fifo.sh",
    "/missing/x.sh",
    "-l sh /proc/self/environ",
])
def test_the_lock_refuses_everything_else(team, words):
    run = team.try_sh(f"agentrun -p team.json --locked {words}")
    assert run.exit == 125 and run.error_code == "locked", run
    assert "canary" not in run.printed and not (team.ws / "r").exists()


@pytest.fixture
def kit(host):
    """A command of the caller's own, `mine`, is first on the PATH."""
    write(host.ws, {"kit/bin/mine": "#!/bin/sh\necho ran"}, mode=0o755)
    host.env["PATH"] = f"{host.ws}/kit/bin:{host.env['PATH']}"
    return host


@pytest.mark.parametrize("words", ["-- mine", "--tool mine --locked -- mine"])
def test_the_caller_can_choose_a_toolchain(kit, words):
    assert output(kit.try_sh(f"agentrun {words}")) == "ran\n"


@pytest.mark.parametrize("words", ["-- mine", "-- $PWD/kit/bin/mine", "-l sh -c mine"])
def test_a_locked_command_cannot_choose_a_toolchain(kit, words):
    run = kit.try_sh(f"agentrun --locked {words}")
    assert run.exit == 127 and run.audit["mounts"] == [] and run.hints == [], run


def test_the_policy_log_and_key_are_held_against_trust_and_the_key_is_unseen(host):
    write(host.ws, {
        "conf/base.json": {},
        "team.json": {
            "extends": "link/base.json", "workspace": ".", "apply": True, "trust": "*",
            "audit_log": "log", "audit_key": "key", "save": "../saved",
        },
    })
    host.sh("ln -s conf link; agentrun keygen key")
    before = host.sh("cksum team.json conf/* key*")
    run = agentrun(host, "-p", "team.json", "--locked", "-l", "sh", "-c", """
        ls; rm link; mkdir link
        for f in team.json TEAM.json conf/base.json key key.pub log free; do echo x >$f; done
    """)
    assert output(run) == "conf\nkey.pub\nlink\nteam.json\n"
    assert run.changes == [
        "added file TEAM.json (protected)",
        "modified file conf/base.json (protected)",
        "added file free",
        "added file key (protected)",
        "modified file key.pub (protected)",
        "modified directory link (protected)",
        "added file log (protected)",
        "modified file team.json (protected)",
    ]
    host.sh("agentrun apply --trust '*' ../saved .; agentrun verify log")
    assert host.sh("cksum team.json conf/* key*") == before
    assert (host.ws / "link").is_symlink() and (host.ws / "free").read_text() == "x\n"


def test_a_policy_is_held_from_out_too(host):
    write(host.ws, {"conf/base.json": {}})
    run = host.try_sh("agentrun -p conf/base.json --out conf -- touch base.json")
    assert run.changes == ["added file base.json (protected)"]


@pytest.mark.parametrize("option", ["--ro d", "--in d/key", "--result d/key", "--save d/log"])
def test_no_option_exposes_or_overwrites_the_log_or_its_key(host, option):
    signed = "agentrun --audit-log d/log --audit-key d/key"
    host.sh(f"mkdir d; agentrun keygen d/key; {signed} -- true")
    assert host.try_sh(f"{signed} {option} -- true").error_code == "usage"
    host.sh("agentrun verify d/log")
    assert "PRIVATE" in (host.ws / "d/key").read_text()


def test_the_key_cannot_be_standard_input(host):
    host.sh("agentrun keygen key")
    run = host.try_sh("agentrun --audit-log log --audit-key key -- cat <key")
    assert "could read the audit key" in run.error["message"]


@pytest.mark.parametrize("word", ["--lockedx", "--locked=1"])
def test_a_word_that_only_starts_like_the_lock_opens_nothing(host, word):
    write(host.ws, {"victim": "mine"})
    assert host.try_sh(f"agentrun {word} --result victim -- true").exit == 125
    assert host.files() == {"victim": "mine"}


def test_no_run_can_redirect_a_path_that_the_next_one_is_given(host):
    write(host.ws, {
        "input": "in\n",
        "data/f": "",
        "p.json": {"workspace": ".", "apply": True, "stdin": "input", "ro": "data:/mnt/d"},
    })
    locked = "agentrun -p ws/p.json --locked"
    script = "ln -sf secret input; rm -r data; ln -s . data; ln -s . free"
    run = host.try_sh(f"{locked} -l sh -c '{script}'", cwd=host.top)
    assert host.sh("find . -type l; cat input") == "./free\nin\n"
    assert "modified symlink input (protected)" in run.changes
    edited = host.try_sh(f"{locked} -n -l sh -c 'echo new >input'", cwd=host.top)
    assert edited.changes == ["modified file input"]


@pytest.mark.parametrize("callers, agents, status, code", [
    ("--secret-cmd T@a.test=project/mint", "", 125, "locked"),
    ("-p project/p.json", "", 125, "locked"),
    ("--secret-cmd 'T@a.test=cd / && ./mint'", "--tenant admin", 125, "locked"),
    ("--secret-cmd 'T@a.test=cd / && ./mint'", "", 0, None),
])
def test_an_agent_controls_neither_the_mint_command_nor_its_tenant(
    host, callers, agents, status, code
):
    write(host.ws, {"project/p.json": {"secret_cmd": "T@a.test=./mint"}})
    grants = "-w project --apply --allow-net a.test"
    run = host.try_sh(f"agentrun {grants} {callers} --locked {agents} -- true")
    assert (run.exit, run.error_code) == (status, code), run
