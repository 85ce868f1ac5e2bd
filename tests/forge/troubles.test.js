// Races, kills, outages and odd stacks, which need a forge that can be made to misbehave.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { FakeGithub } from "./fake_github.js";
import { Project, until, writeOwnFile } from "./project.js";

const scenario = (name, body) => it(name, async (test) => body(new Project(test, await new FakeGithub().start())));
const reasons = (report) => report.blocked.map((entry) => entry.reason).join("\n");
const states = (p) => p.forge.pulls().map((pull) => pull.state);
const pushToMain = (p, script) =>
  p.asMate(`git switch -q main; git pull -q; ${script}; git add -A; git commit -qm Other; OWNER=1 git push -q`);

describe("troubles", { concurrency: 4, timeout: 900_000 }, () => {
  scenario("a kill just after the pull request was opened makes no second one", async (p) => {
    p.item(1);
    await p.configure();
    p.actAsCi();
    p.forge.dropsReply = () => {
      p.forge.dropsReply = null;
      p.kill();
      return true;
    };
    await p.platy("run");
    assert.match(reasons(await p.json(1, "run")), /pull\/1 waits for a person/);
    assert.deepEqual([p.ran.length, states(p)], [1, ["open"]]);
  });

  scenario("no write is done twice when its reply is lost", async (p) => {
    p.item(1);
    await p.configure({ forge: { merge: "auto" } });
    p.actAsCi();
    p.forge.dropsReply = () => true;
    await p.expect(0, "run");
    assert.deepEqual([p.sh("git log --format=%s"), states(p)], ["Step 1\nSet up", ["merged"]]);
  });

  scenario("without the store, the open pull request is found and people's commits stay", async (p) => {
    p.item(1);
    await p.configure();
    p.actAsCi();
    await p.json(1, "run");
    const theirs = p.asMate(`git switch -q platy/T-001; touch theirs; git add theirs; git commit -q --amend --no-edit
      git push -qf; git rev-parse HEAD`);
    await p.expect(0, "stop");
    p.sh("rm -rf .platy");
    await p.json(1, "run");
    assert.deepEqual([states(p), p.asMate(`git merge-base ${theirs} origin/platy/T-001`)], [["open"], theirs]);
    assert.ok(p.filesOf("origin/platy/T-001").includes("theirs"));
  });

  scenario("a forge that hangs, fails and talks nonsense holds up no agent and loses nothing", async (p) => {
    for (const number of [1, 2, 3]) p.item(number);
    await p.configure({ forge: { merge: "auto" }, run: { workers: 1 } });
    p.actAsCi();
    const hanging = [];
    const answers = [
      (response) => response.writeHead(502).end("<html>Bad gateway</html>"),
      (response) => response.end("<html>Sign in</html>"),
      (response) => response.end('[{"number": "one"}]'),
      (response) => response.writeHead(403, { "retry-after": "1" }).end('{"message": "secondary rate limit"}'),
    ];
    p.forge.intercept = (request, response) => request.url.includes("head=") && hanging.push(response);
    const run = p.platy("run");
    await until("all the agents", () => p.ran.length === 3 && hanging.length > 0);
    p.forge.intercept = (request, response) => answers.shift()?.(response);
    hanging[0].destroy();
    assert.equal((await run).status, 0, run.output());
    assert.deepEqual([p.ran.length, states(p)], [3, Array(3).fill("merged")]);
    assert.doesNotMatch(run.output(), /not what was verified/);
  });

  scenario("a push that meets the merge is noticed, and the result is verified at once", async (p) => {
    p.item(1);
    await p.configure({ forge: { merge: "auto" } });
    p.actAsCi();
    p.forge.beforeMerge = () => pushToMain(p, "touch broken");
    assert.match(await p.platy("run").then(({ out, err }) => out + err), /not what was verified.*main is broken/s);
  });

  scenario("a merge queue is used where it is required", async (p) => {
    p.item(1);
    await p.configure({ forge: { merge: "auto" } });
    p.forge.hasMergeQueue = true;
    p.actAsCi();
    const run = p.platy("run");
    await until("a second look at the queue", () => p.forge.requests.filter((r) => /PUT.*async/.test(r)).length > 1);
    p.forge.merge(1, "squash");
    assert.equal((await run).status, 0, run.output());
  });

  scenario("a check that fails on main too is not blamed, and runs again once main moves", async (p) => {
    p.item(1);
    await p.configure({ forge: { merge: "auto" } });
    p.forge.setCheck(p.sh("git rev-parse HEAD"), "it is red");
    p.actAsCi((head) => (p.filesOf(head).includes("repair") ? null : "it is red"));
    assert.match(reasons(await p.json(1, "run")), /fails ci, but so does main/);
    pushToMain(p, "touch repair");
    await p.expect(0, "run");
    assert.equal(p.ran.length, 1);
  });

  scenario("a conflict with main goes back to the agent, and updates the same pull request", async (p) => {
    p.item(1);
    await p.configure({ run: { max_attempts: 1 } });
    p.actAsCi();
    const run = p.platy("run", "--wait");
    await until("the pull request", () => /waits for a person/.test(run.output()));
    pushToMain(p, "echo theirs > T-001.txt");
    await until("its update", () => /updated its pull request/.test(run.output()));
    assert.equal(p.asMate("git rev-parse origin/platy/T-001~"), p.asMate("git rev-parse origin/main"));
    assert.deepEqual([p.ran.length, states(p)], [2, ["open"]]);
  });

  scenario("a commit that is pushed while the agent works is kept", async (p) => {
    p.item(1);
    const agent = `${writeOwnFile}; [ $PLATY_ATTEMPT = 1 ] || { touch better
      until [ -e "$SCRATCH/go" ]; do sleep 0.1; done; }`;
    await p.configure({ agent });
    p.actAsCi();
    await p.json(1, "run");
    p.forge.requestChanges(1, "mate", "Do better", { file: "T-001.txt", text: "Here" });
    const run = p.platy("run");
    await until("the second attempt", () => p.ran.length === 2);
    const theirs = p.asMate(`git switch -q platy/T-001; touch theirs; git add theirs; git commit -qm Help; git push -q
      touch "$SCRATCH/go"; git rev-parse HEAD`);
    await run;
    assert.equal(p.asMate("git rev-parse origin/platy/T-001~"), theirs);
    assert.equal(p.asMate("git diff --name-only origin/main origin/platy/T-001"), "T-001.txt\nbetter\ntheirs");
  });

  scenario("an item with two unmerged dependencies builds on both", async (p) => {
    p.item(1);
    p.item(2);
    p.item(3, { after: [1, 2] });
    await p.configure({ agent: `[ $PLATY_ITEM_ID != T-003 ] || cat T-001.txt T-002.txt; ${writeOwnFile}` });
    p.actAsCi();
    await p.json(1, "run");
    for (const id of ["T-001", "T-002"]) p.forge.merge((await p.pullOf(id)).number, "squash");
    await p.json(1, "run");
    assert.equal(p.asMate("git log --format=%s origin/main..origin/platy/T-003"), "Step 3");
    assert.deepEqual([p.ran.length, (await p.pullOf("T-003")).base], [3, "main"]);
  });

  scenario("an item whose dependencies conflict waits for a merge", async (p) => {
    p.item(1);
    p.item(2);
    p.item(3, { after: [1, 2] });
    await p.configure({ agent: `${writeOwnFile}; echo $PLATY_ITEM_ID > README.md` });
    p.actAsCi();
    assert.match(reasons(await p.json(1, "run")), /whose pull requests conflict/);
    assert.equal(p.ran.length, 2);
    p.forge.merge(1, "merge");
    await p.json(1, "run");
    assert.deepEqual(states(p), ["merged", "open", "open"]);
  });

  scenario("work that is merged into the pull request under it lands with that, or gets another", async (p) => {
    p.item(1);
    p.item(2, { after: [1] });
    p.item(3, { after: [1] });
    await p.configure();
    p.actAsCi();
    await p.json(1, "run");
    p.forge.merge((await p.pullOf("T-002")).number, "squash");
    assert.match(reasons(await p.json(1, "run")), /was merged into platy\/T-001, and lands when that does/);
    p.forge.merge(1, "squash");
    // This one comes too late to reach main.
    p.forge.merge((await p.pullOf("T-003")).number, "merge");
    const report = await p.json(1, "run");
    assert.deepEqual(
      report.blocked.map((entry) => entry.item_id),
      ["T-003"],
    );
    assert.deepEqual([p.ran.length, states(p)], [3, ["merged", "merged", "merged", "open"]]);
  });

  scenario("the tasks of a plan are the commits of one pull request", async (p) => {
    p.item(1);
    p.item(2, { after: [1] });
    const task = (number) => ({
      ...{ id: `T-001-T00${number}`, title: `Part ${number}`, goal: "Do it.", requirement_refs: ["R1"] },
      ...{ owned_surfaces: [`T-001-T00${number}`], verification: ["true"], acceptance: ["It works."] },
    });
    const plan = {
      ...{ item_id: "T-001", version: 1, mode: "standard", requirements: [{ id: "R1", text: "It works." }] },
      ...{ design: { summary: "Two parts.", owned_surfaces: ["."] }, tasks: [task(1), task(2)] },
    };
    p.write("backlog/plans/T-001.yaml", JSON.stringify(plan));
    await p.configure({ agent: 'echo x >> "$SCRATCH/ran"; touch $PLATY_TASK_ID' });
    p.actAsCi();
    assert.match(reasons(await p.json(1, "run")), /pull\/1 waits for a person/);
    assert.equal(p.asMate("git log --format=%s origin/main..origin/platy/T-001 | sort"), "Part 1\nPart 2");
    assert.deepEqual([p.forge.pull(1).title, p.forge.pull(2).base], ["Step 1", "platy/T-001"]);
    pushToMain(p, "touch other");
    p.write("platy.yaml", p.read("platy.yaml").replace('"kind"', '"merge": "auto", "kind"'));
    await p.expect(0, "run");
    assert.deepEqual([p.ran.length, states(p)], [3, ["merged", "merged"]]);
  });

  scenario("a run is refused without a token, or with one that may not write", async (p) => {
    p.item(1);
    await p.configure();
    p.forge.isReadOnly = true;
    assert.match((await p.platy("run")).err, /may not write/);
    delete p.env.GH_TOKEN;
    p.sh(
      "git config --global --unset credential.helper; mkdir ../bin; echo '#!/bin/sh' > ../bin/gh; chmod +x ../bin/gh",
    );
    p.env.PATH = `${p.base}/bin:${p.env.PATH}`;
    assert.match((await p.platy("run")).err, /there is no token for .* set .*GH_TOKEN/);
    p.forge.isReadOnly = false;
    p.sh(`git config --global credential.helper '!f() { echo username=x; echo password=${p.forge.token}; }; f'`);
    assert.match(await p.expect(0, "doctor", "--json"), /the token from git's credentials/);
    p.sh(`echo '[ "$1 $2" = "auth token" ] && echo ${p.forge.token}' >> ../bin/gh`);
    assert.match(await p.expect(0, "doctor", "--json"), /the token from `gh`/);
    assert.equal(p.ran.length, 0);
  });
});
