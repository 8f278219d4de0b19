"""How a session's workspace and the host's stay in step, and how its changes are reviewed."""

import os
import re

import pytest
from host import snapshot
from runs import wait_for
from session import Session

COMMIT_ALL = "git init -q; git add -A; git commit -qm one"
sees_host_events = pytest.mark.backends(
    "namespace", reason="a guest's inotify does not see writes from outside"
)


def test_the_next_command_sees_the_hosts_edits(session):
    host = session.host
    host.sh("mkdir d; echo 1 | tee edited gone moved d/f >kind")
    session.start("-w", ".").output("cat edited d/f")
    host.sh("""
        echo 2 >edited; rm gone kind; mv moved there; mv d e; mkdir -p kind/deep
        ln -s edited link; chmod +x there; mkdir -m 555 shut
    """)
    run = session.sh("cat edited e/f link; test -x there")
    run.assert_ok("2\n1\n2\n")
    assert run.files == [] and snapshot(session.copy) == snapshot(host.ws)


def test_edits_in_one_tick_of_the_clock_are_all_seen(session):
    path = session.host.write("f", "0")
    session.start("-w", ".")
    for digit in "123456789":
        path.write_text(digit)
        assert session.output("cat f") == digit


def test_a_touch_on_the_host_reaches_make(session):
    session.host.sh("echo 1 >f; touch -d 2001-01-01 f")
    session.start("-w", ".")
    session.host.sh("touch -d 2002-01-01 f")
    run = session.sh("date -r f +%Y")
    assert (run.stdout, run.files) == ("2002\n", [])


@sees_host_events
def test_a_watcher_inside_sees_an_edit_with_no_command_to_prompt_it(session):
    log = session.host.write("log", "first\n")
    seen = session.store / "files/tmp/seen"
    session.start("-w", ".").output("tail -f log >/tmp/seen &")
    for line in ("second\n", "third\n"):
        with log.open("a") as file:
            file.write(line)
        wait_for(lambda: seen.exists() and seen.read_text() == log.read_text(), "tail", seconds=20)


def test_files_lists_what_changed_since_the_previous_command(session):
    session.host.sh("echo 1 >a; echo 1 >b")
    session.start("-w", ".")
    assert session.sh("echo 2 >a; touch b; : >.envrc").changes == [
        "added file .envrc (dot_path)", "modified file a",
    ]
    assert session.sh("touch a; cat .envrc").changes == []
    assert session.sh("echo 1 >a; rm .envrc b").changes == [
        "deleted file .envrc", "modified file a", "deleted file b",
    ]
    assert session.manage("diff", "--json").changes == ["deleted file b"]


def test_with_apply_each_command_lands_whatever_its_status_and_can_be_undone(session):
    host = session.host
    host.write("f", "0\n")
    session.start("-w", ".", "--apply")
    for number in (1, 2):
        run = session.sh(f"echo {number} >f; echo held >.envrc; exit 3")
        assert (run.exit, run.applied, run.undo) == (3, True, True), run
        assert host.files() == {"f": f"{number}\n"}
    assert host.agentrun("undo").exit == 0
    run = session.sh("cat f .envrc")
    assert (run.stdout, run.applied, run.undo, run.hints) == ("1\nheld\n", True, False, [])


def test_an_apply_is_whole_while_a_background_process_writes(session):
    session.start("-w", ".", "--apply")
    session.output("while :; do echo line >>log; done &")
    for number in range(3):
        assert session.sh(f"echo {number} >f").applied
        assert session.host.files()["f"] == f"{number}\n"
        assert session.manage("diff").exit == 0


@pytest.mark.parametrize("keep", ["session", "host"])
@pytest.mark.parametrize(
    "inside, outside",
    [("echo mine >f", "echo yours >f"), ("rm f", "echo yours >f"), ("echo mine >f", "rm f")],
)
def test_when_both_change_a_file_neither_is_lost(session, inside, outside, keep):
    host = session.host
    host.write("f", "base\n")
    session.start("-w", ".").output(inside)
    host.sh(outside)
    theirs, mine = host.files(), host.files(session.copy)
    run = session.sh("true")
    assert run.conflicts == ["f"] and "--force" in run.all_hints and "revert" in run.all_hints
    assert session.manage("apply").error_code == "conflict"
    assert session.manage("end").exit == 125
    assert (host.files(), host.files(session.copy)) == (theirs, mine)

    chosen = ("apply", "--force", "f") if keep == "session" else ("revert", "f")
    assert session.manage(*chosen).conflicts == []
    assert host.files() == host.files(session.copy) == (mine if keep == "session" else theirs)
    if keep == "session":
        assert host.agentrun("undo").exit == 0 and host.files() == theirs


