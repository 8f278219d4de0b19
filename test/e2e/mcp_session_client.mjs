// mcp_session_client.mjs SDK_FOLDER: the official SDK's client loads a CSV in one call of
// `agentrun mcp --session`, and plots it in a later one.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [folder] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const client = new Client({ name: "test", version: "1" });
const args = ["mcp", "--session", "-w", ".", "--apply"];
await client.connect(new StdioClientTransport({ command: "agentrun", args, env: process.env }));

async function call(name, values, options) {
  const result = await client.callTool({ name, arguments: values }, options);
  assert(!result.isError, result.content[0].text);
  return result.content;
}
const python = (code, options) => call("run_code", { language: "python", code }, options);

const { tools } = await client.listTools();
assert.equal(tools.length, 5);
await call("write_file", { path: "sales.csv", content: "month,sold\n1,10\n2,12\n3,20\n" });
await python("import pandas\nsales = pandas.read_csv('sales.csv')");
await call("run_command", { argv: ["mv", "sales.csv", "loaded.csv"] });

const progress = [];
const onprogress = (note) => progress.push(note.progress);
const [sum] = await python("import time; time.sleep(2.5); int(sales.sold.sum())", { onprogress });
assert.match(sum.text, /\n42\n/);
assert(progress.length > 0);

const [, ...images] = await python("sales.plot(x='month', y='sold')");
assert.deepEqual(images.map((image) => image.mimeType), ["image/png"]);
assert(Buffer.from(images[0].data, "base64").length > 5000);
await client.close();
console.log("passed");
