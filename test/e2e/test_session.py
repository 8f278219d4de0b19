"""Sessions: their life, their processes, and the lock that their options are."""

import json
import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import processes
import pytest
from host import IS_EMULATED, SHORT_TIMEOUT, fixture, helper
from network import egress, world
from runs import agentrun, in_shell, output, wait_for
from session import Session
from test_shell import Terminal

__all__ = ["world"]

shares_the_kernel = pytest.mark.backends(
    "namespace", reason="it looks at the program's processes from the host"
)
SERVER = "python3 -m http.server 8000 --bind 127.0.0.1"
FETCH = "until curl -sf localhost:8000/f; do sleep .05; done"


def kill_supervisor(session):
    supervisor = session.supervisor
    os.kill(supervisor, signal.SIGKILL)
    wait_for(lambda: not processes.is_running(supervisor), "the supervisor to die")


def expire(session):
    wait_for(lambda: not processes.is_running(session.init), "the session to expire")


# Files that last


@pytest.mark.parametrize("how", ["stop", "idle", "kill"])
def test_files_outlast_the_sandbox_and_the_next_command_says_that_processes_do_not(
    session, marker, how
):
    session.start("-w", ".", "--idle", "1s" if how == "idle" else "30m")
    first = session.sh(f"echo 1 >f; echo 2 >~/f; echo 3 >/tmp/f; sleep {marker} & exit 4")
    assert (first.exit, first.changes) == (4, ["added file f"])
    {"stop": lambda it: it.manage("stop"), "idle": expire, "kill": kill_supervisor}[how](session)
    marker.wait_until_gone()
    assert session.listed["state"] == "stopped"

    again = session.sh("cat f ~/f /tmp/f")
    again.assert_ok("1\n2\n3\n")
    assert again.audit["session"] == {**first.audit["session"], "command": 2, "restarted": True}
    assert "processes are gone" in again.all_hints and again.files == []
    assert session.sh("true").audit["session"]["restarted"] is False
    assert session.host.files() == {}


def test_after_a_reboot_a_file_that_lost_its_contents_is_not_applied(session):
    host = session.host
    host.write("lost", "precious\n")
    session.start("-w", ".").output("echo work >kept")
    session.manage("stop")
    state = session.store / "state"
    state.write_text(state.read_text().replace("boot ", "boot 0"))
    (session.copy / "lost").write_text("")
    assert session.sh("cat kept").conflicts == ["lost"]
    assert session.manage("apply").error_code == "conflict"
    session.manage("revert", "lost")
    assert session.manage("apply").exit == 0
    assert host.files() == {"lost": "precious\n", "kept": "work\n"}


def test_files_are_not_memory(session):
    session.start("-m", "64M" if session.backend == "namespace" else "128M")
    run = session.sh("yes | head -c 50M | tee ~/a /tmp/b >c; cat ~/a /tmp/b c | wc -c")
    run.assert_ok(f"{150 << 20}\n")
    assert run.enforced["disk"] == "watchdog"


@pytest.mark.parametrize(
    "fill",
    [
        "for i in $(seq 12); do yes | head -c 1M >/tmp/$i; done",
        "mkdir -m 300 ~/shut; for i in $(seq 12); do yes | head -c 1M >~/shut/$i; done",
        "exec 3>a 4>b; rm a b; yes | head -c 6M >&3; yes | head -c 6M >&4",
    ],
    ids=["plain", "unlistable", "deleted"],
)
def test_the_disk_cap_holds_and_the_session_can_recover(session, fill):
    if session.backend == "vm" and "shut" in fill:
        pytest.skip("over 9p, no file can be made in a folder that cannot be listed")
    session.host.write("large", "x" * (20 << 20))  # The host's own files do not count.
    session.start("-w", ".", "--disk", "8M")
    assert session.sh("yes | head -c 4M >small; sleep .1; rm small").limits_hit == []
    run = session.sh(f"{fill}; sleep 30")
    assert (run.signal, run.limits_hit) == ("SIGKILL", ["disk"]), run
    if "rm a b" not in fill:
        assert "File too large" in session.sh("seq 9 >more").stderr
    session.output("chmod -R u+r ~; rm -rf /tmp/[0-9]* ~/shut")
    session.sh("echo again >more; cat more").assert_ok("again\n")