def test_a_conflict_holds_back_an_automatic_apply_until_it_is_settled(session):
    host = session.host
    host.write("f", "base\n")
    session.start("-w", ".", "--apply")
    script = "echo mine >f; : >g; : >/tmp/ready; until test -e go; do sleep .02; done"
    process = host.start(*session.words("--", "sh", "-c", script))
    wait_for((session.store / "files/tmp/ready").exists, "the command to write")
    host.sh("echo yours >f; : >go")
    run = host.finish(process)
    assert (run.exit, run.status, run.applied, run.error_code) == (125, "ok", False, "conflict")
    quiet = session.sh("cat f")
    assert (quiet.exit, quiet.applied) == (0, False) and "still not applied" in quiet.all_hints
    session.manage("revert", "f")
    assert session.sh("true").applied and host.files() == {"f": "yours\n", "g": "", "go": ""}


def test_a_folder_that_one_side_removed_keeps_the_others_new_file(session):
    host = session.host
    host.sh("mkdir a b; : >a/old; : >b/old")
    session.start("-w", ".").output("rm -r a; echo mine >b/new")
    host.sh("echo yours >a/new; rm -r b")
    assert session.manage("apply").exit == 0
    assert host.files() == host.files(session.copy) == {"a/new": "yours\n", "b/new": "mine\n"}


def test_the_copys_links_are_never_followed(session):
    host = session.host
    outside = host.top / "outside"
    host.sh(f"mkdir d {outside}; echo canary >{outside}/f; echo 1 >d/f; echo 1 >g")
    session.start("-w", ".").output(f"rm -r d g; ln -s {outside} d; ln -s {outside}/f g")
    host.sh("echo 2 >d/f; echo 2 >d/new; echo 2 >g")
    assert {"d/new", "g"} <= set(session.sh("true").conflicts)
    assert "canary" not in session.manage("diff", "d", "g").printed
    session.named("twin").start("--from", session.name)
    assert session.manage("end", "--force").exit == 0
    assert host.files(outside) == {"f": "canary\n"}


def test_masks_hold_for_files_that_appear_later(session):
    host = session.host
    host.write("private/old", "secret\n")
    session.start("-w", ".", "--hide", "private")
    host.sh("""
        mkdir -p .ssh .docker conf; echo secret | tee .env.staging .ssh/k .docker/config.json
        echo secret | tee private/new conf/real; ln -s conf/real .env; echo shown >.env.example
    """)
    assert session.output("grep -r . . | sort") == "./.env.example:shown\n"
    assert session.sh("echo mine >.env.staging").held == {".env.staging": "masked"}
    session.manage("apply", "--trust", "*")
    assert host.files()[".env.staging"] == "secret\n"


def test_a_read_only_file_in_the_workspace_stays_so_after_a_host_edit(session):
    host = session.host
    host.write("tests/check", "1\n")
    session.start("-w", ".", "--apply", "--ro", "tests/check")
    host.sh("echo 2 >new; mv new tests/check")
    run = session.sh("echo 3 >tests/check")
    assert run.status == "failed" and run.files == [] and host.files() == {"tests/check": "2\n"}


def test_inputs_are_copied_once_and_are_no_change(session):
    given = session.host.top / "data"
    given.write_text("given\n")
    session.start("-w", ".", "--apply", "--in", given)
    session.manage("stop")
    given.unlink()
    assert session.output("cat data; : >made") == "given\n"
    assert session.host.files() == {"made": ""}


