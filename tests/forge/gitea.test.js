import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { GiteaServer } from "./gitea.js";
import { Project, until } from "./project.js";
import { issueScenarios, pullRequestScenarios } from "./scenarios.js";

describe("a real Gitea", { concurrency: 3, timeout: 900_000 }, () => {
  const server = new GiteaServer();
  before(() => server.start());
  after(() => server.stop());
  pullRequestScenarios(() => server.newRepository());
  issueScenarios(() => server.newRepository());

  it("a merge waits for approval, and then fast-forwards to the verified commit", async (test) => {
    const p = new Project(test, await server.newRepository());
    p.item(1);
    await p.configure({ forge: { merge: "auto" } });
    await p.forge.call("PATCH", "/branch_protections/main", { required_approvals: 1 });
    p.actAsCi();
    const run = p.platy("run", "--wait");
    await until("the wait for approval", () => /waits for 1 approval/.test(run.output()));
    p.asMate(`echo two > other; git add other; git commit -qm Other; ${p.forge.asOwner} git push -q`);
    await p.forge.approve(1, "mate");
    assert.equal((await run).status, 0, run.output());
    assert.equal(p.sh("git log --format=%s"), "Step 1\nOther\nSet up");
    assert.ok((await p.pullOf("T-001")).body.includes(`passed on ${p.sh("git rev-parse HEAD").slice(0, 10)}`));
  });
});
