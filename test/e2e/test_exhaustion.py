"""Every one of hog.c's programs is contained, and the result names the cap."""

import resource

import pytest
from host import HAS_CGROUPS, HAS_LISTENER, IS_EMULATED, SHORT_TIMEOUT, setting

MEMORY_HOGS = [
    "one_block", "growing_list", "doubling_string", "worker_pool", "copied_pages",
    "headless_thread", "page_tables", "shared_mapping", "posix_memory", "pipe_buffers",
    "unix_buffers",
]


def assert_capped(run, status, limit, option):
    assert "escaped" not in run.stdout
    assert (run.status, run.limits_hit) == (status, [limit]), run
    assert option in run.hints[0]


def assert_escapes_by_default(agentrun, hog):
    """The control: under the default caps the same program reaches its own bound."""
    control = agentrun.with_options("-t", "2m").hog(hog)
    control.assert_ok("escaped\n")
    assert control.limits_hit == []


def assert_memory_is_capped(agentrun, hog):
    run = agentrun.with_options("-m", "24M").hog(hog)
    assert_capped(run, "memory_limit", "memory", "--memory")
    assert (run.exit, run.exit_code) == (124, None)
    if not IS_EMULATED or hog == "one_block":
        assert_escapes_by_default(agentrun, hog)


@pytest.mark.parametrize(
    "hog", ["spin", "spin_threads", "spin_children", "spin_relay", "spin_deaf"]
)
def test_cpu_time(agentrun, hog):
    run = agentrun.with_options("--cpu-time", "400ms").hog(hog)
    assert_capped(run, "cpu_limit", "cpu_time", "--cpu-time")
    assert run.exit == 124 and run.usage["cpu_ms"] >= 400


def test_cpu_time_is_uncapped_by_default(agentrun):
    assert_escapes_by_default(agentrun, "spin")


@pytest.mark.parametrize("hog", MEMORY_HOGS)
def test_memory(agentrun, hog):
    assert_memory_is_capped(agentrun, hog)


@pytest.mark.parametrize("hog", ["memory_file", "sysv_memory", "sysv_messages"])
def test_memory_that_the_watchdog_cannot_count_is_capped_or_refused(agentrun, hog):
    if HAS_CGROUPS or (hog == "memory_file" and HAS_LISTENER):
        assert_memory_is_capped(agentrun, hog)
    else:
        assert "not implemented" in agentrun.hog(hog).stdout


def test_tcp_buffers(agentrun):
    if setting("MEMORY") != "cgroup2":
        assert_memory_is_capped(agentrun, "tcp_buffers")
        return
    # cgroup v2 holds TCP back instead of killing, so the program may get nowhere until its end.
    run = agentrun.with_options("-m", "24M", "-t", "10s").hog("tcp_buffers")
    assert "escaped" not in run.stdout
    assert run.exit == 124 or "refused" in run.stdout
    assert_escapes_by_default(agentrun, "tcp_buffers")


@pytest.mark.parametrize(
    "hog", ["big_file", "log_files", "every_place", "deleted_file", "reserved_file"]
)
def test_disk(agentrun, hog):
    run = agentrun.with_options("--disk", "8M").hog(hog)
    assert_capped(run, "failed", "disk", "--disk")
    assert "No space left" in run.stdout
    assert run.usage["disk_bytes"] <= 8 << 20
    assert_escapes_by_default(agentrun, hog)


@pytest.mark.parametrize("hog", ["empty_files", "nested_folders", "hard_links"])
def test_inodes(agentrun, hog):
    assert_capped(agentrun.with_options("--inodes", "100").hog(hog), "failed", "inodes", "--inodes")
    assert_escapes_by_default(agentrun, hog)


@pytest.mark.parametrize("hog", ["processes", "zombies", "fork_bomb", "threads"])
def test_pids(agentrun, hog):
    assert_capped(agentrun.with_options("--pids", "20").hog(hog), "failed", "pids", "--pids")
    assert_escapes_by_default(agentrun, hog)


@pytest.mark.parametrize("hog", ["descriptors", "ptys", "file_watchers", "queued_signals"])
def test_a_fixed_limit_tells_the_program_no(host, agentrun, hog):
    assert "refused" in agentrun.hog(hog).stdout
    if hog == "descriptors" and resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 17100:
        pytest.skip("the control needs a higher limit on open files")
    assert host.command("hog", hog).printed == "escaped\n"


def test_message_queues(agentrun):
    """It has no control, because queues made outside would stay on the host."""
    assert "refused" in agentrun.hog("message_queues").stdout


def test_a_program_that_stops_itself_times_out(agentrun):
    run = agentrun.with_options("-t", SHORT_TIMEOUT).hog("stop_self")
    assert_capped(run, "timeout", "timeout", "--timeout")


def test_output(agentrun):
    run = agentrun.hog("chatter")
    assert (run.limits_hit, run.output["stderr"]["bytes"]) == (["output"], 8 << 20)
    assert len(run.stderr) < 66000


@pytest.mark.needs_listener
def test_one_refused_call_is_counted_and_listed_once(agentrun):
    run = agentrun.hog("refused_calls")
    assert run.denied == [{"kind": "syscall", "what": "mount", "count": 3000}]


@pytest.mark.needs_listener
def test_the_list_of_refused_calls_is_bounded(agentrun):
    run = agentrun.hog("unknown_calls")
    assert (len(run.denied), run.omitted, len(run.hints)) == (1000, {"denied": 500}, 1)
