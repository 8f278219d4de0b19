"""repl.py SOCKET CODE_FILE: runs the code in an interpreter that keeps its variables.

Runs in: the sandbox, with no more rights than the code. The command is a client, which forks the
interpreter if none listens on SOCKET. One connection is one call:

1. The client sends its three standard descriptors, then the request as a line of JSON.
2. To interrupt the code, the client closes its sending side. Its death has the same effect.
3. The interpreter lets go of the descriptors, then sends the exit status as one byte.

Figures, and the file `restarted` if the variables were lost, go into CODE_FILE's folder.
"""

from __future__ import annotations

import array
import ast
import fcntl
import importlib
import itertools
import json
import linecache
import os
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from types import CodeType, FrameType, ModuleType

EXIT_INTERRUPTED = 128 + signal.SIGINT
INTERRUPT_INTERVAL = 0.5  # seconds
STANDARD_FDS = array.array("i", [0, 1, 2])
CO_COROUTINE = 0x80  # As in inspect, which is slow to import.
CALL_PREFIX = "<call-"


def address_of(socket_path: str) -> str:
    """The socket is abstract, and a plain file marks it: a guest cannot make one on the host."""
    return f"\0{socket_path}.socket"


# The client


def run_client(socket_path: str, code_path: str) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    folder = os.path.dirname(os.path.abspath(code_path))
    with open(code_path, encoding="utf-8-sig") as file:
        request = {"code": file.read(), "folder": folder, "cwd": os.getcwd(), "env": {**os.environ}}

    with open(f"{socket_path}.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # Clients queue here. A fork does not inherit the lock.
        connection = connect(socket_path, folder)
        with suppress(ConnectionError):
            connection.sendmsg([b"\0"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, STANDARD_FDS)])
            connection.sendall(json.dumps(request).encode() + b"\n")
            if reply := await_reply(connection):
                return reply[0]
        print("The interpreter died, and its variables are lost.", file=sys.stderr)
        report_restart(socket_path, folder)
        return 1


def connect(socket_path: str, folder: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(address_of(socket_path)) != 0:
        if os.path.exists(socket_path):
            report_restart(socket_path, folder)
        start_interpreter(socket_path)
        connection.connect(address_of(socket_path))
    return connection


def report_restart(socket_path: str, folder: str) -> None:
    open(os.path.join(folder, "restarted"), "w").close()
    with suppress(FileNotFoundError):
        os.unlink(socket_path)


def start_interpreter(socket_path: str) -> None:
    """Returns once the interpreter listens, or has printed why it cannot."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.setsid()
            os.closerange(3, writer)
            os.closerange(writer + 1, os.sysconf("SC_OPEN_MAX"))
            interpreter = Interpreter(socket_path)
            os.close(writer)
            interpreter.serve()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(writer)
    os.read(reader, 1)


def await_reply(connection: socket.socket) -> bytes:
    try:
        return connection.recv(1)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection.shutdown(socket.SHUT_WR)
    if not select.select([connection], [], [], INTERRUPT_INTERVAL / 2)[0]:
        # C code that holds the GIL, such as a regular expression, keeps the Watcher from running.
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        send_sigint([array.array("i", credentials)[0]])
    return connection.recv(1) and bytes([EXIT_INTERRUPTED])


# The interpreter


class Interpreter:
    def __init__(self, socket_path: str) -> None:
        self.pid = os.getpid()
        self.calls = 0
        self.client_env = dict(os.environ)
        self.loop = None
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        self.main.__builtins__ = sys.modules["builtins"]
        self.listener = self.connection = socket.socket(socket.AF_UNIX)
        self.listener.bind(address_of(socket_path))
        open(socket_path, "w").close()
        self.listener.listen()
        self.null_fds = [os.open(os.devnull, os.O_RDWR)] * 3
        os.register_at_fork(after_in_child=self.close_sockets)
        signal.signal(signal.SIGINT, handle_sigint)
        redirect(self.null_fds)
        sys.argv = [""]
        if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
            del sys.path[0]
        sys.path.insert(0, "")

    def close_sockets(self) -> None:
        """A forked child that kept them would hide the interpreter's death from clients."""
        self.listener.close()
        self.connection.close()

    def serve(self) -> None:
        while True:
            self.connection, _ = self.listener.accept()
            self.connection.settimeout(None)  # The code may have set a default.
            with self.connection, suppress(ConnectionError):
                if request := self.receive_request():
                    status = self.run_call(request)
                    redirect(self.null_fds)
                    self.connection.send(bytes([status]), socket.MSG_NOSIGNAL)
            redirect(self.null_fds)

    def receive_request(self) -> dict | None:
        """Also takes over the client's descriptors. Returns None if the client has left."""
        _, messages, _, _ = self.connection.recvmsg(1, socket.CMSG_SPACE(len(bytes(STANDARD_FDS))))
        if not messages:
            return None
        fds = array.array("i", messages[0][2])
        redirect(fds)
        for fd in fds:
            os.close(fd)
        with self.connection.makefile("rb") as file:
            line = file.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def run_call(self, request: dict) -> int:
        with Watcher(self.connection) as watcher:
            status = report_errors(lambda: self.run_code(request))
            if os.getpid() != self.pid:  # The code forked, and its child has reached the end.
                flush_output()
                os._exit(status)
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                folder = request["folder"]
                if not watcher.has_interrupted:  # Drawing could outlast the time that is left.
                    status = report_errors(lambda: save_figures(pyplot, folder)) or status
                report_errors(lambda: pyplot.close("all"))
        return status

    def run_code(self, request: dict) -> None:
        os.chdir(request["cwd"])
        self.update_environment(request["env"])
        os.environ["AGENTRUN_FIGURES"] = request["folder"]  # For show() in agentrun_plots.
        reopen_streams()
        importlib.invalidate_caches()

        self.calls += 1
        for code in compile_call(request["code"], f"{CALL_PREFIX}{self.calls}>"):
            value = eval(code, vars(self.main))
            if code.co_flags & CO_COROUTINE:
                value = self.run_coroutine(value)
        sys.displayhook(value)
        save_image(value, request["folder"])

    def update_environment(self, env: dict[str, str]) -> None:
        """Applies only what differs from the previous client, so the code's own changes last."""
        for name in self.client_env.keys() - env.keys():
            os.environ.pop(name, None)
        os.environ.update(env.items() - self.client_env.items())
        self.client_env = env

    def run_coroutine(self, coroutine: Coroutine) -> object:
        """The loop runs only for top-level await, so that other calls can use asyncio.run()."""
        import asyncio

        if not self.loop or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        finally:
            if task.cancel():
                self.loop.run_until_complete(asyncio.wait([task]))


def compile_call(source: str, name: str) -> list[CodeType]:
    """Returns the statements, then the last expression if there is one."""
    lines = [f"{line}\n" for line in source.split("\n")]
    linecache.cache[name] = (len(source), None, lines, name)
    module = ast.parse(source, name)
    parts = [(module, "exec")]
    if module.body and isinstance(module.body[-1], ast.Expr):
        parts.append((ast.Expression(module.body.pop().value), "eval"))
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return [compile(tree, name, mode, flags, dont_inherit=True) for tree, mode in parts]


# Errors


def report_errors(action: Callable[[], object]) -> int:
    """Runs the action, and returns the status with which a script would have exited."""
    try:
        run_interruptibly(action)
        return 0
    except SystemExit as error:
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) % 256
        message = f"{error.code}\n"
    except BaseException as error:
        message = format_error(error)
    flush_output()
    with suppress(OSError), open(2, "w", errors="backslashreplace", closefd=False) as stderr:
        stderr.write(message)
    return 1


