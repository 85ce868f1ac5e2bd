// Following chains of dependencies, in both directions.
import { project, stateOf } from "./model.js";
/** @import { Item } from "./types.js" */

const STUCK = ["failed", "cancelled", "blocked", "parked"];

let index = { shape: -1, dependants: /** @type {Map<string, string[]>} */ (new Map()) };

/**
 * The ids of the items that name this one.
 * @param {string} id
 */
export function dependantsOf(id) {
  if (index.shape !== project.shape) {
    index = { shape: project.shape, dependants: new Map() };
    for (const item of project.items.values()) {
      for (const needed of item.depends_on) {
        if (!index.dependants.get(needed)?.push(item.id)) index.dependants.set(needed, [item.id]);
      }
    }
  }
  return index.dependants.get(id) ?? [];
}

/**
 * The items that are reached from `start` through those that count, the nearest first.
 * @param {Item} start
 * @param {(item: Item) => string[]} next
 * @param {(item: Item) => boolean} counts
 */
function reach(start, next, counts) {
  const found = new Set([start]);
  for (const item of found) {
    for (const id of next(item)) {
      const other = project.items.get(id);
      if (other && counts(other)) found.add(other);
    }
  }
  return [...found].slice(1);
}

/** @param {Item} item */
const isOpen = (item) => item.state !== "closed";

/**
 * What it waits for, however far back, that will not go on without a person.
 * @param {Item} item
 */
export function heldUpBy(item) {
  if (!isOpen(item)) return [];
  return reach(item, ({ depends_on }) => depends_on, isOpen).filter((other) => STUCK.includes(stateOf(other)));
}

/** @param {Item} item */
export const openDependants = (item) => reach(item, ({ id }) => dependantsOf(id), isOpen);

/** @param {Item} item */
export function landedDependants(item) {
  return reach(
    item,
    ({ id }) => dependantsOf(id),
    ({ commit }) => Boolean(commit),
  );
}
