"""Finds a run's processes from the host, by a word in their command lines."""

import secrets

from processes import read_each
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
        return {pid: line for pid, line in read_each("cmdline") if self.word.encode() in line}

    def sleepers(self):
        return [pid for pid, line in self.processes().items() if line.startswith(b"sleep\0")]

    def wait_for_sleeper(self):
        return wait_for(self.sleepers, "the program to start")[0]

    def wait_until_gone(self):
        """A sleeper that is gone this long before its time was killed."""
        wait_for(lambda: not self.processes(), "the run's processes to end", seconds=25)
