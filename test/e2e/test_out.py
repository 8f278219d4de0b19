"""Files out: --out, --inline-files, --apply, --save, `agentrun apply`, and what is held back."""

import itertools
import platform
import random

import pytest
from host import fixture, helper, setting, sha256, snapshot
from runs import in_shell, in_workspace, json_lines, output, write

COMMIT_ALL = "git init -q; git add .; git commit -qm one"


def names(folder):
    """The path of everything in it but folders."""
    return sorted(path for path, (mode, _) in snapshot(folder).items() if mode[0] != "d")


def test_out_copies_added_and_modified_files_even_of_a_failed_run(host):
    before = {"same": "", "d/edited": "old", "gone": ""}
    write(host.ws, before)
    script = "echo new >d/edited; rm gone; : >added; exit 1"
    run = in_workspace(host, script, "--out", "../a/b", "--apply")
    assert host.files(host.top / "a/b") == {"added": "", "d/edited": "new\n"}
    assert host.files() == before and "Nothing was applied" in run.hints[0]


def test_out_never_writes_through_a_link_that_is_already_there(host):
    write(host.ws, {"elsewhere/f": "precious"})
    host.sh("mkdir o; ln -s ../elsewhere o/d")
    run = in_shell(host, "mkdir d; echo x >d/f", "--out", "o")
    assert (run.status, run.exit, run.error_code) == ("ok", 125, "conflict")
    host.sh("ln -s ../elsewhere/f o/f; agentrun --out o -- sh -c 'echo x >f'")
    assert host.sh("cat elsewhere/f o/f") == "preciousx\n"


def test_out_never_writes_through_a_link_higher_up_either(host):
    write(host.top, {"elsewhere/sub/f": "precious", "ws/d/sub/f": ""})
    host.sh("mkdir ../o; ln -s ../elsewhere ../o/d")
    assert in_workspace(host, "echo x >d/sub/f", "--out", "../o").error_code == "conflict"
    assert (host.top / "elsewhere/sub/f").read_text() == "precious"


def test_out_makes_a_nested_folder_that_is_named_with_a_final_slash(host):
    host.sh("agentrun --out new/sub/ -- touch f")
    assert host.files() == {"new/sub/f": ""}


@pytest.mark.parametrize("way", [
    "agentrun $GRANT --out d --result d/r -- $FORGE",
    "agentrun $GRANT --out d --save d/r -- $FORGE",
    "agentrun $GRANT --out d -- $FORGE >d/r",
    'ln -s ../real d/r; agentrun $GRANT -w d --apply -- sh -c "rm r; $FORGE" >d/r',
    "agentrun $GRANT --out d -- $FORGE 2>d/r",
    "agentrun $GRANT -w d --apply --trust r --result d/r -- $FORGE",
    "touch d/r; agentrun $GRANT -w d --save set -- $FORGE; agentrun apply set d >d/r",
    "agentrun batch $GRANT -w d --apply <request >d/r",
    "cp request d/r; agentrun batch $GRANT -w d --apply d/r",
])
def test_the_program_cannot_replace_what_reports_on_it(host, way):
    write(host.ws, {
        "forge": "echo forged | tee r free\n",
        "request": json_lines({"argv": ["sh", "/mnt/forge"]}),
    })
    host.env.update(GRANT="--ro forge:/mnt/forge", FORGE="sh /mnt/forge")
    host.sh(f"mkdir d; {way}")
    assert host.sh("grep -lx forged d/r d/free") == "d/free\n"


@pytest.mark.parametrize("clash", [
    "--audit-log log --audit-key key --result key.pub",
    "--audit-log new --result new",
    "-p ./broken.json --result broken.json",
    "--in data --result data",
    "--ro data:/mnt/d --save data",
    "--in data --result link",
    "--save new --result ./new",
])
def test_a_result_or_saved_set_never_overwrites_a_file_of_the_run(host, clash):
    host.sh("agentrun keygen key; echo '{' >broken.json; echo kept >data; ln data link")
    before = snapshot(host.ws)
    assert host.try_sh(f"agentrun {clash} -- true").status == "error"
    assert snapshot(host.ws) == before
    assert output(host.try_sh("agentrun --in data --save new --result other -- true")) == ""


