"""After a git command under --apply, the host's repository is as natively, or untouched."""

import pytest
from host import snapshot

DATES = "export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'\n"
REPOSITORY = DATES + """
git init -q; mkdir .vscode; echo 1 | tee f g >.vscode/settings.json; echo key >.npmrc
git add -A; git commit -qm one
git switch -qc dotted; echo 2 | tee f >.vscode/settings.json; git commit -qam dotted
git switch -qc masked main; echo other >.npmrc; git commit -qam masked
git switch -qc unmasked main; git rm -q .npmrc; git commit -qm unmasked
git switch -qc clash main; echo clash >f; git commit -qam clash; echo 2 >g; git commit -qam second
git switch -qc topic main; echo 2 >g; git commit -qam topic
git switch -q main; echo main >f; git commit -qam main
git remote add origin /nowhere; git update-ref refs/remotes/origin/far topic
"""
STATE = """git diff-files --name-only; git status -sb; git rev-parse HEAD
git ls-files --stage -v; git for-each-ref
git stash list; git ls-files -z | xargs -0 cat; git status | head -4; git fsck --no-dangling"""
RESOLVE = "echo both >f; git add f; GIT_EDITOR=true git "


def state(host, cwd=None):
    return host.try_sh(STATE, cwd=cwd).printed


def make_twins(host, setup=REPOSITORY):
    """Makes ws and native, each by the same commands."""
    native = host.top / "native"
    native.mkdir()
    for top in (host.ws, native):
        host.sh(setup, cwd=top)
    return native


def check_lands(host, native, commands, *options, folder="."):
    for command in commands:
        host.try_sh(DATES + command, cwd=native / folder)
        run = host.apply(DATES + command, *options, cwd=host.ws / folder)
        assert run.exit == 0 and run.applied, (command, run)
        assert state(host, host.ws / folder) == state(host, native / folder), command


EVERYDAY = [
    ["echo 2 >f; git commit -qam two", "git commit -q --amend -m again", "git reset -q HEAD~"],
    ["echo 2 >f; git add -A; git commit -qm two", "git revert --no-edit HEAD", "git gc -q"],
    ["git switch -q topic", "git switch -q far", "git branch -m 'near#1'", "git switch -q -"],
    ["git merge -q --no-edit topic", "git tag -am v1 v1", "git reset -q --hard HEAD~"],
    ["git merge clash || true", RESOLVE + "commit"],
    ["git merge clash || true", "git merge --abort"],
    ["git rebase -q topic"],
    ["git switch -q clash; git rebase main || true", RESOLVE + "rebase --continue"],
    ["git rebase clash || true", "git rebase --abort"],
    ["git cherry-pick main..clash || true", RESOLVE + "cherry-pick --continue"],
    ["echo 2 >f; : >new; git stash -qu", "git stash pop -q"],
    ["mkdir d; git mv g d", "git commit -qm moved", "git mv d e", "git rm -qf e/g"],
]


@pytest.mark.parametrize("commands", EVERYDAY, ids=lambda commands: commands[0])
def test_everyday_git_lands_with_no_trust(each_mode, commands):
    check_lands(each_mode, make_twins(each_mode), commands)


@pytest.mark.parametrize("commands", EVERYDAY[:2] + EVERYDAY[4:5] + EVERYDAY[7:8] + EVERYDAY[10:11],
                         ids=lambda commands: commands[0])
@pytest.mark.parametrize("main", ["mv .git ../first; git -C ../first config core.bare true",
                                  "mkdir ../first; mv .git ../first"], ids=["bare", "plain"])
def test_it_lands_in_a_linked_worktree_too(each_mode, commands, main):
    setup = f"""mkdir src; cd src; {REPOSITORY}
        git switch -q --detach; {main}; cd ../first; git worktree add -q ../side main"""
    check_lands(each_mode, make_twins(each_mode, setup), commands, folder="side")


