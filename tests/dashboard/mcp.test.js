// MCP over Streamable HTTP, through the official clients and by hand.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import * as stateless from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { Project, WRITE_OWN_FILE, pauseAt } from "./project.js";
import { open, send } from "./requests.js";

const REVISION = "2026-07-28";
const META = { "io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {} };
const ACCEPT = { accept: "application/json, text/event-stream" };
const HOST = { name: "test", version: "1" };

/**
 * @param {import("node:test").TestContext} t
 * @param {string} [agent]
 */
async function served(t, agent) {
  const project = Project.for(t);
  project.configure(agent);
  const url = `${await project.serve()}/mcp`;
  return { project, url, token: project.invite("operator") };
}

/**
 * @param {number} id
 * @param {string} name
 * @param {object} input
 */
const toolCall = (id, name, input = {}, more = {}) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: input, ...more },
});

test("a host with only a join string does the main job, in either era", async (t) => {
  const { project, url, token } = await served(t, `${pauseAt("agent")}; ${WRITE_OWN_FILE}`);
  project.start("worker", "--slots", "1");
  const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
  const older = new Client(HOST);
  await older.connect(new StreamableHTTPClientTransport(new URL(`${url}?tools=all`), options));
  const newer = new stateless.Client(HOST, { versionNegotiation: { mode: "auto" } });
  await newer.connect(new stateless.StreamableHTTPClientTransport(new URL(url), options));
  t.after(() => Promise.all([older.close(), newer.close()]));
  assert.equal(newer.getNegotiatedProtocolVersion(), REVISION);
  assert.ok((await older.listTools()).tools.length > 100);
  const { tools } = await newer.listTools();
  assert.ok(tools.length <= 20 && tools.every(({ inputSchema }) => !inputSchema.properties?.root));
  await (await newer.listen({ toolsListChanged: true })).close();

  // The first agent goes on only once its host has heard of progress, in the middle of a call.
  const onprogress = () => project.resume("agent");
  /** @type {((call: {name: string, arguments: Record<string, unknown>}) => Promise<any>)[]} */
  const hosts = [
    (call) => older.callTool(call, undefined, { onprogress }),
    (call) => newer.callTool(call, { onprogress }),
  ];
  for (const host of hosts) {
    const call = async (/** @type {string} */ name, input = {}) => {
      const { structuredContent } = await host({ name, arguments: input });
      assert.equal(structuredContent.status, "completed", JSON.stringify(structuredContent));
      return structuredContent.data;
    };
    await call("create_backlog_items", { items: [{ title: `Naïve item ${hosts.indexOf(host)}` }] });
    const { run_id, workers } = await call("start_run");
    assert.equal(workers, 0);
    assert.equal((await call("wait_run", { run_id })).landed.length, 1);
  }
  assert.deepEqual(project.closed(), ["T-001", "T-002"]);
  assert.match(JSON.stringify(await newer.readResource({ uri: "platy://items/T-001" })), /Naïve/);
});

test("a viewer only looks, and nobody reaches another project", async (t) => {
  const { project, url, token } = await served(t);
  /**
   * @param {string} holder
   * @param {object} body
   */
  const resultOf = async (holder, body) =>
    JSON.parse((await send(url, { token: holder, body })).body).result.structuredContent;
  const viewer = project.invite("viewer");
  assert.equal((await resultOf(viewer, toolCall(1, "inspect_progress"))).status, "completed");
  assert.equal((await resultOf(viewer, toolCall(1, "start_run"))).error_code, "permission_denied");
  assert.equal(
    (await resultOf(viewer, toolCall(1, "call_tool", { name: "start_run" }))).error_code,
    "permission_denied",
  );
  assert.match(
    (await resultOf(token, toolCall(1, "inspect_progress", { root: project.scratch }))).error,
    /one project/,
  );
});

test("each fault of a message has its status and its code", async (t) => {
  const { url, token } = await served(t);
  const call = toolCall(1, "ping", {}, { _meta: META });
  const headers = { "mcp-protocol-version": REVISION, "mcp-method": "tools/call", "mcp-name": "ping" };
  /** @type {[string | object, Record<string, string>, number, number?][]} */
  const cases = [
    [call, headers, 200],
    [call, { ...headers, "mcp-name": `=?base64?${btoa("ping")}?=` }, 200],
    [call, { ...headers, "mcp-name": "start_run" }, 400, -32020],
    [call, { ...headers, "mcp-method": "tools/list" }, 400, -32020],
    [call, {}, 400, -32020],
    [toolCall(1, "ping"), headers, 400, -32602],
    [{ ...call, method: "no/such" }, { ...headers, "mcp-method": "no/such" }, 404, -32601],
    [[call], headers, 400, -32600],
    [toolCall(1, "ping"), { "mcp-protocol-version": "1999-01-01" }, 400, -32022],
    [[toolCall(1, "ping"), toolCall(2, "inspect_progress")], {}, 200],
    [{ jsonrpc: "2.0", method: "notifications/initialized" }, {}, 202],
    [{ id: 1 }, {}, 400, -32600],
    ["{", {}, 400, -32700],
  ];
  for (const [body, sent, status, code] of cases) {
    const answer = await send(url, { token, body, headers: sent });
    assert.deepEqual(
      [answer.status, JSON.parse(answer.body || "{}").error?.code],
      [status, code],
      JSON.stringify([body, sent]),
    );
  }
  assert.match((await send(`${url}?tools=coer`, { token, body: toolCall(1, "ping") })).body, /no set of tools .*core/);
  for (const method of ["GET", "DELETE"]) assert.equal((await send(url, { token, method })).status, 405);
});

test("a cancellation ends its own session's call and no other's, and so does platy stop", async (t) => {
  const { project, url, token } = await served(t);
  project.addItem("T-001");
  // No worker has joined, so the run waits.
  await send(url, { token, body: toolCall(1, "start_run") });
  const initialize = { jsonrpc: "2.0", id: 0, method: "initialize", params: { protocolVersion: "2025-11-25" } };
  const begin = async () => {
    const headers = {
      ...ACCEPT,
      "mcp-session-id": String((await send(url, { token, body: initialize })).headers["mcp-session-id"]),
    };
    return { headers, answer: text(await open(url, { token, headers, body: toolCall(7, "wait_run") })) };
  };
  const [cancelled, other] = await Promise.all([begin(), begin()]);
  await send(url, {
    token,
    headers: cancelled.headers,
    body: { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 7 } },
  });
  assert.equal(await cancelled.answer, "");
  await send(url, { token, body: toolCall(2, "stop_run") });
  assert.match(await other.answer, /run-1 has ended/);

  const waiting = await open(url, {
    token,
    headers: ACCEPT,
    body: toolCall(8, "list_events", { cursor: 1e9, wait_seconds: 50 }),
  });
  // A host must get an answer or a broken connection: after an empty stream it would wait on.
  const ended = text(waiting).catch(() => "cut");
  project.platy("stop");
  assert.match(await ended, /"id":8|^cut$/);
});
