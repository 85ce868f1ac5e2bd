// Starting, retrying and stopping work from the page. The agents are scripted.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Project, WRITE_OWN_FILE, pauseAt, report, waitUntil } from "./project.js";
import { card, open, press, see, seeTile, sheetOf, submit } from "./user.js";

const FIVE = ["T-001", "T-002", "T-003", "T-004", "T-005"];
const FAIL_UNTIL_REPAIRED = 'test -e "$SCRATCH/repaired"';

/**
 * The second click comes once the page has changed under the pointer, as with a quick coordinator.
 * @param {import("playwright-core").Locator} button
 */
async function doubleClick(button) {
  const { mouse } = button.page();
  await button.click();
  await button.waitFor({ state: "detached" });
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

test("Retry and Run on five items give one run, two agents and one budget, and dependants follow", async (t) => {
  const project = Project.for(t);
  for (const id of FIVE) project.addItem(id);
  project.addItem("T-006", { depends_on: ["T-001"] });
  project.addItem("T-007", { depends_on: ["T-006"] });
  const result = `echo '{"type":"result","is_error":false,"result":"Done","total_cost_usd":1}'`;
  const agent = `${FAIL_UNTIL_REPAIRED}; ${pauseAt("agents")}; ${WRITE_OWN_FILE}; ${result}`;
  project.configure(agent, { workers: 2, max_attempts: 1, budget_usd: 50 }, { kind: "claude" });
  // One at a time, because a run blames the agent when several items fail alike.
  for (const id of FIVE.slice(0, 3)) assert.equal(await project.start("run", id).exited, 1);
  project.sh('touch "$SCRATCH/repaired"');

  const page = await open(t, project.ui());
  for (const id of FIVE.slice(0, 3)) await press(page, `Retry ${id}`);
  for (const id of FIVE.slice(3)) {
    await page.evaluate((id) => (location.hash = `item=${id}`), id);
    await press(sheetOf(page), `Run ${id}`);
    await see(page, `run-4 works ${id}`);
  }
  await press(page, "Close the sheet");
  await see(card(page, "Runs and spend"), "0 of 7 tasks landed");
  await see(card(page, "Machines"), "2 of 2 slots busy");
  const { runs, workers } = JSON.parse(project.platy("status", "--json"));
  assert.deepEqual([runs.length, runs[0].running, workers.length], [1, 2, 1]);

  project.resume("agents");
  await see(card(page, "Runs and spend"), "7 landed");
  await see(card(page, "Runs and spend"), "$7.00 of $50.00");
  // What has landed is on the first screen of a laptop.
  const landed = await card(page, "Landed").getByRole("link").first().boundingBox();
  assert.ok(landed && landed.y + landed.height < 700);
});

test("the backlog is run with a chosen agent, and a stopped run counts what was cancelled and left", async (t) => {
  const project = Project.for(t);
  for (const id of [...FIVE, "T-006"]) project.addItem(id);
  const agents = { scripted: { command: ["false"] }, slow: { command: ["sh", "-c", pauseAt("slow")] } };
  project.configure("", { agents });
  const page = await open(t, project.ui());
  await press(page, "Run backlog");
  await page.getByLabel("Agent", { exact: true }).selectOption("slow");
  await page.getByLabel("Agents at once").fill("1");
  await press(page, "Start the run");
  await see(page, "run-1 works the backlog, with slow.");
  await see(card(page, "Machines"), "1 of 1 slot busy");
  await project.awaitPause("slow");

  await card(page, "Dependencies").getByRole("option", { name: "T-003" }).click();
  await submit(page, "Cancel work T-003", {}, "Go back");
  assert.equal(project.why("T-003").state, "queued");
  await submit(page, "Cancel work T-003", {}, "Cancel the work");
  await see(sheetOf(page), "Was cancelled");
  await press(page, "Close the sheet");
  await press(page, "Stop run-1");
  await see(card(page, "Runs and spend"), /^1 cancelled, 5 left$/);
});

test("a double click on Retry or Resume is one action", async (t) => {
  const project = Project.for(t);
  for (const id of FIVE.slice(0, 2)) project.addItem(id);
  project.configure(`${FAIL_UNTIL_REPAIRED}; ${pauseAt("agent")}`, { max_attempts: 1 });
  assert.equal(await project.start("run").exited, 1);
  project.sh('touch "$SCRATCH/repaired"');
  const page = await open(t, project.ui());
  /** @type {string[]} */
  const calls = [];
  page.on("request", (request) => calls.push(...(/\.(InterruptItem|ResumeItem)$/.exec(request.url())?.slice(1) ?? [])));

  await doubleClick(page.getByRole("button", { name: "Retry T-001" }));
  await project.awaitPause("agent");
  await card(page, "Working now").getByRole("link", { name: "T-001" }).click();
  await press(page, "Interrupt T-001");
  await doubleClick(sheetOf(page).getByRole("button", { name: "Resume T-001" }));
  await waitUntil("it runs again", () => project.why("T-001").state === "running");
  assert.equal(calls.filter((call) => call === "InterruptItem").length, 1);
  assert.equal(calls.filter((call) => call === "ResumeItem").length, 1);
  assert.equal(project.why("T-002").state, "failed");
});

test("Retry after the agent was renamed runs the item, and one that cannot start leaves it failed", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure("false", { max_attempts: 1 });
  assert.equal(await project.start("run").exited, 1);
  project.configure("", { agent: "renamed", agents: { renamed: { command: ["no-such-program"] } } });
  const page = await open(t, project.ui());
  await press(page, "Retry T-001");
  await see(page.locator("#notice"), "no-such-program");
  assert.equal(project.why("T-001").state, "failed");
  await seeTile(page, "Needs you", "1");

  project.configure("", { agent: "renamed", agents: { renamed: { command: ["sh", "-c", WRITE_OWN_FILE] } } });
  await press(page, "Retry T-001");
  await seeTile(page, "Landed", "1");
  assert.equal(project.why("T-001").attempts.at(-1).agent, "renamed");
});

