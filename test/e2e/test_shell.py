"""agentrun shell, through a real pty."""

import os
import select
import signal
import subprocess
import termios

import pytest
from host import HAS_LISTENER, Host, helper, setting
from runs import wait_for
from sandbox import backend_options

OUTPUT_FLAGS, LOCAL_FLAGS = 1, 3  # in the list that tcgetattr gives
CTRL_C, CTRL_Z = "\x03", "\x1a"


class Terminal:
    """It is not agentrun's controlling terminal, so that it outlives agentrun unchanged."""

    def __init__(self, host, backend):
        master, self.slave = os.openpty()
        self.master = os.fdopen(master, "r+b", buffering=0)
        self.host, self.backend, self.screen = host, backend, b""
        termios.tcsetwinsize(self.slave, (30, 90))
        self.flags_before = self.flags()

    def flags(self):
        attributes = termios.tcgetattr(self.slave)
        return attributes[LOCAL_FLAGS], attributes[OUTPUT_FLAGS]

    def open_shell(self, *options):
        if "-s" not in options:
            own = *setting("OPTIONS").split(), *backend_options(self.backend, timeout=False)
            options = *own, *options
        self.process = subprocess.Popen(
            [helper("agentrun"), "shell", "-e", "PS1=READY>", *options],
            cwd=self.host.ws, env=self.host.env,
            stdin=self.slave, stdout=self.slave, stderr=self.slave,
        )
        Host.started.append(self.process)
        self.expect("READY>")

    def expect(self, text):
        """Waits for the text, and forgets the screen up to its end."""
        while text.encode() not in self.screen:
            assert select.select([self.master], [], [], 200)[0], f"no {text!r} in {self.screen}"
            self.screen += self.master.read(512)
        self.screen = self.screen.partition(text.encode())[2]

    def type(self, keys, answer):
        self.master.write(keys.encode())
        self.expect(answer)

    def wait(self):
        """Returns agentrun's exit status, once the terminal is as it was."""
        status = self.process.wait()
        wait_for(lambda: self.flags() == self.flags_before, "it to be restored", seconds=10)
        return status


@pytest.fixture
def terminal(one_shot):
    terminal = Terminal(one_shot.host, one_shot.backend)
    yield terminal
    terminal.master.close()
    os.close(terminal.slave)


def test_it_has_a_pty_of_its_own_that_follows_the_window(terminal):
    terminal.open_shell()
    terminal.type("stty size; (cd /dev/pts; echo *)\r", "30 90\r\n0 ptmx\r\n")
    termios.tcsetwinsize(terminal.master, (41, 101))
    terminal.type("until stty size | grep 101; do sleep .1; done\r", "41 101\r\n")
    terminal.type("exit 3\r", "0 refused, 0 changed")
    assert terminal.wait() == 3


def test_it_joins_a_session(session, terminal):
    session.start().output("echo kept >f")
    terminal.open_shell("-s", session.name)
    termios.tcsetwinsize(terminal.master, (41, 101))
    terminal.type("until stty size | grep 101; do sleep .1; done; cat f\r", "41 101\r\nkept")
    terminal.type("exit 3\r", "changed")
    assert terminal.wait() == 3


def test_it_has_job_control(terminal):
    if terminal.backend == "gvisor" and "~2022" in terminal.host.sh("runsc --version"):
        pytest.skip("the ptys of Debian 12's runsc send no signals")
    terminal.open_shell()
    terminal.type("sh -c 'echo on$((6*7)); exec cat'\r", "on42\r\n")
    terminal.type(CTRL_Z, "Stopped")
    terminal.type("kill -9 %1; wait; sh -c 'echo up$((6*7)); exec cat'\r", "up42\r\n")
    terminal.type(CTRL_C, "READY>")
    terminal.type("echo status $?\r", "status 130")
    terminal.type("exit\r", "changed")
    assert terminal.wait() == 0


def test_it_tells_what_was_refused_and_what_changed_and_has_no_deadline(host, terminal):
    old = host.write("project/old", "")
    terminal.open_shell("-w", "project", "--apply", "--result", "result")
    terminal.type("unshare -U true; rm old; touch $'new\\e[2J'; exit 1\r", "2 changed")
    if HAS_LISTENER:
        terminal.expect("refused  unshare (1)")
    terminal.expect("added    new\\u001b[2J\r\ndeleted  old")
    terminal.wait()
    assert not old.exists()
    assert host.result("result").audit["limits"]["timeout_ms"] is None


@pytest.mark.parametrize(
    "number, status", [(signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_it_restores_the_terminal_after_a_signal(terminal, number, status):
    terminal.open_shell()
    assert not termios.tcgetattr(terminal.slave)[LOCAL_FLAGS] & termios.ICANON
    terminal.process.send_signal(number)
    assert terminal.wait() == status


def test_it_restores_the_terminal_after_a_cap(terminal):
    terminal.open_shell("-m", "32M")
    terminal.type("dd if=/dev/zero of=/dev/null bs=128M count=20\r", "--memory")
    assert terminal.wait() == 124


def test_it_ends_when_its_terminal_goes_away(terminal):
    terminal.open_shell("-t", "60")
    terminal.master.close()
    assert terminal.process.wait() == 128 + signal.SIGHUP


def test_a_terminal_that_reads_as_eio_is_input_that_has_ended(host):
    """The test above meets this for an instant at most; a master with no slave stays that way."""
    master, slave = os.openpty()
    os.write(slave, b"last")
    os.close(slave)
    process = host.start("agentrun", "--stdin", "-", "--", "grep", "last", stdin=master)
    os.close(master)
    host.finish(process).assert_ok("last\n")


def test_it_needs_a_terminal(host):
    run = host.agentrun("shell")
    assert run.exit == 125 and "needs a terminal" in run.complained
