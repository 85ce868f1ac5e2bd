// The page in headless Chromium, during real runs with a scripted agent.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { PHONE } from "./browser.js";
import { Project, WRITE_OWN_FILE, pauseAt, waitUntil } from "./project.js";
import { card, open, press, see, seeTile, sheetOf, submit } from "./user.js";

/** @param {object} event */
const print = (event) => `echo '${JSON.stringify(event)}'`;
const SUCCEED = print({ type: "result", is_error: false, result: "All done", total_cost_usd: 1.25 });
const AS_CLAUDE = { kind: "claude" };

test("a run is followed as it happens, and what its agent writes stays text", async (t) => {
  const markup = `<img src=x onerror=alert(1)><b id="bold">&amp;`;
  const project = Project.for(t);
  project.addItem("T-001", { title: markup });
  project.addItem("T-002", { depends_on: ["T-001"] });
  const say = (/** @type {string} */ text) =>
    print({ type: "assistant", message: { content: [{ type: "text", text }] } });
  project.configure(
    `${say(`first ${markup}`)}; ${pauseAt("agent")}; ${say("second")}; echo '${markup}' > "$PLATY_ITEM_ID&amp;.txt"; ${SUCCEED}`,
    { verify: pauseAt("verifier"), budget_usd: 10 },
    AS_CLAUDE,
  );
  const page = await open(t, project.ui());
  await see(page, "No run has been started");
  assert.doesNotMatch(page.url(), /token/);

  const run = project.start("run", "--workers", "2");
  const graph = card(page, "Dependencies");
  const first = graph.getByRole("option", { name: `T-001 ${markup}: Running` });
  await first.waitFor();
  const second = graph.getByRole("option", { name: "T-002 Do T-002: Queued" });
  assert.ok(((await first.boundingBox())?.x ?? NaN) < ((await second.boundingBox())?.x ?? NaN));
  await see(card(page, "Machines"), "1 of 2 slots busy");
  await card(page, "Timeline")
    .getByRole("option", { name: /T-001.*attempt 1 on .*\/1 · Working/ })
    .waitFor();

  const sheet = sheetOf(page);
  await second.click();
  await see(sheet, "Depends on T-001 (running)");
  await submit(page, "Cancel work T-002", {}, "Cancel the work");
  await see(sheet, "Was cancelled");
  await press(sheet, "Retry");
  await see(sheet, "Depends on T-001 (running)");
  await sheet.getByRole("link", { name: "T-001" }).first().click();
  await sheet.getByRole("tab", { name: "Log" }).click();
  await see(sheet.getByRole("log"), `first ${markup}`);
  project.resume("agent");
  await see(sheet.getByRole("log"), "second");
  await sheet.getByRole("tab", { name: "Diff" }).click();
  await see(sheet, "T-001&amp;.txt");
  await see(sheet, `+${markup}`);
  assert.equal(await page.locator("#bold, main img, dialog img, dialog i").count(), 0);
  await press(sheet, "Close the sheet");
  await see(card(page, "Merge queue"), "Is being verified");

  project.resume("verifier");
  assert.equal(await run.exited, 0);
  await seeTile(page, "Landed", "2");
  await seeTile(page, "Cost", "$2.50");
  await see(card(page, "Runs and spend"), "$2.50 of $10.00");

  // The morning after: another coordinator tells the same story, to the page that is still open.
  project.platy("stop");
  await see(page, "The coordinator does not answer");
  project.sh("rm backlog/items/T-002.md");
  project.ui();
  await seeTile(page, "Landed", "1");
  await page.reload();
  await seeTile(page, "Cost", "$2.50");
  await see(card(page, "Landed"), project.sh("git rev-parse --short=7 main^"));
  await card(page, "Timeline")
    .getByRole("option", { name: /T-001.*attempt 1 on .*\/1 · Finished/ })
    .waitFor();
});

test("a running agent is answered, told something, interrupted and resumed", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  /** @param {string} command */
  const ask = (command) =>
    print({
      type: "control_request",
      request_id: command,
      request: { subtype: "can_use_tool", tool_name: "Bash", input: { command } },
    });
  const hear = 'read -r line; echo "$line" >> "$SCRATCH/heard"';
  project.configure(
    `read -r brief; if [ "$PLATY_ATTEMPT" = 1 ]; then ${ask("one")}; ${hear}; ${ask("two")}; ${hear}; ${hear}; ${pauseAt("told")}; fi
     ${WRITE_OWN_FILE}; ${SUCCEED}`,
    {},
    AS_CLAUDE,
  );
  const run = project.start("run");
  const page = await open(t, project.ui());
  await page.getByRole("link", { name: "Review T-001" }).click();
  assert.match(await page.title(), /^\(1\) /);
  const sheet = sheetOf(page);
  await see(sheet, "Asks to use Bash: one");
  await press(sheet, "Approve");
  await see(sheet, "Asks to use Bash: two");
  await sheet.getByLabel("Reason for rejecting").fill("not that");
  await press(sheet, "Reject");
  await waitUntil("the agent has both answers", () => project.sh('cat "$SCRATCH/heard"').includes("not that"));
  await sheet.getByLabel("Message to the agent").fill("Use tabs");
  await page.keyboard.press("Enter");
  await project.awaitPause("told");
  assert.match(readFileSync(`${project.scratch}/heard`, "utf8"), /"allow".*\n.*"deny".*not that.*\n.*Use tabs/);

  await press(sheet, "Interrupt");
  // Nothing more can move, so the command ends, and resuming has to start a run.
  assert.equal(await run.exited, 1);
  await see(sheet, "No run has this item, so letting it go on starts one.");
  await press(sheet, "Resume");
  await see(sheet, "Closed by commit");
  assert.deepEqual(project.closed(), ["T-001"]);
});

