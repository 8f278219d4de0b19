"""agentrun batch: lines in, results out, turns, back-pressure and resuming."""

import json
import os
import shutil
import signal
import time

import processes
import pytest
from manual import example
from runs import (
    TRUE,
    agentrun,
    ask,
    background,
    background_sh,
    batch,
    json_lines,
    outcome,
    results,
    send,
    shell_status,
    wait_for,
    write,
)
from sleepers import Marker

slow = pytest.mark.slow
LINE_LIMIT = 32 << 20


def ids(runs):
    return [run.audit["request_id"] for run in runs]


def count_lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def test_the_manuals_requests_are_answered_each_from_a_fresh_sandbox(host):
    more = json_lines(
        {"argv": ["sh", "-c", "ls -A /tmp . | xargs; touch /tmp/a"]},
        {"argv": ["sh", "-c", "ls -A /tmp . | xargs; exit 3"]},
    )
    write(host.ws, {"in": example('"request_id": "t2"') + more.rstrip()})
    runs = results(host.sh("agentrun batch -j1 in 2>err"))
    assert ids(runs) == ["t1", "t2", "3", "4"]
    assert [(run.status, run.stdout) for run in runs] == [
        ("ok", "hi\n"), ("ok", ""), ("ok", ".: /tmp:\n"), ("failed", ".: /tmp:\n")]
    assert all(run.audit["locked"] is True for run in runs)
    summary = (host.ws / "err").read_bytes()
    assert b" s: 3 ok, 1 failed\n" in summary and b"\r" not in summary


@slow
def test_bad_lines_get_an_error_with_their_id_and_the_rest_go_on(host):
    true = json.dumps(TRUE)
    lines = [  # each with its result's id, tenant and outcome
        (f"\ufeff{true}\r", ("1", None, "ok")),
        (" \t\r", None),
        ('{"argv":', ("3", None, "usage")),
        ("[1]", ("4", None, "usage")),
        ('{"argv":["true"],"timeot":1,"request_id":"late"}', ("late", None, "usage")),
        ('{"ro":"/etc","request_id":17,"tenant":"t"}', ("17", "t", "locked")),
        ('{"argv":["true"],"memory":"2G"}', ("7", None, "locked")),
        ('{"argv":["true"],"request_id":[]}', ("8", None, "usage")),
        ('{"argv":["true"],"format":"raw"}', ("9", None, "usage")),
        ('{"argv":["true"],"jobs":9}', ("10", None, "usage")),
        ('{"argv":["no-such-command"]}', ("11", None, "not_found")),
        ('{"argv":["true"],"request_id":9007199254740993}', ("12", None, "usage")),
        (f"\ufeff{true}", ("13", None, "ok")),
        (true.ljust(LINE_LIMIT + 1), ("14", None, "usage")),
        (true.ljust(LINE_LIMIT), ("15", None, "ok")),
    ]
    write(host.ws, {"in": "\n".join(line for line, _ in lines)})
    runs = results(host.sh("cat in | agentrun batch; rm in"))
    answers = [(run.audit["request_id"], run.audit["tenant"], outcome(run)) for run in runs]
    assert sorted(answers) == sorted(answer for _, answer in lines if answer)
    assert ids(run for run in runs if "32 MiB" in run.printed) == ["14"]


@slow
def test_a_request_cannot_have_deep_paths_or_both_code_and_a_command(host):
    requests = [
        {**TRUE, "files": {"d/" * 31 + "f": ""}},
        {**TRUE, "files": {"d/" * 32 + "f": ""}},
        {"language": "sh", "code": "", "argv": ["a"]},
    ]
    assert [outcome(run) for run in batch(host, requests, "-j1")] == ["ok", "usage", "usage"]


