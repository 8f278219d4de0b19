"""A named session on a Host, driven through the command line."""

import dataclasses
import os
from pathlib import Path

import processes
from host import Host, helper, setting
from sandbox import backend_options


@dataclasses.dataclass(frozen=True)
class Session:
    host: Host
    name: str = "s"
    backend: str = "namespace"

    @property
    def store(self):
        return self.host.state / "sessions" / self.name

    @property
    def copy(self):
        """The session's copy of the workspace."""
        return self.store / "files/sandbox"

    def named(self, name):
        return dataclasses.replace(self, name=name)

    def manage(self, verb, *words, cwd=None):
        return self.host.agentrun("session", verb, self.name, *words, cwd=cwd)

    def try_start(self, *options):
        own = [] if "--from" in options else setting("OPTIONS").split()
        own += [] if "--from" in options else backend_options(self.backend)
        self.host.sessions.add(self.name)
        return self.manage("start", *own, *options)

    def start(self, *options):
        run = self.try_start(*options)
        assert run.exit == 0, run
        return self

    def words(self, *words):
        return [helper("agentrun"), "-s", self.name, *words]

    def agentrun(self, *words, cwd=None):
        return self.host.command(*self.words(*words), cwd=cwd)

    def sh(self, script, *options, cwd=None):
        return self.agentrun(*options, "--", "sh", "-c", script, cwd=cwd)

    def output(self, script, *options):
        """The output of a script that must succeed throughout."""
        run = self.sh(f"set -e\n{script}", *options)
        assert (run.exit, run.status) == (0, "ok"), run
        return run.stdout

    @property
    def listed(self):
        sessions = self.host.agentrun("session", "list", "--json").sessions
        return next((item for item in sessions if item["name"] == self.name), None)

    @property
    def init(self):
        """The process id of the sandbox's init, as the store records it."""
        lines = (self.store / "state").read_text().split("\n")
        return int(dict(line.split() for line in lines if line.strip())["init"])

    @property
    def supervisor(self):
        return processes.parent(self.init)

    def descriptors(self, pid):
        return len(os.listdir(Path("/proc", str(pid), "fd")))