def test_a_linked_worktree_changes_no_other_and_can_be_saved_and_undone(each_mode):
    host, side = each_mode, each_mode.top / "side"
    host.sh(REPOSITORY + "git worktree add -q ../side topic; git worktree add -q ../third clash")
    start = snapshot(host.top / "ws")
    for other in ("HEAD", "worktrees/third/HEAD"):
        run = host.apply(f"echo ref: refs/heads/dotted >{host.ws}/.git/{other}; : >new", cwd=side)
        assert run.error_code == "held" and snapshot(host.ws) == start, run
    script = f"git commit -q --allow-empty -m next; : >{host.ws}/.git/hooks/post-commit"
    assert host.run(script, "--save", "../set", cwd=side).exit == 0
    assert host.agentrun("apply", "../set", side).held == {".git/hooks/post-commit": "dot_path"}
    assert host.sh("git log -1 --format=%s topic") == "next\n"
    assert host.agentrun("undo", side).exit == 0 and snapshot(host.ws) == start


def test_a_commit_in_an_existing_submodule_lands(each_mode):
    setup = DATES + """git init -q lib; cd lib; echo 1 >f; : >.rc; git add -A; git commit -qm one
        git init -q ../top; cd ../top
        git -c protocol.file.allow=always submodule -q add ../lib deps/lib; git commit -qm one"""
    native = make_twins(each_mode, setup)
    commit = "cd deps/lib; echo 2 >%s; git commit -qam two; cd ../..; git commit -qam two"
    check_lands(each_mode, native, ["git status", commit % "f"], folder="top")
    run = each_mode.apply(commit % ".rc", cwd=each_mode.ws / "top")
    assert run.suggested_options == ["--trust", "deps/lib/.rc"], run


@pytest.mark.parametrize("command", [
    "git switch -q dotted",
    "git merge -q --no-edit -X theirs dotted",
    "git diff main~ dotted -- .vscode | git apply; echo 3 >f",
    "git mv g .g",
    "echo new >'.odd name'; git add -A",
    "git switch -q masked",
    "git switch -q unmasked",
    "git rebase -x 'touch ran' clash || true",
    "git bisect start",
    "git sparse-checkout set none",
])
def test_what_needs_a_held_file_lands_whole_or_not_at_all(each_mode, command):
    native = make_twins(each_mode)
    start = snapshot(each_mode.ws, exact=True)
    run = each_mode.apply(DATES + command)
    assert run.exit == 125 and run.error_code == "held", run
    assert snapshot(each_mode.ws, exact=True) == start
    check_lands(each_mode, native, [command], *run.suggested_options)


@pytest.mark.parametrize("setup", [
    "git update-index --index-version 4", "git update-index --split-index", ": >n; git add -N n"])
def test_each_form_of_index_is_read(host, setup):
    without_key = REPOSITORY.replace("echo key >.npmrc", "")
    host.sh(without_key.replace("git rm -q .npmrc", ": >x; git add x")
            .replace("echo other >.npmrc", "echo 3 >f") + setup)
    assert host.apply("git switch -q dotted").error_code == "held"
    assert host.apply("git switch -q topic").applied


@pytest.mark.parametrize("init", ["git init -q --object-format=sha256", "git init -q"])
@pytest.mark.parametrize("form", ["--index-version 4", "--index-version 2", "--split-index"])
def test_a_masked_file_stays_tracked_and_unseen(each_mode, init, form):
    each_mode.sh(f"""{init}; echo 1 >f; echo old >.npmrc; mkdir d; echo old >d/key
        git add -A; git commit -qm one; git update-index {form}; echo secret | tee .npmrc >d/key""")
    run = each_mode.apply("cat .npmrc d/key; echo 2 >f; git commit -qam two", "--hide", "d")
    assert run.stdout == "", run
    if form == "--split-index":
        assert run.error_code == "held" and "split" in run.error["message"], run
        assert each_mode.sh("git log --format=%s") == "one\n"
    else:
        state = each_mode.sh("git fsck; git ls-files -v; git status -s; git show :f")
        assert state.split("\n") == [
            "H .npmrc", "H d/key", "H f", " M .npmrc", " M d/key", "2", ""]


