"""Files in: the workspace, inputs, read-only paths and masks."""

import os
import platform
import re
import socket

import pytest
from host import helper, setting, snapshot
from runs import agentrun, in_shell, in_workspace, output, write

SEEDS = 300 if setting("STRESS") else 1 if setting("EMULATED") else 12
NEST_5000_FOLDERS = "perl -e 'mkdir(1), chdir(1) for 1..5000'"


def test_the_workspace_is_at_its_own_path_and_is_never_written(each_mode):
    before = {"kept": "old\n", "edited": "old\n", "gone": "", "opened": ""}
    write(each_mode.ws, before)
    script = "pwd; cat kept; echo new >edited; rm gone; : >new; : >>opened; ls -A /sandbox"
    run = in_workspace(each_mode, script)
    assert output(run) == f"{each_mode.ws}\nold\n"
    assert run.changes == ["modified file edited", "deleted file gone", "added file new"]
    assert each_mode.files() == before


def test_a_script_of_the_workspace_runs_as_it_is(each_mode):
    write(each_mode.ws, {"run.sh": 'stat -c %a "$0"; echo >>"$0"\n'}, mode=0o755)
    options = "-w", ".", "--workspace-mode", each_mode.mode
    assert output(agentrun(each_mode, *options, "run.sh")) == "755\n"
    guarded = agentrun(each_mode, *options, "--ro", "run.sh", "run.sh")
    assert "Read-only file system" in guarded.stderr and guarded.files == []


def test_code_does_not_replace_a_read_only_mount(host):
    write(host.ws, {"kept": "echo kept\n"})
    assert output(in_shell(host, "echo code", "--ro", "kept:other.sh")) == "code\n"
    run = in_shell(host, "echo code", "--ro", "kept:main.sh")
    assert run.status == "error" and "busy" in run.error["message"], run


def test_a_small_one_is_copied(host):
    host.sh("touch f")
    assert in_workspace(host, "true").audit["enforced"]["workspace"] == "copy"


def test_a_large_one_is_overlaid_where_the_kernel_can(host):
    host.sh("seq 1100 | xargs touch")
    run = in_workspace(host, "ls | wc -l")
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    assert output(run) == "1100\n"
    assert run.audit["enforced"]["workspace"] == ("overlay" if kernel >= (6, 6) else "copy")


def test_an_empty_one_stays_empty(each_mode):
    assert output(in_workspace(each_mode, "ls -A", "--apply")) == ""
    assert os.listdir(each_mode.ws) == []


@pytest.fixture
def anonymous(each_mode):
    """The caller has no git identity for the sandbox to borrow."""
    (each_mode.home / ".gitconfig").write_text("[init]\ndefaultBranch = main\n")
    return each_mode


def test_a_private_repository_is_the_sandbox_users_and_new_files_are_the_callers(each_mode):
    each_mode.sh("chmod 700 .; umask 077; git init -q")
    assert output(in_workspace(each_mode, "touch n; git status --short", "--apply")) == "?? n\n"
    assert (each_mode.ws / "n").stat().st_uid == os.geteuid()


def test_commits_and_gc_go_over_whole(anonymous):
    anonymous.sh("git init -q; echo 1 >f; git add f")
    anonymous.sh("git -c user.name=T -c user.email=t@a.test commit -qm one; git branch a/side")
    script = "echo 2 >f; git commit -qam two && git branch -qm a/side a && git gc -q"
    assert output(in_workspace(anonymous, script, "--apply")) == ""
    look = "git log --format=%s; git branch; git status --short; git fsck --strict 2>&1"
    assert anonymous.sh(look) == "two\none\n  a\n* main\n"


