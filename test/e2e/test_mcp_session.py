"""agentrun mcp --session, with raw messages. test_session_tasks.py uses the official client."""

import base64
import itertools
import json
import os
import signal
import subprocess
import time

import pytest
from host import helper, setting
from runs import read_json_lines, send, tool_call, wait_for, write
from sandbox import backend_options
from sleepers import Marker

pytestmark = pytest.mark.slow

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
FIGURE = f"class F:\n def _repr_png_(self): return {PNG!r}\nF()"


class Answer:
    def __init__(self, result):
        self.failed, self.report = result["isError"], result["content"][0]["text"]
        parts = result["content"][1:]
        self.text = "".join(part["text"] for part in parts if part["type"] == "text")
        self.images = [base64.b64decode(part["data"]) for part in parts if part["type"] == "image"]

    def __repr__(self):
        return self.report

    @property
    def stdout(self):
        assert not self.failed, self
        return self.report.partition("<stdout-")[2].partition("\n")[2].partition("</stdout-")[0]


class Server:
    def __init__(self, host, *words):
        self.host, self.ids = host, itertools.count(1)
        self.process = host.start(helper("agentrun"), "mcp", *words, stdin=subprocess.PIPE)

    def send(self, *messages):
        send(self.process, *({"jsonrpc": "2.0", **message} for message in messages))

    def receive(self):
        line = self.process.stdout.readline()
        assert line, self.host.finish(self.process)
        return json.loads(line)

    def call(self, tool, **arguments):
        self.send(tool_call(next(self.ids), tool, **arguments))
        return Answer(self.receive()["result"])

    def sh(self, script, **arguments):
        return self.call("run_command", argv=["sh", "-c", script], **arguments)

    def tools(self):
        self.send({"id": "list", "method": "tools/list"})
        return {tool["name"]: tool for tool in self.receive()["result"]["tools"]}

    def close(self):
        run = self.host.finish(self.process)
        assert (run.exit, run.printed, run.complained) == (0, "", "")


def own_options(session):
    return [*setting("OPTIONS").split(), *backend_options(session.backend)]


def serve(session, *options):
    session.host.sessions.add(session.name)
    return Server(session.host, "--session", session.name, *own_options(session), *options)


def stored(host):
    return os.listdir(host.state / "sessions")


def test_variables_files_and_processes_last(session):
    server, marker = serve(session), Marker()
    for language, first in {"py": "x = 20", "node": "let x = 20"}.items():
        assert server.call("run_code", language=language, code=first).stdout == ""
        assert server.call("run_code", language=language, code="x + 22").stdout == "42\n"
    fresh = server.call("run_code", language="python", code="print(x)", repl=False)
    assert fresh.failed and "NameError" in fresh.report
    assert server.call("run_code", language="sh", code=f"echo 1 >f; sleep {marker} &").stdout == ""
    assert server.sh("cat f").stdout == "1\n"
    server.close()
    assert marker.sleepers() and session.output("cat f") == "1\n"


def test_figures_come_back_as_images_and_the_text_format_counts_them(session):
    server = serve(session)
    answer = server.call("run_code", language="python", code=FIGURE)
    assert answer.images == [PNG] and "returned 1 figure\n" in answer.report
    both = f"for i in range(10): open(f'{{i}}.png', 'wb').write({PNG!r})\nF()"
    answer = server.call("run_code", language="python", code=both)
    assert len(answer.images) == 10 and '"9.png" is not shown' in answer.report
    run = session.agentrun("--repl", "-f", "text", "-l", "python", "-c", "F()")
    assert "returned 1 figure, which text cannot show" in run.printed


