// Steering, and seeing to it that work goes on afterwards.
import { call, explain } from "./api.js";
import { byId, h, prose, update } from "./dom.js";
import { capitalize } from "./format.js";
import { changed, project } from "./model.js";
/** @import { Explanation, Item, Outcome, Question } from "./types.js" */

const NOTICE_MS = 6000;

/** @typedef {{text: string, done: boolean}} Result */

/** The names of the actions that await their answers. @type {Set<string>} */
const underWay = new Set();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeTimer;

/**
 * What went wrong stays until it is dismissed.
 * @param {Result} result
 */
function notify({ text, done }) {
  const notice = byId("notice");
  const dismiss = () => update(notice);
  clearTimeout(noticeTimer);
  if (done) noticeTimer = setTimeout(dismiss, NOTICE_MS);
  const button = h("button", { class: "quiet", "aria-label": "Dismiss", onclick: dismiss }, "×");
  update(notice, h("div", { class: done ? "closed" : "blocked" }, h("p", {}, prose(capitalize(text))), button));
}

/**
 * @param {string} method
 * @param {object} request
 * @returns {Promise<Result>}
 */
async function steer(method, request) {
  /** @type {{outcome: Outcome}} */
  const { outcome } = await call(method, request);
  return { text: outcome.summary, done: outcome.status === "completed" };
}

/**
 * Does it unless it is being done, and says how it went.
 * @param {string} name
 * @param {() => Promise<Result>} action
 */
async function perform(name, action) {
  if (underWay.has(name)) return false;
  underWay.add(name);
  changed();
  const result = await action().catch((error) => ({ text: explain(error), done: false }));
  underWay.delete(name);
  notify(result);
  changed();
  return result.done;
}

/**
 * @param {string} label
 * @param {string} subject
 * @param {() => Promise<Result>} action
 */
function button(label, subject, action, primary = false) {
  const name = `${label} ${subject}`;
  const attributes = {
    class: primary && "primary",
    "data-key": name,
    "aria-label": name,
    // A disabled button would lose the focus.
    "aria-disabled": underWay.has(name) && "true",
    onclick: () => perform(name, action),
  };
  return h("button", attributes, label);
}

/** Whether a run that is started here would have a worker. */
function canStartRuns() {
  const { starts_workers, workers } = project.summary;
  return starts_workers || workers.some((worker) => worker.connected && !worker.draining && !worker.run_id);
}

/** @param {Item} item */
const commandFor = (item) => `\`platy run ${item.id}\``;

/**
 * Works the item as the run that had it last did: a person may have chosen its agent and model.
 * @param {Item} item
 * @param {Explanation} explanation
 * @returns {Promise<Result>}
 */
async function startRun(item, { attempts }) {
  const last = project.summary.runs.find((run) => run.id === attempts.at(-1)?.run_id);
  const model = last?.model_was_chosen ? last.model : undefined;
  const agent = last?.agent ?? attempts.at(-1)?.agent;
  const started = await call("RunService.StartRun", { item_ids: [item.id], agent, model });
  if (!started.run_id) return { text: started.outcome.summary, done: false };
  const text = [
    `Started ${started.run_id} for ${item.id}, with ${started.agent}.`,
    ...started.warnings.map(capitalize),
  ];
  return { text: text.join(" "), done: started.warnings.length === 0 };
}

/**
 * @param {Item} item
 * @returns {Promise<Result>}
 */
async function resumeGraph(item) {
  await call("PlatoService.ResumeTask", { taskId: item.id });
  return { text: `Started a run for ${item.id}.`, done: true };
}

/**
 * @param {Item} item
 * @returns {Promise<Explanation>}
 */
export function explainItem(item) {
  return call("InspectService.ExplainItem", { item_id: item.id });
}

/**
 * Steers, and starts a run if the item could then go on but no run has it.
 * @param {Item} item
 * @param {string} method
 * @param {object} request
 * @returns {Promise<Result>}
 */
async function steerOn(item, method, request) {
  const result = await steer(method, request);
  if (!result.done) return result;
  // If that is refused, the result already says what lets a task graph go on.
  if (item.is_graph) return item.in_run || !canStartRuns() ? result : resumeGraph(item).catch(() => result);
  const explanation = await explainItem(item);
  if (explanation.state !== "ready") return result;
  if (canStartRuns()) return startRun(item, explanation);
  const text = `${item.id} can go on, but no run has it and no worker has joined. In the project, run ${commandFor(item)}.`;
  return { text, done: false };
}

/**
 * What a person should know before steering an item that no run has, or "".
 * @param {Item} item
 */
export function adviceOn(item) {
  const steerable = item.task_state && ["failed", "cancelled", "blocked"].includes(item.state);
  if (item.in_run || item.is_graph || !project.maySteer || !(steerable || item.state === "ready")) return "";
  if (!canStartRuns())
    return `No run has this item, and no worker has joined. To work it, run ${commandFor(item)} in the project.`;
  return steerable ? "No run has this item, so letting it go on starts one." : "";
}

/**
 * The buttons that apply to the item now, the likeliest first.
 * @param {Item} item
 */
export function buttonsFor(item) {
  if (!project.maySteer || item.state === "closed") return [];
  const { id, state, task_state, pause, in_run } = item;
  const request = { item_id: id };
  const stalled = state === "queued" && project.summary.runs.some((run) => run.standstill);
  const lost = task_state === "failed" || task_state === "cancelled";
  const reviewed = item.questions?.some(({ scope }) => scope === "review");
  // Work that something else kept from landing needs another look, not another attempt.
  const obstructed = task_state === "blocked" && !reviewed;
  const startable = state === "ready" || state === "waiting" || (!in_run && (obstructed || pause === "agent"));
  const offers = [
    (pause === "interrupted" || pause === "budget" || stalled) &&
      button("Resume", id, () => steerOn(item, "SteerService.ResumeItem", request), true),
    startable &&
      !item.is_graph &&
      canStartRuns() &&
      button("Run", id, async () => startRun(item, await explainItem(item)), true),
    (lost || obstructed || pause === "budget") &&
      button("Retry", id, () => steerOn(item, "RunService.RetryItem", request), lost),
    in_run &&
      (task_state === "running" || task_state === "queued") &&
      button("Interrupt", id, () => steer("SteerService.InterruptItem", request)),
    in_run &&
      state !== "failed" &&
      state !== "cancelled" &&
      button("Cancel", id, () => steer("RunService.CancelItem", request)),
  ];
  return offers.filter((offer) => offer !== false);
}

/**
 * @param {Item} item
 * @param {Question} question
 * @param {() => string} reason
 */
export function answerButtons(item, { id, scope }, reason) {
  /**
   * Approving a plan does not ask for it to be run.
   * @param {string} method
   * @param {object} request
   */
  const answer = (method, request) => (scope === "planning" ? steer(method, request) : steerOn(item, method, request));
  return [
    button("Reject", id, () => answer("SteerService.RejectItem", { item_id: id, reason: reason() })),
    button("Approve", id, () => answer("SteerService.ApproveItem", { item_id: id }), true),
  ];
}

/** @param {string} runId */
export function stopButton(runId) {
  return project.maySteer && button("Stop", runId, () => steer("RunService.StopRun", { run_id: runId }));
}

/**
 * Returns whether the coordinator has it on record, delivered or not.
 * @param {string} id
 * @param {string} text
 */
export async function say(id, text) {
  let recorded = false;
  await perform(`Say ${id}`, async () => {
    const result = await steer("SteerService.SayToAgent", { item_id: id, text });
    recorded = true;
    return result;
  });
  return recorded;
}
