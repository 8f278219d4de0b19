"""Finds a run's processes from the host, by a word in their command lines."""

import contextlib
import secrets
from pathlib import Path

from runs import wait_for


class Marker:
    """A word that no other process has. It is a number, so `sleep` takes it: about 100 s."""

    def __init__(self):
        self.word = f"100.{secrets.randbelow(10**15):015}"

    def __str__(self):
        return self.word

    @property
    def request(self):
        return {"argv": ["sleep", self.word]}

    def processes(self):
        """The command line of each process that has the word anywhere in it, by pid."""
        found = {}
        for folder in Path("/proc").iterdir():
            with contextlib.suppress(OSError):
                if folder.name.isdigit():
                    found[int(folder.name)] = (folder / "cmdline").read_bytes()
        return {pid: line for pid, line in found.items() if self.word.encode() in line}

    def sleepers(self):
        return [pid for pid, line in self.processes().items() if line.startswith(b"sleep\0")]

    def wait_for_sleeper(self):
        return wait_for(self.sleepers, "the program to start")[0]

    def wait_until_gone(self):
        """A sleeper that is gone this long before its time was killed."""
        wait_for(lambda: not self.processes(), "the run's processes to end", seconds=25)


def status_field(pid, name):
    """The first word of a line of /proc/PID/status."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def parent_of(pid):
    return int(status_field(pid, "PPid"))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return status_field(pid, "State") == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True
