import assert from "node:assert/strict";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { Project } from "./project.js";

const here = fileURLToPath(new URL(".", import.meta.url));

it("init follows Conventional Commits, and commitlint passes what lands", async (test) => {
  const p = new Project(test, null);
  p.sh("git add -A; git commit -qm 'feat: start'; git commit -q --allow-empty -m 'fix(core): repair it'");
  await p.expect(0, "init", "--no-commit");
  const pattern = JSON.parse(/commit_subject: (.*)/.exec(p.read("platy.yaml"))[1]);
  const titles = [
    "Read dates.",
    "API keys expire",
    "Élan for ALL",
    `Say ${"much ".repeat(40)}more`,
    "GitHub Login Page",
  ];
  titles.forEach((title, index) => p.item(index + 1, { title }));
  const summary = `${"It is a long story. ".repeat(20)}\nBREAKING CHANGE: all\n${"x".repeat(300)}\n\nCloses #1`;
  p.write("summary.json", JSON.stringify({ status: "done", summary }));
  await p.configure({
    agent: 'touch $PLATY_ITEM_ID; cp summary.json "$PLATY_RESULT"',
    run: { commit_subject: pattern, verify: [`true ${"and a long command ".repeat(12)}`] },
  });
  const start = p.sh("git rev-parse HEAD");
  await p.expect(0, "run");
  p.item(6);
  await p.expect(0, "close", "T-006", "Not needed.");
  assert.match(p.sh("git log --format=%s"), /^feat\(core\): read dates$/m);
  const rules = `${here}node_modules/@commitlint/config-conventional/lib/index.js`;
  p.sh(`${here}node_modules/.bin/commitlint --config ${rules} --from ${start} >&2`);
  assert.throws(() => p.sh(`${here}node_modules/.bin/commitlint --config ${rules} --from ${start}~`));
});