def test_a_hosts_folder_can_be_renamed_and_removed(each_mode):
    write(each_mode.ws, {"old/deep/f": "1\n", "redo/x/y": ""})
    each_mode.sh("ln -s deep/f old/l; chmod 555 old/deep")
    run = in_workspace(each_mode, """
        perl -e 'rename("old", "new") or die $!'; cat new/l
        rm -r redo; mkdir redo; : >redo/z; ls -A
    """, "--apply")
    assert output(run) == "1\nnew\nredo\n" and run.denied == []
    assert run.changes == [
        "added file new/deep/f", "added symlink new/l",
        "deleted file old/deep/f", "deleted symlink old/l",
        "deleted file redo/x/y", "added file redo/z",
    ]
    tree = snapshot(each_mode.ws)
    assert sorted(tree) == ["new", "new/deep", "new/deep/f", "new/l", "redo", "redo/z"]
    assert tree["new/deep"][0] == "dr-xr-xr-x"


def test_hard_links_modes_and_times_are_kept(host):
    host.sh("echo 1 >a; ln a b; touch -d @1000000000 x; chmod 751 x")
    script = "echo 2 >>a; cat b; stat -c '%a %Y' x; : >s; chmod 6755 s; mkdir -m 1777 t"
    assert output(in_workspace(host, script, "--apply")) == "1\n2\n751 1000000000\n"
    assert host.sh("stat -c %h a b; stat -c %a s t") == "2\n2\n755\n1777\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file of another owner")
def test_a_file_of_a_foreign_owner_or_group_can_be_edited_and_keeps_them(host):
    host.sh("mkdir 1 2 3; touch {1,2,3}/{1..400} f; chown 12:34 f; chmod 600 f")
    assert in_workspace(host, "echo x >>f", "--apply").changes == ["modified file f"]
    assert host.sh("stat -c '%u %g %s' f") == "12 34 2\n"


def test_mounts_beneath_it_show_and_take_changes(host):
    write(host.top, {"ws/sub/covered": "", "run.sh": """
        agentrun -w ws --workspace-mode overlay --apply -- sh -c 'cat sub/*; echo new >sub/inner'
        exec >&2
        cat ws/sub/*; ls -A ws/sub
        agentrun -f raw --ro ws -- cat $PWD/ws/sub/inner
    """})
    run = host.command("pretend", "mount_in_workspace", "sh", "-e", "run.sh", cwd=host.top)
    assert output(run) == "mounted\n" and run.complained == "new\ninner\nnew\n"


def test_a_git_worktree_finds_its_repository_but_a_forged_pointer_does_not(host):
    host.sh("git init -q main; cd main; git commit --allow-empty -m one; git worktree add ../side")
    script = "git commit -q --allow-empty -m two; git log --format=%s; ls ../main"
    assert output(agentrun(host, "-w", "side", "--", "sh", "-c", script)) == "two\none\n"
    assert host.sh("git -C side log --format=%s") == "one\n"
    host.sh("mkdir forged; cp side/.git forged")
    assert "No such file" in host.try_sh("agentrun -w forged -- ls $PWD/main/.git").stderr


def test_a_worktree_in_a_bare_repository_does_not_see_its_siblings(host):
    host.sh("""
        git init -q src; git -C src commit -q --allow-empty -m one; git clone -q --bare src r.git
        cd r.git; git worktree add -q own; git worktree add -q other; echo key >other/.env
    """)
    script = "git log --format=%s; cat ../other/.env"
    run = host.try_sh(f"agentrun -w own --apply -- sh -c '{script}'", cwd=host.ws / "r.git")
    assert run.stdout == "one\n" and "No such file" in run.stderr


def test_credentials_are_masked_and_the_record_says_so(each_mode):
    names = ".env .ENV.local .env.example .ssh/id .docker/config.json .docker/other conf/real own"
    write(each_mode.ws, {name: f"{name}\n" for name in names.split()})
    each_mode.sh("ln -s conf/real .netrc")
    look = "cat .env .ENV.local .env.example .ssh/id .docker/* conf/real own 2>/dev/null | xargs"
    guarded = in_workspace(each_mode, look, "--hide", "own")
    assert output(guarded) == ".env.example .docker/other\n" and guarded.files == []
    mounts = [(each["kind"], each["source"], each["target"]) for each in guarded.audit["mounts"]]
    assert ("mask", None, f"{each_mode.ws}/.ssh") in mounts
    control = in_workspace(each_mode, look, "--show", ".env", "--show", "./.ssh/")
    assert output(control) == ".env .env.example .ssh/id .docker/other own\n"