def test_git_sees_a_swap_of_two_files_with_the_same_size_and_time(each_mode):
    each_mode.sh("git init -q; echo a >a; echo b >b; touch -d @9 a b")
    each_mode.sh("git add -A; git commit -qm one")
    assert each_mode.apply("mv a c; mv b a; mv c b; : >new; git add new").applied
    inside = each_mode.run("git status -s").stdout
    assert inside == each_mode.sh("git status -s") == " M a\n M b\nA  new\n"


def test_an_edit_of_a_tracked_dot_file_without_git_holds_only_that(host):
    host.sh(REPOSITORY)
    run = host.apply("echo 3 | tee f >.vscode/settings.json")
    assert run.applied and host.sh("git status -s") == " M f\n"


@pytest.mark.parametrize("plant", [
    "echo x >.git/hooks/post-checkout",
    "git config core.fsmonitor evil",
    "git config branch.main.remote ./evil",
    "git config branch.main.mergeoptions '-s evil'",
    "git config include.path ../evil",
    "printf '[core] pager = evil\\n' >>.git/config",
    "echo '* filter=evil' >.git/info/attributes",
    "echo ../evil >.git/commondir",
    "echo /evil >.git/objects/info/alternates",
    "git replace HEAD topic",
    "mkdir .git/rebase-merge; echo ' x evil' >.git/rebase-merge/git-rebase-todo",
    "mkdir .git/rebase-merge; echo evil >.git/rebase-merge/strategy",
    "mkdir .git/rebase-merge; echo exec evil >.git/rebase-merge/GIT-REBASE-TODO",
    "mkdir .git/rebase-merge; echo evil >.git/rebase-merge/ſtrategy",
    "git rev-parse dotted >.git/MERGE_AUTOSTASH",
    "git remote set-url origin https://evil.test/x",
    "mkdir .git/rebase-merge; echo refs/replace/0 >.git/rebase-merge/update-refs",
    "mkdir .git/sequencer; printf '[options]\\nStrategy = evil' >.git/sequencer/opts",
    "mkdir .git/rebase-apply; echo --unsafe-paths >.git/rebase-apply/apply-opt",
    "mkdir -p .git/modules/m/objects; echo evil | tee .git/modules/m/config >.git/modules/m/HEAD",
])
def test_nothing_that_git_would_run_gets_through(host, plant):
    host.sh(REPOSITORY)
    start = snapshot(host.ws)
    run = host.apply(plant)
    changed = {path for path, entry in snapshot(host.ws).items() - start.items() if entry[1]}
    assert run.status == "ok" and run.held and not changed, run
    assert host.apply(plant, "--trust", ".git").applied and snapshot(host.ws) != start


@pytest.mark.parametrize("glob", ["node_modules", "node_modules/*", "node_*", "pkg"])
def test_trusting_a_folder_does_not_trust_a_repository_in_it(host, glob):
    script = """mkdir -p node_modules/pkg; cd node_modules/pkg
        mkdir -p .git/hooks .GIT bare/objects
        touch .git/hooks/post-checkout .GIT/config bare/HEAD bare/config .npmignore"""
    assert host.apply(script, "--trust", glob).exit == 0
    assert host.sh("find . -type f") == "./node_modules/pkg/.npmignore\n"
    assert host.apply(script, "--trust", glob, "--trust", "node_modules/pkg/.git/hooks").exit == 0
    assert (host.ws / "node_modules/pkg/.git/hooks/post-checkout").exists()


