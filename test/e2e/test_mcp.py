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


def test_what_clients_add_and_models_leave_empty_is_no_fault(host):
    extras = {"wait_for_previous": True, "timeout": "", "cwd": "", "stdin": None, "files": []}
    (reply,) = serve(host, json_lines(tool_call(1, "run_command", argv=["true"], **extras)))
    assert re.fullmatch(r"ok, exit 0, \d+ ms\n", text_of(reply))


@pytest.mark.parametrize("options", ["", "--session"])
def test_a_model_sets_no_id_and_is_told_what_was_ignored(host, options):
    call = tool_call(7, "run_command", argv=["true"], tenant="x", request_id="x", timout="1s")
    (reply,) = serve(host, json_lines(call), f"--audit-log log {options}")
    assert 'ignored "tenant", "request_id", "timout"' in text_of(reply)
    audit = read_json_lines((host.ws / "log").read_text())[-1]["result"]["audit"]
    assert (audit["tenant"], audit["request_id"]) == (None, "7")


def nested_objects(schema):
    for part in [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]:
        part = part.get("items", part)
        yield from [part] * (part.get("type") == "object")
        yield from nested_objects(part)


def test_the_schemas_can_be_made_strict_and_files_may_be_a_list(host):
    files = [{"path": "d/a", "content": "text\0"}, {"path": "b", "content": {"base64": "IQ=="}}]
    call = tool_call(2, "run_command", argv=["wc", "-c", "d/a", "b"], files=files)
    listed, reply = serve(host, rpc(id=1, method="tools/list") + b"\n" + json.dumps(call).encode())
    objects = list(nested_objects(listed["result"]["tools"][0]["inputSchema"]))
    assert len(objects) == 2
    for each in objects:
        assert each["additionalProperties"] is False and each["required"] == [*each["properties"]]
    assert "6 total" in text_of(reply)


def test_a_batch_gets_one_array(host):
    ping, note = json.loads(rpc(id=1, method="ping")), json.loads(rpc(method="unknown"))
    cancel = json.loads(rpc(method="notifications/cancelled", params={"requestId": 3}))
    calls = [
        tool_call(2, "run_command", argv=["echo", "a,]"]),
        tool_call(3, "run_command", argv=["sleep", "9"]),
    ]
    (replies,) = serve(host, json_lines([ping, note, *calls, 5], [note], cancel))
    assert [reply.get("id") for reply in replies] == [1, None, 2]
    assert replies[1]["error"]["code"] == -32600 and "a,]" in text_of(replies[2])
    assert serve(host, json_lines([ping] * 65))[0]["error"]["code"] == -32600


@pytest.mark.parametrize("version, has_id", [("2025-03-26", True), ("2025-11-25", False)])
def test_an_error_for_no_known_request_has_its_versions_form(host, version, has_id):
    opening = rpc(id=1, method="initialize", params={"protocolVersion": version})
    _, reply = serve(host, opening + b"\n" + rpc(id=None, method="ping"))
    assert ("id" in reply, reply.get("id"), reply["error"]["code"]) == (has_id, None, -32600)


def test_an_image_that_a_provider_would_refuse_is_only_named(host):
    code = """if 1:
        from PIL import Image
        for kind in "png", "jpg":
            Image.new("L", (8000, 1)).save(f"good.{kind}")
            Image.new("L", (1, 8001)).save(f"tall.{kind}")
            open(f"cut.{kind}", "wb").write(open(f"good.{kind}", "rb").read()[:-13])
        open("text.png", "w").write("text")"""
    (reply,) = serve(host, json_lines(tool_call(1, "run_code", language="python", code=code)))
    images = reply["result"]["content"][1:]
    assert [image["mimeType"] for image in images] == ["image/jpeg", "image/png"]
    assert re.findall(r'"(.*)" is not shown: .*(damaged|8000|no PNG)', text_of(reply)) == [
        ("cut.jpg", "damaged"), ("cut.png", "damaged"), ("tall.jpg", "8000"), ("tall.png", "8000"),
        ("text.png", "no PNG"),
    ]