@slow
@pytest.mark.parametrize("words, cause", [
    ("--shard 4/4 in", "from 0 to N-1"),
    ("--shard 1 in", "from 0 to N-1"),
    ("--jobs 0 in", "above zero"),
    ("missing", "No such file"),
    (".", "Is a directory"),
    ("in in", "takes one FILE"),
    ("--locked in", "< FILE"),
    ("-f text in", "only JSON"),
    ("--out o in", "single run"),
    ("--ro /missing in", "--ro /missing"),
    ("--resume in in", "holds no result"),
    ("in >>in", "file of requests"),
    ("wide", "UTF-16"),
    ("in.gz", "zcat"),
    ("--preload node:fs in", "only python"),
    ("--preload pandas in", "python:pandas"),
])
def test_a_bad_command_line_stops_the_batch_before_any_request(host, words, cause):
    write(host.ws, {"in": json_lines(TRUE), "wide": json_lines(TRUE).encode("utf-16")})
    host.sh("gzip -k in")
    run = host.try_sh(f"agentrun batch {words}")
    assert run.exit == 125 and run.printed == "" and cause in run.complained, run
    assert (host.ws / "in").read_text() == json_lines(TRUE)


@slow
def test_a_single_run_refuses_the_options_of_a_batch(host):
    assert "an option of agentrun batch" in agentrun(host, "--jobs", "2", "--", "true").complained


@slow
def test_a_co_process_answers_each_request_before_the_next_comes(host):
    with background(host, "agentrun", "batch") as server:
        assert ids(ask(server, TRUE) for _ in range(3)) == ["1", "2", "3"]
        assert host.finish(server).exit == 0


@slow
@pytest.mark.parametrize("shard, lines", [(0, "1 4 7"), (1, "2 8"), (2, "3 6")])
def test_shards_take_each_line_once(host, shard, lines):
    write(host.ws, {"in": json_lines(TRUE) * 4 + "\n" + json_lines(TRUE) * 3})
    assert ids(results(host.sh(f"agentrun batch -j1 --shard {shard}/3 in"))) == lines.split()


@slow
def test_tenants_take_turns(host):
    runs = batch(host, [{**TRUE, "tenant": tenant} for tenant in "aaaaabbc"], "-j1")
    assert [run.audit["tenant"] for run in runs] == list("abcabaaa")


@slow
def test_jobs_is_how_many_run_at_once(host):
    marker = Marker()
    write(host.ws, {"in": json_lines(marker.request) * 5})
    with background_sh(host, "agentrun batch -j3 --audit-log log in") as server:
        wait_for(lambda: len(marker.sleepers()) >= 3, "three programs")
        time.sleep(0.3)
        assert count_lines(host.ws / "log") == 3
        server.terminate()
        assert shell_status(host.finish(server)) == 128 + signal.SIGTERM
    assert not marker.processes()


@slow
def test_a_reader_that_stalls_stops_the_intake(host):
    def has_stalled():
        before = count_lines(host.ws / "log")
        time.sleep(1)
        return 0 < before == count_lines(host.ws / "log")

    write(host.ws, {"in": json_lines(TRUE) * 100_000})
    words = ["agentrun", "batch", "-j2", "--audit-log", "log"]
    with open(host.ws / "in") as requests, background(host, *words, stdin=requests) as server:
        wait_for(has_stalled, "the batch to stall")
        assert count_lines(host.ws / "log") < 400
        assert os.lseek(requests.fileno(), 0, os.SEEK_CUR) < 100_000
        assert all(server.stdout.readline() for _ in range(300))
        server.stdout.close()
        assert shell_status(host.finish(server)) == 128 + signal.SIGPIPE


@slow
def test_a_terminal_shows_progress_and_time_left(host):
    write(host.ws, {"in": json_lines({"argv": ["sleep", ".15"]}) * 8})
    host.sh("script -qec 'agentrun batch -j1 in >out' /dev/null >screen")
    screen = (host.ws / "screen").read_bytes()
    assert b" of 8 requests, " in screen and b"s left" in screen
    assert b"\r\033[Kagentrun: 8 answered" in screen


@slow
def test_a_sandbox_holds_nothing_of_the_requests_that_wait(host):
    """A forked process starts with its parent's peak of memory, so a copy would show there."""
    large = json.dumps(TRUE).ljust(30_000_000)
    write(host.ws, {"in": json_lines({"argv": ["sleep", "1"]}, TRUE) + large})
    runs = results(host.sh("agentrun batch -j1 in; rm in"))
    assert ids(runs) == ["1", "2", "3"]
    assert runs[1].usage["max_rss_bytes"] < 10_000_000


