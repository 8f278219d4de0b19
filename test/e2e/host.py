"""Runs the real binary in a folder of the test's own, and reads what it printed and left."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import time
from pathlib import Path

from processes import kill_tree

TIMEOUT = 300  # seconds, for one command

# The caller's own toolchains would come into every run. Only the runtimes may be its own.
RUNTIMES = filter(None, map(shutil.which, ["runsc", "wasmtime", "wasmer"]))
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PATH = ":".join([SYSTEM_PATH, *map(os.path.dirname, RUNTIMES)])


def setting(name):
    return os.environ.get(f"AGENTRUN_TEST_{name}", "")


def helper(name):
    assert setting("BIN"), "start the tests with ./dev test"
    return str(Path(setting("BIN"), name))


def fixture(name):
    return Path(helper("source/test/fixtures"), name)


IS_EMULATED = bool(setting("EMULATED"))
HAS_CGROUPS = setting("MEMORY").startswith("cgroup")
HAS_LISTENER = setting("SYSCALLS") == "seccomp-notify"
# Gives a program time to start, however slow the host.
SHORT_TIMEOUT = "5s" if IS_EMULATED else "1s"


def as_bytes(contents):
    return contents.encode() if isinstance(contents, str) else contents


def sha256(contents):
    return hashlib.sha256(as_bytes(contents)).hexdigest()


def write_file(path, contents):
    """Writes text or bytes, makes the folders above, and returns the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(contents))
    return path


def replace_invalid(text):
    return text.encode(errors="surrogateescape").decode(errors="replace")


class Run:
    """A finished command. If it printed a JSON object, that object's keys are attributes."""

    def __init__(self, exit_status, printed, complained):
        self.exit = exit_status
        self.printed, self.complained = replace_invalid(printed), replace_invalid(complained)
        is_whole = printed.startswith('{"schema":1,') and printed.endswith("}\n")
        self.json = json.loads(printed) if is_whole and printed.count("\n") == 1 else {}
        assert not self.json or printed == self.printed, "a JSON object is not valid UTF-8"
        if "audit" in self.json and setting("RESULTS"):
            with open(setting("RESULTS"), "ab", buffering=0) as results:
                results.write(printed.encode())

    def __getattr__(self, key):
        if key.startswith("_") or key not in self.json:
            raise AttributeError(f"no {key} in {self!r}")
        return self.json[key]

    def __repr__(self):
        brief = {key: value for key, value in self.json.items() if key not in ("audit", "usage")}
        return f"exit {self.exit}: {str(brief or self.printed)[:3000]} {self.complained[:1000]}"

    def assert_ok(self, stdout=""):
        """A clean success with exactly this output."""
        assert (self.exit, self.status, self.stdout, self.stderr) == (0, "ok", stdout, ""), self

    @property
    def enforced(self):
        return self.audit["enforced"]

    @property
    def changes(self):
        """Each of `files` as "CHANGE TYPE PATH", with " (REASON)" after a held one."""
        return [
            "{change} {type} {path}".format(**file) + (f" ({file['held']})" if file["held"] else "")
            for file in self.files
        ]

    @property
    def held(self):
        return {file["path"]: file["held"] for file in self.files if file["held"]}

    @property
    def error_code(self):
        return self.error and self.error["code"]

    @property
    def all_hints(self):
        return " ".join(self.hints)

    @property
    def suggested_options(self):
        return shlex.split(re.search(r"add (--.*)", self.error["hint"])[1])


