// `platy ui`, and who may ask what of the HTTP server.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { Project, waitUntil } from "./project.js";
import { open, partsOf, send } from "./requests.js";

const STATUS = "/api/InspectService.GetStatus";
const WATCH = "/api/DashboardService.WatchProject";

/** @param {import("node:test").TestContext} t */
function opened(t) {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure();
  const url = project.platy("ui", "--print-url");
  return { project, url, ...partsOf(url) };
}

test("the printed address opens the page, and nothing of the project is told without its token", async (t) => {
  const { project, url, origin, token } = opened(t);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{40,}$/);
  const page = await send(url);
  assert.equal(page.status, 200);
  assert.match(String(page.headers["content-security-policy"]), /default-src 'none'; script-src 'self';/);
  assert.equal(page.headers["set-cookie"], undefined);
  assert.match((await send(origin + STATUS, { token, body: {} })).body, /T-001/);

  for (const wrong of [undefined, "nonsense", token.slice(1), "é"]) {
    for (const [path, body] of [
      ["/"],
      ["/metrics"],
      ["/other"],
      ["/a%0Ab", "{}"],
      [STATUS, "{}"],
      [WATCH, "{}"],
      ["/mcp", "{}"],
    ]) {
      const refusal = await send(origin + path, { token: wrong, body });
      assert.deepEqual([refusal.status, refusal.headers["www-authenticate"]], [401, "Bearer"], path);
      assert.doesNotMatch(refusal.body, /T-001/);
    }
  }
  assert.equal(project.sh(`grep -rlF -e '${token}' .platy || true`), "");
  assert.equal(partsOf(project.platy("ui", "--print-url")).origin, origin);
});

test("a request for another host, or from another site's page, is refused even with the token", async (t) => {
  const { origin, token } = opened(t);
  const { port } = new URL(origin);
  /** @param {Record<string, string>} headers */
  const statusWith = async (headers) => (await send(origin + STATUS, { token, body: {}, headers })).status;
  for (const host of [
    "example.test",
    `example.test:${port}`,
    `127.0.0.1.example.test:${port}`,
    `localhost.example.test`,
  ]) {
    assert.equal(await statusWith({ host }), 403, host);
  }
  for (const other of ["http://example.test", "null", "http://127.0.0.1:1", `https://127.0.0.1:${port}`]) {
    assert.equal(await statusWith({ origin: other }), 403, other);
  }
  assert.equal(await statusWith({ origin }), 200);
  // As through a tunnel.
  assert.equal(await statusWith({ host: "localhost:8000", origin: "http://localhost:8000" }), 200);
});

