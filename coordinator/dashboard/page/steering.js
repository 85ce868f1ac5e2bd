// What a person can do about an item as it stands.
import { actionButton, perform, steer } from "./actions.js";
import { editButton } from "./authoring.js";
import { cancelButton, closeButton, revertButton } from "./closing.js";
import { canStartRuns, project } from "./model.js";
import { howToRun, retry, runItem, steerOn } from "./running.js";
/** @import { Item } from "./types.js" */

/** @param {Item} item */
const awaitsMerge = (item) => Boolean(item.pull_request) && item.task_state === "blocked" && !item.questions;

/**
 * What a person should know before steering an item that no run has, or "".
 * @param {Item} item
 */
export function adviceOn(item) {
  const steerable = item.task_state && ["failed", "cancelled", "blocked"].includes(item.state);
  if (item.in_run || item.is_graph || !project.maySteer || !(steerable || item.state === "ready")) return "";
  if (!canStartRuns()) return `No run has this item, and no worker has joined. ${howToRun(item)}`;
  if (awaitsMerge(item))
    return "No run follows its pull request. Follow starts one, which notices a merge or a review.";
  return steerable ? "No run has this item, so letting it go on starts one." : "";
}

/**
 * The buttons that let the item go on or pause it, the likeliest first.
 * @param {Item} item
 */
export function buttonsFor(item) {
  if (!project.maySteer || item.state === "closed") return [];
  const { id, state, task_state, pause = "", in_run, parked } = item;
  const request = { item_id: id };
  const primary = { primary: true };
  const stalled = state === "queued" && project.summary.runs.some((run) => run.progress && run.blocker);
  const lost = task_state === "failed" || task_state === "cancelled" || pause === "gave_up" || pause === "reopened";
  const reviewed = item.questions?.some(({ scope }) => scope === "review");
  // Work that something else kept from landing needs another look, not another attempt.
  const obstructed = task_state === "blocked" && !reviewed;
  const startable = state === "ready" || state === "waiting" || (!in_run && (obstructed || pause === "agent"));
  const offers = [
    (parked || pause === "interrupted" || pause === "budget" || stalled) &&
      actionButton("Resume", id, () => steerOn(item, "SteerService.ResumeItem", request), primary),
    startable &&
      !item.is_graph &&
      canStartRuns() &&
      actionButton(awaitsMerge(item) ? "Follow" : "Run", id, () => runItem(item), primary),
    (lost || (obstructed && !awaitsMerge(item)) || pause === "budget") &&
      actionButton("Retry", id, () => retry(item), { primary: lost }),
    in_run &&
      (task_state === "running" || task_state === "queued") &&
      actionButton("Interrupt", id, () => steer("SteerService.InterruptItem", request)),
  ];
  return offers.filter((offer) => offer !== false);
}

/**
 * The buttons that change the item, or set it aside.
 * @param {Item} item It may stand for one task of a plan.
 */
export function moreButtonsFor(item) {
  if (!project.maySteer) return [];
  const { id, state, in_run, parked } = item;
  const whole = project.items.has(id) && !item.is_graph;
  const offers =
    state === "closed"
      ? [whole && Boolean(item.commit) && canStartRuns() && revertButton(item)]
      : [
          whole && editButton(item),
          whole && !parked && actionButton("Park", id, () => steer("SteerService.ParkItem", { item_id: id })),
          in_run && state !== "failed" && state !== "cancelled" && cancelButton(item),
          whole && closeButton(item),
        ];
  return offers.filter((offer) => offer !== false);
}

/**
 * Returns whether the coordinator has it on record, delivered or not.
 * @param {Item} item
 * @param {string} text
 */
export async function say(item, text) {
  // Only a message that ends a pause asks for the item to be worked.
  const answers = item.pause === "question" || item.pause === "gave_up";
  const [method, request] = ["SteerService.SayToAgent", { item_id: item.id, text }];
  let recorded = false;
  await perform(`message to ${item.id}`, async () => {
    const result = await (answers ? steerOn(item, method, request) : steer(method, request));
    recorded = true;
    return result;
  });
  return recorded;
}
