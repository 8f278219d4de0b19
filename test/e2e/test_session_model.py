"""Random edits on both sides of a session, with its supervisor killed at random moments.

Whatever happens, no version that one side still holds is lost to the other's, a path that only the
host changed reaches the session, and settling the conflicts leaves the two sides the same.
"""

import contextlib
import os
import random
import signal
import threading
import time

import processes
import pytest
from host import setting, snapshot
from runs import wait_for
from session import Session

IS_LONG = bool(setting("STRESS"))
NAMES = "abc"


class Edits:
    """Each write has a token of its own, so that it can be followed."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def path(self):
        return "/".join(self.random.choices(NAMES, k=self.random.choice([1, 1, 2, 2, 3])))

    def one(self):
        self.count += 1
        path, other = self.path(), self.path()
        parents = f"mkdir -p $(dirname {path})"
        write = f"{parents}; test -L {path} || echo token{self.count} >{path}"
        return self.random.choice([
            write, write, write, f"mkdir -p {path}", f"rm -rf {path}", f"mv -T {other} {path}",
            f"test -f {path} && chmod {self.random.choice([644, 755])} {path}",
            f"test -f {path} && touch {path}", f"{parents}; ln -sT nowhere{self.count} {path}",
        ])

    def script(self):
        count = self.random.randint(1, 3)
        return "".join(f"{{ {self.one()}; }} 2>&-\n" for _ in range(count)) + ":"


def files(tree):
    return {path: entry for path, entry in tree.items() if not entry[0].startswith("d")}


@contextlib.contextmanager
def stopped(session):
    session.manage("stop")
    yield


@contextlib.contextmanager
def paused(session):
    """The supervisor then meets all of the host's edits at once, and not one by one."""
    supervisor = session.supervisor
    os.kill(supervisor, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(supervisor, signal.SIGCONT)


def assert_three_way(base, host, copy, session):
    """`host` and `copy` are the files that each side had before they met."""
    assert files(snapshot(session.host.ws)) == host
    now = files(snapshot(session.copy))
    conflicts = session.sh("true").conflicts
    for path in {*base, *host, *copy, *now}:
        if copy.get(path) != base.get(path):
            assert now.get(path) == copy.get(path), f"the session's {path} was lost"
        elif now.get(path) != host.get(path):
            assert path in conflicts, f"the host's {path} did not arrive"


@pytest.mark.parametrize("seed", range(400 if IS_LONG else 8))
def test_edits_on_both_sides_meet(host, seed, record_property):
    edits = Edits(seed)
    host.sh("\n".join(edits.script() for _ in range(4)).replace("2>&-", "2>&- || :"))
    session = Session(host).start("-w", ".")
    for _ in range(8):
        base = files(snapshot(host.ws))
        session.sh(edits.script())
        with stopped(session) if edits.random.random() < 0.25 else paused(session):
            host.try_sh(edits.script())
            sides = files(snapshot(host.ws)), files(snapshot(session.copy))
        conflicts = session.sh("true").conflicts
        assert_three_way(base, *sides, session)

        if conflicts and edits.random.random() < 0.5:
            assert session.manage("revert", ".").conflicts == []
            assert files(snapshot(host.ws)) == sides[0]
        else:
            kept = files(snapshot(session.copy))
            run = session.manage("apply", "--trust", "*", *(["--force", "."] if conflicts else []))
            assert run.exit == 0 and files(snapshot(host.ws)) == kept, run
        assert snapshot(host.ws) == snapshot(session.copy)
        assert session.manage("diff", "--json").files == []
        record_property("rounds of edits on both sides", 1)
        record_property("of them with conflicts", bool(conflicts))


def kill_soon(pid, delay):
    timer = threading.Timer(delay, os.kill, (pid, signal.SIGKILL))
    timer.start()
    return timer


@pytest.mark.parametrize("options", [(), ("--apply",)], ids=["kept", "applied"])
def test_a_killed_supervisor_loses_no_file_and_leaves_no_process(
    host, marker, options, record_property
):
    """Each side writes only paths of its own, and the host rewrites some in place."""
    dice = random.Random(1)
    session = Session(host).start("-w", ".", *options)
    wanted = {}
    for number in range(100 if IS_LONG else 6):
        began = time.monotonic()
        session.output(f"sleep {marker} &")
        for name in (f"host/{number}", *(f"host/same{i}" for i in range(5))):
            wanted[name] = f"{number}\n" * dice.choice([1, 30000])
            host.write(name, wanted[name])
        supervisor, init = session.supervisor, session.init
        timer = kill_soon(supervisor, dice.uniform(0, min(time.monotonic() - began, 0.08)))
        mine = [f"{number}-{i}" for i in range(5)]
        session.sh(f"for f in {' '.join(mine)}; do echo $f >/tmp/f && cp /tmp/f $f; done")
        timer.join()
        wait_for(lambda: not processes.is_running(init), "init to die")  # noqa: B023
        marker.wait_until_gone()
        wanted |= {name: text for name, text in host.files(session.copy).items() if name in mine}
        record_property("supervisors killed", 1)

    assert session.sh("true").conflicts == []
    assert session.manage("apply").exit == 0
    assert host.files() == host.files(session.copy) == wanted


def test_many_commands_leave_memory_and_descriptors_flat(host):
    session = Session(host).start("-w", ".", "--apply", "--no-undo")
    each = f"agentrun -s {session.name} -n -l sh -c 'rm -f f*; echo $$ >f$$; sleep 0 &' >/dev/null"

    def after(count):
        host.sh(f"for i in $(seq {count}); do echo $i >edited; {each}; done")
        pids = session.supervisor, session.init
        memory = [int(processes.status(pid)["RssAnon"].split()[0]) for pid in pids]
        wait_for(lambda: session.listed["processes"] == 0, "the last process to end")
        descriptors = session.descriptors(pids[0]) if os.geteuid() == 0 else 0
        return memory, descriptors, session.descriptors(pids[1]) if os.geteuid() == 0 else 0

    early, late = after(1000 if IS_LONG else 10), after(9000 if IS_LONG else 40)
    assert late[1] <= early[1] + 2 and late[2] == early[2]  # A count of the disk may be under way.
    assert max(end - start for start, end in zip(early[0], late[0], strict=True)) < 512
    assert (session.store / "manifest").stat().st_size < 4 << 20
