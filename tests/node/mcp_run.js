// Does the main job through an official MCP client, and prints the run's report.
// Usage: mcp_run.js sdk|client PLATY. `sdk` opens with a handshake; `client` is stateless.
import assert from "node:assert/strict";

const [library, platy] = process.argv.slice(2);
const stateless = library === "client";
const { Client } = await import(stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = await import(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js"
);

const client = new Client({ name: "test", version: "1" }, stateless ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(new StdioClientTransport({ command: platy, args: ["mcp"], env: process.env }));
if (stateless) assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
const { tools } = await client.listTools();

async function call(name, input = {}) {
  assert.ok(tools.some((tool) => tool.name === name), `${name} is not listed`);
  const { structuredContent } = await client.callTool({ name, arguments: input });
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
console.log(JSON.stringify(report));
await client.close();
