// The geometry of the graph and of the timeline.
import assert from "node:assert/strict";
import { test } from "node:test";

import { layOut } from "../../coordinator/dashboard/page/layout.js";
import { timeScale } from "../../coordinator/dashboard/page/time_scale.js";

/** @param {number} seed */
function randomBelow(seed) {
  return (/** @type {number} */ limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

test("in any graph each item has a cell of its own, to the right of what it depends on", () => {
  for (let seed = 1; seed <= 300; seed += 1) {
    const below = randomBelow(seed);
    const size = 1 + below(80);
    const cyclic = seed % 3 === 0;
    const items = Array.from({ length: size }, (_, index) => ({
      id: `${index}`,
      depends_on: Array.from(
        { length: below(2 + (seed % 3)) },
        () => `${cyclic ? below(size + 2) : index - 1 - below(index + 1)}`,
      ),
    }));
    const { nodes, columns, rows } = layOut(items, below(8));
    assert.equal(new Set(nodes.map(({ column, row }) => `${column} ${row}`)).size, size, `seed ${seed}`);
    for (const node of nodes) {
      assert.ok(node.column >= 0 && node.column < columns && node.row >= 0 && node.row < rows, `seed ${seed}`);
      assert.ok(cyclic || node.before.every(({ column }) => column < node.column), `seed ${seed}`);
    }
  }
});

test("a chain of 10,000 does not overflow the stack, and a fan of as many is folded", () => {
  const ids = Array.from({ length: 10_000 }, (_, index) => `${index}`);
  assert.equal(
    layOut(
      ids.map((id, index) => ({ id, depends_on: [`${index - 1}`] })),
      5,
    ).columns,
    10_000,
  );
  assert.equal(
    layOut(
      ids.map((id) => ({ id, depends_on: ["0"] })),
      5,
    ).rows,
    200,
  );
});

test("the idle hours between two runs take almost no room", () => {
  const [minute, hour] = [60_000, 3_600_000];
  const scale = timeScale(
    [
      { start: 0, end: 10 * minute },
      { start: 9 * hour, end: 9 * hour + 10 * minute },
    ],
    0,
    1000,
  );
  assert.equal(scale.breaks.length, 1);
  assert.ok(scale.at(10 * minute) > 450 && scale.at(9 * hour) < 550);
  assert.equal(Math.round(scale.at(9 * hour + 10 * minute)), 1000);
});
