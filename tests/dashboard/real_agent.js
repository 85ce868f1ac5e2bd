// The page steers the real Claude Code that is pinned in tests/node. The model is scripted.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Project, pauseAt } from "./project.js";
import { card, open, press, see, sheetOf, submit } from "./user.js";

const PINNED = fileURLToPath(new URL("../node", import.meta.url));
const TURNS = [
  { when: "make it blue", shell: "echo blue > colour" },
  { when: "use the other name", shell: `touch wanted; ${pauseAt("busy")}` },
  { when: "The goal of T-002", times: 1, shell: "ls", tokens: [150_000, 20] },
  { when: "The goal of T-001", shell: "touch unwanted" },
];

test("tool calls are answered, guidance arrives, and spend is shown against its budget", async (t) => {
  const project = Project.for(t);
  project.env.TMPDIR = project.scratch;
  const words = [`${PINNED}/with_mock_model.js`, JSON.stringify({ turns: TURNS })];
  const model = spawn(process.execPath, words, { env: project.env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => model.kill());
  const [line] = await once(createInterface(model.stdout), "line");
  Object.assign(project.env, JSON.parse(line));
  project.addItem("T-001", { title: "The goal of T-001" });
  project.addItem("T-002", { title: "The goal of T-002", depends_on: ["T-001"] });
  project.addItem("T-003", { depends_on: ["T-002"] });
  const agents = { pinned: { kind: "claude", command: `${PINNED}/bin/claude` } };
  project.configure("", { agent: "pinned", agents, ask: "always", budget_usd: 0.1, max_attempts: 1, workers: 1 });

  const page = await open(t, project.ui());
  const sheet = sheetOf(page);
  await submit(page, "Run backlog", {}, "Start the run");
  await page.getByRole("link", { name: "Review T-001" }).click();
  await see(sheet, "Asks to use Bash: touch unwanted");
  await sheet.getByLabel("Reason for rejecting").fill("use the other name");
  await press(sheet, "Reject APR-001");
  await press(sheet, "Approve APR-002");
  await project.awaitPause("busy");
  await sheet.getByLabel("Message to the agent").fill("make it blue");
  await press(sheet, "Send");
  await see(page, "The agent has it");
  project.resume("busy");
  await see(sheet, "Asks to use Bash: echo blue > colour");
  await press(sheet, "Approve APR-003");
  await see(sheet, "Closed by commit");
  assert.equal(project.sh("git show main:colour; git ls-tree --name-only main | grep wanted"), "blue\nwanted");
  await see(card(page, "What people said"), "make it blue");
  await see(card(page, "What people said"), "use the other name");
  await press(page, "Close the sheet");

  // The second item's first turn costs more than the whole budget.
  await see(card(page, "Runs and spend"), "Budget spent");
  await see(card(page, "Needs you"), "run-1 ended with its budget spent");
  const { usage } = JSON.parse(project.platy("report", "--json"));
  assert.ok(usage.cost_usd > 0.1);
  await see(card(page, "Runs and spend"), `$${usage.cost_usd.toFixed(2)} of $0.10`);
  await see(page.getByRole("group", { name: "Cost" }), `$${usage.cost_usd.toFixed(2)}`);
});
