"""An apply is whole or absent, a move is one change, and nothing is dropped in silence."""

import fcntl
import json
import os
import re
import signal

import processes
import pytest
from host import after_program, fixture, helper, setting, snapshot, write_file
from runs import wait_for

UNSHARE = ["unshare", "-m"] if os.getuid() == 0 else ["unshare", "-mc", "--keep-caps"]
LINES = "printf 'line %s of my settings\\n' 1 2 3 4"


def needs_overlay(host):
    host.mode = "overlay"
    if host.run("true").audit["enforced"]["workspace"] != "overlay":
        pytest.skip("this host cannot overlay a workspace")


@pytest.mark.parametrize("size, options", [("600M", []), ("10M", ["--disk", "8M"]), ("1T", [])])
def test_a_sparse_file_is_moved_and_appended_to_whole_and_sparse(each_mode, size, options):
    each_mode.sh(f"for f in disk log; do truncate -s {size} $f; echo precious >>$f; done")
    length = (each_mode.ws / "disk").stat().st_size
    each_mode.sh("cp -a ws twin", cwd=each_mode.top)
    run = each_mode.apply("mv disk moved; echo more >>log", "--save", "../set", *options)
    assert run.exit == 0 and not run.held, run
    assert each_mode.agentrun("apply", "../set", "../twin").exit == 0
    for top in (each_mode.ws, each_mode.top / "twin"):
        assert each_mode.sh("ls; tail -qc 9 moved; tail -c 14 log", cwd=top).split() == [
            "log", "moved", "precious", "precious", "more"]
        assert (top / "moved").stat().st_size == length and (top / "moved").stat().st_blocks < 100
    assert (each_mode.top / "set").stat().st_blocks < 200
    assert each_mode.agentrun("undo").exit == 0
    assert each_mode.sh("ls; tail -qc 9 disk log") == "disk\nlog\nprecious\nprecious\n"


def test_a_signal_while_a_large_file_is_read_applies_nothing(each_mode):
    each_mode.sh("echo precious >data")
    words = each_mode.run_words("(cat data; head -c 100M /dev/zero) >out; rm data", "--apply")
    control, calls = each_mode.trace(words)
    assert control.applied and each_mode.agentrun("undo").exit == 0
    reads = [call for call in after_program(calls) if call[0] == "pread64"]
    run = each_mode.inject(words, reads[20], "signal=TERM")
    assert run.exit == 125 and not run.applied and "signal" in run.error["message"], run
    assert each_mode.files() == {"data": "precious\n"}


@pytest.mark.parametrize("move", [
    "mv rc .rc; echo >>.rc",
    "mv rc AGENTS.md; echo rewritten >AGENTS.md",
    "mv rc AGENTS.md; sed -i s/1/one/ AGENTS.md",
    "mv rc .other; sed -i 's/.*/rewritten/' .other",
    "mv rc .other; sed -i 's/.*/rewritten/' .other; echo new >rc",
    "sed 's/.*/rewritten/' rc >.rc; rm rc",
    "mv rc /tmp; mv /tmp/rc .other; echo more >>.other",
    "mkdir .bak; mv rc .bak/rc; echo new >rc",
    "mkdir .bak; mv rc /tmp; mv /tmp/rc .bak; echo new >rc",
    "mv rc .other; mv empty rc",
    "mv rc .other; mkdir rc; echo new >rc/file",
    "mv empty .other",
    "mv empty /tmp; mv /tmp/empty .other",
    "mv folder .other",
    "mv folder lib; mv lib/file .other; echo rewritten >.other; mv lib folder",
    "mv folder/file .other; rmdir folder; echo new >folder",
    "mv folder .other; sed -i s/f/g/ .other/file; mkdir folder; echo new >folder/file",
    "mv large .other; sed -i 's/.*/x/' .other; echo new >large",
    "mv rc /tmp; mkdir .bak; mv /tmp/rc .bak; echo more >>.bak/rc; echo new >rc",
    "mv link .other",
    "mv rc .env",
])
def test_the_old_place_of_a_move_to_a_held_path_stays(each_mode, move):
    each_mode.sh(f"{LINES} >rc; : >empty; mkdir folder; echo f >folder/file")
    each_mode.sh("ln -s rc link; : >.env")
    each_mode.sh("seq 200000 >large")
    start = snapshot(each_mode.ws, exact=True)
    run = each_mode.apply(move, "--save", "../set")
    assert run.exit == 0 and "moved_to_held" in run.held.values(), run
    assert snapshot(each_mode.ws, exact=True) == start
    assert each_mode.agentrun("apply", "../set", ".").exit == 0
    assert snapshot(each_mode.ws, exact=True) == start