test("after a run has ended, a retry and a review go on with its agent and the environment of platy ui", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  const agents = { scripted: { command: ["false"] }, chosen: { command: ["sh", "-ec", 'echo "${WORD:-bad}" > word'] } };
  project.configure("", { agents, verify: "! grep -H bad word", max_attempts: 1, land: "review" });
  assert.equal(await project.start("run", "--agent", "chosen").exited, 1);

  // With a join string there is no environment, and no worker has joined.
  project.env.WORD = "good";
  const url = project.ui();
  const page = await open(t, `${new URL(url).origin}/#item=T-001&tab=checks`);
  /** @param {string} token */
  const signIn = async (token) => {
    await page.getByLabel("Join string").fill(token);
    await press(page, "Open");
  };
  await signIn("nonsense");
  await see(page, "The token is unknown");
  await signIn(project.invite("viewer"));
  const sheet = sheetOf(page);
  await see(sheet.locator("pre"), "word:bad");
  assert.deepEqual(await sheet.getByRole("button").allTextContents(), ["×"]);
  project.platy("workers", "revoke", "viewer");
  await signIn(project.invite("operator"));
  await press(sheet, "Retry");
  await see(sheet, "no run has it and no worker has joined. In the project, run platy run T-001");
  assert.equal(JSON.parse(project.platy("status", "--json")).runs.length, 0);

  await page.goto(`${url}#item=T-001&tab=diff`);
  await press(sheet, "Run");
  await see(sheet, "Asks to land");
  await see(sheet, "+good");
  await see(sheet, "so letting it go on starts one");
  project.write("word", "in the way");
  await press(sheet, "Approve");
  // With its file in the way, the work is held up, and that run ends too.
  await sheet.getByRole("button", { name: "Retry T-001" }).waitFor();
  await sheet.getByRole("button", { name: "Run T-001" }).waitFor();
  project.sh("rm word");
  await press(sheet, "Run T-001");
  await see(sheet, "Closed by commit");
  assert.equal(project.sh("git show main:word"), "good");
  assert.equal(JSON.parse(project.platy("why", "T-001", "--json")).attempts.length, 2);
});

test("a spent budget and a plan that awaits approval are shown as what needs a person", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.addItem("T-002", { depends_on: ["T-001"] });
  project.addItem("T-003", { execution_path: "worker_handoff", planning_gate: "approved_task_plan" });
  const task = {
    id: "T-003-T001",
    title: "The one step",
    goal: "Do it.",
    owned_surfaces: ["T-003.txt"],
    verification: ["echo checked"],
    acceptance: ["Done."],
  };
  project.write(
    "backlog/plans/T-003.yaml",
    JSON.stringify({ item_id: "T-003", version: 1, mode: "minimal", design: { summary: "Small." }, tasks: [task] }),
  );
  const agent = `${WRITE_OWN_FILE}; ${SUCCEED}`;
  project.configure(agent, { budget_usd: 1 }, AS_CLAUDE);
  const run = project.start("run", "--wait");
  const page = await open(t, project.ui());
  await see(card(page, "Needs you"), "run-1 stands still: the run has spent its budget");
  await see(card(page, "Runs and spend"), "Budget spent");
  await seeTile(page, "Needs you", "2");

  const sheet = sheetOf(page);
  await page.getByRole("link", { name: "Review T-003" }).click();
  await see(sheet, "The one step");
  await press(sheet, "Approve");
  await see(sheet, "The run has spent its budget");
  project.configure(agent, { budget_usd: 20 }, AS_CLAUDE);
  await press(sheet, "Resume");
  assert.equal(await run.exited, 0);
  await sheet.getByRole("tab", { name: "Checks" }).click();
  await see(sheet.locator("pre"), "checked");
  await press(sheet, "Close the sheet");

  for (const id of ["T-004", "T-005"]) project.addItem(id);
  project.configure(agent, { budget_usd: 1, workers: 1 }, AS_CLAUDE);
  assert.equal(await project.start("run").exited, 1);
  await see(card(page, "Needs you"), "run-2 ended with its budget spent");
});

