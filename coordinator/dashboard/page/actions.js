// Doing what a button asks for, once, and saying how it went.
import { call, explain } from "./api.js";
import { byId, h, update } from "./dom.js";
import { changed } from "./model.js";
import { sentence } from "./words.js";
/** @import { Outcome } from "./types.js" */

const NOTICE_MS = 6000;

/** @typedef {{text: string, done: boolean}} Result */

/** The items, runs and questions with an action that awaits its answer. @type {Set<string>} */
const underWay = new Set();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeTimer;

/**
 * What went wrong stays until it is dismissed.
 * @param {Result} result
 */
export function notify({ text, done }) {
  const notice = byId("notice");
  const dismiss = () => update(notice);
  clearTimeout(noticeTimer);
  if (done) noticeTimer = setTimeout(dismiss, NOTICE_MS);
  const button = h("button", { class: "quiet", "aria-label": "Dismiss", onclick: dismiss }, "×");
  update(notice, h("div", { class: done ? "closed" : "blocked" }, h("p", {}, sentence(text)), button));
}

/**
 * @param {{outcome: Outcome}} response
 * @returns {Result}
 */
export function resultOf({ outcome }) {
  return { text: outcome.summary, done: outcome.status === "completed" };
}

/**
 * @param {string} method
 * @param {object} request
 */
export async function steer(method, request) {
  return resultOf(await call(method, request));
}

/**
 * Does it unless something is being done to the subject, and says how it went.
 * @param {string} subject
 * @param {() => Promise<Result>} action
 */
export async function perform(subject, action) {
  if (underWay.has(subject)) return;
  underWay.add(subject);
  changed();
  const result = await action().catch((error) => ({ text: explain(error), done: false }));
  underWay.delete(subject);
  notify(result);
  changed();
}

/**
 * @param {string} label
 * @param {string} subject
 * @param {() => unknown} onclick
 * @param {{primary?: boolean, waits?: boolean}} [options] While it waits, it does nothing.
 */
export function button(label, subject, onclick, { primary = false, waits = false } = {}) {
  const name = `${label.replace(/…$/, "")} ${subject}`.trim();
  const idle = waits || underWay.has(subject);
  const attributes = {
    class: primary && "primary",
    "data-key": name,
    "aria-label": name,
    // A disabled button would lose the focus.
    "aria-disabled": idle && "true",
    onclick: () => idle || onclick(),
  };
  return h("button", attributes, label);
}

/**
 * A button that acts at once.
 * @param {string} label
 * @param {string} subject
 * @param {() => Promise<Result>} action
 * @param {{primary?: boolean, waits?: boolean}} [options]
 */
export function actionButton(label, subject, action, options) {
  return button(label, subject, () => perform(subject, action), options);
}

/** After a button's click something else may lie under the pointer, so a double click counts once. */
export function ignoreSecondClicks() {
  let pressed = false;
  /** @param {MouseEvent} event */
  const screen = (event) => {
    if (event.detail > 1 && pressed) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.target instanceof Element) {
      pressed = Boolean(event.target.closest("button:not(.group button), .button, .item, .surface"));
    }
  };
  addEventListener("click", screen, { capture: true });
}