def test_disk_space_cannot_be_reserved_in_one_call(session):
    reserve = "fallocate --keep-size -l 8M f"
    session.start("--disk", "1M")
    assert "unsupported" in session.sh(f": >f; {reserve}").stderr
    assert (session.copy / "f").stat().st_blocks == 0
    session.host.sh(f": >f; {reserve}")
    code = "import os; os.posix_fallocate(os.open('f', os.O_RDWR), 0, 9999)"
    session.agentrun("-l", "python", "-c", code).assert_ok()


def test_a_store_of_the_first_format_opens(host):
    store = host.state / "sessions/old"
    shutil.copytree(fixture("session-1"), store)
    for name in ("session.json", "policy.json"):
        (store / name).write_text((store / name).read_text().replace("/WORKSPACE", str(host.ws)))
    for name in ("git", "tmp", "vartmp"):  # git keeps no empty folder.
        (store / "files" / name).mkdir()
    host.sh("echo same >same; echo old >edited; echo old >deleted; echo older >pulled")
    if os.geteuid() == 0:
        host.sh(f"chown -R 1900000000:1900000000 {store}/files")
    session = Session(host, "old")
    host.sessions.add("old")
    patch = session.manage("diff", "--json")
    assert patch.changes == ["added file added", "deleted file deleted", "modified file edited"]
    host.write("pulled", "newer\n")
    session.sh("cat pulled edited ~/note").assert_ok("newer\nnew\nkept\n")
    assert session.manage("apply").exit == 0
    assert host.files() == {
        "same": "same\n", "edited": "new\n", "added": "new\n", "pulled": "newer\n",
    }


def test_a_store_of_a_newer_format_is_left_alone(session):
    session.start().manage("stop")
    definition = session.store / "session.json"
    definition.write_text(json.dumps({**json.loads(definition.read_text()), "version": 2}))
    assert "newer agentrun" in session.sh("true").error["message"]
    assert session.listed["state"] == "unreadable"


# Processes that last


@pytest.mark.slow
def test_a_server_lasts_and_nothing_listens_on_the_host(session):
    session.host.write("f", "served\n")
    session.start("-w", ".").output(f"{SERVER} &")
    for _ in range(2):
        session.sh(FETCH).assert_ok("served\n")  # Its log lines are in neither result.
    assert session.listed["processes"] >= 1
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 8000))


def test_background_output_never_blocks_and_reaches_no_result(session):
    session.start()
    session.output("(yes | head -c 20M; yes | head -c 20M >&2; : >finished) &")
    session.sh("until test -e finished; do sleep .02; done; echo mine").assert_ok("mine\n")
    assert session.sh("yes & echo", "-f", "json").status == "ok"


def test_commands_run_side_by_side_with_streams_and_numbers_of_their_own(session):
    session.start()
    meet = """read word; : >/tmp/$word
        until test $(echo /tmp/* | wc -w) = 4; do sleep .02; done; echo $word"""

    def run(word):
        given = session.host.write(word, f"{word}\n")
        return session.agentrun("--stdin", given, "-l", "sh", "-c", meet)

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(run, "abcd"))
    assert [output(run) for run in runs] == ["a\n", "b\n", "c\n", "d\n"]
    assert sorted(run.audit["session"]["command"] for run in runs) == [1, 2, 3, 4]


@pytest.mark.parametrize("how", ["timeout", "cpu", "cancel", "death"])
def test_the_end_of_a_command_takes_its_own_processes_only(session, how):
    session.start().output("sleep 901 &")
    caps = {"timeout": ["-t", SHORT_TIMEOUT], "cpu": ["--cpu-time", "300ms"]}.get(how, [])
    script = "(setsid sleep 902 &); sleep 903 & : >/tmp/ready; while :; do :; done"
    process = session.host.start(*session.words(*caps, "--", "sh", "-c", script))
    wait_for((session.store / "files/tmp/ready").exists, "the command to start")
    if not caps:
        process.send_signal(signal.SIGTERM if how == "cancel" else signal.SIGKILL)
    run = session.host.finish(process)
    if how != "death":
        wanted = {
            "timeout": ("timeout", 124), "cpu": ("cpu_limit", 124), "cancel": ("cancelled", 143),
        }
        assert (run.status, run.exit) == wanted[how]

    def left():
        words = "cat /proc/[0-9]*/cmdline 2>&- | tr '\\0' '\\n'"
        return session.output(f"{words} | grep -x '90[0-9]' || :")

    if how == "death":
        wait_for(lambda: left() == "901\n", "its processes to end")
    assert left() == "901\n"


