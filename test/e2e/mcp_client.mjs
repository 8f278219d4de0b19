// mcp_client.mjs SDK_FOLDER ERA MARKER: drives `agentrun mcp` with the official SDK's client.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { setTimeout as pause } from "node:timers/promises";

const [folder, era, marker] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const mode = era === "legacy" ? era : { pin: era };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const args = ["mcp", "-t", "100s", "-m", "700M", "--allow-net", "a.test", "--audit-log", "log"];
await client.connect(new StdioClientTransport({ command: "agentrun", args, env: process.env }));
const call = (name, values, options) => client.callTool({ name, arguments: values }, options);
const isSleeping = () => spawnSync("pgrep", ["-xf", `sleep ${marker}`]).status === 0;

const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), ["run_code", "run_command"]);
for (const fact of ["100s", "700M", "a.test", "python"]) assert(tools[0].description.includes(fact));

const cancel = new AbortController();
const slow = call("run_command", { argv: ["sleep", marker] }, { signal: cancel.signal });
while (!isSleeping()) await pause(20);

const code = "import sys; print(sys.stdin.read(), open('d/a').read(), open('b', 'rb').read())";
const files = { "d/a": "text", b: { base64: "AP8=" } };
const plain = await call("run_code", { language: "python", code, stdin: "in", files });
assert.match(plain.content[0].text, /^ok, exit 0.*\n<stdout-\w+>\nin text b'\\x00\\xff'\n<\/stdout-\w+>\nlog: /);
assert(!plain.isError && !plain.structuredContent && isSleeping());

cancel.abort();
await assert.rejects(slow);
while (isSleeping()) await pause(20);

const drawing = "import matplotlib.pyplot as p; p.plot([1, 2]); p.show(); open('no.png', 'w').write('x')";
const plot = await call("run_code", { language: "python", code: drawing });
assert.deepEqual(plot.content.map((part) => part.mimeType), [undefined, "image/png"]);
assert.match(plot.content[0].text, /"no.png" is not shown/);

const greedy = await call("run_command", { argv: ["true"], timeout: "101s" });
assert(greedy.isError && greedy.content[0].text.includes("error (locked)"));
await assert.rejects(call("run_anything", {}), { code: -32602 });
await client.close();
console.log("passed");
