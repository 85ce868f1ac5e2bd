// The overview's rows on runs, the merge queue and machines.
import { h, prose } from "./dom.js";
import { capitalize, clock, cost, count, dollars, dotted, duration, number, tokens, tokensIn } from "./format.js";
import { now, project, since } from "./model.js";
import { badge, itemLink } from "./parts.js";
import { stopButton } from "./running.js";
import { sentence } from "./words.js";
/** @import { Run, Worker } from "./types.js" */

const MOST_CHANGES = 8;
const MOST_MACHINES = 50;
const NEARLY_SPENT = 0.8;

/**
 * @param {string} name
 * @param {number} used
 * @param {number} limit
 * @param {string} tone
 */
function meter(name, used, limit, tone) {
  const attributes = {
    class: `meter ${tone}`,
    role: "meter",
    "aria-label": name,
    "aria-valuenow": Math.min(used, limit),
    "aria-valuemax": limit,
  };
  return h("div", attributes, h("i", { style: `width:${limit > 0 ? Math.min(100, (100 * used) / limit) : 0}%` }));
}

/**
 * @param {number} used
 * @param {number} limit
 * @param {(value: number) => string} format
 */
function budgetLine(used, limit, format) {
  const tone = used >= limit ? "failed" : used >= limit * NEARLY_SPENT ? "blocked" : "accent";
  const words = h("p", { class: "spread" }, h("span", {}, h("b", {}, format(used)), ` of ${format(limit)}`));
  words.append(h("span", { class: "muted" }, used >= limit ? "Budget spent" : `${format(limit - used)} left`));
  return h("div", { class: "budget" }, words, meter("Budget", used, limit, tone));
}

/** @param {Run} run */
function runRow(run) {
  const { usage, budget, progress } = run;
  const unlimited = budget.usd === 0 && budget.tokens === 0;
  const facts = dotted(
    !run.lands_only && run.agent,
    run.model,
    clock(run.started_at),
    duration(progress ? now() - run.started_at : run.elapsed_ms),
  );
  const result = progress ? `${number(progress.landed)} of ${count(progress.total, "task")} landed` : run.result;
  return h(
    "li",
    { class: "stack", "data-key": run.id },
    h(
      "div",
      { class: "spread" },
      h("span", {}, h("b", {}, run.id), " ", badge(progress ? "running" : "waiting", capitalize(run.state))),
      run.state === "running" && stopButton(run.id),
    ),
    h("p", { class: "remark" }, facts),
    h("p", { class: "remark" }, dotted(result, unlimited && cost(usage) && `${cost(usage)}, no budget`)),
    !run.lands_only && budget.usd > 0 && budgetLine(usage.cost_usd, budget.usd, dollars),
    !run.lands_only && budget.tokens > 0 && budgetLine(tokensIn(usage), budget.tokens, tokens),
  );
}

export function spend() {
  const start = since();
  return project.summary.runs
    .filter((run, index) => index === 0 || run.progress || run.started_at + run.elapsed_ms >= start)
    .map(runRow);
}

export function mergeQueue() {
  const { queue, queue_length } = project.summary;
  const changes = queue
    .slice(0, MOST_CHANGES)
    .map((change, index) =>
      h(
        "li",
        { "data-key": change.task_id },
        h("span", { class: `place ${change.blocked ? "blocked" : "merging"}` }, index + 1),
        h(
          "div",
          { class: "grow" },
          itemLink(change.item_id),
          h("p", { class: "remark one-line" }, sentence(change.reason)),
        ),
      ),
    );
  return [
    ...changes,
    queue_length > MOST_CHANGES && h("li", { class: "more muted" }, `${number(queue_length - MOST_CHANGES)} more`),
  ];
}

/** @param {Worker} worker */
function machineRow(worker) {
  const { attempts, verifications, slots } = worker;
  const facts = dotted(
    `${attempts.length} of ${count(slots, "slot")} busy`,
    verifications.length > 0 && `${verifications.length} verifying`,
    worker.run_id && `for ${worker.run_id}`,
    ...worker.labels,
  );
  const standing = !worker.connected
    ? badge("failed", "Not connected")
    : worker.draining
      ? badge("blocked", "Draining")
      : badge("closed", "Connected");
  return h(
    "li",
    { class: "stack", "data-key": worker.id },
    h("div", { class: "spread" }, h("bdi", { class: "name" }, worker.name), standing),
    h("p", { class: "remark" }, facts),
    meter("Slots", attempts.length, slots, "running"),
  );
}

/** Those that are in trouble come first. */
export function machines() {
  const workers = project.summary.workers.toSorted(
    (a, b) => Number(a.connected) - Number(b.connected) || a.name.localeCompare(b.name),
  );
  const more = workers.length - MOST_MACHINES;
  return [
    ...workers.slice(0, MOST_MACHINES).map(machineRow),
    more > 0 &&
      h("li", { class: "more muted" }, h("p", {}, prose(`${number(more)} more; \`platy workers\` lists all`))),
  ];
}