test("the role table applies, and revoking a token ends its stream", async (t) => {
  const { project, origin, token } = opened(t);
  const viewer = project.invite("viewer");
  /**
   * @param {string} holder
   * @param {string} method
   */
  const statusOf = async (holder, method) =>
    (await send(`${origin}/api/${method}`, { token: holder, body: { item_id: "T-001" } })).status;
  assert.equal(await statusOf(viewer, "InspectService.ExplainItem"), 200);
  for (const readOnly of [viewer, partsOf(project.platy("ui", "--print-url", "--read-only")).token]) {
    assert.equal(await statusOf(readOnly, "RunService.StartRun"), 403);
    assert.equal(await statusOf(readOnly, "SteerService.ApproveItem"), 403);
  }
  for (const ownersOnly of [
    "AdminService.Shutdown",
    "FleetService.Invite",
    "DashboardService.OpenDashboard",
    "WorkerService.BeginJob",
  ]) {
    assert.equal(await statusOf(token, ownersOnly), 403, ownersOnly);
  }
  assert.equal(await statusOf(project.invite("worker"), "FleetService.WhoAmI"), 403);
  assert.match((await send(`${origin}/metrics`, { token: viewer })).body, /^# TYPE platy_/m);

  const watch = text(await open(origin + WATCH, { token: viewer, body: {} }));
  project.platy("workers", "revoke", "viewer");
  assert.match(await watch, /event: error\ndata: .*revoked/);
  assert.equal(await statusOf(viewer, "InspectService.ExplainItem"), 401);
});

test("a bad request is told what is wrong with it", async (t) => {
  const { origin, token } = opened(t);
  /** @type {[string, import("./requests.js").Options, number, RegExp][]} */
  const cases = [
    [STATUS, { body: "{" }, 400, /not valid JSON/],
    [STATUS, { body: { limit: "many" } }, 400, /limit must be an integer/],
    [STATUS, { body: "{}", headers: { "content-type": "text/plain" } }, 415, /application\/json/],
    [STATUS, { body: "{}", headers: { "content-type": "multipart/form-data; boundary=x" } }, 415, /application\/json/],
    [STATUS, { body: " ".repeat(2 ** 24 + 1) }, 413, /16 MB/],
    [STATUS, {}, 405, /Use POST/],
    ["/api/InspectService.ExplainItem", { body: { item_id: "T-01" } }, 404, /T-001/],
    ["/api/Nothing", { body: {} }, 404, /no such method/],
    ["/..%2f..%2fplaty.yaml", {}, 404, /nothing here/],
  ];
  for (const [path, options, status, words] of cases) {
    const answer = await send(origin + path, { token, ...options });
    assert.equal(answer.status, status, answer.body);
    assert.match(answer.body, words);
  }
});

test("platy stop ends open streams, and the next coordinator takes the same port and token", async (t) => {
  const { project, url, origin, token } = opened(t);
  const watch = text(await open(origin + WATCH, { token, body: {} })).catch(() => "cut");
  project.platy("stop");
  await watch;
  await assert.rejects(send(url), /ECONNREFUSED/);
  project.platy("ui", "--print-url");
  assert.equal((await send(url)).status, 200);
});

test("platy ui starts the browser, and leaves nothing in a folder that is no project", async (t) => {
  const project = Project.for(t);
  assert.throws(() => project.platy("ui"), /no Platy project/);
  assert.equal(existsSync(`${project.root}/.platy`), false);

  project.configure();
  project.write("browser", '#!/bin/sh\necho "$1" > "$SCRATCH/part" && mv "$SCRATCH/part" "$SCRATCH/opened"\n');
  chmodSync((project.env.BROWSER = `${project.root}/browser`), 0o755);
  const url = project.platy("ui");
  await waitUntil("the browser starts", () => existsSync(`${project.scratch}/opened`));
  assert.equal(readFileSync(`${project.scratch}/opened`, "utf8"), `${url}\n`);
});

test("beyond loopback there is only TLS, under the certificate's names, and a port is never shared", async (t) => {
  const project = Project.for(t);
  project.configure();
  project.sh(
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem " +
      "-subj /CN=platy.test -addext subjectAltName=DNS:platy.test 2>&1",
  );
  const { protocol, port } = new URL(
    await project.serve("0.0.0.0:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem"),
  );
  assert.equal(protocol, "https:");
  const trusting = { token: project.invite("viewer"), ca: readFileSync(`${project.root}/cert.pem`, "utf8") };
  const url = `https://127.0.0.1:${port}/metrics`;
  assert.equal(
    (await send(url, { ...trusting, headers: { host: "platy.test", origin: "https://platy.test" } })).status,
    200,
  );
  assert.equal((await send(url, { ...trusting, headers: { host: "example.test" } })).status, 403);
  assert.equal((await send(url, { ca: trusting.ca })).status, 401);
  await assert.rejects(send(`http://127.0.0.1:${port}/`));
  assert.equal((await send(project.platy("ui", "--print-url"))).status, 200);

  const other = Project.for(t);
  other.configure();
  assert.throws(() => other.platy("coordinator", "--http", `0.0.0.0:${port}`), /the port is taken/);
  assert.throws(() => other.platy("coordinator", "--http", "8080"), /--http: .*HOST:PORT/);
});
