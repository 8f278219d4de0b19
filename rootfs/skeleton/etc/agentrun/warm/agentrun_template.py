"""Makes a preloaded interpreter a template, which forks a child into each fresh sandbox.

lib/spec/template.h says why it may, and lib/sandbox/template/fork.c is the other side. The template
is sent only descriptors, and learns nothing of how its children fare.
"""

import _signal
import _socket
import _thread
import ctypes
import errno
import gc
import opcode
import os
import sys

# Its own references, which an imported module cannot replace.
from os import _exit, chdir, close, closerange, dup2, fork, getpid, kill, setsid, waitpid, write

EXIT_CANNOT_FORK = 3
ANSWER_BYTES = 256
ORDER_BYTES = 1 << 16
NAMESPACE_COUNT = 6  # all but the PID namespace
SANDBOX_ID = 1000
# The same numbers on every architecture.
PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_SECUREBITS = 4, 24, 28
SECBIT_NOROOT_AND_LOCKED = 3
CAPABILITY_VERSION_3 = 0x20080522
SYS_LANDLOCK_RESTRICT_SELF = 446
SECCOMP_SET_MODE_FILTER = 1

libc = ctypes.PyDLL(None, use_errno=True)
libc.prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
libc.syscall.argtypes = [ctypes.c_long] * 4
setns, capset, bare_fork, c_exit = libc.setns, libc.capset, libc.fork, libc.exit
CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
NO_CAPABILITIES = (ctypes.c_uint32 * 6)()


class FilterProgram(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("code", ctypes.c_char_p)]


class Ending:
    """Lets a child exit once its program's own objects are gone.

    Python would go on to free what the template made, and so copy nearly every page that the two
    share: for pandas, that takes longer than all the rest of a run. Python does not tell which
    status it will exit with, so this works it out for the two plain endings. After any other, such
    as SystemExit, Python shuts down in full.
    """

    RETURNS = {number for name, number in opcode.opmap.items() if name.startswith("RETURN_")}

    def __init__(self) -> None:
        self.frame = None  # the program's outermost

    def watch(self) -> None:
        def note(frame: "object", _event: str, _argument: object) -> None:
            if frame.f_back is None and frame.f_globals is vars(sys.modules["__main__"]):
                sys.setprofile(None)
                self.frame = frame

        sys.setprofile(note)

    def status(self) -> "int | None":
        frame, self.frame = self.frame, None
        if not frame:  # The program did not compile.
            sys.setprofile(None)
            return None
        last = getattr(sys, "last_traceback", None)
        if frame.f_code.co_code[frame.f_lasti] in self.RETURNS:
            return 0
        is_uncaught = last and last.tb_frame is frame and last.tb_lasti == frame.f_lasti
        if is_uncaught and sys.excepthook is sys.__excepthook__:
            return 1 if isinstance(sys.last_value, Exception) else None
        return None

    def exit_early(self, modules: "list[str]", has_survivors: "object") -> None:
        """Takes the first steps of Python's shutdown, for the program's `modules` alone.

        It returns if Python must take the rest.
        """
        status, streams = self.status(), (sys.__stdout__, sys.__stderr__)
        if status is None or (sys.stdout, sys.stderr) != streams or _thread._count() > 0:
            return
        try:
            for stream in streams:
                stream.flush()
            if gc.isenabled():
                gc.collect()
            sys.meta_path = sys.last_exc = sys.last_value = sys.last_traceback = None
            for name in modules:
                sys.modules[name] = None
            gc.collect()
            for stream in streams:
                stream.flush()
        except (AttributeError, OSError, ValueError):
            return
        if not has_survivors():
            c_exit(status)  # It runs the libraries' handlers, and flushes their files.


def check(outcome: int, call: str) -> int:
    if outcome < 0:
        raise OSError(ctypes.get_errno(), f"{call}: {os.strerror(ctypes.get_errno())}")
    return outcome


def receive(socket: _socket.socket, size: int) -> "tuple[bytes, list[int]]":
    data, control, _flags, _sender = socket.recvmsg(size, _socket.CMSG_SPACE(16 * 4))
    return data, memoryview(control[0][2]).cast("i").tolist() if control else []


def answer(link: _socket.socket, text: object, fds: "list[int]") -> None:
    control = [
        (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, fd.to_bytes(4, sys.byteorder)) for fd in fds
    ]
    data = str(text).encode("ascii", "replace")[: ANSWER_BYTES - 1]
    link.sendmsg([data.ljust(ANSWER_BYTES, b"\0")], control, _socket.MSG_NOSIGNAL)