def test_it_joins_a_session_with_the_same_options_or_none(session):
    host, options = session.host, ["-w", ".", "-t", "77s", "--idle", "9m"]
    session.start(*options).output("echo 1 >f")
    session.manage("stop")
    for server in serve(session, *options), Server(host, "-s", "s"), Server(host, "--session=s"):
        assert "77s of wall time" in server.tools()["run_command"]["description"]
        assert server.call("read_file", path="f").text == "1\n"
        server.close()
    assert session.listed["commands"] == 4
    other = host.finish(serve(session, "-w", ".").process)
    assert other.exit == 125 and "exists, with other options" in other.complained
    copy = Server(host, "--session", "--from", "s")
    assert copy.sh("cat f; echo 2 >f").stdout == "1\n"
    copy.close()
    assert stored(host) == ["s"] and session.output("cat f") == "1\n"


def test_it_outlives_a_stop_but_never_serves_another_session_of_that_name(session):
    server = serve(session)
    server.call("run_code", language="python", code="x = 1")
    session.manage("stop")
    answer = server.call("run_code", language="python", code="x")
    assert "NameError" in answer.report and "variables are gone" in answer.report
    session.manage("end", "--force")
    assert "has been ended" in server.sh("true").report
    session.start("-w", ".")
    assert "has been ended" in server.sh("true").report and session.listed["commands"] == 0