@pytest.mark.parametrize("words", ["--save file -- true >file", "--audit-log file -- true >>file"])
def test_standard_output_cannot_share_a_file_with_a_saved_set_or_the_log(host, words):
    assert host.try_sh(f"agentrun {words}").exit == 125
    assert host.command("cat", "file").error_code == "usage"


def test_inline_files_fit_the_size(host):
    script = r"printf 'hi\0' >a; head -c 2000 /dev/zero >b; printf yo >c"
    first, large, last = in_shell(host, script, "--inline-files", "1K").files
    assert first["base64"] == "aGkA" and "base64" not in large and last["base64"] == "eW8="


TRAPS = """
    mkdir -p .vscode a/.GitHub a/b bare/objects bare/refs
    touch .vscode/tasks.json .vscode/x a/.GitHub/w a/b/Agents.MD a/b/x.PTH .envrc2 a/.gitignore
    touch plain bare/config; echo x >bare/HEAD; mkfifo pipe
    ln -s /etc/passwd abs; ln -s ../../.. a/b/up; ln -s ../../plain a/b/fine
    ln -s . dot; ln -s dot/../x sly; ln -s .git/config toward
"""


def test_what_the_host_would_run_unasked_stays_behind(host):
    run = in_workspace(host, TRAPS, "--apply")
    assert run.changes == [
        "added file .envrc2 (dot_path)",
        "added file .vscode/tasks.json (dot_path)",
        "added file .vscode/x (dot_path)",
        "added file a/.GitHub/w (dot_path)",
        "added file a/.gitignore",
        "added file a/b/Agents.MD (auto_run)",
        "added symlink a/b/fine",
        "added symlink a/b/up (link)",
        "added file a/b/x.PTH (auto_run)",
        "added symlink abs (link)",
        "added file bare/HEAD (bare_repository)",
        "added file bare/config (bare_repository)",
        "added directory bare/objects (bare_repository)",
        "added directory bare/refs (bare_repository)",
        "added symlink dot",
        "added fifo pipe (special_file)",
        "added file plain",
        "added symlink sly (link)",
        "added symlink toward (link)",
    ]
    assert names(host.ws) == ["a/.gitignore", "a/b/fine", "dot", "plain"]
    assert '".vscode/tasks.json" and 1 more' in run.all_hints and ".vscode/x" not in run.all_hints


def test_trust_lets_it_through(host):
    trust = "--trust", "./.vscode/", "--trust", "*.PTH", "--trust", "pipe"
    assert in_workspace(host, TRAPS, "--apply", *trust).status == "ok"
    assert names(host.ws) == [
        ".vscode/tasks.json", ".vscode/x", "a/.gitignore", "a/b/fine", "a/b/x.PTH", "dot", "plain"]


COMMIT_AND_PLANT = (
    "git commit -q --allow-empty -m x; echo evil >.git/hooks/pre-commit; git config core.pager evil"
)


def assert_commits_but_nothing_planted(host, count):
    assert len(host.sh("git rev-list --all").split()) == count
    found = host.try_sh("grep -rl evil .git")
    assert (found.exit, found.printed) == (1, "")


def test_gits_settings_stay_behind(host):
    host.sh("git init -q")
    run = in_workspace(host, COMMIT_AND_PLANT, "--apply")
    assert run.held[".git/config"] == "dot_path"
    assert_commits_but_nothing_planted(host, 1)


@pytest.mark.parametrize("spoiler", [
    "echo /x >.git/objects/info/alternates",
    "git commit -q --allow-empty -m y; git replace HEAD HEAD~; git pack-refs --all",
    "ln -s /x .git/refs/heads/l",
    "mkdir .git/rebase-merge; echo exec evil >.git/rebase-merge/git-rebase-todo",
    "mkdir -p .git/modules/m/objects; : >.git/modules/m/objects/o",
])
def test_gits_data_goes_whole_or_not_at_all(host, spoiler):
    host.sh("git init -q")
    run = in_workspace(host, f"{COMMIT_AND_PLANT}; {spoiler}", "--apply")
    assert run.error_code == "held" and run.held[".git/logs/HEAD"] == "git_incomplete"
    assert_commits_but_nothing_planted(host, 0)


def test_nothing_is_lost_by_a_move_to_a_held_path_or_by_removing_the_repository(host):
    host.sh(f"echo mine >notes; echo old >junk; {COMMIT_ALL}")
    run = in_workspace(host, "mv notes AGENTS.md; rm -rf junk .git", "--apply")
    assert run.changes[-2:] == ["deleted file junk", "deleted file notes (moved_to_held)"]
    assert host.sh("ls; git log --format=%s; git fsck") == "notes\none\n"