def test_a_move_to_a_held_path_keeps_the_hosts_file(session):
    host = session.host
    host.sh("echo precious >rc; echo junk >junk")
    session.start("-w", ".", "--apply")
    session.output("mv rc .other; echo rewritten >.other")
    session.output("rm junk; echo unrelated >.new")  # It may get junk's inode number.
    assert host.files() == {"rc": "precious\n"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_a_file_in_a_shut_folder_does_not_count_as_deleted(session):
    session.host.write("f", "precious\n")
    session.start("-w", ".", "--apply")
    assert session.sh("mkdir d; mv f d; chmod 0 d").error_code == "io"
    assert session.host.files() == {"f": "precious\n"}
    assert session.sh("chmod 755 d").applied and session.host.files() == {"d/f": "precious\n"}


def test_a_replaced_workspace_is_followed(session):
    host = session.host
    host.write("old", "")
    session.start("-w", ".").output("echo mine >work")
    host.sh("cd ..; mv ws was; mkdir ws; : >ws/new")
    assert session.output("ls") == "new\nwork\n"


# git


@pytest.mark.parametrize("is_linked", [False, True], ids=["plain", "worktree"])
def test_commits_pass_both_ways_and_a_masked_file_stays_tracked(session, is_linked):
    host = session.host
    host.sh(f"echo 1 >f; echo secret >.env; {COMMIT_ALL}")
    if is_linked:
        host.sh("cd ..; mv ws main; git -C main worktree add -q ../ws")
    session.start("-w", ".", "--apply")
    run = session.sh("git status --short; git diff")
    assert (run.stdout, run.files) == ("", [])
    assert session.sh("echo 2 >f; git commit -qam two").applied
    assert host.sh("git status --short; git ls-files -v") == "H .env\nH f\n"
    host.sh("echo 3 >f; git commit -qam three")
    assert session.output("git status --short; git log --format=%s") == "three\ntwo\none\n"
    assert session.sh("git switch -qc topic; echo 4 >f; git stash -q; git gc -q").applied
    assert host.sh("git fsck --no-dangling; git branch --show-current; git stash list | wc -l") == (
        "topic\n1\n"
    )
    assert session.sh("git rm -q --cached .env; git commit -qm drop").error_code == "held"


def test_a_held_edit_blocks_only_the_commit_that_has_it(session):
    host = session.host
    host.sh(f"echo 1 | tee f >.editorconfig; {COMMIT_ALL}")
    session.start("-w", ".", "--apply").output("echo 2 >.editorconfig")
    session.manage("stop")
    assert session.sh("echo 2 >f; git commit -qm two f").applied
    refused = session.sh("git commit -qam three")
    assert refused.error_code == "held" and host.sh("git log --format=%s") == "two\none\n"
    assert "session apply s --trust .editorconfig" in refused.error["hint"]
    assert session.manage("apply", "--trust", ".editorconfig").exit == 0
    assert host.sh("git status --short; git log -1 --format=%s") == "three\n"


def test_a_hook_works_inside_and_never_reaches_the_host(session):
    host = session.host
    host.sh(f"echo 1 >f; {COMMIT_ALL}")
    session.start("-w", ".", "--apply")
    session.output("printf '#!/bin/sh\\necho hooked' >.git/hooks/pre-commit")
    session.output("chmod +x .git/hooks/pre-commit")
    run = session.sh("git commit -q --allow-empty -m two")
    assert (run.stderr, run.applied) == ("hooked\n", True)
    assert not (host.ws / ".git/hooks/pre-commit").exists()


# Review

EVERY_KIND = r"""
    echo 2 >>text; rm gone; chmod +x tool; : >empty; printf 'no newline' >bare; ln -s text link
    rm kind; ln -s text kind; mkdir -p new/deep; echo 1 >'new/deep/a b'; printf 'a\r\nb\r\n' >crlf
    head -c 3000 /dev/urandom >binary; printf '\0changed' >blob; echo 1 >"$(printf 'e\033[2J\n"\\')"
    printf 'looks fine\033[2K\rhidden\n' >escapes; printf 'a\342\200\256b\n' >bidi; rm old.bin
    printf -- '-- a/x\n++ b/x\ndiff --git a/x b/x\n' >posing
"""


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
def test_the_diff_is_a_patch_that_git_applies_and_that_is_safe_to_show(session, is_stopped):
    host = session.host
    host.sh(rf"echo 1 | tee text gone tool >kind; printf '\0old' | tee blob >old.bin; {COMMIT_ALL}")
    session.start("-w", ".").output(EVERY_KIND)
    checksums = "find . -path ./.git -prune -o -type f -print0 | sort -z | xargs -0 cksum"
    wanted = host.sh(f"cd {session.copy}; {checksums}")
    session.output(r"printf 'evil\033[2J\n' >.envrc; git add text")
    if is_stopped:
        session.manage("stop")
    host.sh(f"agentrun session diff {session.name} >../patch; git apply ../patch 2>/dev/null")
    patch = (host.top / "patch").read_bytes()
    assert not re.search(rb"[^\n\t -~]", patch.replace(b"\r\n", b"\n"))
    assert b"# held (dot_path): .envrc\n" in patch and b"#   +evil" in patch
    assert host.sh(checksums) == wanted
    assert host.sh("readlink kind link; test -x tool") == "text\ntext\n"


def test_apply_takes_some_paths_and_held_ones_only_with_trust(session):
    host = session.host
    session.start("-w", ".").output("mkdir -p d/e; echo 1 | tee a b d/e/f d/g .envrc")
    assert session.manage("apply", "nothing").error_code == "usage"
    assert session.manage("apply", "../home").error_code == "usage"
    assert session.manage("apply", "a", "d/e/f").exit == 0
    assert set(host.files()) == {"a", "d/e/f"}
    assert session.manage("apply").held == {".envrc": "dot_path"}
    assert session.manage("apply", "--trust", ".envrc").changes == ["added file .envrc"]
    assert host.files() == host.files(session.copy)


def test_end_refuses_to_lose_work_but_not_held_or_ignored_files(session, marker):
    host = session.host
    host.sh(f"echo 'build/' >.gitignore; {COMMIT_ALL}")
    session.start("-w", ".").output(f"mkdir build; touch build/o .cache work; sleep {marker} &")
    assert "# ignored: build (2 changes)" in session.manage("diff").printed
    refused = session.manage("end")
    assert (refused.exit, refused.changes) == (125, ["added file work"])
    assert session.listed["state"] == "running"
    session.output("rm work")
    assert session.manage("end").exit == 0
    assert not marker.processes() and not list(host.state.glob("sessions/*"))


def test_from_starts_attempts_from_one_state(session):
    host = session.host
    host.sh("echo 1 >a; echo 1 >b; touch -d 2001-01-01 a b")
    session.start("-w", ".", "-e", "A=set")
    session.output("mkdir .venv; echo tool >.venv/t; echo 2 >a; : >~/h")
    session.manage("stop")
    host.sh("echo 3 >b")
    first, second = (session.named(name).start("--from", session.name) for name in "xy")
    first.output("echo first >a; echo more >>.venv/t")
    run = second.sh("cat a b .venv/t ~/h; echo $A")
    assert (run.stdout, run.files, run.conflicts) == ("2\n3\ntool\nset\n", [], [])
    assert run.audit["session"]["command"] == 1 and not run.audit["session"]["restarted"]
    assert first.manage("apply").exit == 0 and host.files()["a"] == "first\n"
    assert second.sh("true").conflicts == ["a"]
    assert session.named("z").try_start("--from", "x", "-m", "1G").error_code == "usage"


def test_a_repository_in_an_image_keeps_its_edits(host):
    root = host.top / "root"
    host.sh(rf"""
        mkdir -p {root}/testbed; echo old >{root}/testbed/f
        cp --parents -L /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') {root}
    """)
    session = Session(host).start("--rootfs", root, "-C", "/testbed")
    session.output("echo new >f")
    session.manage("stop")
    assert session.output("pwd; read -r line <f; echo $line") == "/testbed\nnew\n"
    assert "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+new\n" in session.manage("diff").printed
    assert session.manage("apply").error_code == "usage"
    assert (root / "testbed/f").read_text() == "old\n"


def test_commits_on_both_sides_are_joined_as_the_hint_says(session):
    host = session.host
    host.sh(f"echo 1 | tee a >b; {COMMIT_ALL}")
    session.start("-w", ".").output("echo mine >a; git commit -qam mine")
    host.sh("echo yours >b; git commit -qam yours")
    hint = session.manage("apply").error["hint"]
    assert "diverged" in hint
    session.output(re.search(r"git rebase --autostash \w+", hint)[0])
    assert session.manage("apply", "--force", ".git").exit == 0
    assert session.manage("apply").exit == 0
    assert host.sh("git status --short; git log --format=%s; cat a b") == (
        "mine\nyours\none\nmine\nyours\n"
    )


def test_a_hosts_commit_is_not_pulled_under_the_sessions_older_index(session):
    host = session.host
    host.sh(f"echo 1 | tee a >b; {COMMIT_ALL}")
    session.start("-w", ".").output("echo mine >a; git add a")
    host.sh("echo yours >b; git commit -qam yours")
    assert session.output("git diff --cached --name-only") == "a\n"
    assert session.manage("revert", ".git").conflicts == []
    assert session.output("git status --short; git log -1 --format=%s") == " M a\nyours\n"


def test_gits_data_is_reverted_only_when_named_whole(session):
    session.host.sh(f"echo 1 >f; {COMMIT_ALL}")
    session.start("-w", ".").output(": >.git/hooks/x; git commit -q --allow-empty -m two")
    commit = session.output("git rev-parse HEAD").strip()
    assert list(session.manage("revert", ".git/hooks/x").held) == [".git/hooks/x"]
    assert session.manage("revert", ".git/refs").error_code == "usage"
    assert session.output("git log --format=%s") == "two\none\n"
    assert session.manage("revert", ".git").exit == 0
    assert session.output(f"git log --format=%s; git log -1 --format=%s {commit}") == "one\ntwo\n"
    assert session.manage("end").exit == 0


def test_naming_only_git_does_not_bring_a_held_file_into_a_commit(session):
    host = session.host
    host.sh(f"echo 1 >.editorconfig; {COMMIT_ALL}")
    session.start("-w", ".").output("echo 2 >.editorconfig; git commit -qam two")
    assert session.manage("apply", ".git").error_code == "held"
    assert host.sh("git log --format=%s") == "one\n"


def test_older_contents_reach_make_as_newer(session):
    host = session.host
    host.sh("echo 1 >source; echo 1 >other; touch -d 2010-01-01 source other")
    session.start("-w", ".").output("echo 2 >other; touch -d '1 minute ago' /tmp/built")
    host.sh("echo 0 >source; touch -d 2001-01-01 source")
    session.manage("revert", "other")
    assert session.output("find source other -newer /tmp/built") == "source\nother\n"
    assert session.manage("diff", "--json").changes == []


def test_an_editors_copies_of_a_masked_file_are_masked(session):
    session.host.write(".env", "secret\n")
    session.start("-w", ".")
    session.host.sh("echo secret | tee .env~ ..env.swp '#.env#' .env.bak; echo shown >notes~")
    assert session.output("grep -r . .") == "./notes~:shown\n"


def test_nothing_is_applied_while_the_session_is_at_its_disk_cap(session):
    session.start("-w", ".", "--apply", "--disk", "4M")
    run = session.sh("echo 1 >small; head -c 9M /dev/zero >big")
    assert (run.exit, run.applied, session.host.files()) == (125, False, {})
    assert session.sh("rm big").applied and session.host.files() == {"small": "1\n"}


def test_a_workspace_that_is_gone_leaves_a_way_to_the_files(session):
    host = session.host
    host.sh("mkdir w")
    session.start("-w", "w").output("echo work >f")
    host.sh("mv w moved")
    for run in (session.sh("true"), session.manage("diff"), session.manage("end")):
        assert run.exit == 125 and str(session.copy) in run.error["hint"]
    host.sh("mv moved w")
    assert session.output("cat f") == "work\n"


def test_a_command_starts_above_the_callers_folder_if_the_session_removed_it(session):
    host = session.host
    host.sh("mkdir -p a/b/c")
    session.start("-w", ".").output("rm -r a/b")
    assert session.sh("pwd", cwd=host.ws / "a/b/c").stdout == f"{host.ws}/a\n"


MAPPER = """
import mmap, os, time
with open("db", "r+b") as file:
    shared = mmap.mmap(file.fileno(), 1)
for digit in "123":
    shared[0] = ord(digit)
    time.sleep(0.1)
    open(f"/tmp/wrote{digit}", "w").close()
    while not os.path.exists(f"/tmp/go{digit}"):
        time.sleep(0.01)
"""


@pytest.mark.backends("namespace", reason="a guest keeps a mapping's writes in its own memory")
def test_writes_through_a_lasting_mapping_are_applied(session):
    host = session.host
    host.write("db", "0")
    host.write("mapper.py", MAPPER)
    session.start("-w", ".").output("python3 mapper.py &")
    for digit in "123":
        session.output(f"until test -e /tmp/wrote{digit}; do sleep .01; done")
        if digit == "1":
            assert "+1" in session.manage("diff").printed
        else:
            assert session.manage("apply").exit == 0 and host.files()["db"] == digit
        session.output(f": >/tmp/go{digit}")