def test_usage_is_the_commands_own(session):
    session.start().output("while :; do :; done &")
    quiet = session.sh("sleep .5", "--cpu-time", "5s" if IS_EMULATED else "300ms")
    assert quiet.status == "ok" and quiet.usage["cpu_ms"] < quiet.usage["wall_ms"] / 2


@shares_the_kernel
def test_one_kill_for_memory_does_not_end_the_session(session, marker):
    session.start("-m", "64M").output(f"sleep {marker} &")
    run = session.sh("dd bs=300M count=9 if=/dev/zero of=/dev/null")
    assert (run.status, run.limits_hit) == ("memory_limit", ["memory"])
    after = session.sh("false")
    assert (after.status, after.limits_hit) == ("failed", [])
    assert not after.audit["session"]["restarted"] and marker.sleepers()


@shares_the_kernel
def test_processes_are_paused_while_the_supervisor_is_too_busy_to_watch_them(session, marker):
    session.start().output(f"sleep {marker} &")
    sleeper = marker.wait_for_sleeper()
    wait_for(lambda: processes.status(sleeper)["State"].startswith("S"), "it to sleep")
    slow = "for i in $(seq 12); do truncate -s 30M $i; done"  # Each is hashed.
    process = session.host.start(*session.words("--", "sh", "-c", slow))
    wait_for(lambda: processes.status(sleeper)["State"].startswith("t"), "a pause", seconds=30)
    assert session.host.finish(process).status == "ok"
    wait_for(lambda: processes.status(sleeper)["State"].startswith("S"), "it to go on")


def test_a_command_that_is_running_is_told_of_a_stop(session):
    session.start()
    process = session.host.start(*session.words("--", "sh", "-c", ": >/tmp/ready; sleep 99"))
    wait_for((session.store / "files/tmp/ready").exists, "the command to start")
    assert session.manage("stop").exit == 0
    run = session.host.finish(process)
    assert run.exit == 125 and "stopped" in run.error["message"]


@shares_the_kernel
def test_a_shell_shares_the_sessions_files(session):
    session.start("-w", ".").output("echo earlier >f")
    terminal = Terminal(session.host, session.backend)
    terminal.open_shell("-s", session.name)
    terminal.type("cat f; stty size; echo later >g\n", "earlier\r\n30 90")
    terminal.type("sleep 99\n", "99")
    time.sleep(0.2)
    terminal.type("\x03", "READY>")
    terminal.type("exit 3\n", "added    g")
    assert terminal.wait() == 3
    assert session.output("cat g") == "later\n"


# The lock


@pytest.mark.parametrize(
    "options",
    [
        "--allow-net a.test", "-w .", "--ro /etc", "--apply", "--trust *", "-p debug", "-m 1M",
        "-t 3m", "--max-output 1M", "-e HOME", "--tenant other", "--locked --result r",
        "--locked --stdin /etc/passwd", "--locked -s s2",
    ],
)
def test_no_command_can_widen_a_session(host, options):
    session = Session(host).start("-t", "2m", "--tenant", "one")
    refused = session.sh(": >ran", *options.split())
    assert refused.exit == 125 and refused.error_code in ("locked", "usage"), refused
    narrowed = session.sh("ls; echo $A", "-t", "1m", "-e", "A=b", "--request-id", "r")
    narrowed.assert_ok("b\n")
    assert (narrowed.audit["tenant"], narrowed.audit["limits"]["timeout_ms"]) == ("one", 60000)


def test_a_locked_caller_cannot_name_a_session(session):
    session.start()
    locked_first = session.host.agentrun("--locked", "-s", session.name, "--", "true")
    assert locked_first.error_code == "locked"


def test_an_edited_policy_file_does_not_widen_a_restarted_session(session):
    policy = session.host.write("policy.json", '{"pids": 50}')
    session.start("-p", policy, "-w", ".", "--apply")
    assert session.sh("echo '{}' >policy.json").held == {"policy.json": "protected"}
    policy.write_text('{"pids": 60}')
    session.manage("stop")
    assert session.sh("true").audit["limits"]["pids"] == 50


