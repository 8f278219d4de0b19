"""Random programs, run natively and under --apply, with a fault at each step of the apply.

Whatever happens, the host ends as it was or as a clean apply leaves it, that apply differs from the
native run only where the result says `held`, and undo brings the starting tree back exactly.
"""

import random
import re
import shutil

import pytest
from host import after_program, setting, snapshot

IS_LONG = bool(setting("STRESS"))
PROGRAMS = 300 if IS_LONG else 16
EXHAUSTIVE = 24 if IS_LONG else 2  # These get a fault at every step, and the others at a few.
SAMPLED_FAULTS = 10 if IS_LONG else 3

NAMES = ["a", "b", "c", "d", "a", "b", "c", "d", ".h", "AGENTS.md"]
DATES = "export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'"
GIT_COMMANDS = [
    "git add -A", "git add -A; git commit -qm next", "git commit -qam next", "git status",
    "git switch -q topic", "git switch -q dotted", "git switch -qc fresh", "git merge -q topic",
    "git rebase -q topic", "git stash -q", "git stash pop -q", "git reset -q --hard",
    "git reset -q --hard HEAD~", "git cherry-pick topic", "git tag v1", "git pack-refs --all",
]
WRITES = re.compile(r"rename|link|mkdir|chmod|chown|sync|truncate|utimens|write|flock")
READS = re.compile(r"openat|pread|getdents|stat|xattr|lseek")


class Generator:
    """Picks each operation for the tree as it then is, by running it there natively.

    Every file starts with lines of its own, so that its contents can be followed.
    """

    def __init__(self, host, seed):
        self.host, self.random, self.count = host, random.Random(seed), 0
        self.top, self.statuses = host.ws, ""

    def paths(self):
        tree = snapshot(self.top)
        return {path: tree[path] for path in sorted(tree) if not path.startswith((".git", ".npm"))}

    def new_path(self):
        folders = [f"{path}/" for path, entry in self.paths().items() if is_folder(entry)]
        return self.random.choice(["", *folders]) + self.random.choice(NAMES)

    def old_path(self):
        return self.random.choice([*self.paths()] or NAMES)

    def write(self, path):
        self.count += 1
        return f"printf 'token{self.count}-%s\\n' one two three four >{path}"

    def operation(self):
        old, other, new = self.old_path(), self.old_path(), self.new_path()
        choice = self.random.choice
        return choice([
            self.write(new), self.write(old), f"true >{new}", f"mkdir {new}", f"rm -rf {old}",
            f"echo more >>{old}", f"sed -i s/one/1/ {old}",
            f"mv -T {old} {new}", f"mv -T {old} {new}", f"mv -T {old} {other}",
            f"mv -T {old} {new} && echo more >>{new}", f"mv -T {old} {new} && {self.write(old)}",
            f"mv -T {old} swap && mv -T {other} {old}; mv -T swap {other}",
            f"chmod {choice([700, 750, 755])} {old}",
            f"truncate -s +{choice([5000, 200000])} {old}",
            f"ln -sT {choice(NAMES)} {new}", f"ln -T {old} {new}",
        ])

    def run(self, command):
        line = f"{{ {command}; }} >/dev/null 2>&1; echo $?"
        self.statuses += self.host.command("sh", "-c", f"{DATES}; {line}", cwd=self.top).printed
        return line

    def make_tree(self, has_git):
        for _ in range(10):
            path = self.new_path()
            ways = [f"mkdir {path}", f"true >{path}", *[self.write(path)] * 2]
            self.run(self.random.choice(ways))
        if has_git:
            self.host.sh(f"""{DATES}
                git init -q --template=; echo 1 >text; echo 1 >.tracked; echo key >.npmrc
                git add text .tracked .npmrc [a-d] || git add -A; git commit -qm one
                git switch -qc dotted; echo 2 >.tracked; git commit -qam dotted
                git switch -qc topic main; echo 2 >text; git commit -qam topic
                git switch -q main; echo 3 >>text; git commit -qam main""")

    def make_program(self, top, has_git):
        self.top, self.statuses, lines = top, "", [DATES]
        for _ in range(self.random.randint(2, 10)):
            is_git = has_git and self.random.random() < 0.4
            lines.append(self.run(self.random.choice(GIT_COMMANDS) if is_git else self.operation()))
        if self.random.random() < 0.3:
            lines.append(self.run(f"chmod 555 {self.old_path()}"))
        return "\n".join(lines)


def comparable(host, top):
    """The index caches inode numbers and times, so it stands for its entries alone."""
    tree = snapshot(top)
    if ".git/index" in tree:
        tree[".git/index"] = ("-index", host.sh("git ls-files --stage -v", cwd=top))
    return tree


def is_folder(entry):
    return entry is not None and entry[0].startswith("d")


