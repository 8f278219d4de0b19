"""--repl: interpreters that keep their variables from one call of a session to the next."""

import base64
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from host import IS_EMULATED


@pytest.fixture
def repl(session):
    session.start("-w", ".")

    def call(language, code, *options):
        return session.agentrun("--repl", "-l", language, "-c", code, *options)

    return call


def each_language(**codes):
    return pytest.mark.parametrize(("language", "code"), codes.items(), ids=list(codes))


def assert_kept(repl, language):
    """The test has set `kept` to 42."""
    run = repl(language, "kept")
    run.assert_ok("42\n")
    assert run.repl == {"restarted": False}


def test_python_keeps_variables_and_prints_the_last_value(repl):
    repl("python", "import asyncio, pickle\nclass Point: pass\nx = 6").assert_ok()
    repl("python", "print('first'); str(x * 7)").assert_ok("first\n'42'\n")
    repl("python", "type(pickle.loads(pickle.dumps(Point())))").assert_ok(
        "<class '__main__.Point'>\n"
    )
    repl("python", "y = await asyncio.sleep(0, 1)\nawait asyncio.sleep(0, x + y)").assert_ok("7\n")
    repl("python", "asyncio.run(asyncio.sleep(0, y))").assert_ok("1\n")
    pool = "import multiprocessing\ndef add(n): return n + x\n"
    pool += "with multiprocessing.get_context('fork').Pool(1) as p: print(p.map(add, [1]))"
    repl("python", pool).assert_ok("[7]\n")


def test_node_keeps_variables_and_prints_the_last_value(repl):
    for number in (1, 2):
        code = f"let a = {number}; const b = await Promise.resolve({number}); class C {{}}"
        repl("node", code).assert_ok()
    repl("node", "console.log('first'); [a, b, new C()]").assert_ok("first\n[ 2, 2, C {} ]\n")
    repl("node", "(await import('node:path')).sep + 'import(1)'").assert_ok("'/import(1)'\n")


@each_language(
    python="import os, local; print(local.name, os.path.basename(os.getcwd()), os.getenv('V'))",
    node="console.log(require('./local'), process.cwd().split('/').pop(), process.env.V ?? 'None')",
)
def test_each_call_has_its_own_folder_and_environment(host, repl, language, code):
    for folder in ("a", "b"):
        host.write(f"{folder}/local.py", "name = 'local'")
        host.write(f"{folder}/local.js", "module.exports = 'local'")
    repl(language, code, "-C", "a", "-e", "V=1").assert_ok("local a 1\n")
    repl(language, code, "-C", "b").assert_ok("local b None\n")


@each_language(
    python="import os, sys; print(sys.stdin.read(), flush=True); _ = os.system('echo child >&2')",
    node="for await (const part of process.stdin) console.log(`${part}`);"
    "void require('child_process').execSync('echo child >&2', {stdio: 'inherit'})",
)
def test_each_call_has_its_own_streams(host, repl, language, code):
    for text in ("one", "two"):
        run = repl(language, code, "--stdin", host.write("input", text))
        assert (run.stdout, run.stderr) == (f"{text}\n", "child\n")


def test_output_of_c_code_is_flushed(repl):
    repl("python", "import ctypes; _ = ctypes.CDLL(None).printf(b'from C')").assert_ok("from C")


@each_language(
    python="import os, threading, time\n"
    "def later():\n"
    "    while not os.path.exists('/tmp/go'): time.sleep(0.01)\n"
    "    print('x' * 200000); open('/tmp/done', 'w').close(); 1 / 0\n"
    "threading.Thread(target=later).start()",
    node="const fs = require('fs'), timer = setInterval(() => {"
    "  if (!fs.existsSync('/tmp/go')) return;"
    "  clearInterval(timer); console.log('x'.repeat(200000)); fs.writeFileSync('/tmp/done', '');"
    "  throw new Error('late');"
    "}, 10)",
)
def test_output_and_errors_between_calls_are_dropped(session, repl, language, code):
    assert repl(language, f"kept = 42; {code}").exit == 0
    script = "touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.01; done; sleep 0.1"
    session.agentrun("--", "sh", "-c", script).assert_ok()
    assert_kept(repl, language)