@slow
def test_a_supervisor_that_dies_costs_one_error_result(host):
    marker = Marker()
    with background(host, "agentrun", "batch", "-j1") as server:
        send(server, marker.request, TRUE)
        init = processes.parent(marker.wait_for_sleeper())
        os.kill(processes.parent(init), signal.SIGKILL)
        assert [outcome(run) for run in results(host.finish(server).printed)] == ["host", "ok"]


@slow
def test_no_result_is_lost_or_doubled_by_kills_and_torn_lines(host):
    out, resume = host.ws / "out", "agentrun batch -j4 --resume out in"
    requests = [{"argv": ["echo", str(i)], "request_id": i % 7} for i in range(150)]
    write(host.ws, {"in": json_lines(*requests), "out": ""})

    def kill_after_a_result():
        wanted = min(count_lines(out) + 1, len(requests))
        with background_sh(host, f"{resume} >>out") as server:
            wait_for(lambda: count_lines(out) >= wanted, "another result")
            server.kill()
            host.finish(server)

    for cut in 0, 1, 2, 500, 0, 900:
        kill_after_a_result()
        host.sh(f"truncate -s -{cut} out")
    host.sh(f"{resume} | tee -a out")
    assert sorted(int(run.stdout) for run in results(out.read_text())) == list(range(150))
    again = host.try_sh(resume)
    assert again.printed == "" and "150 had been answered before\n" in again.complained


@slow
def test_requests_that_share_an_id_are_answered_in_their_order(host):
    write(host.ws, {"in": json_lines(
        {"argv": ["sh", "-c", "sleep .5; echo 1"], "request_id": "x"},
        {"argv": ["echo", "2"], "request_id": "x"},
    )})
    both = results(host.sh("agentrun batch -j2 in"))
    assert [run.stdout for run in both] == ["1\n", "2\n"]
    write(host.ws, {"first": both[0].printed})
    assert [run.stdout for run in results(host.sh("agentrun batch --resume first in"))] == ["2\n"]


@slow
@pytest.mark.parametrize("batch_ends_too, status, answers", [
    (True, 128 + signal.SIGTERM, ["ok"]),
    (False, 0, ["ok", "signaled"]),
])
def test_a_run_cut_off_by_the_batchs_own_end_gets_no_result(host, batch_ends_too, status, answers):
    """A job scheduler signals the program first, and the batch a moment later."""
    marker = Marker()
    write(host.ws, {"in": json_lines(TRUE, marker.request)})
    with background_sh(host, "agentrun batch -j1 in") as server:
        os.kill(marker.wait_for_sleeper(), signal.SIGTERM)
        if batch_ends_too:
            server.terminate()
        ended = host.finish(server)
    assert shell_status(ended) == status
    assert [run.status for run in results(ended.printed)] == answers


@slow
def test_a_fault_of_the_host_stops_the_batch_and_answers_nothing(host):
    host.sh("mkdir logs; touch out")
    with background_sh(host, "agentrun batch --audit-log logs/a --resume out >>out") as server:
        send(server, TRUE)
        wait_for(lambda: count_lines(host.ws / "out"), "the first result")
        host.sh("mv logs gone")
        send(server, TRUE)
        ended = host.finish(server)
    assert ended.exit == 125 and "logs/a" in ended.complained, ended
    assert [run.status for run in results((host.ws / "out").read_text())] == ["ok"]


@slow
def test_a_second_batch_on_the_same_file_is_refused(host):
    marker = Marker()
    write(host.ws, {"in": json_lines(marker.request)})
    with background_sh(host, "agentrun batch --resume out in >>out") as first:
        marker.wait_for_sleeper()
        second = host.try_sh("agentrun batch --resume out in")
        first.terminate()
        host.finish(first)
    assert second.exit == 125 and second.printed == ""
    assert "another batch is still using" in second.complained


@slow
def test_the_manuals_recipe_for_gnu_parallel_works(host):
    if not shutil.which("parallel", path=host.env["PATH"]):
        pytest.skip("GNU parallel is missing; ./dev test unpacks it")
    write(host.ws, {"recipe": example("| parallel "), "requests.jsonl": json_lines(TRUE) * 10})
    host.sh("sh -e recipe; sh -e recipe; agentrun verify audit-*.log")
    answered = ids(results(host.sh("cat results-*.jsonl")))
    assert sorted(map(int, answered)) == list(range(1, 11))
