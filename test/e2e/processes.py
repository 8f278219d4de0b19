"""Finds the processes that a test started, and waits for things to happen."""

import contextlib
import itertools
import os
import signal
import time
from pathlib import Path


def wait_until(condition, what, seconds=120):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain until {what}"
        time.sleep(0.02)
    return value


def read_each(name):
    """Yields each process's id with its /proc/PID/NAME."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            yield int(pid), Path("/proc", pid, name).read_bytes()


def status(pid):
    """The fields of /proc/PID/status."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def parent(pid):
    return int(status(pid)["PPid"])


def is_running(pid):
    try:
        return not status(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return False


def descendants(pid):
    parents = {child: int(stat.rpartition(b")")[2].split()[1]) for child, stat in read_each("stat")}
    found = [pid]
    for ancestor in found:
        found += [child for child, its_parent in parents.items() if its_parent == ancestor]
    return found[1:]


def kill_tree(process):
    """Ends a Popen that is still running, and all below it."""
    if process.poll() is not None:
        return
    for pid in [process.pid, *descendants(process.pid)]:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


class Marker:
    """A word that no other test has in a command line. `sleep` takes it as about 100 seconds."""

    serials = itertools.count()

    def __init__(self):
        self.word = f"100.{os.getpid():07}{next(self.serials):05}424242"

    def __str__(self):
        return self.word

    def processes(self):
        """The command line of each process that has the word in it."""
        return {pid: line for pid, line in read_each("cmdline") if self.word.encode() in line}

    def sleeper(self):
        """The process that runs `sleep WORD`, or None."""
        sleepers = (pid for pid, line in self.processes().items() if line.startswith(b"sleep\0"))
        return next(sleepers, None)

    def await_sleeper(self):
        return wait_until(self.sleeper, "the program starts")

    def await_none(self):
        """A marked sleep that is gone this early was killed."""
        wait_until(lambda: not self.processes(), "no process is left", seconds=25)