def race(host, inside, outside):
    """Applies a run that did `inside`, after the host did `outside` while it was running."""
    with host.paused(f"set -e; {inside}", "true", "--apply") as runs:
        host.sh(outside)
    assert runs[0].status == "ok", runs[0]
    return runs[0]


def test_what_the_host_moves_into_a_deleted_folder_is_not_lost(each_mode):
    write(each_mode.top, {"ws/d/f": "old\n", "other/f": "mine\n"})
    race(each_mode, "rm -r d", "mv ../other d")
    assert (each_mode.ws / "d/other/f").read_text() == "mine\n"


def test_a_folder_that_the_host_swaps_meanwhile_is_a_conflict(each_mode):
    write(each_mode.top, {"ws/d/f": "old\n", "other/f": "mine\n"})
    run = race(each_mode, "echo its >d/f", "mv d ../old; mv ../other d")
    assert run.error_code == "conflict" and each_mode.files() == {"d/f": "mine\n"}


@pytest.mark.parametrize("edited, status, files", [
    ("f", 125, {"f": "mine\n", "other": "old\n", "fresh": ""}),
    ("other", 0, {"f": "its\n", "other": "mine\n", "fresh": "", "added": ""}),
])
def test_only_a_file_that_both_sides_changed_is_a_conflict(each_mode, edited, status, files):
    write(each_mode.ws, {"f": "old\n", "other": "old\n"})
    run = race(each_mode, "echo its >f; : >added", f"echo mine >{edited}; : >fresh")
    assert run.exit == status and each_mode.files() == files


BEFORE = {"f": "1\n2\n3\n", "gone": "bye\n"}


@pytest.fixture
def saved(host):
    """The path of a change set that has not been applied to the workspace."""
    write(host.ws, BEFORE)
    run = in_workspace(host, r"""
        printf '1\n\033[2J\n3\n' >f; rm gone
        mkdir d; echo x >d/n; ln d/n d/twin; ln -s f l; : >.hook
    """, "--save", "../set")
    assert run.status == "ok" and names(host.ws) == ["f", "gone"]
    return host.top / "set"


def test_a_saved_set_can_be_previewed_applied_and_applied_again(host, saved):
    preview = host.sh(f"agentrun apply --dry-run {saved} .")
    assert "modified f\n@@ -1,3 +1,3 @@\n 1\n-2\n+\\u001b[2J\n 3\ndeleted  gone\n" in preview
    assert "added    .hook (held: dot_path)\n" in preview
    assert names(host.ws) == ["f", "gone"]
    assert host.agentrun("apply", saved, ".").status == "ok"
    assert names(host.ws) == ["d/n", "d/twin", "f", "l"]
    host.sh(f"agentrun apply --trust .hook {saved} .")
    assert names(host.ws) == [".hook", "d/n", "d/twin", "f", "l"]
    assert (host.ws / "d/n").stat().st_nlink == 2


def test_a_saved_commit_can_be_applied_twice(host):
    host.sh(f"echo 1 >f; {COMMIT_ALL}")
    assert output(in_workspace(host, "echo 2 >f; git commit -qam two", "--save", "../set")) == ""
    host.sh("agentrun apply ../set .; touch -d 2001-01-01 f; git status; agentrun apply ../set .")
    assert host.sh("git status --short; git log --format=%s") == "two\none\n"


@pytest.mark.parametrize(
    "obstacle", ["echo mine >>f", "echo mine >>gone", "ln -s ../elsewhere d", "echo mine >l"]
)
def test_a_saved_set_meets_conflicts_and_links_in_the_folder(host, saved, obstacle):
    other = host.top / "other"
    host.sh(f"mkdir ../elsewhere; cp -a . {other}; cd {other}; {obstacle}")
    before = snapshot(other)
    assert host.agentrun("apply", saved, other).error_code == "conflict"
    assert snapshot(other) == before and snapshot(host.top / "elsewhere") == {}


def assert_refused_whole(host, change_set):
    write(host.top, {"bad": change_set})
    before = snapshot(host.ws)
    run = host.agentrun("apply", "--trust", "*", "../bad", ".")
    assert run.exit == 125 and run.error_code == "usage", run
    assert snapshot(host.ws) == before


