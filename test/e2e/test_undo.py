"""agentrun undo, and the store of its records."""

import hashlib
import os
import shutil
import tempfile
import time

import pytest
from host import fixture, helper, snapshot


@pytest.fixture(params=["beside the workspace", "on another file system"])
def each_store(request, host):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        if request.param == "on another file system":
            host.env["XDG_STATE_HOME"] = other
        yield host


def test_a_removed_tree_comes_back_exactly(each_store):
    each_store.sh("""mkdir -p src/deep src/shared; echo 1 >src/a; ln src/a src/deep/twin
        ln -s a src/link; truncate -s 50M src/sparse; chmod 4750 src/a; chmod 2770 src/shared
        touch -d @1000000000.5 src/a; chmod 555 src/deep""")
    start = snapshot(each_store.ws, exact=True)
    run = each_store.apply("chmod -R u+w src; rm -rf src")
    assert run.undo and not os.listdir(each_store.ws), run
    undone = each_store.agentrun("undo")
    assert undone.status == "ok" and undone.undone["id"] == run.id, undone
    assert snapshot(each_store.ws, exact=True) == start
    assert each_store.sh("stat -c %h src/a; du -m src/sparse") == "2\n0\tsrc/sparse\n"


def test_applies_are_listed_and_taken_back_latest_first(each_store):
    each_store.sh("echo 0 >f; : >gone")
    ids = [each_store.apply(script).id for script in ("echo 1 >f; rm gone", "echo 2 >f; : >g")]
    assert each_store.apply("true").undo is False
    listed = each_store.agentrun("undo", "--list", each_store.ws, cwd="/").applies
    assert [(one["id"], one["added"], one["modified"], one["deleted"]) for one in listed] == [
        (ids[1], 1, 1, 0), (ids[0], 0, 1, 1)]
    assert listed[0]["command"] == "sh -c echo 2 >f; : >g"
    assert each_store.agentrun("undo", "--list", "..").applies == []
    for files in ({"f": "1\n"}, {"f": "0\n", "gone": ""}):
        assert each_store.agentrun("undo").exit == 0 and each_store.files() == files
    last = each_store.agentrun("undo")
    assert last.exit == 125 and "no apply to take back" in last.error["message"]


def test_a_file_that_changed_since_is_a_conflict_and_nothing_is_undone(host):
    host.sh("echo old | tee a >b")
    host.apply("echo new | tee a >b")
    host.sh("touch -r b ../time; echo NEW >b; touch -r ../time b")
    assert host.agentrun("undo").error_code == "conflict"
    assert host.files() == {"a": "new\n", "b": "NEW\n"}
    host.sh("echo new >b")
    assert host.agentrun("undo").exit == 0 and host.files() == {"a": "old\n", "b": "old\n"}


def test_an_undo_with_a_fault_at_any_step_is_whole_or_absent(each_store):
    host = each_store
    host.sh("mkdir d; echo old | tee a >d/b")
    start, script = snapshot(host.ws), "echo new >a; rm -r d; : >c"
    host.apply(script)
    applied = snapshot(host.ws)
    _, calls = host.trace([helper("agentrun"), "undo"])
    for call in [call for call in calls if call[0].startswith(("rename", "link"))]:
        for fault in ("error=EIO", "signal=KILL"):
            if snapshot(host.ws) == start:
                assert host.apply(script).undo
            host.inject([helper("agentrun"), "undo"], call, fault)
            assert host.apply("true").exit == 0
            assert snapshot(host.ws) in (start, applied), (call, fault)


def test_no_undo_and_out_keep_no_record(host):
    assert host.apply(": >a", "--no-undo").undo is False
    assert host.run(": >b", "--out", ".", "--save", "../set").exit == 0
    host.sh("rm b")
    assert host.agentrun("apply", "--no-undo", "../set", ".").undo is False
    assert not (host.state / "undo").exists() and set(host.files()) == {"a", "b"}
    host.sh("rm b")
    assert host.agentrun("apply", "../set", ".").undo is True
    assert host.state.stat().st_mode & 0o777 == 0o700


