"""A coding agent's whole tasks in a session. Each step is a command of its own, with no --trust."""

import os

import pytest
from host import helper, setting
from registry import registry
from runs import wait_for, write

__all__ = ["registry"]
pytestmark = pytest.mark.slow
each_way = pytest.mark.parametrize("apply", [[], ["--apply"]], ids=["private", "applied"])

PYTHON_TEST = """
import unittest
from calc import add

class Test(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
# It reads the page only when the watcher fires, so a new answer proves that the event came.
DEV_SERVER = """
const fs = require("fs");
let page = fs.readFileSync("src/page.txt");
fs.watch("src", (_, name) => {
  if (name === "page.txt") fs.readFile("src/page.txt", (error, bytes) => (page = bytes ?? page));
});
require("http").createServer((_, response) => response.end(page)).listen(3000);
"""
MAKEFILE = """
app: main.o answer.o
\t$(CC) -o $@ $^
test: app
\t./app
"""


def test_python_venv_install_fail_edit_pass_commit(session, registry):
    host = session.host
    registry.publish_wheel()
    write(host.ws, {"calc.py": "def add(a, b): return a - b\n", "test_calc.py": PYTHON_TEST})
    host.write(".gitignore", ".venv\n__pycache__\n")
    # An old file, since Python takes a .pyc as fresh if the size and the second are the same.
    host.sh("touch -d yesterday calc.py; git init -q; git add -A; git commit -qm Start")
    session.start("-w", ".", "--apply", *registry.options)

    session.output("python3 -m venv .venv")
    index = f"--disable-pip-version-check -i {registry.url}/simple"
    session.output(f".venv/bin/pip install {index} checker")
    failed = session.sh(".venv/bin/check")
    assert failed.status == "failed" and "-1 != 5" in failed.stderr
    host.write("calc.py", "def add(a, b): return a + b\n")
    passed = session.sh(".venv/bin/check")
    assert passed.status == "ok" and "Ran 1 test" in passed.stderr
    session.output("git commit -qam 'Fix add'")

    assert host.sh("git log --format=%s; git status -s; git fsck") == "Fix add\nStart\n"
    assert "a + b" in host.sh("git show HEAD:calc.py")
    assert sorted(os.listdir(host.ws)) == [".git", ".gitignore", "calc.py", "test_calc.py"]
    assert session.manage("end").exit == 0


def test_node_install_dev_server_and_edits_on_the_host(session, registry):
    host = session.host
    registry.publish_npm("devserver", DEV_SERVER)
    package = {"scripts": {"dev": "devserver"}, "devDependencies": {"devserver": "1.0.0"}}
    write(host.ws, {"package.json": package, "src/page.txt": "first"})
    session.start("-w", ".", "--apply", *registry.options)

    def shows(text):
        wait_for(lambda: session.sh("curl -s localhost:3000").stdout == text, text, seconds=30)

    session.output(f"npm install --no-audit --no-update-notifier --registry {registry.url}")
    session.output("npm run --no-update-notifier dev &")
    shows("first")
    host.write("src/page.txt", "written in place")
    shows("written in place")
    host.write("src/page.new", "saved by a rename").rename(host.ws / "src/page.txt")
    shows("saved by a rename")
    assert "/devserver.tgz" in registry.requests and (host.ws / "package-lock.json").exists()
    assert not (host.ws / "node_modules/.bin").exists()


@each_way
def test_c_second_build_compiles_nothing(session, apply):
    host = session.host
    write(host.ws, {
        "Makefile": MAKEFILE,
        "main.c": "int answer(void);\nint main(void) { return answer() != 42; }\n",
        "answer.c": "int answer(void) { return 41; }\n",
    })
    session.start("-w", ".", *apply)

    def compiled(run):
        return [word for word in run.stdout.split() if word.endswith(".c")]

    failed = session.sh("make test")
    assert failed.status == "failed" and compiled(failed) == ["main.c", "answer.c"]
    assert "is up to date" in session.output("make")
    host.write("answer.c", "int answer(void) { return 42; }\n")
    passed = session.sh("make test")
    assert passed.status == "ok" and compiled(passed) == ["answer.c"]
    assert "is up to date" in session.output("make")
    assert (host.ws / "app").exists() == bool(apply)


def use_cargo(host):
    cargo = setting("CARGO")
    if not os.access(cargo, os.X_OK):
        pytest.skip("this user has no cargo")
    if int(host.command(cargo, "-V").printed.split(".")[1]) < 68:
        pytest.skip("cargo before 1.68 cannot read a sparse index")
    host.env["PATH"] = f"{os.path.dirname(cargo)}:{host.env['PATH']}"


@each_way
def test_rust_second_build_compiles_nothing(session, registry, apply):
    host = session.host
    use_cargo(host)
    registry.publish_crate()
    source = "fn main() {}\n#[test]\nfn answer() { assert_eq!(demo::ANSWER, 41); }\n"
    write(host.ws, {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
                      '[dependencies]\ndemo = { version = "1", registry = "mock" }\n',
        "src/main.rs": source,
    })
    index = f"CARGO_REGISTRIES_MOCK_INDEX=sparse+{registry.url}/index/"
    session.start("-w", ".", "-e", index, *registry.options, *apply)

    def cargo(verb):
        run = session.sh(f"cargo {verb}")
        lines = [line.split() for line in run.stderr.splitlines()]
        return run.status, [words[1] for words in lines if words[:1] == ["Compiling"]]

    assert cargo("build") == ("ok", ["demo", "app"])
    assert cargo("build") == ("ok", [])
    assert cargo("test") == ("failed", ["app"])
    assert cargo("test") == ("failed", [])
    assert cargo("build") == ("ok", [])
    host.write("src/main.rs", source.replace("41", "42"))
    assert cargo("test") == ("ok", ["app"])
    assert registry.requests.count("/demo.crate") == 1


def test_the_official_mcp_client_loads_a_csv_and_plots_it_later(host):
    if not setting("MCP_SDK"):
        pytest.skip("the MCP SDK is missing; ./dev test installs it")
    client = f"timeout 200 node {helper('mcp_session_client.mjs')} {setting('MCP_SDK')}"
    assert host.sh(client) == "passed\n"
    assert os.listdir(host.ws) == ["loaded.csv"]
    wait_for(lambda: not os.listdir(host.state / "sessions"), "the private session to end")