def test_a_masked_file_is_neither_deleted_nor_replaced(each_mode):
    write(each_mode.ws, {"d/secret": "key\n", "d/plain": "", ".env": "key\n"})
    options = "--hide", "d/secret", "--apply", "--trust", "*"
    run = in_workspace(each_mode, "rm -r d; echo mine >.env", *options)
    assert run.changes == ["added file .env (masked)", "deleted file d/plain"]
    assert each_mode.files() == {".env": "key\n", "d/secret": "key\n"}


@pytest.mark.parametrize("grant", ["-w ws --workspace-mode overlay", "-w ws", "--ro ws"])
def test_sockets_and_fifos_lead_nowhere(host, grant):
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as server:
        server.bind(str(host.ws / "socket"))
        server.listen()
        host.sh(f"chmod 777 socket; mkfifo -m 666 fifo; cp {helper('probe')} .")
        script = "$0/probe dial_unix $0/socket; dd if=$0/fifo iflag=nonblock"
        with open(host.ws / "fifo", "r+b", buffering=0) as fifo:
            fifo.write(b"secret\n")
            run = host.try_sh(f"agentrun {grant} -- sh -c '{script}' $PWD/ws", cwd=host.top)
        assert run.stdout.startswith("E") and "secret" not in run.stdout, run
        with pytest.raises(BlockingIOError):
            server.accept()
        assert host.sh("./probe dial_unix $PWD/socket") == "done\n"


def test_code_runs_in_place_or_imports_as_if_it_did(host):
    write(host.ws, {"pkg/tool.sh": "echo $0", "main.py": "answer = 42"})
    assert output(host.try_sh("agentrun -w ws ws/pkg/tool.sh", cwd=host.top)) == "pkg/tool.sh\n"
    code = "import main; print(main.answer)"
    assert output(host.try_sh(f"agentrun -w ws -l python -c '{code}'", cwd=host.top)) == "42\n"


PRIVATE_FILES = "mkdir -m 700 d; echo 1 >d/x; echo 2 >f; chmod 600 f"


def test_inputs_are_private_copies(host):
    host.sh(PRIVATE_FILES)
    script = "cat f d/x deep/g; echo 3 >f; rm d/x"
    run = host.try_sh(f"agentrun --in f --in d --in f:deep/g -- sh -c '{script}'")
    assert output(run) == "2\n1\n2\n" and run.complained == ""
    assert run.changes == ["deleted file d/x", "modified file f"]
    assert host.files() == {"f": "2\n", "d/x": "1\n"}


def test_inputs_and_read_only_paths_in_a_workspace_are_not_applied(each_mode):
    each_mode.sh(f"mkdir -m 750 sub; touch sub/own; cd ..; {PRIVATE_FILES}")
    grants = "--in", "../f:sub/f", "--ro", "../d:mnt/d", "--ro", "../f:ro"
    run = in_workspace(each_mode, "cat sub/* mnt/d/x ro", *grants, "--apply")
    assert output(run) == "2\n1\n2\n" and run.files == []
    assert sorted(snapshot(each_mode.ws)) == ["sub", "sub/own"]


def test_read_only_paths_need_a_grant_and_cannot_be_written(host):
    host.sh(f"{PRIVATE_FILES} d/x")
    command = "sh -c 'cat $0/d/x /mnt/f; echo >$0/d/x; echo >/mnt/f' $PWD"
    run = host.try_sh(f"agentrun --ro d --ro f:/mnt/f -- {command}")
    assert run.stdout == "1\n2\n" and run.stderr.count("Read-only") == 2
    without = host.try_sh(f"agentrun -- {command}")
    assert without.stdout == "" and "No such file" in without.stderr


