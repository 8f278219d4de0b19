"""The seccomp filter: what is refused, how it is answered, and what is recorded."""

import ctypes
import resource

import pytest
from host import HAS_LISTENER

RISKY_CALLS = [
    "mount", "umount2", "chroot", "setns", "open_tree", "bpf", "keyctl", "add_key", "userfaultfd",
    "perf_event_open", "io_uring_enter", "process_vm_readv",
]


def number_of(call):
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(call.encode())
    assert number >= 0
    return number


def outside(host, *probe):
    return host.command("probe", *probe).printed


def assert_denied(run, call, hint):
    if HAS_LISTENER:
        assert run.denied == [{"kind": "syscall", "what": call, "count": 1}]
        assert hint in run.hints[0]
    else:
        assert run.denied == []


@pytest.mark.parametrize(
    "probe, answer, call, hint, answer_outside",
    [
        ("new_user_namespace", "EPERM", "unshare", "namespace", "done"),
        ("cloned_namespace", "EPERM", "clone", "namespace", "done"),
        ("uevent_socket", "EPERM", "socket", "Unix, TCP, UDP", "done"),
        ("fake_typing", "ENOTTY", "ioctl", "terminal", "EBADF"),
        ("fake_typing_high_bits", "ENOTTY", "ioctl", "terminal", "EBADF"),
    ],
)
def test_a_call_is_refused_for_its_arguments(agentrun, probe, answer, call, hint, answer_outside):
    guarded = agentrun.probe(probe)
    guarded.assert_ok(f"{answer}\n")
    assert_denied(guarded, call, hint)
    assert outside(agentrun.host, probe) == f"{answer_outside}\n"


def test_a_routing_socket_is_allowed(agentrun):
    agentrun.probe("route_socket").assert_ok("done\n")


def test_tracing_needs_the_debug_policy(agentrun):
    guarded = agentrun.probe("trace_child")
    guarded.assert_ok("EPERM\n")
    assert_denied(guarded, "ptrace", "--policy debug")
    control = agentrun.with_options("-p", "debug").probe("trace_child")
    control.assert_ok("done\n")
    assert control.denied == []


def test_foreign_abis_are_refused(host, agentrun):
    if outside(host, "foreign_abi") != "done\n":
        pytest.skip("this kernel runs no 32-bit x86 calls")
    guarded = agentrun.probe("foreign_abi")
    guarded.assert_ok("ENOSYS\n")
    assert_denied(guarded, "i386:getpid", "64 bits")


@pytest.mark.parametrize("call", RISKY_CALLS)
def test_the_kernels_risky_parts_are_closed(agentrun, call):
    """With junk for arguments, the kernel's own answers are EFAULT, EINVAL or EBADF."""
    run = agentrun.probe("call_with_junk", number_of(call))
    run.assert_ok("EPERM\n")
    assert_denied(run, call, call)


def test_an_allowed_call_gets_the_kernels_answer(agentrun):
    agentrun.probe("call_with_junk", number_of("close")).assert_ok("EBADF\n")


def test_an_unknown_call_is_missing_and_recorded(agentrun):
    run = agentrun.probe("call_with_junk", 9999)
    run.assert_ok("ENOSYS\n")
    assert_denied(run, "syscall_9999", "policy")


@pytest.mark.parametrize("call", ["clone3", "io_uring_setup"])
def test_what_runtimes_probe_for_is_missing_and_not_recorded(host, agentrun, call):
    run = agentrun.probe("call_with_junk", number_of(call))
    run.assert_ok("ENOSYS\n")
    assert run.denied == []
    assert outside(host, "call_with_junk", number_of("clone3")) == "E2BIG\n"


def test_the_core_limit_stays_at_the_value_that_stops_a_core_handler(host, agentrun):
    assert outside(host, "lower_core_limit") == "0 done\n"
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("the caller's hard limit on core files is 0")
    agentrun.probe("lower_core_limit").assert_ok("1 done\n")


def test_ordinary_tools_are_refused_nothing(agentrun):
    run = agentrun.sh("""
        set -e
        cp -a /usr/bin/env a; cp a b; dd if=b of=c status=none; sync
        tar cf t c; tar xf t; install -m 700 c d; nice true
        script -qc true /dev/null </dev/null
        chown 0 a 2>e || cat e""")
    run.assert_ok("chown: changing ownership of 'a': Operation not permitted\n")
    assert run.denied == []


@pytest.mark.needs_listener
def test_without_a_cgroup_affinity_cannot_be_widened(host, agentrun):
    guarded = agentrun.with_options("--cpus", "1", "--cgroup", "none").probe("widen_affinity")
    guarded.assert_ok("1 done\n")
    assert guarded.denied == []
    control = outside(host, "widen_affinity")
    if control == "1 done\n":
        pytest.skip("the control needs a second CPU")
    assert control.endswith(" done\n")


def test_without_a_cgroup_a_memory_file_lies_on_the_capped_tmpfs(agentrun):
    watched = agentrun.with_options("--cgroup", "none")
    watched.probe("memory_file").assert_ok("done\n" if HAS_LISTENER else "ENOSYS\n")
    large = watched.with_options("--disk", "4M").hog("memory_file")
    assert ("No space left" if HAS_LISTENER else "not implemented") in large.stdout
