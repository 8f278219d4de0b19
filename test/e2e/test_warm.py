"""Warm sandboxes: each must give what a cold one does."""

import signal
import textwrap

import pytest
from network import world
from runs import (
    TRUE,
    ask,
    background,
    background_sh,
    batch,
    json_lines,
    read_json_lines,
    tool_call,
    write,
)
from sleepers import Marker

__all__ = ["world"]
slow = pytest.mark.slow


def python(code, **more):
    return {"language": "python", "code": textwrap.dedent(code).lstrip(), **more}


def view(run):
    """The parts of a result that do not depend on how its sandbox started."""
    keys = "status", "exit_code", "signal", "phase", "stdout", "stderr", "denied", "error"
    return {
        **{key: run.json[key] for key in keys},
        **{key: run.audit[key] for key in ("limits", "env", "sha256")},
        "files": [file for file in run.files if not file["path"].endswith("pyc")],
    }


def warm_like_cold(host, requests, *options):
    """The results with a pool of warm sandboxes, which must equal those without one."""
    cold = batch(host, requests, "-j1")
    warm = batch(host, requests, "-j1", "--warm", len(requests), *options)
    assert not any(run.audit["warm"] for run in cold)
    assert [view(run) for run in warm] == [view(run) for run in cold]
    return warm


def test_a_warm_sandbox_takes_its_requests_caps_files_and_command(host):
    look = "cat a/b -; echo $X; stat -c %u%a a a/b; ls /proc/$$/fd; echo >c"
    caps = (
        "head -c 99999 /dev/zero >a; grep MemT /proc/meminfo; ulimit -t; "
        "cat /sys/fs/cgroup/memory.max; echo >/proc/meminfo"
    )
    runs = warm_like_cold(host, [
        {"argv": ["sh", "-c", look], "files": {"a/b": "1"}, "stdin": "2", "env": {"X": "3"}},
        {"language": "sh", "code": caps, "disk": "8K", "memory": "64M", "cpu_time": 9},
        {"argv": ["dd", "bs=300M", "count=9", "if=/dev/zero", "of=/dev/null"], "memory": "32M"},
        {"argv": ["sh", "-c", "sleep 9 & sleep 9 & sleep 9 & sleep 9"], "pids": 3},
        {"argv": ["no-such-command"]},
    ])
    assert [run.audit["warm"] for run in runs] == [True] * 5
    assert runs[0].stdout.startswith("123\n")


