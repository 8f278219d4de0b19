"""Templates: what forked runs share, what they must not, and when there is no template.

test_contract.py checks a forked run's guards, and test_warm.py that it behaves as a cold one.
"""

import contextlib
import os
import signal

import processes
import pytest
from host import HAS_CGROUPS
from runs import agentrun, ask, background, batch, json_lines, wait_for, write
from test_warm import python

pytestmark = pytest.mark.slow
LIBRARY = "--ro", "lib:/mnt/lib", "-e", "PYTHONPATH=/mnt/lib"


def forked(host, requests, modules="", *options):
    runs = batch(host, requests, "-j1", "--preload", f"python:{modules}".rstrip(":"), *options)
    assert all(run.audit["forked"] for run in runs), runs
    return runs


def templates_of(server):
    """The interpreters that keep a capability."""
    found = []
    for pid in processes.descendants(server.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = processes.status(pid)
            if status["Name"] == "python3" and int(status["CapPrm"], 16):
                found.append(pid)
    return found


def test_modules_are_imported_once_and_no_run_reaches_another(host):
    write(host.ws, {"lib/once.py": "import os\nTOKEN, seen = os.urandom(8).hex(), []\n"})
    request = python("""
        import once, os, sys
        print(once.TOKEN, once.seen, os.listdir('/tmp'), os.environ.get('LEFT'), os.umask(0))
        once.seen.append(1); open('/tmp/left', 'w'); os.environ['LEFT'] = '1'
        """)
    outputs = {run.stdout for run in forked(host, [request] * 4, "once", *LIBRARY)}
    assert len(outputs) == 1 and outputs.pop().endswith(" [] [] None 18\n")
    control = batch(host, [request] * 2, *LIBRARY)
    assert control[0].stdout != control[1].stdout


def test_each_run_has_seeds_of_its_own_and_shares_the_hash_seed(host):
    write(host.ws, {"lib/used.py": "import ssl\nssl.RAND_bytes(1)\n"})
    request = python("""
        import multiprocessing, numpy, random, ssl, tempfile, uuid
        print(hash('a'), random.random(), numpy.random.rand(), ssl.RAND_bytes(8).hex(),
              tempfile.mktemp(), uuid.uuid4(), multiprocessing.current_process().authkey.hex())
        """)
    modules = "multiprocessing,numpy.random,random,used,tempfile,uuid"
    runs = forked(host, [request] * 3, modules, *LIBRARY)
    columns = zip(*(run.stdout.split() for run in runs), strict=True)
    assert [len(set(column)) for column in columns] == [1, 3, 3, 3, 3, 3, 3]


def test_a_run_cannot_signal_or_see_the_template(host):
    hostile = python("""
        import os, signal
        print([name for name in os.listdir('/proc') if name.isdigit()] == [str(os.getpid())])
        try: os.kill(-1, signal.SIGKILL)
        except OSError: pass
        os.kill(0, signal.SIGKILL)
        """)
    runs = forked(host, [hostile, python("print(1)"), python("print(1)")])
    assert sorted(run.stdout for run in runs) == ["1\n", "1\n", "True\n"]


def test_each_run_has_namespaces_and_a_user_of_its_own(host, marker):
    request = python(f"import os; os.execvp('sleep', ['sleep', '{marker}'])")
    with background(host, "agentrun", "batch", "-j2", "--preload", "python") as server:
        server.stdin.write(json_lines(request, request))
        server.stdin.flush()
        wait_for(lambda: len(marker.processes()) == 2, "both runs")
        pids = [*marker.processes(), templates_of(server)[0]]
        for kind in "user", "mnt", "pid", "net", "ipc", "uts", "cgroup":
            assert len({os.readlink(f"/proc/{pid}/ns/{kind}") for pid in pids}) == 3, kind
        users = {processes.status(pid)["Uid"] for pid in pids}
        assert len(users) == (3 if os.geteuid() == 0 else 1)
        if HAS_CGROUPS:
            assert len({open(f"/proc/{pid}/cgroup").read() for pid in pids}) == 3


def test_the_template_never_holds_a_requests_bytes(host, marker):
    request = python("print(input())  # canary-code", stdin="canary-input", request_id="canary-id")
    waiting = python(f"import os; os.system('sleep {marker}')  # canary-code")
    with background(host, "agentrun", "batch", "--preload", "python") as server:
        assert ask(server, request).stdout == "canary-input\n"
        server.stdin.write(json_lines(waiting))
        server.stdin.flush()
        program = processes.parent(processes.parent(marker.wait_for_sleeper()))
        assert processes.memory_holds(program, marker.word.encode())
        assert templates_of(server)
        for pid in templates_of(server):
            assert not processes.memory_holds(pid, b"canary-")
            assert not processes.memory_holds(pid, marker.word.encode())


def test_a_module_cannot_come_from_the_workspace_or_reach_the_network(host):
    write(host.ws, {"w/mine.py": "", "lib/links.py": "import socket\nALL = socket.if_nameindex()"})
    refused = agentrun(host, "batch", "-w", "w", "--preload", "python:mine")
    assert refused.exit == 125 and "No module named 'mine'" in refused.complained
    request = python("import links, socket; print(len(links.ALL), len(socket.if_nameindex()))")
    (run,) = forked(host, [request], "links", *LIBRARY, "--allow-net", "a.test")
    inside_template, inside_run = map(int, run.stdout.split())
    assert inside_run == inside_template + 1


@pytest.mark.parametrize("code, cause", [
    ("import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()",
     "started threads"),
    ("import mmap\nkept = mmap.mmap(-1, 4096)", "shared memory"),
    ("import subprocess\nkept = subprocess.Popen(['sleep', '99'])", "started processes"),
    ("kept = open('/etc/passwd')", "keep files open"),
], ids=["thread", "mapping", "process", "file"])
def test_a_template_with_state_that_runs_would_share_is_refused(host, code, cause):
    write(host.ws, {"lib/odd.py": code, "in": json_lines(python("import odd"))})
    run = agentrun(host, "batch", *LIBRARY, "--preload", "python:odd", "in")
    assert (run.status, run.audit["forked"], run.audit["preload"]) == ("ok", False, ["odd"])
    assert "requests are not forked" in run.complained and cause in run.complained


def test_a_child_that_keeps_a_privilege_never_gets_its_program(host):
    sabotage = """
import gc
for each in gc.get_objects():
    if getattr(each, '__name__', '') == 'drop_privileges':
        each.__code__ = (lambda: None).__code__
"""
    write(host.ws, {"lib/sabotage.py": sabotage, "in": json_lines(python("print('ran')"))})
    run = agentrun(host, "batch", *LIBRARY, "--preload", "python:sabotage", "in")
    assert run.exit == 125 and "not confined" in run.complained and "ran" not in run.printed


def test_other_requests_run_cold_and_any_caps_can_be_forked(host):
    runs = batch(host, [
        {"language": "sh", "code": ":"},
        python("", env={"A": "1"}),
        python("", memory="12M", pids=1, cpu_time=1, net_max=1),
        python("import os; os.fork()", pids=1),
        python("while 1: pass", cpu_time="100ms"),
    ], "-j1", "--preload", "python")
    assert [run.audit["forked"] for run in runs] == [False, False, True, True, True]
    assert [run.status for run in runs] == ["ok", "ok", "ok", "failed", "cpu_limit"]


def test_a_policys_own_filter_holds_and_is_recorded(host):
    write(host.ws, {"p.json": {"syscalls": {"deny": ["mkdir", "mkdirat"]}}})
    (run,) = forked(host, [python("import os; os.mkdir('d')")], "", "-p", "p.json")
    assert "PermissionError" in run.stderr and run.denied[0]["what"].startswith("mkdir")


def test_a_template_that_dies_is_replaced(host):
    with background(host, "agentrun", "batch", "--preload", "python") as server:
        assert ask(server, python("")).audit["forked"]
        old = templates_of(server)
        os.kill(min(old), signal.SIGKILL)
        wait_for(lambda: not any(map(processes.is_running, old)), "the old one to end")
        wait_for(lambda: ask(server, python("")).audit["forked"], "a forked run")
        ask(server, python("print(1)")).assert_ok("1\n")


def test_a_replaced_library_is_not_served_from_the_template(host):
    write(host.ws, {"lib/lib.py": "V = 1"})
    request = python("import lib; print(lib.V)")
    with background(host, "agentrun", "batch", *LIBRARY, "--preload", "python:lib") as server:
        ask(server, request).assert_ok("1\n")
        host.sh("mv lib old; mkdir lib; echo V = 2 >lib/lib.py")
        ask(server, request).assert_ok("2\n")


def test_a_template_serves_another_root(host):
    if os.geteuid() != 0:
        pytest.skip("only root can make a root file system out of the host's in no time")
    write(host.ws, {"in": json_lines(python("print(open('/own').read())")), "own": "image"})
    host.sh("mkdir root layer")
    script = """mount -t tmpfs tmpfs layer; cp own layer
        mount -t overlay -o lowerdir=layer:/ overlay root; agentrun batch --rootfs ./root $0 in"""
    run = host.command("unshare", "-m", "sh", "-ec", script, "--preload=python:json")
    assert (run.stdout, run.audit["forked"]) == ("image\n", True)


def test_a_folder_of_the_path_that_the_request_makes_is_searched(host):
    request = {**python("import m"), "files": {"src/m.py": ""}}
    (run,) = forked(host, [request], "", "-e", "PYTHONPATH=/sandbox/src")
    assert run.status == "ok", run


def test_a_new_file_in_a_mount_does_not_end_forking(host):
    write(host.ws, {"lib/old.py": ""})
    with background(host, "agentrun", "batch", "--preload", "python:old", *LIBRARY) as server:
        assert ask(server, python("import old")).audit["forked"]
        write(host.ws, {"lib/new.py": ""})
        run = ask(server, python("import new"))
        assert run.status == "ok" and run.audit["forked"], run
