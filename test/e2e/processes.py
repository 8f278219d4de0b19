"""Reads what /proc says of the processes that a test started, and ends them."""

import contextlib
import os
import signal
from pathlib import Path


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


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def memory_holds(pid, data):
    """Whether the bytes are anywhere in the process's writable memory."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if "w" in permissions and data in os.pread(memory.fileno(), end - start, start):
                return True
    return False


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
