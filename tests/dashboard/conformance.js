// Runs the official MCP conformance scenarios that apply against /mcp. The others call fixtures
// such as the tool `test_image_content`, or need a capability that Platy does not declare.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { fileURLToPath } from "node:url";

import { Project } from "./project.js";

const SUITE = fileURLToPath(new URL("node_modules/.bin/conformance", import.meta.url));
const IN_BOTH_ERAS = [
  "tools-list",
  "resources-list",
  "prompts-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", ...IN_BOTH_ERAS],
  "2026-07-28": [
    "server-stateless",
    "http-header-validation",
    "caching",
    "sep-2164-resource-not-found",
    "input-required-result-unsupported-methods",
    ...IN_BOTH_ERAS,
  ],
};

/**
 * The suite cannot send a token. This adds the header, and passes every other byte as it is.
 * @param {string} origin
 * @param {string} token
 */
async function relayTo(origin, token) {
  const relay = createServer((client) => {
    const server = connect(Number(new URL(origin).port), "127.0.0.1");
    for (const socket of [client, server]) socket.on("error", () => [client, server].forEach((each) => each.destroy()));
    server.pipe(client);
    client.once("data", (start) => {
      server.write(start.toString("latin1").replace("\r\n", `\r\nAuthorization: Bearer ${token}\r\n`), "latin1");
      client.pipe(server);
    });
  });
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (relay.address()).port}`;
}

const project = new Project();
const totals = { passed: 0, "not applicable": 0, failed: 0 };
try {
  project.configure();
  const url = `${await relayTo(await project.serve(), project.invite("operator"))}/mcp`;
  for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
    for (const scenario of scenarios) {
      const folder = `${project.scratch}/${revision}-${scenario}`;
      const words = [
        "server",
        "--url",
        url,
        "--spec-version",
        revision,
        "--scenario",
        scenario,
        "--output-dir",
        folder,
      ];
      await once(spawn(process.execPath, [SUITE, ...words], { stdio: ["ignore", "ignore", "inherit"] }), "exit");
      /** @type {{id: string, status: string, errorMessage?: string}[]} */
      const checks = JSON.parse(readFileSync(`${folder}/${readdirSync(folder)[0]}/checks.json`, "utf8"));
      console.log(`${revision} ${scenario}`);
      for (const { id, status, errorMessage = "" } of checks.filter((check) => check.status !== "INFO")) {
        const moot = status === "SKIPPED" || errorMessage.startsWith("Not testable");
        const verdict = status === "SUCCESS" ? "passed" : moot ? "not applicable" : "failed";
        totals[verdict] += 1;
        if (verdict !== "passed") console.log(`  ${verdict}: ${id} ${errorMessage}`);
      }
    }
  }
} finally {
  project.remove();
}
console.log(
  Object.entries(totals)
    .map(([verdict, count]) => `${count} ${verdict}`)
    .join(", "),
);
process.exit(totals.failed === 0 && totals.passed > 0 ? 0 : 1);