def test_other_deletions_and_moves_still_land_beside_a_held_file(each_mode):
    each_mode.sh(f"{LINES} >junk; : >empty; echo a >a; echo b >edited")
    script = "rm junk empty; mv a b; cp edited .old; echo c >edited; echo x >.new; : >.e"
    run = each_mode.apply(script)
    assert set(run.held) == {".new", ".old", ".e"}, run
    assert each_mode.files() == {"b": "a\n", "edited": "c\n"}


def test_a_backup_or_a_shared_line_is_no_move(each_mode):
    each_mode.sh(f"{LINES} >rc; echo 'import os' >old.py; printf '#!/bin/sh\\nexit 0\\n' >stub")
    run = each_mode.apply('''cp -p rc .rc.bak; sed -i s/1/one/ rc; rm old.py stub; git init -q
        (echo 'import os'; seq 200) >.new.py''')
    assert "moved_to_held" not in run.held.values() and "one" in each_mode.files()["rc"], run


def test_a_deletion_lands_on_a_full_disk(host):
    script = '''mount -t tmpfs -o size=64k ws ws; cd ws; mkdir d; cat /dev/zero >d/fill
        agentrun -w . --apply -- rm -r d && ls -A'''
    run = host.command(*UNSHARE, "sh", "-c", script, cwd=host.top)
    assert run.applied and not run.undo and "cannot be undone" in run.all_hints, run


@pytest.mark.parametrize("is_edited", [True, False], ids=["edited", "control"])
def test_a_deletion_on_a_full_disk_spares_a_file_edited_since_the_check(host, is_edited):
    host.sh("echo old | tee a >b")
    assert host.run("rm a b", "--save", "../set").exit == 0
    # The staging folder is made after the check for conflicts. That fails, and the apply stops.
    log = write_file(host.top / "trace", "")
    full = "-P", ".agentrun-staging", "-e", "inject=mkdirat:error=ENOSPC:signal=STOP"
    strace = host.start("strace", "-o", log, *full, helper("agentrun"), "apply", "../set", ".")
    wait_for(lambda: "stopped by SIGSTOP" in log.read_text(), "the apply to stop")
    if is_edited:
        host.write("b", "precious\n")
    os.kill(*processes.children(strace.pid), signal.SIGCONT)
    run = host.finish(strace)
    if is_edited:
        assert host.files().get("b") == "precious\n"
        assert run.error_code == "conflict" and "b changed" in run.error["message"], run
        assert "earlier deletions stand" in run.error["hint"]
    else:
        assert run.exit == 0 and "cannot be undone" in run.all_hints and not host.files(), run


def test_a_move_from_an_unknown_place_applies_nothing(host):
    needs_overlay(host)
    host.sh("echo precious >rc; echo other >junk")
    words = host.run_words("mv rc .other; echo rewritten >.other; : >new", "--apply")
    control = host.command(*words)
    assert control.held == {".other": "dot_path", "rc": "moved_to_held"}
    host.sh("rm new")
    # The overlay forgets where a file came from when the kernel evicts it; a failed look does too.
    second_look = "-P", ".other", "-e", "inject=openat2:error=EIO:when=2"
    run = host.command("strace", "-o", "/dev/null", *second_look, *words)
    assert run.error_code == "held" and "no telling" in run.error["message"], run
    assert set(host.files()) == {"rc", "junk"}