def check_against_native(run, start, native, applied):
    held = run.held
    for path in start.keys() | native.keys() | applied.keys():
        before, wanted, now = start.get(path), native.get(path), applied.get(path)
        assert now in (before, wanted) or (is_folder(now) and is_folder(before or wanted)), path
        if path in held:
            assert now == before, path
        elif now != wanted:  # Only a folder is not listed, and only for what is held in it.
            assert is_folder(now or wanted), path
            assert any(other.startswith(f"{path}/") for other in held) or is_folder(before), path


def check_moved_contents(start, native, applied):
    """A file that the program removed, and whose lines it kept elsewhere, is still on the host."""
    def holds(tree, token):
        return any(isinstance(entry[1], bytes) and token in entry[1] for entry in tree.values())

    for path, (_, contents) in start.items():
        if isinstance(contents, bytes) and contents.startswith(b"token") and path not in native:
            token = contents.splitlines()[1]
            assert holds(applied, token) or not holds(native, token), path


def git_state(host, top):
    tracked = host.sh("git ls-files -z", cwd=top).split("\0")
    tree = comparable(host, top)
    return {path: tree[path] for path in tree if path in tracked or path.startswith(".git/")}


class Trial:
    def __init__(self, host, seed):
        generator, has_git = Generator(host, seed), seed % 2 == 1
        generator.make_tree(has_git)
        host.sh("cp -a ws start; cp -a ws native", cwd=host.top)
        self.host, self.script = host, generator.make_program(host.top / "native", has_git)
        self.statuses, self.words = generator.statuses, host.run_words(self.script, "--apply")
        self.start, self.exact_start = comparable(host, host.ws), snapshot(host.ws, exact=True)

    def is_as_at_start(self):
        return snapshot(self.host.ws, exact=True) == self.exact_start

    def undo(self):
        undone = self.host.agentrun("undo")
        assert undone.exit == 0, undone
        assert snapshot(self.host.ws, exact=True) == self.exact_start

    def reset(self):
        self.host.sh("chmod -R u+w ws; rm -rf ws; cp -a start ws", cwd=self.host.top)
        shutil.rmtree(self.host.state, ignore_errors=True)

    def run_cleanly(self):
        """Returns the calls after the program's end."""
        host, native_top = self.host, self.host.top / "native"
        run, calls = host.trace(self.words)
        assert run.stdout == self.statuses, run
        self.applied = comparable(host, host.ws)
        if not run.applied:
            assert run.exit == 125 and run.error_code in ("held", "conflict"), run
            assert self.is_as_at_start()
            return []
        assert run.exit == 0, run
        native = comparable(host, native_top)
        check_against_native(run, self.start, native, self.applied)
        check_moved_contents(self.start, native, self.applied)
        if "git " in self.script:
            assert git_state(host, host.ws) == git_state(host, native_top)
        if run.undo:
            self.undo()
        assert self.is_as_at_start()
        return after_program(calls)

    def run_with_fault(self, call, fault):
        host = self.host
        run = host.inject(self.words, call, fault)
        left_staging = any(host.ws.glob(".agentrun-staging*"))
        if left_staging:
            assert host.apply("true").exit == 0
        assert not any(host.ws.glob(".agentrun-staging*"))
        now = comparable(host, host.ws)
        if run.json and not run.applied:
            assert run.exit != 0 and self.is_as_at_start(), run
        elif run.json and now != self.applied:  # A failed look can only hold more.
            assert fault.startswith("error") and READS.search(call[0]), run
            check_against_native(run, self.start, comparable(host, host.top / "native"), now)
        elif not run.json:
            assert now == self.applied or self.is_as_at_start(), run
        if self.is_as_at_start():
            return
        if run.json and not run.undo:
            assert "cannot be undone" in run.all_hints, run
            self.reset()
        elif READS.search(call[0]):  # An index that could not be read counts as changed.
            assert host.agentrun("undo").exit == 0 and comparable(host, host.ws) == self.start
            self.reset()
        else:
            self.undo()


def faults_at(calls):
    for call in calls:
        if WRITES.search(call[0]) and not re.match(r"write\([12],", call[2]):
            for fault in ("error=ENOSPC", "signal=KILL", "signal=TERM"):
                yield call, fault
        elif READS.search(call[0]):
            yield call, "error=EIO"


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_model(each_mode, seed, record_property):
    trial = Trial(each_mode, seed)
    print(trial.script)
    faults = list(faults_at(trial.run_cleanly()))
    if seed >= EXHAUSTIVE:
        faults = random.Random(seed).sample(faults, min(SAMPLED_FAULTS, len(faults)))
    elif not IS_LONG:
        faults = [(call, fault) for call, fault in faults if call[0].startswith(("rename", "link"))]
    for call, fault in faults:
        print(fault, call)
        trial.run_with_fault(call, fault)
    record_property("random programs", 1)
    record_property("of them applied", bool(faults))
    record_property("faults injected", len(faults))
