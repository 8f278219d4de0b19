"""Runs stay ephemeral and truthful under signals, a hostile caller, and many runs at once."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import processes
import pytest
from host import IS_EMULATED, helper
from runs import wait_for


def start_sleeper(agentrun, marker, timeout="90"):
    code = f"echo so far; sleep {marker}"
    process = agentrun.with_options("-t", timeout).start(language="sh", code=code)
    marker.wait_for_sleeper()
    return process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_cancels_the_run_and_keeps_its_output(agentrun, marker, name):
    number = signal.Signals[name]
    process = start_sleeper(agentrun, marker)
    process.send_signal(number)
    run = agentrun.finish(process)
    assert (run.status, run.signal, run.exit) == ("cancelled", name, 128 + number)
    assert run.stdout == "so far\n"
    assert not marker.processes()


def test_a_signal_while_the_code_is_read_gives_a_result_too(host):
    process = host.start("agentrun", "-l", "sh", stdin=subprocess.PIPE)

    def is_waiting_for_code():
        status = processes.status(process.pid)
        handled = int(status["SigCgt"], 16) | int(status["SigBlk"], 16)
        is_asleep = status["Name"] == "agentrun" and status["State"].startswith("S")
        return is_asleep and handled >> (signal.SIGTERM - 1) & 1

    wait_for(is_waiting_for_code, "agentrun to wait for the code")
    process.terminate()
    process.wait()  # The input is still open.
    run = host.finish(process)
    assert (run.status, run.exit, run.phase) == ("cancelled", 143, "setup")


@pytest.mark.slow
def test_a_signal_for_the_whole_group_spares_the_process_that_sets_up_the_network(host, agentrun):
    """Only that process calls bind. A stop would hang the run, so this sends what would kill it."""
    inject = ("-e", "trace=bind", "-e", "inject=bind:signal=USR1:when=1")
    agentrun.under("strace", "-f", "-o", "trace", *inject).run("echo", "ran").assert_ok("ran\n")
    assert host.sh("grep -c AF_NETLINK trace") == "1\n"


def test_the_callers_real_time_priority_is_not_inherited(host, agentrun):
    if host.command("chrt", "-f", "1", "true").exit != 0:
        pytest.skip("this user cannot have a real-time priority")
    run = agentrun.under("chrt", "-f", "1").run("sh", "-c", "chrt -p $$ | grep -o 'SCHED.*'")
    run.assert_ok("SCHED_OTHER\n")


def test_sigkill_takes_the_program_along(agentrun, marker):
    start_sleeper(agentrun, marker).kill()
    marker.wait_until_gone()


def test_a_stopped_agentrun_does_not_extend_the_deadline(agentrun, marker):
    process = start_sleeper(agentrun, marker, timeout="10" if IS_EMULATED else "2")
    process.send_signal(signal.SIGSTOP)
    wait_for(lambda: not marker.sleepers(), "the program to end", seconds=30)
    process.send_signal(signal.SIGCONT)
    assert agentrun.finish(process).status == "timeout"


def test_a_stopped_agentrun_does_not_hide_spent_cpu_time(agentrun, marker):
    capped = agentrun.with_options("--cpu-time", "1", "-t", "90")
    process = capped.start(language="sh", code=f"sleep {marker}; while :; do :; done")
    sleeper = marker.wait_for_sleeper()
    shell = processes.parent(sleeper)
    process.send_signal(signal.SIGSTOP)
    os.kill(sleeper, signal.SIGKILL)
    wait_for(lambda: not os.path.exists(f"/proc/{shell}"), "the program to end")
    process.send_signal(signal.SIGCONT)
    assert agentrun.finish(process).status == "cpu_limit"


def test_the_program_cannot_end_or_stop_init(agentrun):
    agentrun.sh("for s in KILL STOP TERM SEGV; do kill -$s 1; done; echo on").assert_ok("on\n")


@pytest.mark.parametrize("command", ["chrt -i -p 0", "renice 19 -p", "prlimit --nofile=9 -p"])
def test_the_program_cannot_slow_init_down(agentrun, command):
    attempt = f"{command} $who >/dev/null 2>&1 && echo done || echo no"
    agentrun.sh(f"who=1; {attempt}").assert_ok("no\n")
    agentrun.sh(f"sleep 9 & who=$!; {attempt}").assert_ok("done\n")


def test_the_program_cannot_slow_inits_group_down(agentrun):
    agentrun.sh("renice 19 -g 1 2>&1 | grep -c not").assert_ok("1\n")


def test_an_interrupt_from_the_terminal_also_ends_the_callers_loop(host, marker):
    loop = f"bash -c 'agentrun -n -- sleep {marker}; echo went on'"
    terminal = host.start("script", "-qc", loop, "/dev/null", stdin=subprocess.PIPE)
    marker.wait_for_sleeper()
    terminal.stdin.write("\x03")
    terminal.stdin.flush()
    terminal.wait()
    screen = host.finish(terminal).printed
    assert "cancelled" in screen and "went on" not in screen


def test_the_run_goes_on_when_the_calling_thread_exits(agentrun, marker):
    with ThreadPoolExecutor(1) as thread:
        process = thread.submit(start_sleeper, agentrun, marker).result()
    time.sleep(0.1)
    os.kill(marker.wait_for_sleeper(), signal.SIGUSR1)
    run = agentrun.finish(process)
    assert (run.status, run.exit) == ("failed", 128 + signal.SIGUSR1)


def test_fifty_runs_at_once_each_have_their_own_tmp(agentrun):
    patient = agentrun.with_options("-t", "2m")
    code = "echo {} >/tmp/mine; sleep 1; cat /tmp/mine"
    started = [patient.start(language="sh", code=code.format(i)) for i in range(50)]
    for i, process in enumerate(started):
        patient.finish(process).assert_ok(f"{i}\n")


# Prints more than a pipe holds, then its umask and its ignored and blocked signals.
REPORT_AND_EXIT_3 = r"""
seq 30000; cat
echo $(umask) $(sed -n 's/^Sig\(Ign\|Blk\):.0*\(.\)/\2/p' /proc/self/status) >&2
exit 3
"""


@pytest.mark.parametrize(
    "script",
    [
        "$RUN >&-",
        "$RUN >/dev/full",
        "mkfifo left; (exec <left) & exec >left; wait; $RUN",
        "mkfifo never; $RUN 1<>never",
        "$RUN <&- >&- 2>&-",
        "$RUN >/dev/null 0>/dev/null",
        "env --ignore-signal $RUN >/dev/null",
        "env --block-signal $RUN >/dev/null",
        "exec >/dev/null; ulimit -Sn 12; $RUN",
        "exec >/dev/null; ulimit -n 27; $RUN",
        "umask 777; $RUN >/dev/null",
    ],
)
def test_a_bad_output_or_the_callers_own_state_changes_no_verdict(host, script):
    host.write("exit3.sh", REPORT_AND_EXIT_3)
    waits_for_deadline = "never" in script
    timeout = (25 if IS_EMULATED else 4) if waits_for_deadline else 90
    host.env["RUN"] = f"agentrun --result result -t {timeout} exit3.sh"
    caller = host.command("sh", "-ec", script)
    assert caller.exit == 3, caller
    host.sh("chmod 600 result")
    run = host.result("result")
    assert (run.status, run.stderr) == ("failed", "0022 0 0\n")


def test_too_few_descriptors_is_an_error_that_says_so(host):
    run = host.command("prlimit", "--nofile=8", helper("agentrun"), "--", "echo", "ran")
    assert run.status == "error" and "ulimit -n" in run.error["hint"]


@pytest.mark.parametrize(
    "command",
    ["-- true", "verify log", "apply set .", "policy", "mcp <in", "batch in", "--help"],
)
def test_a_success_that_nobody_received_is_not_one(host, command):
    host.sh("agentrun --audit-log log --save set -- true")
    host.write("in", '{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
    lost = host.try_sh(f"agentrun {command} >/dev/full")
    assert lost.exit == 125 and "No space left" in lost.complained, lost
    host.sh(f"agentrun {command} >/dev/null")


def test_raw_output_that_nobody_received_is_no_success(host):
    assert host.try_sh("agentrun -f raw -- echo hi >/dev/full").exit == 125
    host.sh("agentrun -f raw -- echo hi >/dev/null")


def test_raw_output_that_is_never_read_ends_at_the_deadline(host):
    host.sh("mkfifo never")
    assert host.try_sh("agentrun -f raw -t 500ms --result result -- yes 1<>never").exit == 124
    assert host.result("result").status == "timeout"