PROGRAMS = {  # each with the status that it must end in
    "surroundings": ("failed", python("""
        import pandas, sys, os, __main__
        print(__name__, __file__, sys.argv, sys.path, os.environ, list(vars(__main__)),
              os.listdir('/proc/self/fd'), sys.modules.get('sitecustomize'), input())
        pandas.DataFrame()['x']
        """, stdin="hi")),
    "syntax error": ("failed", python("def f(:")),
    "exit with a message": ("failed", python("import sys; sys.exit('bye')")),
    "abort": ("signaled", python("import os; os.abort()")),
    "interrupt": ("signaled", python("raise KeyboardInterrupt")),
    "order of shutdown": ("ok", python("""
        import atexit, threading, time, pandas
        class A:
            def __del__(self): print('del')
        a = A(); a.a = a; f = open('unclosed', 'w'); f.write('x'); pandas.kept = lambda: f
        atexit.register(print, 'exit'); threading.Timer(.1, print, ['late']).start()
        """)),
    "unclosed file": ("ok", python("def g(): pass\nf = open('unclosed', 'w'); f.write('x')")),
    "file behind typing's cache": ("ok", python("""
        from typing import Optional
        class N:
            def __init__(s): s.f = open('o', 'w')
        def g(n: Optional[N]): n.f.write('x')
        n = N(); g(n)
        """)),
    "file in a module": ("ok", python("import json; json.f = open('o', 'w'); json.f.write('x')")),
    "own module on the path": ("ok", python(
        "import sys; sys.path.insert(0, 'src'); import secrets; print(secrets.KEY)",
        files={"src/secrets.py": "KEY = 1"})),
    "multiprocessing": ("ok", python("""
        import multiprocessing as m
        if __name__ == '__main__':
            print(m.get_context('spawn').Pool(1).map(abs, [-1]))
        """)),
    "own module beside it": ("ok", python(
        "import json, os, sys; print(json.mine, os.environ, sys.orig_argv)",
        files={"json.py": "mine = 1"})),
    "output cap": ("ok", python("print('x' * 999)", max_output=100)),
    "memory cap": ("memory_limit", python("x = b'x' * 2**29\nwhile 1: pass", memory="256M")),
}
ENDINGS = {  # A forked Python takes a shorter way out.
    "exit with a status": ("failed", python("import sys; sys.exit(3)")),
    "exit after tidying": ("failed", python("globals().clear(); raise SystemExit(4)")),
    "caught exit": ("ok", python("try: exit(3)\nexcept SystemExit: pass")),
    "exit in a hook": ("failed", python("import sys; sys.excepthook = lambda *_: exit(5); 1/0")),
    "exit after a console's error": ("failed", python(
        "import code; code.InteractiveInterpreter().runsource('1/0'); exit(6)")),
    "failure in a function": ("failed", python("""
        class A:
            def __del__(self): print('del')
        def f(a):
            try: assert 0, 'no'
            finally: print('finally')
        f(A())
        """)),
    "failure at exit": ("ok", python("import atexit; atexit.register(int, 'x')")),
    "closed output": ("ok", python("import sys; print(1); sys.stdout.close()")),
    "output that cannot be flushed": ("failed", python(
        "import sys; sys.stdout = open('/dev/full', 'w'); print(1)")),
    "C's buffers": ("ok", python("import ctypes; ctypes.CDLL(None).puts(b'from C')")),
    "daemon thread": ("ok", python("""
        import threading, time
        threading.Thread(target=time.sleep, args=[99], daemon=True).start()
        """)),
    "own stack": ("ok", python(
        "import sys, traceback; traceback.print_stack(); print(sys.getprofile(), sys.gettrace())")),
    "pool of forks": ("ok", python("import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))")),
    "linear algebra": ("ok", python("import numpy as n; print((n.eye(300) @ n.eye(300)).sum())")),
    "own session": ("ok", python("import os; os.setsid(); print(os.getppid())")),
}


@slow
@pytest.mark.parametrize("forks", [True, False], ids=["forked", "unshared"])
def test_preloaded_python_behaves_as_cold(host, forks):
    programs = {**PROGRAMS, **ENDINGS} if forks else PROGRAMS
    statuses, requests = zip(*programs.values(), strict=True)
    cold = batch(host, requests, "-j1")
    assert [run.status for run in cold] == list(statuses)
    way = () if forks else ("--no-fork", "--warm", len(requests))
    preloaded = batch(host, requests, "-j1", "--preload", "python:pandas", *way)
    for name, one, other in zip(programs, preloaded, cold, strict=True):
        assert view(one) == view(other), name
        assert (one.audit["preload"], one.audit["forked"]) == (["pandas"], forks), name


@slow
def test_what_the_pool_cannot_serve_runs_cold_and_leaves_it_unused(host):
    runs = warm_like_cold(host, [
        {"language": "sh", "code": "echo 1"},
        python("print(hash('a'))", env={"PYTHONHASHSEED": 1}),
        python("print(1)", memory="16M"),
        python("print(1)", net_max=1),
        {},
        python("print(1)"),
    ], "--preload", "python:json", "--no-fork")
    assert [run.audit["warm"] for run in runs] == [False] * 5 + [True]


@slow
def test_each_has_imported_and_has_seeds_and_files_of_its_own(host):
    request = python("""
        import sys, os; print('decimal' in sys.modules, os.listdir('/tmp'))
        import random; print(random.random()); print(hash('a'))
        open('/tmp/a', 'w')
        """)
    preloads = "--preload", "python:random", "--preload", "py:decimal", "--no-fork"
    runs = batch(host, [request] * 3, "-j1", "--warm", "3", *preloads)
    starts, numbers, hashes = zip(*(run.stdout.splitlines() for run in runs), strict=True)
    assert set(starts) == {"True []"}
    assert len(set(numbers)) == len(set(hashes)) == 3
    assert [run.audit["preload"] for run in runs] == [["random", "decimal"]] * 3