@each_language(
    python="def fail():\n    raise ValueError('bad' + 'ly')",
    node="function fail() {\n  throw new Error('bad' + 'ly');\n}",
)
def test_an_error_shows_only_the_code(repl, language, code):
    repl(language, code).assert_ok()
    run = repl(language, "kept = 42; fail()")
    assert run.exit == 1 and "Error: badly" in run.stderr and "('bad' + 'ly')" in run.stderr
    assert "repl." not in run.stderr and "inspector" not in run.stderr
    run = repl(language, "1 +* 2")
    assert run.exit == 1 and "SyntaxError" in run.stderr and "1 +* 2" in run.stderr
    assert_kept(repl, language)


@each_language(
    python="import sys; sys.exit(3); kept = 0",
    node="try { process.exit(3); } catch {} kept = 0",
)
def test_exit_ends_only_the_call(repl, language, code):
    run = repl(language, f"kept = 42; {code}")
    assert (run.exit, run.stdout, run.stderr) == (3, "", "")
    assert_kept(repl, language)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "while True: pass"),
        ("python", "import asyncio; await asyncio.sleep(60)"),
        ("python", "import os; os.system('sleep 60')"),
        ("node", "await new Promise((resolve) => setTimeout(resolve, 1)); for (;;);"),
        ("node", "for (;;) { await require('timers/promises').setTimeout(1); console.log(1); }"),
        ("node", "require('child_process').execSync('sleep 60'); kept = 0"),
    ],
)
def test_a_timeout_keeps_variables_and_earlier_processes(repl, language, code):
    start, check = {
        "python": ("import subprocess; p = subprocess.Popen(['sleep', '60'])", "p.poll()"),
        "node": (
            "const p = require('child_process').spawn('sleep', ['60'])",
            "p.signalCode ?? undefined",
        ),
    }[language]
    assert repl(language, f"kept = 42; {start}").exit == 0
    run = repl(language, code, "-t", "5s" if IS_EMULATED else "0.3s")
    assert (run.status, run.repl) == ("timeout", {"restarted": False})
    assert_kept(repl, language)
    repl(language, check).assert_ok()


@each_language(python="import os; os._exit(0)", node="process.kill(process.pid, 'SIGKILL')")
def test_a_restart_is_reported_once(repl, language, code):
    run = repl(language, f"kept = 42; {code}")
    assert run.exit != 0 and run.repl == {"restarted": True}
    run = repl(language, "kept")
    assert "not defined" in run.stderr and run.repl == {"restarted": False}


@each_language(python="import os; os.getpid()", node="process.pid")
def test_a_death_between_calls_is_reported(session, repl, language, code):
    pid = int(repl(language, code).stdout)
    session.agentrun("--", "sh", "-c", f"kill -9 {pid}").assert_ok()
    time.sleep(0.2)
    run = repl(language, code)
    assert run.exit == 0 and run.repl == {"restarted": True}


@each_language(
    python="import time; n = globals().get('n', 0); time.sleep(0.05); n += 1; n",
    node="var n, m = n ?? 0; await new Promise((resolve) => setTimeout(resolve, 50)); n = m + 1",
)
def test_simultaneous_calls_take_turns_in_one_interpreter(repl, language, code):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda _: repl(language, code), range(3))
        assert sorted(run.stdout for run in runs) == ["1\n", "2\n", "3\n"]


def test_a_value_that_is_an_image_comes_back(repl):
    png = b"\x89PNG\r\n\x1a\n"
    run = repl("python", f"class Image:\n    def _repr_png_(self): return {png}\nImage()")
    assert run.images == [{"type": "image/png", "base64": base64.b64encode(png).decode()}]
    repl("python", "import sys; 'matplotlib' in sys.modules").assert_ok("False\n")


@pytest.mark.slow
def test_figures_come_back_once_and_leave_no_file(repl):
    code = "import matplotlib.pyplot as p\np.plot([1]); p.show(); _ = p.plot([2])"
    run = repl("python", code)
    assert [image["base64"][:11] for image in run.images] == ["iVBORw0KGgo"] * 2
    run = repl("python", "import os; os.listdir()")
    assert (run.stdout, run.images) == ("[]\n", [])
