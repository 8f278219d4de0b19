"""agentrun mcp, through the official client and with raw messages."""

import json
import re
import signal

import pytest
from host import helper, setting
from runs import background_sh, json_lines, read_json_lines, shell_status, tool_call, write
from sleepers import Marker

pytestmark = pytest.mark.slow


def rpc(**members):
    return json.dumps({"jsonrpc": "2.0", **members}).encode()


def at_version(version):
    return {"_meta": {"io.modelcontextprotocol/protocolVersion": version}}


def serve(host, messages, options=""):
    write(host.ws, {"in": messages})
    return read_json_lines(host.sh(f"cat in | agentrun mcp {options}; rm in"))


def text_of(reply):
    return reply["result"]["content"][0]["text"]


@pytest.mark.parametrize("era", ["legacy", "2026-07-28"], ids=["initialize", "no handshake"])
def test_it_serves_the_official_client(host, era):
    if not setting("MCP_SDK"):
        pytest.skip("the MCP SDK is missing; ./dev test installs it")
    client = f"timeout 90 node {helper('mcp_client.mjs')} {setting('MCP_SDK')} {era} {Marker()}"
    assert host.sh(client) == "passed\n"
    host.sh("agentrun verify log")
    records = read_json_lines((host.ws / "log").read_text())
    statuses = [record["result"]["status"] for record in records if "result" in record]
    assert sorted(statuses) == ["cancelled", "ok", "ok"]


def test_each_bad_message_gets_the_protocols_error_and_the_next_is_served(host):
    messages = [  # each with its reply's id and error code
        (b" " * ((32 << 20) + 1), (None, -32600)),
        (b"{", (None, -32700)),
        (b'"\xff"', (None, -32700)),
        (b'{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}', (None, -32700)),
        (b"[]", (None, -32600)),
        (b'{"id":1,"method":"ping"}', (1, -32600)),
        (rpc(id=None, method="ping"), (None, -32600)),
        (rpc(id="a", method="resources/list"), ("a", -32601)),
        (rpc(id=1, method="tools/call"), (1, -32602)),
        (rpc(id=1, method="server/discover"), (1, -32602)),
        (rpc(id=1, method="tools/list", params=at_version("2026-07-28")), (1, -32602)),
        (rpc(id=1, method="tools/list", params=at_version("1999-01-01")), (1, -32022)),
        (rpc(method="unknown") + b"\r", None),
        (b"", None),
        (rpc(id=2**53 - 1, method="ping"), (2**53 - 1, None)),
    ]
    replies = serve(host, b"\n".join(message for message, _ in messages))
    answers = [(reply.get("id"), reply.get("error", {}).get("code")) for reply in replies]
    assert answers == [answer for _, answer in messages if answer]


@pytest.mark.parametrize("tool, arguments, code", [
    ("run_command", {"argv": ["true"], "ro": ["/etc"]}, "locked"),
    ("run_command", {"argv": ["env"], "env": ["HOME"]}, "locked"),
    ("run_command", {"argv": ["true"], "files": {"../x": ""}}, "usage"),
    ("run_command", {"argv": ["true"], "files": {"out/x": ""}}, "io"),
    ("run_command", {"argv": ["true\0x"]}, "usage"),
    ("run_code", {"code": ""}, "usage"),
])
def test_arguments_cannot_widen_the_run_or_reach_the_host(host, tool, arguments, code):
    host.sh("mkdir project outside; ln -s $PWD/outside project/out")
    (reply,) = serve(host, json_lines(tool_call(1, tool, **arguments)), "-w project")
    assert re.findall(r"^error \((\w+)", text_of(reply), re.MULTILINE) == [code]
    assert host.sh("ls -A outside") == ""


def test_standard_input_may_hold_a_nul(host):
    call = tool_call(1, "run_command", argv=["od", "-An", "-c"], stdin="a\0")
    (reply,) = serve(host, json_lines(call))
    assert text_of(reply).startswith("ok") and "a  \\0" in text_of(reply)


def test_more_calls_than_run_at_once_are_all_answered(host):
    numbers = range(1, 41)
    calls = [tool_call(i, "run_command", argv=["echo", str(i)]) for i in numbers]
    replies = serve(host, json_lines(*calls))
    answers = sorted((reply["id"], text_of(reply).splitlines()[2]) for reply in replies)
    assert answers == [(i, str(i)) for i in numbers]


@pytest.mark.parametrize("fatal", [signal.SIGTERM, signal.SIGKILL])
def test_its_runs_end_with_it(host, fatal):
    marker = Marker()
    write(host.ws, {"in": tool_call(1, "run_command", **marker.request)})
    with background_sh(host, "agentrun mcp -t 90 <in") as server:
        marker.wait_for_sleeper()
        server.send_signal(fatal)
        server.wait()
        marker.wait_until_gone()
        ended = host.finish(server)
    assert shell_status(ended) == 128 + fatal and ended.printed == ""


@pytest.mark.parametrize(
    "options", ["-w missing", "--audit-log missing/log", "--result r", "-t x", "x.py"]
)
def test_bad_options_end_it_before_it_serves(host, options):
    run = host.try_sh(f"agentrun mcp {options}")
    assert run.exit == 125 and run.printed == "" and run.complained != ""