def test_without_a_store_the_apply_happens_and_says_so(host):
    host.env["XDG_STATE_HOME"] = "/dev/null/state"
    run = host.apply(": >a")
    assert run.exit == 0 and run.applied and not run.undo and "cannot be undone" in run.all_hints
    assert os.listdir(host.ws) == ["a"]


def test_the_oldest_records_go_past_the_size_and_the_age(host):
    (host.top / "policy.json").write_text('{"undo_max": "1M"}')
    fill = "head -c 400K /dev/urandom >f"
    host.sh(fill)
    ids = [host.apply(fill, "-p", "../policy.json").id for _ in range(3)]
    assert [one["id"] for one in host.agentrun("undo", "--list").applies] == ids[:0:-1]
    large = host.apply("rm f", "--undo-max", "100K")
    assert large.applied and not large.undo and "--undo-max" in large.all_hints
    brief = host.apply(": >g", "--undo-keep", "1s")
    assert brief.undo and len(os.listdir(host.state / "undo")) == 3
    time.sleep(2.1)
    assert brief.id not in host.agentrun("undo", "--list").printed
    assert host.apply(": >h").undo and len(os.listdir(host.state / "undo")) == 3


def test_one_projects_low_limit_leaves_anothers_records(host):
    host.sh("head -c 2M /dev/urandom >large; mkdir ../other")
    assert host.apply("rm large").undo
    assert host.apply(": >f", "--undo-max", "1M", cwd=host.top / "other").undo
    host.sh("mkdir below")
    assert f"agentrun undo {host.ws}" in host.agentrun("undo", "below").error["hint"]
    assert host.agentrun("undo").exit == 0 and (host.ws / "large").exists()


def test_a_file_that_the_apply_left_unreadable_is_taken_back(host):
    host.sh("echo old >f")
    assert host.apply("echo new | tee f >g; chmod 0 g; chmod 200 f").undo
    assert host.agentrun("undo").exit == 0 and host.files() == {"f": "old\n"}


def test_no_sandbox_sees_or_writes_the_store(each_mode):
    host, state = each_mode, each_mode.ws / "state"
    host.env["XDG_STATE_HOME"] = str(state)
    host.sh("mkdir state; echo shown >state/other; echo canary >f")
    assert host.apply("rm f").undo and "canary" in host.sh("cat state/agentrun/undo/*/*.old")
    assert host.run("ls state").stdout == "other\n"
    for option in ("--ro", "--in"):
        run = host.agentrun(option, "state:seen", "--", "ls", "seen")
        assert run.stdout == "other\n", run
    assert host.agentrun("--ro", "state/agentrun/undo", "--", "true").error_code == "usage"
    plant = "mkdir -p agentrun/undo/x; : >agentrun/undo/x/journal"
    run = host.agentrun("--out", "state", "--trust", "*", "--", "sh", "-c", plant)
    assert run.held == {"agentrun/undo/x/journal": "protected"}, run


def test_version_1_of_a_record_opens(host):
    key = hashlib.sha256(bytes(host.ws)).hexdigest()[:16]
    record = host.state / f"undo/1798500000000000000-99999999999-8192-2147483648-{key}"
    shutil.copytree(fixture("undo-1"), record)
    for name in os.listdir(record):
        (record / name).chmod(0o644)
    host.sh("echo new >edited; echo added >added")
    assert host.agentrun("undo", "--list").applies[0]["deleted"] == 1
    assert host.agentrun("undo").exit == 0
    assert host.files() == {"edited": "old\n", "gone": "bye\n"}


def test_a_damaged_record_is_refused_whole(host):
    host.sh("echo old >f")
    host.apply("echo new >f")
    journal = next(host.state.glob("undo/*/journal"))
    whole = journal.read_bytes()
    for damaged in (whole[:-3], whole[:30], whole.replace(b"undo 1", b"undo 9")):
        journal.write_bytes(damaged)
        assert host.agentrun("undo").error_code == "io" and host.files() == {"f": "new\n"}
    journal.write_bytes(whole)
    assert host.agentrun("undo").exit == 0