@slow
def test_the_clock_and_the_cpu_count_start_when_the_code_arrives(host):
    write(host.ws, {"lib/slow.py": "import time\nwhile time.process_time() < 1.2: pass\n"})
    requests = [
        python("import slow", timeout="1s", cpu_time="1s"),
        python("import time; time.sleep(9)", timeout="200ms"),
    ]
    library = "--ro", "lib:/mnt/lib", "-e", "PYTHONPATH=/mnt/lib"
    runs = batch(host, requests, "-j1", *library, "--warm", "2", "--preload", "python:slow")
    assert [run.status for run in runs] == ["ok", "timeout"]
    assert all(run.audit["warm"] and run.usage["cpu_ms"] < 1000 for run in runs), runs


@slow
def test_files_are_as_they_are_when_the_request_comes(host):
    request = {"argv": ["sh", "-c", "cat a /mnt/b; ls -A; echo made >c"]}
    write(host.ws, {"w/a": "1\n", "b": "1\n"})
    with background_sh(host, "agentrun batch --warm 3 -w w --apply --ro b:/mnt/b") as server:
        first = ask(server, request)  # The whole pool is up by the first answer.
        host.sh("echo 2 >w/a; echo secret >w/.env")
        second = ask(server, request)
        host.sh("echo 2 >b2; mv b2 b")
        third = ask(server, request)
        assert host.finish(server).exit == 0
    assert first.stdout == "1\n1\na\n" and first.audit["warm"]
    assert second.stdout == "2\n1\na\nc\n" and second.audit["warm"]
    assert third.stdout == "2\n2\na\nc\n"


@slow
@pytest.mark.parametrize("words, cause", [
    ("batch --preload python:nope", "No module named 'nope'"),
    ("mcp --preload python:this", "printed"),
    ("batch -j1 -m 20M --preload python:pandas", "raise --memory"),
    ("batch --no-fork", "without --preload"),
])
def test_a_preload_that_fails_or_prints_stops_the_server(host, words, cause):
    run = host.try_sh(f"agentrun {words}")
    assert run.exit == 125 and cause in run.complained, run


@slow
def test_options_that_rule_out_a_pool_make_requests_run_cold(host):
    write(host.ws, {"in": json_lines(TRUE), "d/f": ""})
    run = host.try_sh("agentrun batch --warm 1 --ro d:d <in")
    assert run.audit["warm"] is False and "requests run cold: " in run.complained


@slow
@pytest.mark.parametrize("fatal", [signal.SIGKILL, signal.SIGTERM])
def test_none_outlives_its_server(host, fatal):
    marker = Marker()
    options = "--warm", "2", "--preload", "python:json", "--tenant", marker
    with background(host, "agentrun", "batch", *options) as server:
        assert ask(server, {}).error_code == "usage"
        assert len(marker.processes()) >= 3, "the server, and at least one for each sandbox"
        server.send_signal(fatal)
        server.wait()
        marker.wait_until_gone()


@slow
def test_a_warm_sandbox_serves_mcp_and_is_logged_as_warm(host):
    write(host.ws, {"in": tool_call(5, "run_code", language="python", code="print(6*7)")})
    (reply,) = read_json_lines(host.sh("agentrun mcp --preload python:json --audit-log log <in"))
    assert reply["result"]["content"][0]["text"].splitlines()[2] == "42"
    host.sh("agentrun verify log")
    start, end = read_json_lines((host.ws / "log").read_text())
    assert (start["audit"]["warm"], start["audit"]["request_id"]) == (True, "5")
    assert (end["result"]["audit"]["warm"], end["result"]["audit"]["request_id"]) == (True, "5")


@slow
def test_a_warm_sandbox_keeps_its_network_and_its_secrets(world):
    world.env["T"] = "canary-token"
    request = python("""
        import os, urllib.request as u
        u.urlopen(u.Request('https://a.test/', headers={'Authorization': os.environ['T']}))
        """)
    grants = "--allow-net", "a.test", "--secret", "T@a.test", "--ca-file", world.ca_file
    (run,) = batch(world, [request], *grants, "--preload", "python:ssl")
    assert run.status == "ok" and run.audit["warm"] and run.audit["egress"][0]["host"] == "a.test"
    assert "canary-token" in world.log()
