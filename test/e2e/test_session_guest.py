"""What a session must do over a guest's one link, and when its runtime is killed."""

import pytest
from runs import output, wait_for
from sandbox import CONTAINERS, MACHINES, OWN_KERNELS

pytestmark = pytest.mark.backends(*OWN_KERNELS, *CONTAINERS, reason="it is about a guest")


def test_a_stalled_reader_holds_up_no_other_command_and_not_its_own_timeout(session):
    session.start().output("sleep 901 &")
    words = session.words("-f", "raw", "-t", "5s", "--result", "result", "--", "yes")
    stalled = session.host.start(*words)
    assert stalled.stdout.readline() == "y\n"
    assert session.output("head -c 3M /dev/zero | wc -c") == f"{3 << 20}\n"
    assert stalled.wait(timeout=60) == 124
    assert session.host.result("result").status == "timeout"
    assert session.sh("true").audit["session"]["restarted"] is False
    assert session.listed["processes"] == 1


def test_all_output_and_input_pass_however_slow_the_reader(session):
    session.start()
    copy = f"agentrun -s {session.name} -f raw -- cat"
    piped = session.host.sh(f"seq 300000 | {copy} | {{ sleep 1; cksum; }}")
    assert piped == session.host.sh("seq 300000 | cksum")


def test_input_that_was_not_read_is_left(session):
    session.start()
    script = f"seq 50000 >in; {{ agentrun -s {session.name} -f raw -- head -c 9; wc -c; }} <in"
    assert session.host.sh(script) == "1\n2\n3\n4\n5288885\n"


def test_files_are_coherent_while_a_process_holds_them_open(session):
    host = session.host
    host.sh("mkdir d; echo old >f; echo old >d/gone")
    session.start("-w", ".", "--apply")
    session.output("cat f d/gone; test ! -e new; exec 3<f 4>>log; echo one >&4; sleep 901 &")
    assert (host.ws / "log").read_text() == "one\n"
    host.sh("echo longer than before >f; rm d/gone; mv d e; echo new >new")
    assert session.output("cat f new; echo *") == "longer than before\nnew\ne f log new\n"


# The child makes no system call, so pausing the runtime's kernel alone would not stop it.
WRITE_FOR_EVER = """
import itertools, mmap, os, time
with open("mapped", "w+b") as file, open("written", "wb") as written:
    file.truncate(8)
    mapped, is_child = mmap.mmap(file.fileno(), 8), os.fork() == 0
    for count in itertools.count():
        if is_child:
            mapped[:] = count.to_bytes(8, "big")
        else:
            os.utime("mapped")
            os.pwrite(written.fileno(), count.to_bytes(8, "big"), 0)
            time.sleep(0.001)
"""


def test_an_apply_pauses_the_guest_and_lets_it_go_on(session):
    """An apply fails if a file changes between being hashed and being copied."""
    session.host.write("write.py", WRITE_FOR_EVER)
    session.start("-w", ".").output("python3 write.py & until test -s written; do sleep .1; done")
    written = session.copy / "written"
    for _ in range(5):
        for _ in range(2):
            before = written.read_bytes()
            wait_for(lambda old=before: written.read_bytes() != old, "more writes")
        run = session.manage("apply")
        assert run.exit == 0, run
    assert session.sh("true").audit["session"]["restarted"] is False


def test_the_runtimes_processes_are_not_listed(session):
    session.start().output("true")
    assert session.listed["processes"] == 0
    session.output("sleep 901 & until test -e stop; do sleep 1; done &")
    assert session.listed["processes"] in (2, 3)
    (session.copy / "stop").touch()
    wait_for(lambda: session.listed["processes"] == 1, "the count to fall")


def test_a_kill_for_memory_is_reported_once(session):
    session.start("-m", "64M").output("echo kept >f; sleep 901 &")
    run = session.sh("dd bs=300M count=9 if=/dev/zero of=/dev/null")
    assert (run.status, run.limits_hit) == ("memory_limit", ["memory"]), run
    after = session.sh("cat f; false")
    assert (after.status, after.stdout, after.limits_hit) == ("failed", "kept\n", [])
    # Only a virtual machine has a kernel that can choose a victim.
    survives = session.backend in MACHINES
    assert after.audit["session"]["restarted"] is not survives
    assert ("guest has ended" in run.all_hints) is not survives
    assert session.listed["processes"] == int(survives)


@pytest.mark.backends(*OWN_KERNELS, reason="a container's processes are only sampled")
def test_a_refused_fork_is_reported_once(session):
    session.start("--pids", "3")
    assert session.sh("for i in 1 2 3 4; do sleep 1 & done").limits_hit == ["pids"]
    wait_for(lambda: session.listed["processes"] == 0, "the others to end")
    assert session.sh("true").limits_hit == []


@pytest.mark.backends("gvisor", reason="only gVisor lets a program signal its init")
@pytest.mark.parametrize("how, status", [("KILL", "signaled"), ("STOP", "timeout")])
def test_a_guest_that_dies_or_hangs_is_started_again(session, how, status):
    session.start()
    run = session.sh(f"echo kept >f; kill -{how} 1; sleep 99", "-t", "1s")
    assert (run.status, run.changes) == (status, ["added file f"]), run
    assert "guest has ended" in run.all_hints
    after = session.sh("cat f")
    assert (output(after), after.audit["session"]["restarted"]) == ("kept\n", True)


@pytest.mark.slow
@pytest.mark.parametrize("language, loop", [("python", "while 1: pass"), ("node", "for (;;);")])
def test_an_interpreter_keeps_its_variables_and_reports_their_loss(session, language, loop):
    if session.backend in MACHINES and language == "node":
        pytest.skip("large runtimes are too slow in an emulated machine")

    def run(code, *options):
        return session.agentrun("--repl", "-l", language, "-c", code, *options)

    session.start()
    assert run("x = 6").status == "ok"
    assert run(loop, "-t", "8s" if session.backend in MACHINES else "3s").status == "timeout"
    assert output(run("x * 7")) == "42\n"
    session.manage("stop")
    assert "variables are gone" in run("1").all_hints
    assert "variables are gone" not in run("1").all_hints


def test_an_unlinked_temporary_file_can_be_used(session):
    code = "import tempfile; tempfile.TemporaryFile().truncate(0)"
    session.start().agentrun("-l", "python", "-c", code).assert_ok()
