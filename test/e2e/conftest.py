"""Fixtures for the end-to-end tests. test/run.sh lists the variables that describe the host."""

import os

import pytest

pytest.register_assert_rewrite("host")

from host import Host  # noqa: E402


@pytest.fixture
def host(tmp_path):
    os.umask(0o022)
    return Host(tmp_path)


@pytest.fixture(params=["copy", "overlay"])
def each_mode(request, host):
    """The same host, whose runs get their workspace in each way."""
    host.mode = request.param
    return host


def pytest_terminal_summary(terminalreporter):
    """Adds up what the tests gave to record_property."""
    totals = {}
    for report in terminalreporter.stats.get("passed", []):
        for name, count in report.user_properties:
            totals[name] = totals.get(name, 0) + count
    if totals:
        terminalreporter.write_line(", ".join(f"{count} {name}" for name, count in totals.items()))