def test_starting_again_is_no_error_unless_the_options_differ(session):
    assert session.try_start("-w", ".").created is True
    session.output("echo 1 >f")
    assert session.try_start("-w", session.host.ws).created is False
    assert session.try_start("-w", ".", "--apply").error_code == "locked"
    assert session.output("cat f") == "1\n"


def test_starts_at_the_same_moment_make_one_session(session):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: session.try_start(), range(4)))
    assert sorted(run.created for run in runs) == [False, False, False, True]


@pytest.mark.parametrize("options", ["-w absent", "--secret UNSET@a.test", "--strict", "--out o"])
def test_a_start_that_fails_leaves_nothing(host, options):
    run = Session(host).try_start(*options.split())
    assert run.exit == 125 and run.error["hint"], run
    assert not list(host.state.glob("sessions/*"))


@pytest.mark.parametrize("name", ["unknown", "../s", "", ".hidden"])
def test_an_unknown_name_never_falls_back_to_a_one_shot_run(host, name):
    Session(host, "known").start()
    run = Session(host, name).sh("echo ran")
    assert (run.exit, run.status, run.stdout) == (125, "error", "")
    assert name != "unknown" or "known ones are known" in run.error["hint"]


def test_each_command_has_its_own_records_in_the_log(session):
    log = session.host.top / "log"
    session.start("--audit-log", log)
    runs = [session.sh("echo one"), session.sh("exit 2")]
    ends = [json.loads(line) for line in log.read_text().splitlines()][1::2]
    assert [end["result"]["audit"]["session"] for end in ends] == [r.audit["session"] for r in runs]
    assert session.host.agentrun("verify", log).exit == 0


def test_the_program_cannot_reach_the_control_socket(session):
    host = session.host
    host.env["XDG_STATE_HOME"] = str(host.ws / "state")
    session.start("-w", ".")
    control = host.ws / "state/agentrun/sessions" / session.name / "control"
    assert control.is_socket()
    sockets = "find / -xdev -path /usr -prune -o -type s -print"
    session.sh(f"test -e {control} || {sockets}; find state -mindepth 1").assert_ok("")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_is_not_served_even_if_the_socket_is_open_to_all(host):
    session = Session(host).start()
    ask = """if 1:
        import os, socket, struct, sys
        folder, uid = os.open(sys.argv[1], os.O_RDONLY), int(sys.argv[2])
        os.fchdir(folder); os.setuid(uid)
        peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); peer.connect("control")
        try:
            peer.send(struct.pack("III", 1, 2, 0)); print(len(peer.recv(99)))
        except OSError:
            print(0)"""
    stranger = host.command("python3", "-c", ask, session.store, 65534)
    assert "Permission denied" in stranger.complained
    host.sh(f"chmod 777 {session.store} {session.store}/control")
    assert host.command("python3", "-c", ask, session.store, 65534).printed == "0\n"
    assert host.command("python3", "-c", ask, session.store, 0).printed == "12\n"


def test_two_sessions_share_nothing(session):
    session.start().output("echo 1 | tee f ~/f /tmp/f /dev/shm/f; sleep 904 &")
    other = session.named("other").start()
    assert other.output("find . ~ /tmp /dev/shm -type f; grep -as 90[4] /proc/*/cmdline || :") == ""


@pytest.mark.slow
def test_each_command_gets_its_own_network_log_and_no_secret_is_stored(session, world):
    world.env["TOKEN"] = "canary-token-value"
    session = Session(world, backend=session.backend)
    session.start("--secret", "TOKEN@a.test", "--ca-file", world.ca_file, "--allow-net", "a.test")
    fetch = 'curl -so /dev/null -H "Authorization: Bearer $TOKEN" https://{}/ || :'
    assert egress(session.sh(fetch.format("a.test"))) == ["+a.test:443"]
    assert "canary-token-value" in world.log()
    assert egress(session.sh(fetch.format("b.test"))) == ["-b.test not_granted"]
    assert egress(session.sh("true")) == []
    assert session.sh("true", "-e", "X=canary-token-value").error_code == "usage"
    assert world.try_sh(f"grep -r canary-token-value {session.store}").printed == ""
    session.manage("stop")
    del world.env["TOKEN"]
    assert "--secret" in session.sh("true").error["message"]
    assert session.manage("diff").exit == 0