test("one task of a plan is looked at and steered apart from the others, and a task graph is shown", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  const tasks = ["T-001-T001", "T-001-T002"].map((id) => ({ id, title: id, goal: "Do it.", owned_surfaces: [id] }));
  project.write(
    "backlog/plans/T-001.yaml",
    JSON.stringify({ item_id: "T-001", mode: "minimal", design: { summary: "Small." }, tasks }),
  );
  project.configure(`echo "I am $PLATY_TASK_ID"; echo done > "$PLATY_TASK_ID"; ${pauseAt("agents")}`);
  const run = project.start("run", "--wait");
  const page = await open(t, `${project.ui()}#item=T-001`);
  const sheet = sheetOf(page);
  await sheet.getByRole("link", { name: "T-001-T002" }).click();
  await sheet.getByRole("tab", { name: "Log" }).click();
  await see(sheet.getByRole("log"), /^(?!.*T001).*I am T-001-T002/s);
  await press(sheet, "Interrupt T-001-T002");
  await sheet.getByRole("button", { name: "Resume T-001-T002" }).waitFor();
  assert.equal(JSON.parse(project.platy("why", "T-001", "--json")).tasks[0].state, "running");
  project.resume("agents");
  await press(sheet, "Resume T-001-T002");
  assert.equal(await run.exited, 0);
  await press(sheet, "Close the sheet");

  project.configure("echo nothing doing; false", { max_attempts: 1 });
  project.platy("task", "start", "--task-id", "lone", "--prompt", "Tidy up");
  await card(page, "Needs you").getByRole("link", { name: "lone: Tidy up" }).click();
  await sheet.getByRole("tab", { name: "Log" }).click();
  await see(sheet.getByRole("log"), "nothing doing");
  await press(sheet, "Retry");
  await see(sheet, "Started a run");
  await waitUntil("the second attempt", () => project.platy("logs", "lone").split("nothing doing\n").length > 2);
  await press(sheet, "Close the sheet");

  project.configure("touch made");
  project.platy("task", "start", "--task-id", "done", "--prompt", "Make it");
  await see(card(page, "Needs you"), "platy land done");
  project.platy("land", "done");
  await card(page, "Needs you").getByRole("link", { name: "done: Make it" }).waitFor({ state: "detached" });
});

test("10,000 items are searched and walked by keyboard, at phone width, in light and dark", async (t) => {
  const project = Project.for(t);
  /** @param {number} number */
  const idOf = (number) => `T-${String(number).padStart(3, "0")}`;
  for (let number = 1; number <= 10_000; number += 1) {
    const place = (number - 1) % 20;
    project.addItem(idOf(number), {
      depends_on: place === 0 ? [] : [idOf(number - place + Math.floor((place - 1) / 2))],
    });
  }
  project.configure();
  project.platy("status");
  const url = project.ui();
  /**
   * @param {string} what
   * @param {() => Promise<unknown>} step
   */
  const timed = async (what, step) => {
    const start = performance.now();
    await step();
    t.diagnostic(`${what}: ${Math.round(performance.now() - start)} ms`);
  };
  const page = await open(t, url);
  await timed("first view", () => see(page, "0 of 10,000 items done"));
  const selected = page.getByRole("option", { selected: true }).and(page.locator(".box"));
  /**
   * @param {string} key
   * @param {string} id
   */
  const reach = async (key, id) => {
    await page.keyboard.press(key);
    await selected.and(page.locator(`[data-key="${id}"]`)).waitFor();
  };

  await reach("2", "T-001");
  await see(page, "120 of 10,000 items");
  await timed("the whole graph", async () => {
    await page.getByLabel("Items to show").selectOption("all");
    await page.getByRole("option", { name: "T-004" }).waitFor();
  });
  await timed("a step in it", () => reach("ArrowRight", "T-002"));
  await page.keyboard.press("Enter");
  await see(sheetOf(page), "Depends on T-001");
  await page.keyboard.press("Escape");
  await reach("ArrowLeft", "T-001");
  await timed("zooming out to fit", () => reach("0", "T-001"));

  await reach("4", "T-001");
  await timed("the end of the list", () => reach("End", "T-10000"));
  assert.ok((await page.locator("*").count()) < 3000);
  await page.keyboard.press("/");
  await timed("search", async () => {
    await page.keyboard.insertText("do t-7777");
    await see(page, /^1 item$/);
  });
  project.addItem("T-7777", { title: "Do T-7777 again" });
  await timed("an edit to a file", () => see(page, "Do T-7777 again"));

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await press(page, "light and dark");
  assert.equal(await paper(), light);

  await page.setViewportSize(PHONE);
  for (const name of ["Overview", "Graph", "Timeline", "Items"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await page.locator("[aria-current=page]", { hasText: name }).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width, name);
  }
});