test("a run that ended because its agent is broken says so", async (t) => {
  const project = Project.for(t);
  for (const id of FIVE) project.addItem(id);
  project.configure("echo no licence; false");
  assert.equal(await project.start("run").exited, 1);
  const page = await open(t, project.ui());
  await see(card(page, "Needs you"), /^run-1 ended with work left: .*no licence/);
});

test("a failure is named three links away, and its attempt is red in the timeline", async (t) => {
  const project = Project.for(t);
  FIVE.slice(0, 4).forEach((id, index) => project.addItem(id, { depends_on: FIVE.slice(0, index).slice(-1) }));
  project.configure(WRITE_OWN_FILE, { verify: "test ! -e T-001.txt", max_attempts: 1 });
  assert.equal(await project.start("run").exited, 1);
  const page = await open(t, project.ui());
  await see(
    card(page, "Needs you").getByRole("listitem").filter({ hasText: "Do T-001" }),
    "Holds up T-002, T-003, T-004",
  );
  const attempt = card(page, "Timeline").getByRole("option", { name: /T-001.*attempt 1 on .* · Failed/ });
  assert.match((await attempt.getAttribute("class")) ?? "", /\bfailed\b/);

  await page.getByRole("link", { name: "Items", exact: true }).click();
  const row = page.getByRole("option", { name: "T-004" }).filter({ visible: true });
  await see(row, "Held up by T-001");
  await row.click();
  await see(sheetOf(page).locator(".cause"), "Failed");
  await sheetOf(page).getByRole("link", { name: "T-001 Do T-001" }).click();
  await see(sheetOf(page), "Sent back");
});

test("an agent's question is answered, and one that gave up is helped", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.addItem("T-002");
  project.configure(`
    if grep -q "From Monday"; then ${WRITE_OWN_FILE}
    elif [ "$PLATY_ITEM_ID" = T-001 ]; then ${report("question", "When does a <b>week</b> start?")}
    else ${report("gave_up", "There is no calendar")}; fi`);
  assert.equal(await project.start("run").exited, 1);
  const page = await open(t, project.ui());
  await see(card(page, "Needs you"), "There is no calendar");
  assert.doesNotMatch(await card(page, "Needs you").innerText(), /platy /);

  const sheet = sheetOf(page);
  await page.getByRole("link", { name: "Answer T-001" }).click();
  await see(sheet.locator(".question"), "When does a <b>week</b> start?");
  await sheet.getByLabel("Your answer").fill("From Monday");
  await press(sheet, "Answer");
  await see(sheet, "Closed by commit");
  await see(card(page, "What people said"), "From Monday");

  await press(page, "Close the sheet");
  await card(page, "Needs you").getByRole("link", { name: "T-002" }).click();
  await sheet.getByLabel("Message to the agent").fill("From Monday to Sunday");
  await press(sheet, "Send");
  await see(sheet, "Closed by commit");
  assert.deepEqual(project.closed(), ["T-001", "T-002"]);
});