@shares_the_kernel
@pytest.mark.needs_listener
def test_a_refusal_is_reported_once(session):
    session.start()
    assert [item["what"] for item in session.sh("unshare -U true || :").denied] == ["unshare"]
    assert session.sh("true").denied == []


# Harnesses


def test_a_command_starts_where_it_is_told_or_where_its_caller_is(session):
    host = session.host
    host.write("sub/inner/f", "")
    session.start("-w", ".")
    assert output(session.sh("pwd", cwd=host.ws / "sub")) == f"{host.ws}/sub\n"
    assert output(session.sh("pwd; cd sub", cwd=host.top)) == f"{host.ws}\n"
    named = session.sh("pwd", "-C", "sub/inner", cwd=host.ws / "sub")
    assert output(named) == f"{host.ws}/sub/inner\n"
    assert session.output("pwd", "-C", "/tmp") == "/tmp\n"
    assert session.sh("pwd", "-C", "absent").error_code == "usage"


def test_a_one_shot_run_takes_a_working_directory(one_shot):
    host = one_shot.host
    host.write("sub/f", "here\n")
    host.write("show.sh", "cat f\n")
    one_shot.with_options("-w", ".", "-C", "sub").sh("cat f").assert_ok("here\n")
    assert output(agentrun(host, "-w", ".", "-C", "sub", "show.sh")) == "here\n"
    assert output(in_shell(host, "pwd", "-C", "/tmp")) == "/tmp\n"
    assert output(agentrun(host, "-C", "/tmp", "-l", "c", "-c", "int main(){}")) == ""
    missing = one_shot.with_options("-C", "absent").run("true")
    assert missing.error_code == "usage" and "/sandbox/absent" in missing.error["message"]


def test_code_and_files_run_and_leave_nothing(session):
    host = session.host
    host.write("script.sh", "echo host\n")
    (host.top / "outside.sh").write_text("echo outside $1\n")
    session.start("-w", ".").output("echo 'echo session $0' >script.sh; cp script.sh new.sh")
    assert output(session.agentrun("script.sh")) == "session script.sh\n"
    assert output(session.agentrun("new.sh")) == "session new.sh\n"
    assert output(session.agentrun("../outside.sh", "x")) == "outside x\n"
    assert session.agentrun("--locked", "../outside.sh").error_code == "locked"
    compiled = session.agentrun("-l", "c", "-c", 'int main() { return 7; }')
    assert (compiled.exit, compiled.files) == (7, [])
    assert session.output("ls /run | grep code || :") == ""


def test_the_callers_own_descriptors_can_be_named(session):
    session.start()
    script = f"agentrun -s {session.name} -f raw --stdin <(echo in) --result /dev/fd/7 -- cat 7>r"
    assert session.host.sh(script) == "in\n"
    assert session.host.result("r").status == "ok"


def test_the_shell_wrapper_stands_in_for_bash(session):
    host = session.host
    host.write("sub/f", "")
    session.start("-w", ".")
    wrapper = helper("agentrun-shell"), "-c", "echo ${PWD##*/}; id -un >&2; exit 5"
    assert host.command(*wrapper).exit == 125
    host.env["AGENTRUN_SESSION"] = session.name
    run = host.command(*wrapper, cwd=host.ws / "sub")
    assert (run.exit, run.printed, run.complained) == (5, "sub\n", "sandbox\n")


def test_a_shell_inside_finds_the_callers_toolchain(session):
    host = session.host
    tools = host.top / "tools/python/bin"
    tools.mkdir(parents=True)
    (tools / "python3").write_text("#!/bin/sh\necho the callers own\n")
    (tools / "python3").chmod(0o755)
    (tools.parent / "pyvenv.cfg").touch()
    plain = host.env["PATH"]
    host.env["PATH"] = f"{tools}:{plain}"
    session.start()
    host.env["PATH"] = plain
    for _ in range(2):
        session.agentrun("--", "bash", "-c", "python3 -V").assert_ok("the callers own\n")
        session.manage("stop")