@pytest.mark.parametrize("options, cause, fix", [
    ("-w /", "whole home", "own folder"),
    ("-w $HOME", "whole home", "own folder"),
    ("-w missing", "No such file", "exists"),
    ("-w ws/f", "not a folder", "--in"),
    ("-w /etc", "sandbox's own", "something in it"),
    ("--apply", "needs a workspace", "-w DIR"),
    ("-w ws --hide typo", "names nothing", "from the top"),
    ("-w ws --hide ..", "names nothing", "from the top"),
    ("--in ws/f:../x", "place in the working directory", "relative"),
    ("--ro /dev/null", "neither a regular file", "--stdin"),
    ("--ro ws:/proc/x", "sandbox's own", "/mnt"),
    ("--ro ws:/usr/lib/new", "Read-only", "/mnt"),
    ("--tool no-such-tool", "not a command", "command -v"),
    ("--out ws/f/x", "Not a directory", "write to"),
    ("--save missing/x", "No such file", "write to"),
])
def test_bad_paths_name_their_cause_and_their_fix(host, options, cause, fix):
    write(host.ws, {"f": ""})
    run = host.try_sh(f"agentrun {options} -- echo ran", cwd=host.top)
    assert run.status == "error" and run.stdout == "", run
    assert cause in run.error["message"] and fix in run.error["hint"]


@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
def test_random_operations_give_the_same_tree_as_they_do_natively(each_mode, seed):
    shuffle, top = helper("shuffle.pl"), each_mode.top
    # An overlay separates the hard links that the host already has.
    links = "nolinks" if each_mode.mode == "overlay" else ""
    each_mode.sh(f"perl {shuffle} {-seed - 1000} 200 {links}; cp -a . ../native; cp -a . ../again")
    script = f"perl {shuffle} {seed} 150"
    run = in_workspace(each_mode, script, "--ro", shuffle, "--apply", "--save", "../set")
    assert output(run) == each_mode.sh(script, cwd=top / "native")
    each_mode.sh("agentrun apply ../set ../again")
    assert snapshot(each_mode.ws) == snapshot(top / "native")
    assert snapshot(top / "again") == snapshot(top / "native")


@pytest.mark.slow
def test_too_deep_a_tree_is_not_applied(host):
    run = in_workspace(host, f": >f; {NEST_5000_FOLDERS}", "--apply")
    assert "too long" in run.error["message"] and os.listdir(host.ws) == []


@pytest.mark.slow
def test_too_deep_a_tree_is_not_copied_in(host):
    host.mode = "copy"
    host.sh(NEST_5000_FOLDERS)
    run = in_workspace(host, "true")
    host.sh("rm -r 1")  # It is too deep for Python to remove.
    assert "4096 bytes" in run.error["message"]


@pytest.mark.slow
def test_a_terabyte_of_holes_goes_in_and_out(host):
    host.mode = "copy"
    host.sh("truncate -s 1T old")
    run = in_workspace(host, "stat -c %s old; truncate -s 1T new", "--apply")
    assert output(run) == f"{1 << 40}\n" and run.changes == ["added file new"]


@pytest.mark.slow
def test_fifty_thousand_links_to_one_file_stay_links(host):
    script = "head -c 9M /dev/urandom >0; perl -e 'link 0, $_ for 1..49999'"
    assert in_workspace(host, script, "--apply").omitted == {"files": 49000}
    assert (host.ws / "0").stat().st_nlink == 50000


@pytest.mark.skipif(not setting("STRESS"), reason="it takes a minute; ./dev stress runs it")
def test_agentrun_builds_and_tests_itself_inside(host):
    run = agentrun(host, "-p", "build", "-w", helper("source"), "--", "sh", "-ec", """
        meson setup -Doptimization=0 -Ddebug=false build >/dev/null
        ninja -C build agentrun test/unit-tests >/dev/null
        build/test/unit-tests
    """)
    assert run.status == "ok" and "Failing: 0" in run.stderr, run
