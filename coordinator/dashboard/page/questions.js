// The box in which a person approves, rejects or answers.
import { actionButton, steer } from "./actions.js";
import { byId, h } from "./dom.js";
import { project } from "./model.js";
import { titleOf } from "./parts.js";
import { steerOn } from "./running.js";
import { sentence } from "./words.js";
/** @import { Item, Question } from "./types.js" */

/** @param {string} id */
const valueOf = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;

/**
 * @param {Item} item
 * @param {Question} question
 */
function answerField(item, { id }) {
  const inputId = `answer-${id}`;
  const answer = () => steerOn(item, "SteerService.SayToAgent", { item_id: id, text: valueOf(inputId) });
  return [
    h("textarea", { id: inputId, rows: 2, "aria-label": "Your answer", placeholder: "Your answer" }),
    actionButton("Answer", id, answer, { primary: true }),
  ];
}

/**
 * @param {Item} item
 * @param {Question} question
 * @param {boolean} waits
 */
function verdictField(item, { id, scope }, waits) {
  const inputId = `reason-${id}`;
  /**
   * Approving a plan does not ask for it to be run.
   * @param {string} method
   * @param {object} request
   */
  const answer = (method, request) => (scope === "planning" ? steer(method, request) : steerOn(item, method, request));
  return [
    h("input", { id: inputId, "aria-label": "Reason for rejecting", placeholder: "Reason, if you reject" }),
    actionButton("Reject", id, () => answer("SteerService.RejectItem", { item_id: id, reason: valueOf(inputId) })),
    actionButton("Approve", id, () => answer("SteerService.ApproveItem", { item_id: id }), { primary: true, waits }),
  ];
}

/**
 * @param {Item} item
 * @param {Question} question
 * @param {boolean} hasDiff The page has the change as it is now.
 */
export function questionBox(item, question, hasDiff) {
  const { id, scope, title, detail } = question;
  const waits = scope === "review" && !hasDiff;
  const asks = scope === "answer";
  return h(
    "div",
    { class: "question", "data-key": id },
    h("b", {}, asks ? "Its agent asks" : titleOf(item, question)),
    scope === "review" && item.state === "blocked" && h("p", { class: "remark" }, sentence(item.reason)),
    asks && h("blockquote", { tabindex: 0 }, detail),
    !asks && scope !== "review" && detail && !title.endsWith(detail) && h("pre", { tabindex: 0 }, detail),
    project.maySteer &&
      h("div", { class: "field" }, asks ? answerField(item, question) : verdictField(item, question, waits)),
    project.maySteer && waits && h("p", { class: "remark" }, "You can approve once the diff has loaded."),
  );
}
