// The real hosts, pinned in tests/node, reach /mcp as docs/dashboard.md says. The model is scripted.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Project } from "./project.js";

const PINNED = fileURLToPath(new URL("../node", import.meta.url));
const TURNS = [
  { when: "Created T-001", text: "The item is there." },
  { when: "ADD-AN-ITEM", times: 1, mcp: "create_backlog_items", input: { items: [{ title: "From afar" }] } },
];
const HOSTS = {
  "Claude Code": `
    "$HOSTS/claude" mcp add --transport http platy "$URL" --header "Authorization: Bearer $PLATY_TOKEN"
    "$HOSTS/claude" -p --allowedTools mcp__platy`,
  Codex: `
    "$HOSTS/codex" mcp add platy --url "$URL" --bearer-token-env-var PLATY_TOKEN
    "$HOSTS/codex" exec --skip-git-repo-check -c mcp_servers.platy.required=true \\
      -c 'mcp_servers.platy.default_tools_approval_mode="approve"' -`,
};

for (const [host, commands] of Object.entries(HOSTS)) {
  test(`${host} calls a tool with only an address and a join string`, async (t) => {
    const project = Project.for(t);
    project.configure();
    const env = {
      ...project.env,
      TMPDIR: project.scratch,
      HOSTS: `${PINNED}/bin`,
      URL: `${await project.serve()}/mcp`,
      PLATY_TOKEN: project.invite("operator"),
    };
    const words = [`${PINNED}/with_mock_model.js`, JSON.stringify({ turns: TURNS }), "sh", "-ec", commands];
    const said = execFileSync("node", words, {
      cwd: project.scratch,
      env,
      input: "ADD-AN-ITEM",
      encoding: "utf8",
      stdio: "pipe",
    });
    assert.match(said, /The item is there/);
    assert.match(project.sh("cat backlog/items/T-001.md"), /From afar/);
  });
}