class Host:
    """A home folder, a state folder and a workspace, `ws`."""

    made = []  # in the present test
    started = []  # by every Host of the present test

    def __init__(self, top):
        self.top, self.ws, self.home, self.mode = top, top / "ws", top / "home", "auto"
        self.ws.mkdir()
        self.home.mkdir()
        self.env = {
            "PATH": f"{helper('wrapped')}:{setting('BIN')}:{PATH}",
            "HOME": str(self.home),
            "AGENTRUN_TEST_BIN": setting("BIN"),
            "AGENTRUN_TEST_OPTIONS": setting("OPTIONS"),
        }
        self.sessions = set()  # the names of those that end_started must end
        Host.made.append(self)
        self.state = self.home / ".local/state/agentrun"
        self.home.joinpath(".gitconfig").write_text(
            "[user]\nname = Test Person\nemail = person@example.test\n"
            "[init]\ndefaultBranch = main\n"
        )

    def share_packaged_layer(self, store):
        """Building one for each test would take minutes in all."""
        store.mkdir(exist_ok=True)
        self.state.mkdir(0o700, parents=True)
        (self.state / "packaged").symlink_to(store)

    def start(self, *words, cwd=None, stdin=subprocess.DEVNULL):
        process = subprocess.Popen(
            [str(word) for word in words], cwd=cwd or self.ws, env=self.env, stdin=stdin,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8",
            errors="surrogateescape",
        )
        Host.started = [other for other in Host.started if other.returncode is None] + [process]
        return process

    @staticmethod
    def end_started():
        while Host.started:
            kill_tree(Host.started.pop())
        while Host.made:
            host = Host.made.pop()
            for name in host.sessions:
                words = [helper("agentrun"), "session", "end", name, "--force"]
                subprocess.run(words, env=host.env, capture_output=True, timeout=TIMEOUT)

    @staticmethod
    def finish(process):
        try:
            printed, complained = process.communicate(timeout=TIMEOUT)
        finally:
            kill_tree(process)
        return Run(process.returncode, printed, complained)

    def command(self, *words, cwd=None):
        return self.finish(self.start(*words, cwd=cwd))

    def write(self, name, text):
        """Makes a file in the workspace, and returns its path."""
        return write_file(self.ws / name, text)

    def result(self, name):
        """The result that --result wrote to a file in the workspace."""
        return Run(0, (self.ws / name).read_text(errors="surrogateescape"), "")

    def try_sh(self, script, cwd=None):
        return self.command("bash", "-c", script, cwd=cwd)

    def sh(self, script, cwd=None):
        """Runs a script on the host, which must succeed throughout. Returns its output."""
        run = self.command("bash", "-eo", "pipefail", "-c", script, cwd=cwd)
        assert run.exit == 0, (script, run)
        return run.printed

    def agentrun(self, *words, cwd=None):
        return self.command(helper("agentrun"), *words, cwd=cwd)

    def run_words(self, script, *options):
        return [
            helper("agentrun"), *setting("OPTIONS").split(), "-w", ".", "-t", "2m",
            "--workspace-mode", self.mode, *options, "--", "sh", "-c", script,
        ]

    def run(self, script, *options, cwd=None):
        return self.command(*self.run_words(script, *options), cwd=cwd)

    def apply(self, script, *options, cwd=None):
        return self.run(script, "--apply", *options, cwd=cwd)

    @contextlib.contextmanager
    def paused(self, before, after, *options):
        """Runs `before` inside, then the block, then `after`. The list then holds the Run."""
        script = f"{before}\necho ready >&2; read -r _\n{after}"
        result = self.top / "paused.json"
        words = self.run_words(script, "-f", "raw", "--result", result, *options)
        process, outcome = self.start(*words, stdin=subprocess.PIPE), []
        try:
            assert process.stderr.readline() == "ready\n"
            time.sleep(0.03)  # File times tick coarsely.
            yield outcome
            process.stdin.write("\n")
        finally:
            run = self.finish(process)
        outcome.append(Run(run.exit, result.read_text(), run.complained))

    def trace(self, words, cwd=None):
        """The Run, and each system call of its first process as (name, its number, its line)."""
        log, counts, calls = self.top / "trace", {}, []
        run = self.command("strace", "-o", log, *words, cwd=cwd)
        for line in log.read_text(errors="replace").splitlines():
            if name := re.match(r"\w+(?=\()", line):
                counts[name[0]] = counts.get(name[0], 0) + 1
                calls.append((name[0], counts[name[0]], line))
        return run, calls

    def inject(self, words, call, fault, cwd=None):
        """Runs it with a fault, such as error=EIO or signal=KILL, at one call from trace()."""
        name, number, _ = call
        return self.command(
            "strace", "-o", "/dev/null", "-e", f"trace={name}",
            "-e", f"inject={name}:{fault}:when={number}", *words, cwd=cwd,
        )

    def files(self, folder=None):
        """The text of each file outside .git, by its path."""
        top = folder or self.ws
        return {
            str(path.relative_to(top)): path.read_text()
            for path in top.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(top).parts
        }


def after_program(calls):
    """The calls from init's last report on."""
    last = max(i for i, call in enumerate(calls) if call[0] == "recvmsg")
    return calls[last + 1:]


def shorten(data):
    """Keeps the text, and the hash of the whole."""
    text = data.replace(b"\0", b"")[:1000]
    return data if text == data else text + hashlib.sha256(data).digest()


def snapshot(top, exact=False):
    """Each path's type, mode and contents; with `exact`, each file's time and owner too."""
    tree = {}
    for folder, folders, files in os.walk(top):
        for name in folders + files:
            path = os.path.join(folder, name)
            info = os.lstat(path)
            contents = None
            if stat.S_ISLNK(info.st_mode):
                contents = os.readlink(path)
            elif stat.S_ISREG(info.st_mode):
                contents = shorten(Path(path).read_bytes())
            more = (info.st_mtime_ns, info.st_uid) if exact and contents is not None else ()
            tree[os.path.relpath(path, top)] = (stat.filemode(info.st_mode), contents, *more)
    return tree
