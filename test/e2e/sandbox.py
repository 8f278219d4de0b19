"""Runs one program in a sandbox, through any back end and in any mode.

A mode is a way of asking agentrun for a run. A new row in MODES gets all of test_contract.py.
"""

import base64
import dataclasses
import json
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest
from host import Host, helper, setting

BACKENDS = setting("BACKENDS").split() or ["namespace"]
CONTAINERS = ("crun", "runc")
MACHINES = ("vm", "firecracker")
OWN_KERNELS = ("gvisor", *MACHINES)


def isolation_of(backend):
    return "oci" if backend in CONTAINERS else backend


def backend_options(backend, timeout=True):
    if backend == "namespace":
        return []
    options = ["--isolation", isolation_of(backend), *(["-t", "2m"] if timeout else [])]
    if backend in MACHINES:
        options += ["--kernel", setting("KERNEL")]
    if backend in CONTAINERS:
        options += ["--runtime", backend]
    if backend == "firecracker":
        options += ["--runtime", setting("FIRECRACKER")]
    return options


def as_arguments(request, options, save):
    words = list(options)
    if request.get("stdin"):
        words += ["--stdin", save(request["stdin"])]
    if "argv" in request:
        return [*words, "--", *request["argv"]]
    return [*words, "-l", request["language"], "-c", request["code"]]


def as_batch(request, options, save):
    if "stdin" in request:
        request = {**request, "stdin": {"base64": base64.b64encode(request["stdin"]).decode()}}
    return ["batch", *options, save(json.dumps(request).encode() + b"\n")]


BECOME = """import os, signal
for number in signal.SIGPIPE, signal.SIGXFSZ: signal.signal(number, signal.SIG_DFL)
os.execvp({0!r}[0], {0!r})"""


def as_forked(request, options, save):
    """Only Python is forked, so it becomes any other program by execve, which keeps its guards."""
    rest = {key: request[key] for key in request if key not in ("argv", "language", "code")}
    if request.get("language") != "python":
        if "argv" not in request and request["language"] not in ("sh", "bash"):
            pytest.skip("only Python is forked")
        argv = request.get("argv") or [request["language"], "-c", request["code"]]
        request = {**rest, "language": "python", "code": BECOME.format(argv)}
    return as_batch(request, options, save)


@dataclasses.dataclass(frozen=True)
class Mode:
    name: str
    encode: Callable  # (request, options, a function that saves bytes in a file) -> arguments
    options: tuple = ()
    exits_as_program: bool = False
    is_warm: bool = False
    is_session: bool = False
    is_forked: bool = False


ONE_SHOT = Mode("run", as_arguments, exits_as_program=True)
MODES = [
    ONE_SHOT,
    Mode("batch", as_batch),
    Mode("warm", as_batch, options=("--warm", "1"), is_warm=True),
    Mode("forked", as_forked, ("--preload", "python"), is_warm=True, is_forked=True),
    Mode("session", as_arguments, ("-p", "default"), exits_as_program=True, is_session=True),
]


@dataclasses.dataclass(frozen=True)
class Sandbox:
    host: Host
    backend: str = "namespace"
    mode: Mode = ONE_SHOT
    options: tuple = ()
    wrapper: tuple = ()

    def with_options(self, *options):
        return dataclasses.replace(self, options=self.options + options)

    def under(self, *wrapper):
        """Starts agentrun through a command, such as `pretend KIND`."""
        return dataclasses.replace(self, wrapper=wrapper)

    def in_shell(self, script):
        """Starts agentrun from a script, in which it is "$@"."""
        return self.under("bash", "-ec", script, "bash")

    def on(self, host):
        return dataclasses.replace(self, host=host)

    def exit_for(self, status):
        """What agentrun exits with in this mode, where a one-shot run exits with `status`."""
        return status if self.mode.exits_as_program else 0

    def save(self, data):
        with tempfile.NamedTemporaryFile(dir=self.host.top, delete=False) as file:
            file.write(data)
        Path(file.name).chmod(0o644)
        return file.name

    def start(self, *argv, **request):
        """Takes a command, or the keys of a batch request. finish() gives the result."""
        if argv:
            request["argv"] = [str(word) for word in argv]
        options = [*setting("OPTIONS").split(), *backend_options(self.backend), *self.mode.options]
        if self.mode.is_session:
            return self.start_in_session(request, [*options, *self.options])
        words = self.mode.encode(request, [*options, *self.options], self.save)
        return self.host.start(*self.wrapper, helper("agentrun"), *words)

    def start_in_session(self, request, options):
        """Each program gets a session of its own, which finish() ends."""
        name = f"s{len(self.host.sessions)}"
        self.host.sessions.add(name)
        # `pretend` may be another user, who needs a state folder of its own.
        is_other_user = self.wrapper[:1] in [("pretend",), (helper("pretend"),)]
        wrapper = self.wrapper
        if is_other_user:
            state = Path(tempfile.mkdtemp(dir=self.host.top))
            state.chmod(0o777)
            wrapper = "env", f"XDG_STATE_HOME={state}", *wrapper
        start = shlex.join([helper("agentrun"), "session", "start", name, *map(str, options)])
        script = f'said=$({start} </dev/null) || {{ printf "%s\\n" "$said"; exit 125; }}; exec "$@"'
        words = as_arguments(request, ["-s", name], self.save)
        command = "bash", "-c", script, "bash", helper("agentrun"), *words
        process = self.host.start(*wrapper, *command)
        process.session, process.ends_under = name, wrapper if is_other_user else ()
        return process

    def finish(self, process):
        run = self.host.finish(process)
        if self.mode.is_session and run.status != "error":
            assert run.audit["session"]["name"] == process.session, run
            end = helper("agentrun"), "session", "end", process.session, "--force"
            assert self.host.command(*process.ends_under, *end).exit == 0
        if run.json and run.status != "error":
            assert run.audit["isolation"] == isolation_of(self.backend), run
            assert run.audit["warm"] == self.mode.is_warm, run
            assert run.audit["forked"] == (self.mode.is_forked and "--secret" not in self.options)
        return run

    def run(self, *argv, **request):
        return self.finish(self.start(*argv, **request))

    def sh(self, code, **request):
        return self.run(language="sh", code=code, **request)

    def python(self, code):
        return self.run(language="python", code=code)

    def start_program(self, program, *arguments):
        script = 'cat >/tmp/$0 && chmod +x /tmp/$0 && exec /tmp/$0 "$@"'
        binary = Path(helper(program)).read_bytes()
        return self.start("sh", "-c", script, program, *arguments, stdin=binary)

    def probe(self, *arguments):
        """Runs one of probe.c's attempts."""
        return self.finish(self.start_program("probe", *arguments))

    def hog(self, name):
        """Runs one of hog.c's programs."""
        return self.finish(self.start_program("hog", name))
