// What has happened to an item: its tasks, its attempts, and what the checks made of them.
import { h, prose } from "./dom.js";
import { abbreviate, capitalize, clock, cost, dotted, duration, number, plain } from "./format.js";
import { linkTo, now, place, project } from "./model.js";
import { badge, empty, itemLink, stateBadge } from "./parts.js";
import { stateOfTask } from "./tasks.js";
/** @import { Child } from "./dom.js" */
/** @import { Attempt, Explanation, Item, Landing, State } from "./types.js" */

const MOST_RELATIVES = 20;
const NO_FAULT = ["interrupted", "rate_limit", "budget"];

/** @type {Record<string, [State, string] | undefined>} */
const LANDINGS = {
  queued: ["merging", "In the merge queue"],
  moving: ["merging", "Landing"],
  blocked: ["blocked", "Held up"],
  landed: ["closed", "Landed"],
  sent_back: ["failed", "Sent back"],
  withdrawn: ["cancelled", "Withdrawn"],
};

/**
 * @param {string} title
 * @param {Child[]} entries
 */
function section(title, entries) {
  return (
    entries.some(Boolean) &&
    h("section", { "data-key": title }, h("h3", {}, title), h("ul", { class: "list" }, entries))
  );
}

/**
 * @param {Explanation} explanation
 * @param {Attempt} attempt
 */
function landingOf({ landings }, attempt) {
  return landings.findLast((landing) => landing.task_id === attempt.task_id && landing.attempt === attempt.number);
}

/**
 * @param {Explanation} explanation
 * @param {string} taskId
 * @param {number} attempt
 */
function nameOf({ attempts, tasks }, taskId, attempt) {
  const several = tasks.length > 1 || attempts.some((other) => other.task_id !== taskId);
  return several ? `${taskId}, attempt ${attempt}` : `Attempt ${attempt}`;
}

/**
 * @param {Attempt} attempt
 * @param {Landing | undefined} landing
 * @returns {[State, string]}
 */
function verdictOn({ ended_at, failure }, landing) {
  if (ended_at === null) return ["running", "Running"];
  if (failure) return NO_FAULT.includes(failure.kind) ? ["cancelled", "Stopped"] : ["failed", "Failed"];
  return LANDINGS[landing?.state ?? ""] ?? ["queued", "Finished"];
}

/**
 * @param {Explanation} explanation
 * @param {Attempt} attempt
 */
function attemptRow(explanation, attempt) {
  const landing = landingOf(explanation, attempt);
  const failure = attempt.failure ?? landing?.failure;
  const took = duration((attempt.ended_at ?? now()) - attempt.started_at);
  return h(
    "li",
    { class: "stack", "data-key": `${attempt.task_id} ${attempt.number}` },
    h(
      "div",
      { class: "spread" },
      h(
        "span",
        {},
        h("b", {}, nameOf(explanation, attempt.task_id, attempt.number)),
        " ",
        badge(...verdictOn(attempt, landing)),
      ),
      h("span", { class: "figures" }, dotted(attempt.agent, clock(attempt.started_at), took, cost(attempt.usage))),
    ),
    failure && h("p", {}, prose(capitalize(failure.summary))),
    failure?.detail && h("details", {}, h("summary", {}, "Details"), h("pre", {}, plain(failure.detail))),
    attempt.answer && h("blockquote", {}, attempt.answer),
  );
}

/** @param {string[]} ids */
function relatives(ids) {
  const rows = ids.slice(0, MOST_RELATIVES).map((id) => {
    const item = project.items.get(id);
    const name = item ? itemLink(id) : h("span", { class: "id" }, id);
    return h(
      "li",
      { "data-key": id },
      h("div", { class: "grow" }, name),
      item ? stateBadge(item) : badge("failed", "Missing"),
    );
  });
  return [
    ...rows,
    ids.length > MOST_RELATIVES && h("li", { class: "more muted" }, `${number(ids.length - MOST_RELATIVES)} more`),
  ];
}

/**
 * @param {Item} item
 * @param {Explanation} explanation
 */
export function summaryOf(item, explanation) {
  const tasks = explanation.tasks.map((task) =>
    h(
      "li",
      { "data-key": task.task_id },
      h(
        "div",
        { class: "grow" },
        h(
          "a",
          {
            class: "id",
            href: linkTo({ task: task.task_id }),
            "aria-current": task.task_id === place().task && "true",
          },
          task.task_id,
        ),
        h("p", { class: "remark" }, prose(capitalize(task.reason))),
      ),
      badge(stateOfTask(task), capitalize(task.state)),
    ),
  );
  const attempts = explanation.attempts.toReversed().map((attempt) => attemptRow(explanation, attempt));
  const dependants = [...project.items.values()].filter((other) => other.depends_on.includes(place().item ?? ""));
  return [
    tasks.length > 1 && section("Tasks", tasks),
    section("Attempts", attempts) || empty("No agent has tried it yet."),
    section("Depends on", relatives(item.depends_on)),
    section("Needed by", relatives(dependants.map(({ id }) => id))),
  ];
}

/**
 * Newest first.
 * @param {Explanation} explanation
 */
export function checksOf(explanation) {
  /**
   * @param {string} name
   * @param {boolean} passed
   * @param {string} summary
   * @param {string} output
   */
  const row = (name, passed, summary, output) =>
    h(
      "li",
      { class: "stack", "data-key": name },
      h("div", { class: "spread" }, h("b", {}, name), passed ? badge("closed", "Passed") : badge("failed", "Failed")),
      summary && h("p", {}, prose(capitalize(summary))),
      output && h("pre", { tabindex: 0 }, plain(output)),
    );
  const rows = explanation.attempts.toReversed().flatMap((attempt) => {
    const name = nameOf(explanation, attempt.task_id, attempt.number);
    const landing = landingOf(explanation, attempt);
    // A change that the branch itself keeps from passing has its failure on its task.
    const held =
      landing?.state === "blocked" &&
      landing.obstacle === "broken_branch" &&
      explanation.tasks.find((task) => task.task_id === attempt.task_id);
    const refusal = landing?.failure ?? (held ? held.failure : null);
    const own = attempt.failure?.kind === "check" ? attempt.failure : null;
    return [
      refusal && row(`${name}: the merge queue`, false, refusal.summary, refusal.detail),
      landing?.state === "landed" &&
        row(
          `${name}: the merge queue`,
          true,
          `landed as \`${abbreviate(landing.candidate)}\`. What any \`run.verify\` commands printed is in the log.`,
          "",
        ),
      (own || attempt.check_output) &&
        row(`${name}: the task's own checks`, !own, own?.summary ?? "", own?.detail || attempt.check_output),
    ];
  });
  return [
    rows.some(Boolean)
      ? h("ul", { class: "list" }, rows)
      : empty("No check has a result yet. One that is running prints to the log."),
  ];
}
