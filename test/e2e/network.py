"""The `world` fixture: a Host whose commands run in world.py's private network.

A test file imports it and lists it in `__all__`, which tells the linter that it is used.
"""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest
from host import Host, helper
from runs import in_python

IS_ROOT = os.geteuid() == 0
HURRY = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int outcome = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_BOOTTIME)
        *now = (struct timespec){ now->tv_sec * 1200 + now->tv_nsec * 1200 / 1000000000 };
    return outcome;
}
"""


class World(Host):
    """Shares its folders and variables with `host`. The web servers serve `www`."""

    def __init__(self, host, folder, pid):
        vars(self).update(vars(host))
        self.folder, self.ca_file, self.www = folder, folder / "ca.pem", folder / "www"
        namespaces = ["-n", "-m"] if IS_ROOT else ["-U", "-n", "-m"]
        self.nsenter = ["nsenter", "-t", pid, *namespaces, "--preserve-credentials"]

    def start(self, *words, cwd=None, **options):
        # Joining a mount namespace moves a process to its root folder.
        return super().start(*self.nsenter, "env", "-C", cwd or self.ws, *words, **options)

    def log(self):
        """What the servers have seen, one event a line."""
        return (self.folder / "log").read_bytes().decode("latin-1")

    def hurry(self):
        """Makes names and secrets age by 20 minutes a second."""
        (self.folder / "hurry.c").write_text(HURRY)
        self.sh(f"cd {self.folder} && cc -shared -fPIC -o hurry.so hurry.c")
        self.env["LD_PRELOAD"] = str(self.folder / "hurry.so")

    def client(self, code, *options):
        """Runs Python in a sandbox, with client.py's functions."""
        functions = Path(helper("client.py")).read_text()
        return in_python(self, f"{functions}\n{textwrap.dedent(code)}", *options)


@pytest.fixture
def world(host):
    folder = host.top / "world"
    (folder / "www").mkdir(parents=True)
    unshare = ["unshare", "-nm" if IS_ROOT else "-cnm", "--keep-caps"]
    words = [*unshare, "/usr/bin/python3", helper("world.py"), folder]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as servers:
        try:
            assert servers.stdout.read(1), "the test's network did not come up"
            yield World(host, folder, servers.pid)
        finally:
            servers.kill()


def allow(*destinations):
    return [word for each in destinations for word in ("--allow-net", each)]


def egress(run):
    """Each of audit.egress as "+HOST:PORT REASON", with "-" if it was refused.

    A look-up has no port, and a connection that went well has no reason.
    """
    return [
        ("+" if entry["allowed"] else "-")
        + entry["host"]
        + ("" if entry["port"] is None else f":{entry['port']}")
        + ("" if entry["reason"] is None else f" {entry['reason']}")
        for entry in run.audit["egress"]
    ]