def format_error(error: BaseException) -> str:
    """Leaves out this file's frames, and those that lead from it to the code."""
    summary = link = traceback.TracebackException.from_exception(error)
    while summary.stack and not summary.stack[0].filename.startswith(CALL_PREFIX):
        del summary.stack[0]
    while link:
        link.stack[:] = [frame for frame in link.stack if frame.filename != __file__]
        link = link.__cause__ or link.__context__
    return "".join(summary.format())


# Interrupts


def run_interruptibly(action: Callable[[], object]) -> None:
    try:
        action()
    finally:
        signal.signal(signal.SIGINT, handle_sigint)  # The code may have set its own.


def handle_sigint(_number: int, frame: FrameType | None) -> None:
    """A signal that comes late must not end the interpreter."""
    while frame:
        if frame.f_code is run_interruptibly.__code__:
            raise KeyboardInterrupt
        frame = frame.f_back


class Watcher(threading.Thread):
    """Interrupts the code, and the processes that this call started, when the client asks."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(name="agentrun-repl", daemon=True)
        self.connection = connection
        self.earlier_pids = list_pids()
        self.finished = threading.Event()
        self.has_interrupted = False

    def __enter__(self) -> Watcher:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.finished.set()
        self.connection.shutdown(socket.SHUT_RD)
        self.join()

    def run(self) -> None:
        with suppress(OSError):
            self.connection.recv(1)
        while not self.finished.is_set():  # It repeats because os.system() ignores SIGINT.
            self.has_interrupted = True
            children = find_descendants(list_pids() - self.earlier_pids)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            send_sigint(children)
            self.finished.wait(INTERRUPT_INTERVAL)


def list_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def find_descendants(candidates: set[int]) -> list[int]:
    parents = {}
    for pid in candidates:
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            parents[pid] = int(file.read().rpartition(b")")[2].split()[1])
    family = [os.getpid()]
    for member in family:
        family.extend(pid for pid, parent in parents.items() if parent == member)
    return family[1:]


def send_sigint(pids: Iterable[int]) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, signal.SIGINT)


# Output


def redirect(fds: Iterable[int]) -> None:
    flush_output()
    for target, fd in enumerate(fds):
        os.dup2(fd, target)


def reopen_streams() -> None:
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # Drops what an earlier call buffered.
    for fd, name in ((1, "stdout"), (2, "stderr")):
        if getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, open(fd, "w", buffering=1, closefd=False))


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):  # The code may have closed or replaced it.
            stream.flush()
    with suppress(ImportError, OSError):
        import ctypes

        ctypes.CDLL(None).fflush(None)


def next_figure_path(folder: str) -> str:
    paths = (os.path.join(folder, f"figure-{number}.png") for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def save_figures(pyplot: ModuleType, folder: str) -> None:
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(next_figure_path(folder))


def save_image(value: object, folder: str) -> None:
    image = value._repr_png_() if hasattr(type(value), "_repr_png_") else None
    if isinstance(image, tuple):  # IPython's protocol allows (data, metadata).
        image = image[0]
    if isinstance(image, bytes):
        with open(next_figure_path(folder), "wb") as file:
            file.write(image)


if __name__ == "__main__":
    try:
        sys.exit(run_client(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
