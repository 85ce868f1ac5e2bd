// Keeping the backlog from the page: adding, editing, finding, parking, closing and reverting.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { Project, WRITE_OWN_FILE, pauseAt } from "./project.js";
import { card, open, press, see, seeTile, sheetOf, submit } from "./user.js";

test("an item is added, edited and run; mistakes and a hand edit are not written over", async (t) => {
  const project = Project.for(t);
  project.configure(`cat > "$SCRATCH/brief"; ${WRITE_OWN_FILE}`);
  const page = await open(t, project.ui());
  const fields = { Title: "Read dates", Goal: "Parse them.", Acceptance: "ISO works\nBad ones fail" };
  const form = await submit(page, "Add item", { ...fields, "Depends on": "T-404" }, "Add the item");
  await see(form.getByRole("alert"), "T-404");
  await form.getByLabel("Depends on").fill("");
  await press(form, "Add the item");
  await see(page, "Added T-001.");
  await card(page, "Dependencies").getByRole("option", { name: "T-001 Read dates" }).click();
  await see(card(page, "What it asks for"), "Bad ones fail");

  const path = "backlog/items/T-001.md";
  const read = () => readFileSync(`${project.root}/${path}`, "utf8");
  const text = read();
  await submit(page, "Edit T-001", { Text: text.replace("---\n", "---\ndepends_on: [\n") }, "Save");
  await see(form.getByRole("alert"), /^backlog\/items\/T-001.md:\d/);
  const byHand = `${text}\nBy hand.\n`.replaceAll("\n", "\r\n");
  project.write(path, byHand);
  await form.getByLabel("Text").fill(text);
  await press(form, "Save");
  await see(form.getByRole("alert"), "has changed since you opened it");
  assert.equal(read(), byHand);
  await press(form, "Go back");

  await submit(page, "Edit T-001", { Text: byHand.replace("Parse them.", "Parse them fast.") }, "Save");
  await see(card(page, "What it asks for"), "Parse them fast.");
  assert.equal(read(), byHand.replace("Parse them.", "Parse them fast."));
  await press(page, "Run T-001");
  await see(sheetOf(page), "Closed by commit");
  assert.match(project.sh('cat "$SCRATCH/brief"'), /Parse them fast/);
});

test("an edit makes no cycle and loses no letter, and a slip of the hand loses no text", async (t) => {
  const project = Project.for(t);
  project.addItem("T-002", { depends_on: ["T-001"] });
  const path = `${project.root}/backlog/items/T-001.md`;
  writeFileSync(path, "# Open the café\n", "latin1");
  project.configure();
  const page = await open(t, `${project.ui()}#item=T-001`);
  const heading = await sheetOf(page).getByRole("heading").first().boundingBox();
  assert.ok(heading);
  await page.mouse.move(heading.x + 20, heading.y + 5);
  await page.mouse.down();
  await page.mouse.move(5, heading.y + 5);
  await page.mouse.up();
  assert.match(page.url(), /item=T-001/);

  const form = await submit(page, "Edit T-001", {}, "Save");
  await see(form.getByRole("alert"), "is not UTF-8");
  await form.getByLabel("Text").fill("---\ndepends_on: [T-002]\n---\n# Open the café\n");
  await press(form, "Save");
  await see(form.getByRole("alert"), "T-002 would make a cycle");
  await form.getByLabel("Text").fill("# Open the café\n");
  await page.keyboard.press("Escape");
  await see(form.getByRole("alert"), "Press Escape again");
  await press(form, "Save");
  await see(page, "Saved backlog/items/T-001.md");
  assert.equal(readFileSync(path, "utf8"), "# Open the café\n");
  await page.mouse.click(5, heading.y + 5);
  await sheetOf(page).waitFor({ state: "hidden" });
});

test("an item that is closed while a run has it has not landed", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.addItem("T-002");
  project.configure(`${pauseAt("$PLATY_ITEM_ID")}; ${WRITE_OWN_FILE}`, { workers: 2 });
  const run = project.start("run");
  await project.awaitPause("T-001");
  project.platy("close", "T-001", "Not needed");
  project.resume("T-002");
  await run.exited;
  const page = await open(t, project.ui());
  await see(page, "2 of 2 items done");
  await seeTile(page, "Landed", "1");
});

test("a checklist is imported after a preview, and importing it again makes no copies", async (t) => {
  const project = Project.for(t);
  project.write("TODO.md", "- [ ] Read dates\n- [x] Buy a calendar\n- [ ] Print dates\n");
  project.configure();
  const page = await open(t, project.ui());
  await press(page, "Import");
  const form = page.locator("dialog.form");
  await see(form, "This gives 2 new items, 0 updated, 1 left out.");
  assert.equal(JSON.parse(project.platy("status", "--json")).open_count, 0);
  await press(form, "Import the items");
  await card(page, "Dependencies").getByRole("option", { name: "Print dates" }).waitFor();

  await submit(page, "Import", { "File or folder": "missing.md" }, "Import the items");
  await see(form, "missing.md");
  await form.getByLabel("File or folder").fill("TODO.md");
  await page.keyboard.press("Enter");
  await see(page, "Imported 0 new items");
  await see(page, "0 of 2 items done");
});

