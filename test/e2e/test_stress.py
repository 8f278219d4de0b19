"""Seeded faults and load. `./dev stress` runs the long versions."""

import collections
import ctypes
import fcntl
import itertools
import os
import platform
import random
import re
import signal
import time
from pathlib import Path

import processes
import pytest
from host import IS_EMULATED, setting

IS_LONG = bool(setting("STRESS"))


def rounds(quick, thorough):
    if IS_LONG:
        return thorough
    return quick // 4 if IS_EMULATED else quick


def is_orphaned(cgroup):
    """A live supervisor holds a lock on each of its cgroups."""
    try:
        folder = os.open(cgroup, os.O_RDONLY)
    except (FileNotFoundError, PermissionError):
        return False
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.fstat(folder).st_uid == os.getuid()
    except BlockingIOError:
        return False
    finally:
        os.close(folder)


def orphaned_cgroups():
    return {
        os.path.join(parent, name)
        for parent, names, _ in os.walk("/sys/fs/cgroup")
        for name in names
        if re.fullmatch("agentrun-[0-9a-f]{32}", name) and is_orphaned(os.path.join(parent, name))
    }


def assert_no_cgroup_outlasts_the_next_run(agentrun):
    """Another test's run may be between its mkdir and its lock, so only a lasting one counts."""
    before = orphaned_cgroups()
    agentrun.run("true").assert_ok()
    assert not before & orphaned_cgroups()


def test_sigkill_at_any_instant_leaves_nothing(host, agentrun, marker):
    mounts = Path("/proc/self/mountinfo").read_text()
    span = (2 * agentrun.run("true").usage["setup_ms"] + 5) / 1000
    chance = random.Random(1)
    host.env["TMPDIR"] = str(host.ws)
    for _ in range(rounds(100, 1000)):
        process = agentrun.with_options("-t", "90").start("sleep", marker)
        time.sleep(chance.uniform(0, span))
        process.kill()
        assert agentrun.finish(process).exit == -signal.SIGKILL
    marker.wait_until_gone()
    time.sleep(0.5)  # A process gives up its command line before its cgroup.
    assert_no_cgroup_outlasts_the_next_run(agentrun)
    assert Path("/proc/self/mountinfo").read_text() == mounts
    assert os.listdir(host.ws) == []


@pytest.fixture
def subreaper():
    """Makes this process the parent of any process that a run abandons."""
    prctl, set_child_subreaper = ctypes.CDLL(None).prctl, 36
    assert prctl(set_child_subreaper, 1, 0, 0, 0) == 0
    yield
    prctl(set_child_subreaper, 0, 0, 0, 0)


def test_many_runs_sixteen_at_a_time_neither_fail_nor_leak(agentrun, subreaper):
    patient = agentrun.with_options("-t", "2m")
    before = set(processes.descendants(os.getpid()))
    running = collections.deque()
    total = rounds(160, 10000)
    for number in range(total):
        running.append((number, patient.start("echo", number)))
        while len(running) == 16 or (running and number == total - 1):
            oldest, process = running.popleft()
            patient.finish(process).assert_ok(f"{oldest}\n")
    assert set(processes.descendants(os.getpid())) <= before, "a process was left behind"
    assert_no_cgroup_outlasts_the_next_run(agentrun)


# What a program can see of its guards.
SHOW_GUARDS = """
grep -E '^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk)' /proc/self/status
nproc; ls /proc/$$/fd /usr/local/etc; echo /proc/[0-9]*; uname -n
cut -d' ' -f5,6 /proc/self/mountinfo | grep -E '^/(usr |(proc|dev|sandbox|tmp)?( |/))'
df -k --output=size,itotal .; grep -E 'core|open files|pending' /proc/self/limits
cat /proc/sys/user/max_user_namespaces /proc/self/oom_score_adj /proc/cmdline
cut -d' ' -f6 /proc/$$/stat; tail -n +3 /proc/net/dev | grep -c -v -E 'lo:|0:'
cut -d: -f3 /proc/self/cgroup | sort -u; id -u
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="sabotage.c knows only x86-64")
@pytest.mark.parametrize("victim, stride", [("supervisor", 3), ("init", 3), ("userns", 1)])
def test_no_failed_call_lets_the_program_start_unguarded(agentrun, victim, stride):
    capped = agentrun.with_options("-n", "--cpus", "1", "-m", "64M")

    def sabotaged(call):
        process = capped.under("sabotage", victim, call).start("sh", "-c", SHOW_GUARDS)
        return capped.host.finish(process)

    clean = sabotaged(0)
    assert clean.status == "ok" and "Seccomp:\t2" in clean.stdout
    refused = 0
    for call in itertools.count(1, 1 if IS_LONG else stride):
        run = sabotaged(call)
        if "sabotaged call" not in run.complained:
            break
        if not run.json:  # The loader failed before agentrun began, or the result was lost.
            assert run.exit in (125, 127) or call < 100, (call, run)
            continue
        refused += run.status == "error"
        if run.stdout:
            # A supervisor that fails while the program runs ends it, and so cuts its output short.
            seen = clean.stdout[: len(run.stdout)] if run.status == "error" else clean.stdout
            assert run.stdout == seen, (call, run.complained)
            assert run.enforced["landlock"] == clean.enforced["landlock"], (call, run.complained)
    assert refused > 10