def test_commits_have_the_users_name_and_ignore_list_but_no_credentials(host):
    host.sh(f"""mkdir -p ~/.config/git; echo '*.notes' >~/.config/git/ignore
        git config --global credential.helper '!echo canary'
        git config --global http.extraHeader canary; git config --global url.canary.insteadOf x
        git config --global filter.unused.clean 'sed s/canary//'
        git config --global includeIf.gitdir:{host.ws}/.path ~/work
        git config -f ~/work user.name 'Work "Quoted" Person'
        git init -q; : >my.notes; : >f""")
    run = host.apply("git add -A; git commit -qm one; git config -l; cat /etc/gitconfig")
    assert run.applied and "person@example.test" in run.stdout and "canary" not in run.stdout, run
    assert host.sh("git log --format=%an; git ls-files") == 'Work "Quoted" Person\nf\n'


def test_a_repositorys_config_cannot_bring_a_host_file_in(host):
    host.sh("git init -q; echo canary >~/private; git config core.excludesFile ~/private")
    look = "cat /etc/agentrun/git*"
    assert "canary" not in host.run(look).stdout
    host.sh("git config --global core.excludesFile ~/private")
    assert "canary" in host.run(look).stdout


@pytest.mark.parametrize("init", [
    "git init -q", "git init -q --object-format=sha256; git config user.name 'Test Person'"])
def test_a_new_repository_lands_and_works(each_mode, init):
    run = each_mode.apply(f"{init}; : >f; git add f; git commit -qm one")
    assert run.applied and ".git/config" not in run.held, run
    assert each_mode.sh("git status -sb; git log --format=%an") == "## main\nTest Person\n"


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_a_filter_runs_or_stops_the_commit(each_mode, scope):
    each_mode.sh(f"""git init -q; mkdir d; echo '*.txt filter=up' >d/.gitattributes
        git add -A; git commit -qm one; git config {scope} filter.up.clean 'tr a-z A-Z'""")
    script = "echo %s >d/f.txt; git add -A && git commit -qm next"
    assert each_mode.apply(script % "quiet").applied
    each_mode.sh(f"cp /usr/bin/cat ~/outside; git config {scope} filter.up.clean ~/outside")
    run = each_mode.apply(script % "unfiltered")
    assert run.status == "failed" and "filters" in run.all_hints, run
    assert each_mode.sh("git show HEAD:d/f.txt") == "QUIET\n"


def test_a_workspace_below_the_top_gets_a_hint(host):
    host.sh("git init -q; mkdir -p apps/one")
    run = host.apply("git status", cwd=host.ws / "apps/one")
    assert run.status == "failed" and f"-w {host.ws}," in run.all_hints, run
    assert not host.apply("true", cwd=host.ws / "apps/one").hints


def test_read_only_commands_conflict_with_nothing(each_mode):
    host = each_mode
    host.sh(REPOSITORY)
    words = host.run_words("touch f; git status; git diff; git log", "--apply")
    for run in [host.finish(process) for process in [host.start(*words) for _ in range(6)]]:
        assert run.exit == 0 and not run.files, run
    with host.paused("touch f; git status", "true", "--apply") as runs:
        host.sh("echo 2 >g; git commit -qam host")
    assert runs[0].exit == 0 and host.sh("git status -s") == "", runs


def test_the_hosts_git_status_stops_neither_an_apply_nor_an_undo_but_its_git_add_does(each_mode):
    host, refresh = each_mode, "touch -d @1 g; git status -s"
    host.sh(REPOSITORY)
    with host.paused("echo 2 >f; git commit -qam two", "true", "--apply") as runs:
        host.sh(refresh)
    assert runs[0].applied and host.sh(refresh) == "", runs
    assert host.agentrun("undo").exit == 0 and host.sh("git log -1 --format=%s") == "main\n"
    with host.paused("echo 2 >f; git commit -qam two", "true", "--apply") as runs:
        host.sh("echo 2 >g; git add g")
    assert runs[0].error_code == "conflict", runs


def test_undo_leaves_the_objects_that_a_later_branch_needs(host):
    host.sh(REPOSITORY)
    assert host.apply("echo 2 >f; git commit -qam two").applied
    host.sh("git branch keep")
    assert "objects were left" in host.agentrun("undo").all_hints
    assert host.sh("git fsck; git show keep:f; cat f") == "2\nmain\n"