def test_an_unwritable_second_folder_leaves_the_first_alone(each_mode):
    if os.getuid() != 0:
        pytest.skip("only root can give a folder to another user")
    each_mode.sh("mkdir a b; echo old | tee a/f >b/f; chown -R 65534:65534 . ..; chown 0 b")
    each_mode.sh("while [ $PWD != /tmp -a $PWD != / ]; do chmod a+x .; cd ..; done")
    start = snapshot(each_mode.ws, exact=True)
    words = each_mode.run_words("echo new >a/f; echo new >a/g; echo new >b/f", "--apply")
    words[words.index("--workspace-mode") + 1] = "auto"
    run = each_mode.command("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *words)
    assert run.exit == 125 and "b/f: Permission denied" in run.error["message"], run
    assert snapshot(each_mode.ws, exact=True) == start


def test_running_out_of_inodes_at_any_point_applies_nothing(host):
    script = """mount -t tmpfs -o nr_inodes=$1 ws ws; cd ws; echo old >f; echo old >g
        agentrun -w . --apply -f text -- sh -c 'mkdir -p a/b/c; echo >a/b/c/n
            echo new >f; rm g' >&2
        find . -type f -exec grep -H '' {} + -o -mindepth 1 -print | sort | xargs"""
    trees = {
        host.command(*UNSHARE, "sh", "-c", script, "sh", count, cwd=host.top).printed
        for count in range(3, 16)
    }
    assert trees == {"./f:old ./g:old\n", "./a ./a/b ./a/b/c ./a/b/c/n: ./f:new\n"}


def kill_halfway(host, script, *options):
    words = host.run_words(script, "--apply", *options)
    _, calls = host.trace(words)
    assert host.agentrun("undo").exit == 0
    moves = [call for call in calls if call[0].startswith("rename") and ".new" in call[2]]
    assert host.inject(words, moves[1], "signal=KILL").exit != 0


def test_a_killed_apply_is_finished_before_the_next_run_begins(each_mode):
    each_mode.sh("echo old | tee a b >c")
    kill_halfway(each_mode, "echo new | tee a b >c")
    assert each_mode.sh("cat a c") == "new\nold\n"
    each_mode.sh("git --git-dir ../g init -q")
    untracked = each_mode.sh("git --git-dir ../g --work-tree . ls-files -o --exclude-standard")
    assert untracked == "a\nb\nc\n"
    looked = each_mode.run("ls -A")
    assert looked.stdout == "a\nb\nc\n" and "cut off" in looked.all_hints
    each_mode.sh("echo mine >c")
    run = each_mode.apply("cat a b c; echo next >b")
    assert run.stdout == "new\nnew\nmine\n" and run.applied and "1 paths" in run.all_hints, run
    assert each_mode.files() == {"a": "new\n", "b": "next\n", "c": "mine\n"}


def test_a_journal_from_elsewhere_is_not_obeyed(host):
    host.sh("echo old | tee a >b")
    kill_halfway(host, "echo new | tee a >b")
    host.sh("cp -a ws copy", cwd=host.top)
    run = host.apply("true", cwd=host.top / "copy")
    assert run.error_code == "conflict" and ".agentrun-staging" in run.error["hint"], run
    assert (host.top / "copy/b").read_text() == "old\n"
    assert host.apply("true").exit == 0 and (host.ws / "b").read_text() == "new\n"


def test_a_venv_is_held_whole_and_works_when_trusted(host):
    script = "python3 -m venv --without-pip v; : >kept"
    run = host.apply(script)
    assert os.listdir(host.ws) == ["kept"] and "cannot work without" in run.all_hints, run
    assert host.apply(script, "--trust", "v").exit == 0
    assert host.sh("v/bin/python -c 'import sys; print(sys.prefix)'") == f"{host.ws}/v\n"


def test_a_new_folder_of_held_files_is_not_made(each_mode):
    run = each_mode.apply("mkdir -p a/b c/empty; : >a/b/.x; : >a/AGENTS.md; : >c/.x")
    assert run.exit == 0 and set(snapshot(each_mode.ws)) == {"c", "c/empty"}


@pytest.mark.parametrize("links, held", [
    ("ln -s old/pre-commit new", True),
    ("ln -s second new; ln -s old second", True),
    ("ln -s ../d/up/x d/new", True),
    ("ln -s plain/x new", False),
])
def test_a_link_is_held_if_it_reaches_a_held_path_through_another(host, links, held):
    host.sh("mkdir -p .git/hooks .vscode d")
    host.sh("ln -s .git/hooks old; ln -s ../.vscode d/up; ln -s d plain")
    run = host.apply(links)
    assert [file["held"] for file in run.files][0] == ("link" if held else None), run


def test_a_workspace_that_was_replaced_is_a_conflict(each_mode):
    with each_mode.paused("echo new >f", "true", "--apply") as runs:
        each_mode.sh("mv ws old; mkdir ws", cwd=each_mode.top)
    assert runs[0].error_code == "conflict" and "replaced" in runs[0].error["message"], runs
    assert not each_mode.files() and not each_mode.files(each_mode.top / "old")


def test_a_lock_on_the_workspace_is_waited_for_and_then_named(host):
    folder = os.open(host.ws, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    run = host.apply("echo new >f")
    os.close(folder)
    assert run.error_code == "conflict" and f"process {os.getpid()} " in run.error["message"], run
    assert not host.files() and host.apply("echo new >f").applied


def test_a_file_of_another_owner_behind_a_large_one_can_be_written(host):
    if os.getuid() != 0:
        pytest.skip("only root can make such a file")
    host.sh("head -c 20M /dev/urandom >large; mkdir d; echo old >d/f; chown 12:34 d/f")
    assert host.apply("echo new >>d/f").exit == 0
    assert host.sh("cat d/f; stat -c %u:%g d/f") == "old\nnew\n12:34\n"


@pytest.mark.parametrize("name", [".env", ".ENV.other", ".docker/config.json", ".ssh/id"])
def test_credentials_that_appear_during_a_run_are_masked(host, name):
    needs_overlay(host)
    before = ": >.env; rm .env"  # That must not take the mask away.
    for options, seen in [((), "plain\n"), (("--show", name.split("/")[0]), "secret\nplain\n")]:
        host.sh("rm -rf .[a-zA-Z]* plain")
        after = f"sleep .3; cat {name} plain"
        with host.paused("true" if options else before, after, *options) as runs:
            host.sh(f"mkdir -p $(dirname {name}); echo secret >{name}; echo plain >plain")
        assert runs[0].stdout == seen and not runs[0].files, runs


# Plays a host on which every folder is on NFS, and whose clock is a minute off from the server's.
OTHER_CLOCK = """
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    int outcome = syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? SKEW : 0;
    return outcome;
}
int fstatfs(int fd, struct statfs *info) {
    int outcome = syscall(SYS_fstatfs, fd, info);
    info->f_type = 0x6969;
    return outcome;
}
int fstatfs64(int, struct statfs *) __attribute__((alias("fstatfs")));
"""


@pytest.mark.parametrize("skew", [60, -60])
def test_a_file_servers_clock_hides_no_conflict_and_makes_none(each_mode, skew):
    host = each_mode
    (host.top / "clock.c").write_text(OTHER_CLOCK)
    host.sh(f"cc -shared -fPIC -DSKEW={skew} -o ../clock.so ../clock.c; echo old >f; sleep .03")
    host.env["LD_PRELOAD"] = str(host.top / "clock.so")
    with host.paused("echo run >f", "true", "--apply") as runs:
        (host.ws / "f").write_text("edited")
    assert (runs[0].error_code, (host.ws / "f").read_text()) == ("conflict", "edited")
    host.sh("sleep .03")
    assert host.apply("echo run >f").applied


def test_each_format_says_what_was_discarded_or_held(host):
    for form, stream in [("json", "printed"), ("text", "printed"), ("raw", "complained")]:
        assert "Nothing was applied" in getattr(host.apply(": >f; false", "-f", form), stream)
        assert 'Held back' in getattr(host.apply(": >.f", "-f", form), stream)
    assert host.apply(": >f; false").applied is False and host.run(": >f").applied is None
    assert host.apply(": >f", "-f", "raw").complained == ""


def test_the_text_does_not_say_ok_after_a_failed_apply(host):
    host.sh("mkdir d; : >d/.held")
    failed = host.apply("rm -r d; : >d", "-f", "text")
    assert failed.printed.startswith("not applied, exit 0")
    assert not re.search(r"\bok\b", failed.printed)
    assert host.apply(": >e", "-f", "text").printed.startswith("ok, exit 0")


RENAME_BESIDE_WRITER = """
import errno, os, threading, time
written = []
def write():
    for i in range(300):
        for folder in ("src", "lib"):
            try:
                open(f"{folder}/new{i}", "w").close()
                with open(f"{folder}/log", "a") as log:
                    print(i, file=log)
                written.append(i)
                break
            except FileNotFoundError:
                pass
thread = threading.Thread(target=write)
thread.start()
while len(written) < 20:
    time.sleep(0.001)
try:
    os.rename("src", "lib")
except OSError as error:
    assert error.errno == errno.EXDEV
thread.join()
print(len(written))
"""


@pytest.mark.parametrize("attempt", range(20 if setting("STRESS") else 3))
def test_renaming_a_folder_while_a_thread_writes_into_it_loses_nothing(host, attempt):
    needs_overlay(host)
    host.sh("mkdir src; cd src; : >__init__.py; seq 1100 | xargs touch")
    host.env["CODE"] = RENAME_BESIDE_WRITER
    run = host.apply('python3 -c "$CODE"', "-e", "CODE")
    has_help = setting("SYSCALLS") != "seccomp"
    assert run.stdout == "300\n" and os.listdir(host.ws) == ["lib" if has_help else "src"], run
    assert host.sh("ls * | wc -l; cat */log | wc -l") == "1402\n300\n"


def test_a_folder_that_a_process_is_in_gives_exdev_and_stays(host):
    needs_overlay(host)
    host.sh("mkdir -p src/deep; : >src/f")
    rename = "perl -e 'print rename(q(src), q(lib)) ? q(renamed) : $!'"
    run = host.apply(f"cd src/deep; (cd ../..; {rename}); echo new >here")
    assert run.stdout == "Invalid cross-device link"
    assert set(host.files()) == {"src/f", "src/deep/here"}


def test_a_rebuild_that_runs_out_of_room_never_becomes_a_change_set(host):
    needs_overlay(host)
    host.sh("mkdir -p src/deep; touch src/{1,2,3} src/deep/{1,2}")
    start, outcomes = snapshot(host.ws, exact=True), set()
    for inodes in range(1, 25):
        run = host.apply("perl -e 'print 0 + rename(q(src), q(lib))'", "--inodes", inodes)
        outcomes.add(run.stdout)
        if run.stdout == "1":
            assert set(host.files()) == {"lib/1", "lib/2", "lib/3", "lib/deep/1", "lib/deep/2"}
            assert host.agentrun("undo").exit == 0
        assert snapshot(host.ws, exact=True) == start, run
    assert {"0", "1"} <= outcomes


def test_a_signal_during_save_leaves_the_set_or_says_not_and_never_a_draft(host):
    host.sh("mkdir ../out")
    words = host.run_words("head -c 40M /dev/urandom >f", "--save", "../out/set")
    _, calls = host.trace(words)
    calls = [call for call in after_program(calls) if re.match("write|link|fsync", call[0])]
    for call in calls[:3] + calls[-4:-1]:
        for fault in ("signal=KILL", "signal=TERM"):
            host.sh("rm -f ../out/*")
            run = host.inject(words, call, fault)
            left = os.listdir(host.top / "out")
            if left:
                assert left == ["set"]
                assert host.agentrun("apply", "--dry-run", "../out/set", ".").exit == 0
            else:
                assert not run.json or "not saved" in run.error["hint"], run


def test_a_cancelled_run_saves_its_large_files(host):
    script = "head -c 40M /dev/zero >f; echo ready; sleep 99"
    words = host.run_words(script, "--save", "../set", "-f", "raw")
    process = host.start(*words)
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert host.finish(process).exit == 143
    assert host.agentrun("apply", "../set", ".").exit == 0
    assert (host.ws / "f").stat().st_size == 40 << 20


def test_version_2_of_the_saved_format_opens(host):
    host.sh("echo old >f; echo precious >rc; truncate -s 40M sparse")
    run = host.agentrun("apply", fixture("changes-2"), ".")
    assert run.held == {".other": "dot_path", "rc": "moved_to_held", "pipe": "special_file"}, run
    assert host.sh("ls -A; cat f rc") == "f\nrc\nnew\nprecious\n"


def test_applies_side_by_side_all_land(host):
    requests = "".join(json.dumps({"argv": ["touch", f"f{i}"]}) + "\n" for i in range(20))
    (host.top / "requests").write_text(requests)
    run = host.command("agentrun", "batch", "-j4", "-w", ".", "--apply", "../requests")
    assert all(json.loads(line)["applied"] for line in run.printed.splitlines())
    assert len(host.files()) == len(host.agentrun("undo", "--list").applies) == 20