test("an item is parked, closed without work, and reverted with what landed on top of it", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.addItem("T-002", { depends_on: ["T-001"] });
  project.addItem("T-003");
  project.configure(WRITE_OWN_FILE, { verify: "test ! -e T-002.txt -o -e T-001.txt" });
  const page = await open(t, `${project.ui()}#item=T-003`);
  const sheet = sheetOf(page);
  await press(sheet, "Park T-003");
  await see(sheet.locator(".badge"), "Parked");
  await press(page, "Close the sheet");
  await seeTile(page, "Needs you", "0");
  await submit(page, "Run backlog", {}, "Start the run");
  await see(card(page, "Runs and spend"), /^2 landed$/);

  await card(page, "Dependencies").getByRole("option", { name: "T-003" }).click();
  await submit(page, "Close without work T-003", { Reason: "Not needed" }, "Close the item");
  await see(page, "T-003 is closed.");
  assert.match(project.sh("git log -1 main"), /Not needed/);
  await press(page, "Close the sheet");
  await seeTile(page, "Landed", "2");

  await card(page, "Landed").getByRole("link", { name: "T-001" }).click();
  await submit(page, "Revert T-001", { Reason: "Too slow" }, "Revert the item");
  await see(page, "Nothing landed");
  await press(sheet, "Revert T-001");
  await page.getByLabel("Reason", { exact: true }).fill("Far too slow");
  await page.getByLabel("Also revert what landed on top of it: T-002").check();
  await press(page, "Revert the item");
  await see(page, "Reverted T-001, T-002.");
  await sheet.getByRole("tab", { name: "Summary" }).click();
  await see(card(page, "What people said"), "Far too slow");
  assert.doesNotMatch(project.sh("git ls-tree main"), /T-00/);
});

test("a search ignores accents, prefers an exact id, and starts at its first row", async (t) => {
  const project = Project.for(t);
  for (let number = 100; number < 200; number += 1) project.addItem(`T-${number}`, { depends_on: ["T-001"] });
  project.addItem("T-001", { title: "Prepare for T-150 in the Café" });
  project.write("backlog/items/T-002.md", "---\nid: [\n---\n");
  project.configure();
  const page = await open(t, project.ui());
  await see(card(page, "Needs you"), /^backlog\/items\/T-002.md/);
  const list = page.getByRole("listbox", { name: "Items" });
  /** @param {string} text */
  const search = async (text) => {
    await page.keyboard.press("/");
    await page.keyboard.insertText(text);
  };
  /** @param {string} id */
  const seeFirst = async (id) => {
    await list.getByRole("option", { name: new RegExp(`^${id}`), selected: true }).waitFor();
    assert.equal(await list.evaluate((element) => element.scrollTop), 0);
  };
  const goToEnd = async () => {
    await page.keyboard.press("End");
    await list.getByRole("option", { name: "T-199", selected: true }).waitFor();
  };

  await search("cafe");
  await see(page, /^1 item$/);
  await see(list, "Café");
  // This Enter only ends the composition of a word.
  await page.getByLabel("Find an item").dispatchEvent("keydown", { key: "Enter", isComposing: true });
  assert.doesNotMatch(page.url(), /item=/);

  await page.getByLabel("Find an item").fill("t-150");
  await page.keyboard.press("Enter");
  await sheetOf(page).getByRole("heading", { name: "Do T-150" }).waitFor();
  await page.keyboard.press("Escape");

  await page.getByLabel("Find an item").fill("do t-1");
  await page.keyboard.press("ArrowDown");
  await goToEnd();
  await search("t-1 do");
  await seeFirst("T-100");
  await page.keyboard.press("ArrowDown");
  await goToEnd();
  await page.getByRole("navigation", { name: "States" }).getByRole("link", { name: "Waiting" }).click();
  await seeFirst("T-100");
});

test("the whole address works in the token box, and a link to an unknown item says so", async (t) => {
  const project = Project.for(t);
  project.addItem("T-001");
  project.configure();
  const url = project.ui();
  const page = await open(t, `${new URL(url).origin}/#item=T-404`);
  await page.getByLabel("Address or join string").fill(url);
  await press(page, "Open");
  await see(sheetOf(page), "There is no item T-404");
  await page.evaluate(() => (location.hash = "item=t-001"));
  await see(sheetOf(page), "Is in no run; Run starts it");
});
