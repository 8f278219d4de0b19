"""Small inputs that break other sandboxes."""

import os

import pytest
from host import IS_EMULATED, sha256

TAKE_256M = "dd if=/dev/zero of=/dev/null bs=256M count=20"
OPEN_BY_NAME = "echo a >/dev/stdout; echo b >/dev/stderr; cat /dev/stdin"


@pytest.mark.slow
def test_python_has_pools_ptys_users_and_localhost(agentrun):
    run = agentrun.python("""
import multiprocessing, os, pwd, socket
with multiprocessing.Pool() as pool:
    print(pool.map(abs, [-1, -2]))
os.openpty()
print(pwd.getpwuid(os.getuid()).pw_name)
server = socket.create_server(('localhost', 80))
socket.create_connection(('localhost', 80)).send(b'hi')
print(server.accept()[0].recv(2))
""")
    run.assert_ok("[1, 2]\nsandbox\nb'hi'\n")
    assert run.denied == []


@pytest.mark.slow
def test_asyncio_hears_from_its_threads(agentrun):
    code = "import asyncio, time; asyncio.run(asyncio.to_thread(time.sleep, .3)); print('back')"
    agentrun.python(code).assert_ok("back\n")


def test_the_locale_is_utf8(agentrun):
    agentrun.sh(r"printf 'na\303\257ve' | wc -m").assert_ok("5\n")


def test_the_streams_open_by_name(agentrun):
    run = agentrun.in_shell('echo c | "$@"').run("sh", "-c", OPEN_BY_NAME)
    assert (run.stdout, run.stderr) == ("a\nc\n", "b\n")


@pytest.mark.slow
def test_the_streams_open_by_name_when_node_gives_sockets(agentrun):
    spawn = """
        const [program, ...words] = process.argv.slice(1);
        const {execFileSync} = require('child_process');
        process.stdout.write(execFileSync(program, words, {input: 'c\\n'}));"""
    run = agentrun.under("node", "-e", spawn).run("sh", "-c", OPEN_BY_NAME)
    assert (run.stdout, run.stderr) == ("a\nc\n", "b\n")


def test_home_is_writable_and_not_the_callers(host, agentrun):
    host.env["HOME"] = str(host.ws)
    agentrun.sh("mkdir -p ~/.cache/x && ls ~/.cache").assert_ok("x\n")
    assert not (host.ws / ".cache").exists()


THREADS_FOR_EACH_CPU = """
import os, threading
count = os.cpu_count()
gate = threading.Barrier(3 * count + 1)
for _ in range(3 * count):
    threading.Thread(target=gate.wait, daemon=True).start()
gate.wait()
print(count)
"""


@pytest.mark.slow
def test_three_threads_for_each_visible_cpu_fit_the_default_caps(agentrun):
    run = agentrun.python(THREADS_FOR_EACH_CPU)
    run.assert_ok(f"{min(2, len(os.sched_getaffinity(0)))}\n")


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the control needs a second CPU")
def test_threads_fit_because_fewer_cpus_are_visible(agentrun):
    few_tasks = agentrun.with_options("--pids", "4")
    few_tasks.with_options("--cpus", "1").python(THREADS_FOR_EACH_CPU).assert_ok("1\n")
    control = few_tasks.with_options("--cpus", "2").python(THREADS_FOR_EACH_CPU)
    assert "can't start new thread" in control.stderr


@pytest.mark.parametrize(
    "language, code",
    [
        ("sh", "kill -TERM $$; echo alive"),
        pytest.param(
            "python", "import os; os.kill(os.getpid(), 15); print('alive')", marks=pytest.mark.slow
        ),
    ],
)
def test_a_signal_to_itself_ends_the_program(agentrun, language, code):
    run = agentrun.run(language=language, code=code)
    assert (run.status, run.signal, run.exit, run.stdout) == ("signaled", "SIGTERM", 143, "")


def test_four_endings_that_look_alike_are_told_apart(agentrun):
    memory = agentrun.with_options("-m", "64M").sh(f"exec {TAKE_256M}")
    assert (memory.status, memory.exit) == ("memory_limit", 124)

    exited = agentrun.sh("exit 137")
    assert (exited.status, exited.exit, exited.exit_code) == ("failed", 137, 137)

    killed = agentrun.sh("kill -KILL $$")
    assert (killed.status, killed.exit, killed.exit_code) == ("signaled", 137, None)
    assert killed.limits_hit == []

    late = agentrun.with_options("-t", "1").run("sleep", "9")
    assert (late.status, late.exit, late.signal) == ("timeout", 124, None)
    assert late.usage["wall_ms"] >= 1000


