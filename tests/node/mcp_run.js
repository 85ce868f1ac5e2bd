// Does the main job through an official MCP client, and prints the run's report.
// Usage: mcp_run.js sdk|client PLATY. `sdk` opens with a handshake; `client` is stateless.
// It creates $SCRATCH/progress.go when it is told of the run's progress.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

const [library, platy] = process.argv.slice(2);
const stateless = library === "client";
const { Client } = await import(stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = await import(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js"
);

const client = new Client({ name: "test", version: "1" }, stateless ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(new StdioClientTransport({ command: platy, args: ["mcp", "--tools", stateless ? "core" : "all"], env: process.env }));
if (stateless) assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
const { tools } = await client.listTools();

const { resources } = await client.listResources();
const { prompts } = await client.listPrompts();
const { contents } = await client.readResource({ uri: resources[0].uri });
const { messages } = await client.getPrompt({ name: prompts[0].name });
assert.equal(messages[0].content.text, contents[0].text);
await assert.rejects(client.readResource({ uri: "platypus://nothing" }), /there is no resource/);
if (stateless) await (await client.listen({ toolsListChanged: true })).close();

function onprogress({ message }) {
  if (message.includes("goes on")) writeFileSync(`${process.env.SCRATCH}/progress.go`, "");
}

async function call(name, input = {}) {
  assert.ok(tools.some((tool) => tool.name === name), `${name} is not listed`);
  const options = stateless ? [{ onprogress }] : [undefined, { onprogress }];
  const { structuredContent } = await client.callTool({ name, arguments: input }, ...options);
  assert.equal(structuredContent.status, "completed", JSON.stringify(structuredContent));
  return structuredContent.data;
}

assert.equal((await call("inspect_session")).recommended_tool, "create_backlog_items");
await call("create_backlog_items", {
  items: [
    { title: "Second", depends_on_keys: ["first"] },
    { title: "First", client_key: "first" },
  ],
});
assert.equal((await call("inspect_work_queue")).next_ready_item_id, "T-002");
const { run_id } = await call("start_run");
let report;
do report = await call("wait_run", { run_id });
while (!report.done);
const item = await client.readResource({ uri: "platy://items/T-001" });
assert.equal(JSON.parse(item.contents[0].text).data.state, "closed");
assert.equal((await call("call_tool", { name: "ping" })).echo, "pong");
console.log(JSON.stringify(report));
await client.close();