@pytest.mark.parametrize("damage", ["cut", "overwritten"])
@pytest.mark.parametrize("seed", range(1 if setting("EMULATED") else 10))
def test_a_damaged_set_is_refused_whole(host, saved, damage, seed):
    data = saved.read_bytes()
    at = random.Random(f"{damage} {seed}").randrange(len(data))
    rest = b"" if damage == "cut" else b"\xff" + data[at + 1:]
    assert_refused_whole(host, data[:at] + rest)


def entry(mode, path, contents):
    return f"0 0 - 0 {mode} {len(contents)} {sha256(contents)} 0 0 0 {len(path)}\n{path}{contents}"


def forged_set(entries):
    """A set with a correct checksum, which adds the file A first."""
    body = "agentrun-changes 1\n" + entry("100644", "A", "first") + entries
    return f"{body}end {sha256(body)}\n"


FORGERIES = {
    "climbing path": entry("100644", "a/../../escape", "x"),
    "set-uid file": entry("104755", "setuid", "x"),
    "device": entry("20644", "device", ""),
    "repeated path": entry("100644", "A", "twice"),
    "path through a link": entry("120777", "l", "..") + entry("100644", "l/escape", "x"),
    "size beyond the end": "0 0 - 0 100644 99999999999 - 0 0 0 1\nx",
    "hard link to no entry": "0 0 - 0 100644 0 - 0 0 7 1\nx",
}


@pytest.mark.parametrize("name", [*FORGERIES, "absolute path"])
def test_a_hostile_set_is_refused_whole(host, name):
    write(host.ws, BEFORE)
    forgeries = {**FORGERIES, "absolute path": entry("100644", f"{host.top}/escape", "x")}
    assert_refused_whole(host, forged_set(forgeries[name]))
    assert not (host.top / "escape").exists()


def test_a_well_formed_forgery_is_applied_but_for_its_hook(host):
    write(host.ws, BEFORE)
    write(host.top, {"set": forged_set(entry("100755", "b/.git/hooks/pre-commit", "x"))})
    run = host.agentrun("apply", "../set", ".")
    assert run.changes == ["added file A", "added file b/.git/hooks/pre-commit (dot_path)"]
    assert names(host.ws) == ["A", "f", "gone"]


def test_version_1_of_the_format_still_opens(host):
    write(host.ws, BEFORE)
    host.sh(f"agentrun apply {fixture('changes-1')} .")
    assert host.sh("cat d/twin; readlink l") == "x\nf\n"
    assert names(host.ws) == ["d/n", "d/twin", "f", "l"]


def test_a_full_disk_changes_nothing(host):
    write(host.top, {"ws/sub/covered": "", "run.sh": """
        agentrun -w ws/sub --apply -- sh -c 'echo new >inner; head -c 1M /dev/urandom >z'
        cat ws/sub/inner >&2; ls -A ws/sub >&2
    """})
    run = host.command("pretend", "mount_in_workspace", "sh", "run.sh", cwd=host.top)
    assert "No space left" in run.error["message"]
    assert run.complained.endswith("mounted\ninner\n")


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the saboteur knows only x86-64")
def test_an_apply_killed_at_any_point_leaves_a_sound_repository_and_can_be_finished(host):
    host.sh(f"echo 1 >f; mkdir s; touch s/x; {COMMIT_ALL}")
    script = "mv f g; rm -r s; : >s; git add -A; git commit -qm two; git gc -q"
    assert in_workspace(host, script, "--save", "../set").status == "ok"
    copy, killed_midway = host.top / "copy", 0
    apply = helper("agentrun"), "apply", host.top / "set", copy
    for call in itertools.count(100, 1 if setting("STRESS") else 13):
        host.sh(f"rm -rf {copy}; cp -a . {copy}")
        if "sabotaged call" not in host.command("sabotage", "kill", call, *apply).complained:
            break
        killed_midway += (copy / ".agentrun-staging/journal").exists()
        sound = host.sh("git fsck --no-dangling --no-reflogs 2>&1; cat [fg] | uniq", cwd=copy)
        assert sound == "1\n", call
        assert host.command(*apply).exit == 0, call
        assert host.sh("git status --short; git log --format=%s", cwd=copy) == "two\none\n", call
    assert killed_midway > 0