def test_a_childs_memory_kill_is_never_silent(agentrun):
    run = agentrun.with_options("-m", "64M").sh(f"{TAKE_256M}; exit 0")
    assert (run.status, run.limits_hit) == ("memory_limit", ["memory"])


def test_what_the_program_says_is_no_evidence(agentrun):
    run = agentrun.sh("echo 'sandbox: permission denied' >&2; echo Killed >&2; exit 1")
    assert (run.status, run.denied, run.hints) == ("failed", [], [])


def test_a_daemon_neither_delays_the_result_nor_survives(agentrun, marker):
    agentrun.sh(f"setsid sleep {marker} & echo started").assert_ok("started\n")
    assert not marker.processes()


PRINT_THEN_SLEEP = {
    "python": "import time; print('step 1'); time.sleep(99)",
    "perl": r"print qq(step 1\n); sleep 99",
    "ruby": "puts 'step 1'; sleep 99",
    "c": '#include <stdio.h>\n#include <unistd.h>\nint main() { puts("step 1"); sleep(99); }',
}


@pytest.mark.slow
@pytest.mark.parametrize("language", PRINT_THEN_SLEEP)
def test_output_before_a_timeout_is_kept(agentrun, language):
    hurried = agentrun.with_options("-t", "40" if IS_EMULATED else "4")
    run = hurried.run(language=language, code=PRINT_THEN_SLEEP[language])
    assert (run.status, run.stdout) == ("timeout", "step 1\n")


def test_a_large_input_neither_deadlocks_nor_fails(agentrun):
    fed = agentrun.in_shell('head -c 5000000 /dev/zero | "$@"')
    copied = fed.run("cat")
    assert (copied.status, copied.output["stdout"]["bytes"]) == ("ok", 5000000)
    assert copied.audit["sha256"]["stdin"] == copied.audit["sha256"]["stdout"]
    unread = fed.run("true")
    unread.assert_ok()
    assert unread.audit["sha256"]["stdin"] == sha256("")


def test_an_open_input_does_not_hold_the_result_back(agentrun):
    agentrun.in_shell('mkfifo never; exec 3<>never; "$@" <never').run("true").assert_ok()


@pytest.mark.parametrize("feed", ["seq 3 | {}", "seq 3 >lines; {} <lines"])
def test_a_loops_input_is_left_alone(host, feed):
    loop = "while read n; do agentrun -f raw -- echo $n; done"
    assert host.sh(feed.format(loop)) == "1\n2\n3\n"


def test_awkward_bytes_make_valid_json(agentrun):
    run = agentrun.run("printf", r'L\000R\033"\\')
    assert r'"stdout":"L\u0000R\u001b\"\\",' in run.printed
    assert run.output["stdout"] == {"bytes": 6, "dropped": 0, "cut_at": None, "lossy": False}


def test_long_output_keeps_its_head_and_its_tail(agentrun):
    run = agentrun.with_options("--max-output", "4K").sh("seq 200000; echo LAST; exit 3")
    assert (run.status, run.exit, run.limits_hit) == ("failed", 3, ["output"])
    assert run.stdout.startswith("1\n2\n") and run.stdout.endswith("\nLAST\n")
    assert run.stdout[2048:].startswith("\n[agentrun: 1284804 bytes dropped]\n")
    counts = {"bytes": 1288900, "dropped": 1284804, "cut_at": 2048, "lossy": False}
    assert run.output["stdout"] == counts


SAVED_FILES = {
    "mark.sh": "\ufeffecho hi\n",
    "crlf.sh": "if true; then\r\necho hi\r\nfi\r\n",
    "both": "\ufeff#!/bin/sh\r\necho hi\r\n",
    "cr.sh": "#!/bin/sh\recho hi\r",
    "My Script.SH": "echo hi",
    "-x.sh": "echo hi",
    "My Script.PY": "\ufeffprint('hi')\r\n",
}


@pytest.mark.parametrize("name", SAVED_FILES)
def test_a_file_runs_however_it_was_saved(host, name):
    run = host.command("agentrun", host.write(name, SAVED_FILES[name]))
    run.assert_ok("hi\n")
    assert run.files == []


def test_a_file_in_utf16_is_refused_by_name(host):
    (host.ws / "wide.sh").write_bytes(b"\xff\xfee\0c\0")
    assert "UTF-16" in host.command("agentrun", "wide.sh").error["message"]