@pytest.mark.parametrize("fatal", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_private_session_ends_with_the_server(session, fatal):
    host, marker = session.host, Marker()
    server = Server(host, "--session", *own_options(session))
    assert "discarded when this server ends" in server.tools()["write_file"]["description"]
    host.sessions.update(stored(host))
    assert not server.sh(f"sleep {marker} &").failed
    marker.wait_for_sleeper()
    if fatal:
        server.process.send_signal(fatal)
    host.finish(server.process)
    if fatal == signal.SIGKILL:
        wait_for(lambda: not stored(host), "the session to be removed", seconds=25)
    assert not stored(host) and not marker.processes()


def test_a_cancel_or_a_killed_server_ends_only_its_own_commands(session):
    server, background, first, second = serve(session), Marker(), Marker(), Marker()
    server.sh(f"sleep {background} &")
    server.send(tool_call("a", "run_command", **first.request))
    server.send(tool_call("b", "run_command", **second.request))
    first.wait_for_sleeper()
    second.wait_for_sleeper()
    server.send({"method": "notifications/cancelled", "params": {"requestId": "a"}})
    first.wait_until_gone()
    assert server.sh("echo on").stdout == "on\n" and second.sleepers()
    server.process.kill()
    second.wait_until_gone()
    assert background.sleepers()


def test_the_tools_describe_the_session(session):
    tools = serve(session, "-w", ".", "--apply", "--idle", "7m").tools()
    hints = {name: tool["annotations"]["readOnlyHint"] for name, tool in tools.items()}
    assert hints == {
        "run_code": False, "run_command": False,
        "read_file": True, "write_file": False, "list_files": True,
    }
    for tool in tools.values():
        arguments = tool["inputSchema"]["properties"]
        assert "cwd" in arguments and "files" not in arguments
    for fact in "30m of wall time", "16G of memory", "After 7m", "written to the project", "python":
        assert fact in tools["run_code"]["description"]
    unapplied = serve(session.named("t"), "-w", ".").tools()
    assert "until the user applies" in unapplied["write_file"]["description"]


def test_without_a_session_there_is_cwd_but_no_file_tool(host):
    host.write("d/f", "1\n")
    server = Server(host, *setting("OPTIONS").split(), "-w", ".")
    arguments = server.tools()["run_code"]["inputSchema"]["properties"]
    assert "cwd" in arguments and "files" in arguments and "repl" not in arguments
    assert server.sh("cat f", cwd="d").stdout == "1\n"
    server.send(tool_call(9, "read_file", path="d/f"))
    assert server.receive()["error"]["code"] == -32602


def test_a_file_comes_back_exactly_and_its_name_and_contents_stay_data(session):
    host = session.host
    server = serve(session, "-w", ".", "--apply", "--audit-log", host.top / "log")
    text = "\ufeff$(touch x)\r\n\tdb://me:password@here \x1b[1m\u202e é\\n\n\nno newline"
    names = ["-n", "a b/$(touch x)`touch x`;'\"*", "line\n/end\n", "%s\\0"]
    for name in names:
        assert not server.call("write_file", path=name, content=text).failed
        answer = server.call("read_file", path=name)
        assert answer.text == text and "invisible characters" in answer.report
    listed = server.call("list_files", depth=2).stdout.splitlines()
    folders = ["a b/", "line\n/"]
    assert [json.loads(f'"{line}"') for line in listed] == sorted(names + folders)
    assert session.output("find . -type f -printf .; find /tmp -type f -name 'tmp.*'") == "...."
    assert (host.ws / "-n").read_bytes() == text.encode()

    binary = {"base64": base64.b64encode(b"\0\xff\n").decode()}
    server.call("write_file", path="b", content=binary, cwd="a b")
    answer = server.call("read_file", path=f"{host.ws}/a b/b")
    assert answer.text == binary["base64"] and "in base64" in answer.report
    records = read_json_lines((host.top / "log").read_text())
    audits = [record["result"]["audit"] for record in records if "result" in record]
    assert [audit["request_id"] for audit in audits[:9]] == list("123456789")


def test_read_file_goes_by_pages_and_shows_images(session):
    lines, big = [f"line {i}\n" for i in range(300)], PNG + b"\n" * 5000
    write(session.host.ws, {"f": "".join(lines), "long": "é" * 600, "empty": "", "p.png": big})
    write(session.host.ws, {"no.png": "text\n", "huge.png": PNG + bytes(3 << 20)})
    server = serve(session, "-w", ".", "--max-output", "1001")
    answer = server.call("read_file", path="f", offset=3, limit=2)
    assert answer.text == "line 2\nline 3\n" and "from offset 5" in answer.report
    text = ""
    while "end of the file" not in answer.report:
        answer = server.call("read_file", path="f", offset=text.count("\n") + 1)
        assert 0 < len(answer.text) <= 1001
        text += answer.text
    assert text == "".join(lines)
    assert "ends before" in server.call("read_file", path="f", offset=301).report
    assert "is empty" in server.call("read_file", path="empty").report
    answer = server.call("read_file", path="long")
    assert answer.text == "é" * 500 and "only the first 1000 bytes" in answer.report
    assert server.call("read_file", path="p.png").images == [big]
    assert server.call("read_file", path="no.png").text == "text\n"
    assert "over 3M" in server.call("read_file", path="huge.png").report
    server.sh("mkdir d; cd d; seq 1000 | xargs touch")
    assert "only a part" in server.call("list_files", path="d").report


def test_the_file_tools_have_a_commands_guards(session):
    host = session.host
    write(host.top, {"outside/f": "canary"})
    write(host.ws, {".env": "canary", "f": "control"}, mode=0o755)
    host.sh(f"git init -q; ln -s {host.top}/outside out")
    server = serve(session, "-w", ".", "--apply")
    assert server.call("read_file", path="f").text == "control"
    for path in ".env", "out/f", "../outside/f":
        answer = server.call("read_file", path=path)
        assert "canary" not in answer.text + answer.report
    assert server.call("list_files", path="out").failed
    assert server.call("list_files", depth=9).stdout.count(".git") == 1
    server.call("write_file", path="out/f", content="changed")
    assert host.files(host.top / "outside") == {"f": "canary"}
    assert "held" in server.call("write_file", path=".git/hooks/pre-commit", content="x").report
    assert not (host.ws / ".git/hooks/pre-commit").exists()
    server.call("write_file", path="f", content="")
    assert host.sh("stat -c '%a %s' f") == "755 0\n"


def test_a_bad_call_is_a_tool_error(session):
    server = serve(session)
    server.sh("mkfifo fifo")
    for tool, arguments, words in [
        ("run_command", {"argv": ["true"], "ro": ["/etc"]}, "error (locked)"),
        ("run_command", {"argv": ["true"], "result": "r"}, "error (locked)"),
        ("run_command", {"argv": ["true"], "timeout": "31m"}, "error (locked)"),
        ("run_command", {"argv": ["env"], "env": ["HOME"]}, "error (locked)"),
        ("run_command", {"argv": ["true"], "files": {"a": ""}}, "takes no"),
        ("run_command", {"argv": ["true"], "format": "raw"}, "cannot choose the format"),
        ("run_command", {"argv": ["true"], "cwd": "missing"}, "missing"),
        ("run_code", {"language": "python", "code": "1", "repl": "no"}, "true or false"),
        ("read_file", {}, "needs the argument path"),
        ("read_file", {"path": "a\0b"}, "cannot name a file"),
        ("read_file", {"path": "f", "offset": "1; id"}, "whole number"),
        ("read_file", {"path": "f", "limit": 0}, "whole number"),
        ("read_file", {"path": "f", "argv": ["id"]}, 'ignored "argv"'),
        ("read_file", {"path": "missing"}, "no such file"),
        ("read_file", {"path": "fifo"}, "not a regular file"),
        ("write_file", {"path": "fifo", "content": ""}, "not a regular file"),
        ("write_file", {"path": "f", "content": None}, "not understood"),
        ("write_file", {"path": "/usr/f", "content": ""}, "Read-only"),
        ("write_file", {"path": "f", "content": "", "append": True}, "no argument append"),
        ("list_files", {"path": "fifo"}, "no such folder"),
    ]:
        answer = server.call(tool, **arguments)
        assert answer.failed and words in answer.report, (tool, arguments, answer)


@pytest.mark.parametrize("options, words", [
    ("--session --warm 1", "--warm cannot be combined"),
    ("--session s --preload python:json", "--preload cannot be combined"),
    ("--session --out d", "--out"),
    ("--session -w missing", "missing"),
    ("--session --from missing", "no session named"),
    ("--session=", "is empty"),
    ("--session a/b", "cannot be a session's name"),
    ("--locked --session", "locked"),
    ("--idle 1m", "needs a session"),
])
def test_bad_options_end_it_and_leave_no_session(host, options, words):
    run = host.try_sh(f"agentrun mcp {options}")
    assert run.exit == 125 and run.printed == "" and words in run.complained
    assert run.complained.count("\n") <= 2 and not list(host.state.glob("sessions/*"))


@pytest.mark.parametrize("has_session", [False, True])
def test_progress_goes_to_calls_with_a_token_until_their_answer(session, has_session):
    server = serve(session) if has_session else Server(session.host, *own_options(session))
    marker = Marker()
    calls = [tool_call(i, "run_command", **marker.request) for i in range(3)]
    calls[0]["params"]["_meta"] = {"progressToken": "token"}
    calls[1]["params"]["_meta"] = {"progressToken": 7}
    server.send(*calls)
    notes = [server.receive() for _ in range(4)]
    assert {note["method"] for note in notes} == {"notifications/progress"}
    for token in "token", 7:
        first, second = (
            note["params"]["progress"] for note in notes if note["params"]["progressToken"] == token
        )
        assert first < second
    server.send({"method": "notifications/cancelled", "params": {"requestId": 1}})
    server.send({"id": "ping", "method": "ping"})
    while server.receive().get("id") != "ping":
        pass
    for pid in wait_for(lambda: len(marker.sleepers()) == 2 and marker.sleepers(), "the cancel"):
        os.kill(pid, signal.SIGKILL)
    for _ in range(2):
        while "id" not in (message := server.receive()):
            assert message["params"]["progressToken"] == "token"
    time.sleep(2.5)
    server.send({"id": "last", "method": "ping"})
    assert server.receive()["id"] == "last"
