"""Fixtures for the end-to-end tests. test/run.sh lists the variables that describe the host."""

import os

import pytest

pytest.register_assert_rewrite("host", "network", "processes", "runs", "sandbox", "session")

from host import HAS_LISTENER, IS_EMULATED, Host, setting  # noqa: E402
from sandbox import BACKENDS, MODES, Sandbox  # noqa: E402
from session import Session  # noqa: E402
from sleepers import Marker  # noqa: E402


@pytest.fixture(autouse=True)
def end_started_processes():
    yield
    Host.end_started()


@pytest.fixture
def host(tmp_path):
    os.umask(0o022)
    # A sandbox that root starts, and `pretend`, run as other users. These are the test's folder,
    # the worker's and the whole run's.
    for folder in (tmp_path, *tmp_path.parents[: 2 if "PYTEST_XDIST_WORKER" in os.environ else 1]):
        folder.chmod(0o755)
    host = Host(tmp_path)
    host.share_packaged_layer(tmp_path.parent / "packaged")
    return host


@pytest.fixture(params=["copy", "overlay"])
def each_mode(request, host):
    """The same host, whose runs get their workspace in each way."""
    host.mode = request.param
    return host


@pytest.fixture
def agentrun(host):
    """One-shot runs with the default back end."""
    return Sandbox(host)


@pytest.fixture(params=BACKENDS)
def one_shot(request, host):
    """One-shot runs with each back end."""
    only = request.node.get_closest_marker("backends")
    if only and request.param not in only.args:
        pytest.skip(only.kwargs["reason"])
    if request.param == "firecracker" and not setting("FIRECRACKER"):
        pytest.skip("AGENTRUN_TEST_FIRECRACKER does not name a Firecracker program")
    return Sandbox(host, request.param)


@pytest.fixture(params=MODES, ids=lambda mode: mode.name)
def sandbox(request, one_shot):
    """Runs with each back end, in each mode."""
    if request.param.is_forked and one_shot.backend != "namespace":
        pytest.skip("a template cannot fork into a guest")
    return Sandbox(one_shot.host, one_shot.backend, request.param)


@pytest.fixture
def session(one_shot):
    """A session that is not started yet, with each back end. It is ended after the test."""
    return Session(one_shot.host, backend=one_shot.backend)


@pytest.fixture
def marker():
    return Marker()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and IS_EMULATED and not setting("EVERYTHING"):
        pytest.skip("too slow under emulation; AGENTRUN_TEST_EVERYTHING=1 runs it")
    if item.get_closest_marker("needs_listener") and not HAS_LISTENER:
        pytest.skip("the suite runs under another seccomp listener, so the supervisor has none")


def pytest_terminal_summary(terminalreporter):
    """Adds up what the tests gave to record_property."""
    totals = {}
    for report in terminalreporter.stats.get("passed", []):
        for name, count in report.user_properties:
            totals[name] = totals.get(name, 0) + count
    if totals:
        terminalreporter.write_line(", ".join(f"{count} {name}" for name, count in totals.items()))
