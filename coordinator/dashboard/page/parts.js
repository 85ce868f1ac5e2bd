// Small pieces that several views show.
import { h, update } from "./dom.js";
import { capitalize } from "./format.js";
import { PERIODS, changed, linkTo, nameOfState, period, project, stateOf } from "./model.js";
/** @import { Child } from "./dom.js" */
/** @import { Item, PullRequest, Question, State } from "./types.js" */

/**
 * @param {State} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {Item} item */
export function stateBadge(item) {
  return badge(stateOf(item), nameOfState(item));
}

/**
 * @param {string} id
 * @param {string} [tab]
 */
export function itemLink(id, tab = "") {
  const item = project.items.get(id);
  const words = [h("span", { class: "id" }, id), " ", h("bdi", {}, item?.title)];
  return h("a", { class: "item", href: linkTo({ item: id, tab }) }, words);
}

/** @param {Item} item */
export function describeItem(item) {
  return `${item.id} ${item.title}: ${nameOfState(item)}`;
}

/**
 * The address comes from a forge, so only a web address becomes a link.
 * @param {PullRequest | undefined} request
 */
export function pullRequestLink(request) {
  if (!request) return false;
  const attributes = { class: "button", href: /^https?:\/\//.test(request.url) && request.url, target: "_blank" };
  return h("a", { ...attributes, rel: "noreferrer" }, `Pull request #${request.number} ↗`);
}

/** @param {string} view */
export function openLink(view) {
  return h("a", { href: `#view=${view}`, "aria-label": `Open the ${view}` }, "Open");
}

/**
 * Without the id of its task, where the item's says as much.
 * @param {Item} item
 * @param {Question} question
 */
export function titleOf(item, question) {
  return capitalize(question.title.replace(`${item.id}-T001 `, ""));
}

/** @param {Child[]} words */
export function empty(...words) {
  return h("p", { class: "empty" }, words);
}

/**
 * A titled part of a view.
 * @param {string} title
 * @param {HTMLElement} body
 * @param {Child[]} tools
 */
export function card(title, body, ...tools) {
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "tools" }, tools));
  return h("section", { class: "card", "aria-label": title }, header, body);
}

export function periodPicker() {
  const element = h("select", { "aria-label": "Period" });
  update(
    element,
    Object.entries(PERIODS).map(([value, name]) => h("option", { value }, name)),
  );
  element.onchange = () => {
    project.period = /** @type {keyof PERIODS} */ (element.value);
    changed();
  };
  const draw = () => {
    if (element.value !== period()) element.value = period();
  };
  return { element, draw };
}