def find_shared_state() -> str:
    """What a child would lose or share with other runs, or the empty string."""
    child = fork()  # OpenBLAS ends its threads before a fork, and starts them again when needed.
    if child == 0:
        _exit(0)
    waitpid(child, 0)
    if len(os.listdir("/proc/self/task")) > 1:
        return "started threads"
    if {name for name in os.listdir("/proc") if name.isdigit()} - {"1", str(getpid())}:
        return "started processes"
    if len(os.listdir("/proc/self/fd")) > 4:  # The streams, and the listing's own.
        return "keep files open"
    with open("/proc/self/smaps", "rb") as maps:
        if any(line.startswith(b"VmFlags:") and b"sh" in line.split() for line in maps):
            return "mapped shared memory that can be written"
    return ""


def refuse(cause: str) -> None:
    print(cause, file=sys.stderr, flush=True)
    _exit(EXIT_CANNOT_FORK)


def join(cgroups: "list[int]", namespaces: "list[int]", workdir: str) -> None:
    for cgroup in cgroups:
        write(cgroup, b"0")
    for namespace in namespaces:
        check(setns(namespace, 0), "setns")
    os.setresgid(SANDBOX_ID, SANDBOX_ID, SANDBOX_ID)
    os.setresuid(SANDBOX_ID, SANDBOX_ID, SANDBOX_ID)
    chdir(workdir)


def drop_privileges() -> None:
    """Joining a user namespace has given it every capability there. no_new_privs is inherited."""
    check(libc.prctl(PR_SET_SECUREBITS, SECBIT_NOROOT_AND_LOCKED, 0, 0, 0), "prctl")
    capability = 0
    while libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    if ctypes.get_errno() != errno.EINVAL:
        check(-1, "prctl")
    check(capset(CAPABILITY_HEADER, NO_CAPABILITIES), "capset")
    check(libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0), "prctl")  # The change of ids has cleared it.


def reseed() -> None:
    """The module `random` reseeds itself after a fork."""
    modules = sys.modules
    if "numpy.random" in modules:
        modules["numpy.random"].seed()
    if "_ssl" in modules:
        modules["_ssl"].RAND_add(os.urandom(48), 48)
    if "multiprocessing.process" in modules:
        modules["multiprocessing.process"].current_process().authkey = os.urandom(32)


def confine(link: _socket.socket, workdir: str) -> None:
    """Joins the sandbox, and takes on the guards that a child of its init would inherit."""
    order, fds = receive(link, ORDER_BYTES)
    numbers, _, code = order.partition(b"\n")
    cgroup_count, sys_seccomp, filter_flags, *cpus = map(int, numbers.split())
    streams, cgroups, entrance = fds[:3], fds[3 : 3 + cgroup_count], fds[3 + cgroup_count :]
    join(cgroups, entrance[:NAMESPACE_COUNT], workdir)
    os.sched_setaffinity(0, cpus)
    drop_privileges()
    for ruleset in entrance[NAMESPACE_COUNT:]:
        check(libc.syscall(SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0), "landlock_restrict_self")
    for number, stream in enumerate(streams):
        dup2(stream, number)
    closerange(3, link.fileno())
    closerange(link.fileno() + 1, max(fds) + 1)
    reseed()
    program = FilterProgram(len(code) // 8, code)
    listener = libc.syscall(
        sys_seccomp, SECCOMP_SET_MODE_FILTER, filter_flags, ctypes.addressof(program)
    )
    check(listener, "seccomp")
    answer(link, getpid(), [listener] if filter_flags else [])
    if filter_flags:
        close(listener)


def fork_into(pid_namespace: int, link: _socket.socket, workdir: str) -> bool:
    """Returns True in the confined child.

    That is a grandchild, so that the sandbox's init adopts it when its parent exits.
    """
    is_template = True
    try:
        check(setns(pid_namespace, 0), "setns")
        parent = check(bare_fork(), "fork")  # Python's handlers need run only for the second.
        if parent != 0:
            waitpid(parent, 0)
            return False
        is_template = False
        setsid()  # Else the program could signal the template's process group.
        if fork() != 0:
            _exit(0)
        confine(link, workdir)
        return True
    except BaseException as error:
        try:
            answer(link, error, [])
        except OSError:
            pass  # The run has been cancelled.
        if not is_template:
            _exit(1)
        return False
    finally:
        link.close()


def serve(setting: str, workdir: str) -> None:
    """Returns only in a child that is confined, once its program may begin."""
    fault = find_shared_state()
    if fault:
        refuse(f"the preloaded modules {fault}")
    kill(getpid(), _signal.SIGSTOP)

    forks, *cpus = map(int, setting.split(","))
    os.sched_setaffinity(0, cpus)
    for _ in range(min(forks, len(cpus)) - 1):  # They all read the same socket.
        if fork() == 0:
            break
    orders = _socket.socket(fileno=0)
    while True:
        _, fds = receive(orders, 1)
        if not fds:
            _exit(0)
        if fork_into(fds[0], _socket.socket(fileno=fds[1]), workdir):
            break
        close(fds[0])
    orders.detach()
    kill(getpid(), _signal.SIGSTOP)
