// Following a pull request in the page. The forge is the fake GitLab of tests/forge.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Project, WRITE_OWN_FILE } from "./project.js";
import { card, open, press, see, seeTile, sheetOf, submit } from "./user.js";

// By its address, so that the type checker leaves that folder to its own rules.
const { FakeGitlab } = await import(new URL("../forge/fake_gitlab.js", import.meta.url).href);

test("a pull request is linked, and followed until it is merged", async (t) => {
  const project = Project.for(t);
  const forge = await new FakeGitlab().start();
  t.after(() => forge.end());
  Object.assign(project.env, forge.env);
  project.addItem("T-001");
  project.configure(WRITE_OWN_FILE, { remote: "origin", land: "pull_request" });
  project.write("platy.yaml", JSON.stringify({ ...JSON.parse(project.sh("cat platy.yaml")), forge: forge.config }));
  project.sh(`git add -A; git commit -qm Forge; git remote add origin ${forge.remote}; git push -qu origin main`);
  await forge.protect();

  const page = await open(t, project.ui());
  await see(page, "No run has been started.");
  await submit(page, "Run backlog", {}, "Start the run");
  await card(page, "Dependencies").getByRole("option", { name: "T-001" }).click();
  const link = sheetOf(page).getByRole("link", { name: "Pull request #1" });
  assert.ok((await link.getAttribute("href"))?.startsWith(forge.config.url));
  await forge.setCheck((await forge.pulls())[0].head, null);
  await see(sheetOf(page), "waits for a person to merge it");
  await press(page, "Close the sheet");

  await card(page, "Needs you").getByRole("link", { name: "Pull request #1" }).waitFor();
  await press(page, "Follow T-001");
  await see(page, "run-2 works T-001");
  await forge.merge(1, "squash");
  await seeTile(page, "Landed", "1");
  assert.equal(project.why("T-001").attempts.length, 1);
});
