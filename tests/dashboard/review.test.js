// Judging work in the page. The agents and the reviewer are scripted.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Project, WRITE_OWN_FILE, report, waitUntil } from "./project.js";
import { card, open, press, see, sheetOf } from "./user.js";

test("work that waits for review shows its checks, and lands from a page that outlived its coordinator", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure(WRITE_OWN_FILE, { land: "review", verify: "echo $((6 * 7)) passed" });
  assert.equal(await project.start("run").exited, 1);
  const page = await open(t, `${project.ui()}#item=T-001&tab=checks`);
  const sheet = sheetOf(page);
  await see(sheet, /^Passed$/);
  await see(sheet.locator("pre"), "42 passed");

  project.platy("stop");
  await see(page, "The coordinator does not answer");
  // A viewer's `platy ui` lends nothing, so the page learns of the environment while it is live.
  project.platy("ui", "--print-url", "--read-only");
  await see(sheet, "no worker has joined");
  project.ui();
  await see(sheet, "so letting it go on starts one");
  await press(sheet, "Approve");
  await see(sheet, "Closed by commit");
  assert.deepEqual(project.closed(), ["T-001"]);
});

test("work that nothing has checked is not shown as passed", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure(WRITE_OWN_FILE, { land: "review", verify: [] });
  assert.equal(await project.start("run", "--no-verify").exited, 1);
  const page = await open(t, `${project.ui()}#item=T-001&tab=checks`);
  await see(sheetOf(page), /^Not checked$/);
  await press(sheetOf(page), "Approve");
  await see(page, "That is on record, and T-001 can go on, but no run could be started");
});

test("Approve waits for the diff that it approves, and the sheet keeps what people said", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure('echo "version $PLATY_ATTEMPT" > work', { land: "review" });
  const guidance = `Use tabs.\n${"Keep it short. ".repeat(40)}The end.`;
  project.platy("say", "T-001", guidance);
  const run = project.start("run", "--wait");
  const page = await open(t, `${project.ui()}#item=T-001&tab=diff`);
  const sheet = sheetOf(page);
  await see(sheet, "+version 1");

  let slow = true;
  await page.route("**/InspectService.GetDiff", async (route) => {
    await waitUntil("the diff may come", () => !slow);
    await route.continue();
  });
  await sheet.getByLabel("Reason for rejecting").fill("The name is wrong");
  await press(sheet, "Reject APR-001");
  const approve = sheet.getByRole("button", { name: "Approve APR-002" });
  await approve.click({ force: true });
  await see(sheet, "Loading the diff");
  assert.equal(await approve.getAttribute("aria-disabled"), "true");
  assert.equal(await sheet.getByText("+version 1").count(), 0);
  slow = false;
  await see(sheet, "+version 2");
  assert.equal(project.why("T-001").state, "blocked");

  await sheet.getByRole("tab", { name: "Summary" }).click();
  await see(card(page, "What it asks for"), "Do it.");
  await see(card(page, "What it asks for"), "It is done.");
  await see(card(page, "What people said"), /Use tabs\.\s+Keep it short.*The end\.$/);
  await see(card(page, "What people said"), "The name is wrong");
  await approve.click();
  assert.equal(await run.exited, 0);
  assert.equal(project.sh("git show main:work"), "version 2");
});

test("a change of 5,000 lines and a script lists every file with true counts", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  const agent = "seq -f '%0200g' 5000 > big.txt; echo 'rm -rf build' > zap.sh; chmod +x zap.sh; echo two > README.md";
  project.configure(`${agent}; echo x > zé.txt`, { land: "review" });
  assert.equal(await project.start("run").exited, 1);
  const page = await open(t, project.ui());
  await page.getByRole("link", { name: "Review T-001" }).click();
  const sheet = sheetOf(page);
  await see(sheet, "4 files +5,003 −1");
  const names = (await sheet.locator(".file summary").allInnerTexts()).map((name) => name.trim());
  assert.deepEqual(names, ["README.md +1 −1", "big.txt +5,000 −0", "zap.sh +1 −0", "zé.txt +1 −0"]);
  await see(sheet, "+rm -rf build");
  await see(sheet, "new file mode 100755");
  await press(sheet, "more lines");
  assert.equal(await sheet.locator(".added").count(), 5003);
});

test("the reviewer's verdicts and a change to a protected file are shown with the diff", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.write("answer", "1\n");
  project.write("tests/check.sh", 'grep -x 1 answer || { echo "expected one"; exit 1; }\n');
  project.sh("git add answer tests");
  const reviewer = `if [ -e notes ]; then ${report("approve", "The new test is right")}; else ${report("revise", "Say why")}; fi`;
  const author =
    'echo 2 > answer; echo "grep -x 2 answer" > tests/check.sh; [ "$PLATY_ATTEMPT" = 1 ] || echo why > notes';
  const agents = { scripted: { command: ["sh", "-ec", author] }, critic: { command: ["sh", "-ec", reviewer] } };
  project.configure("", { agents, reviewer: "critic", verify: "sh tests/check.sh", land: "review" });
  assert.equal(await project.start("run").exited, 1);

  const page = await open(t, project.ui());
  await card(page, "Timeline")
    .getByRole("option", { name: /review of attempt 1 .* Asks for changes/ })
    .waitFor();
  await page.getByRole("link", { name: "Review T-001" }).click();
  const sheet = sheetOf(page);
  await see(card(page, "Review"), "Approves");
  await see(card(page, "Review"), "The new test is right");
  await see(card(page, "Protected files"), "tests/check.sh");
  await see(sheet.locator(".file summary", { hasText: "tests/check.sh" }), "Protected");
  await sheet.getByRole("tab", { name: "Checks" }).click();
  await see(sheet.locator("pre"), "expected one");
  await sheet.getByRole("tab", { name: "Summary" }).click();
  await see(card(page, "Attempts").getByRole("listitem").filter({ hasText: "Review of attempt 1" }), "Say why");
});