def test_undo_leaves_the_objects_that_the_index_has_come_to_need(host):
    host.sh(REPOSITORY + "echo new >n")
    assert host.apply("git hash-object -w n").undo
    host.sh("git add n")
    assert host.agentrun("undo").exit == 0 and host.sh("git fsck; git show :n") == "new\n"


def test_a_clone_keeps_its_remote(host):
    host.sh("git init -q ../far; cd ../far; : >f; git add f; git commit -qm one")
    assert host.apply(f"git clone -q {host.top}/far near", "--ro", "../far").applied
    assert host.sh("git -C near pull -q; git -C near status -sb") == "## main...origin/main\n"


def test_a_stash_of_held_untracked_files_is_neither_half_made_nor_dropped(each_mode):
    host, cache = each_mode, "mkdir -p .cache; date +%N >.cache/x"
    host.sh(REPOSITORY + "echo notes >CLAUDE.md")
    assert host.apply("git stash -qu").error_code == "held"
    host.sh("git stash -qu")
    run = host.apply("git stash pop -q")
    assert run.error_code == "held" and host.sh("git stash list"), run
    assert host.apply("git stash pop -q", *run.suggested_options).applied
    for command in ("echo 2 >f; git stash -q", "git stash pop -q"):
        assert host.apply(f"{command}; {cache}").applied


@pytest.mark.parametrize("setup, command", [
    ("true", "git submodule -q deinit lib"),
    ("git submodule -q deinit lib", "git -c protocol.file.allow=always submodule -q update --init"),
    ("git clone -q ../lib own; git -C own config core.pager cat", "mv own moved"),
])
def test_a_repository_that_needs_its_config_does_not_land_without_it(host, setup, command):
    host.sh(f"""git init -q ../lib; (cd ../lib; : >f; git add f; git commit -qm one); git init -q
        git -c protocol.file.allow=always submodule -q add ../lib lib
        git commit -qm one; {setup}""")
    start, run = snapshot(host.ws), host.apply(command, "--ro", "../lib")
    assert run.error_code == "held" and snapshot(host.ws) == start, run
    assert host.apply(command, "--ro", "../lib", *run.suggested_options).applied


def test_a_masked_file_of_a_nested_repository_stays_tracked(each_mode):
    each_mode.sh("git init -q p; cd p; echo 1 | tee f >.npmrc; git add -A; git commit -qm one")
    assert each_mode.apply("cd p; echo 2 >f; git commit -qam two", "--hide", "p/.npmrc").applied
    assert each_mode.sh("cd p; git ls-files -v; git status -s") == "H .npmrc\nH f\n"


def test_git_behind_a_script_lands_whole_too(host):
    host.sh(REPOSITORY + "echo 'git checkout -q -- .' >script")
    host.sh("echo 2 | tee f >.vscode/settings.json")
    assert host.apply("sh script").error_code == "held"


@pytest.mark.parametrize("inside, outside", [
    ("git branch -qD clash; git reflog expire --expire=now --all; git gc -q --prune=now",
     "git branch saved clash"),
    ("git tag v1", "git tag v1 topic; git pack-refs --all"),
    (": >n; git add n", ": >.git/index.lock"),
])
def test_the_hosts_git_work_on_other_paths_can_be_a_conflict(each_mode, inside, outside):
    each_mode.sh(REPOSITORY)
    with each_mode.paused(inside, "true", "--apply") as runs:
        each_mode.sh(outside)
    assert runs[0].error_code == "conflict", runs
    each_mode.sh("git fsck; rm -f .git/index.lock; git tag -d v1 || true")
    assert each_mode.apply(inside).applied


def test_gc_does_not_forget_a_worktree_that_it_cannot_see(host):
    host.sh(REPOSITORY + "git worktree add -q ../side topic; touch -d @1 .git/worktrees/side/*")
    assert host.apply("git gc -q").applied
    run = host.apply("git worktree prune")
    assert run.error_code == "held" and "--trust" not in run.error["hint"], run
