// What an item asks for and what has happened to it: its tasks, its attempts, and people's words.
import { dependantsOf } from "./dependencies.js";
import { h, prose } from "./dom.js";
import { capitalize, clock, cost, dotted, duration, number, plain } from "./format.js";
import { linkTo, now, place, project } from "./model.js";
import { badge, empty, itemLink, stateBadge } from "./parts.js";
import { stateOfTask } from "./tasks.js";
import { sentence } from "./words.js";
/** @import { Child } from "./dom.js" */
/** @import { Attempt, Description, Explanation, Item, Landing, Remark, State } from "./types.js" */

const MOST_RELATIVES = 20;
const NO_FAULT = ["interrupted", "rate_limit", "budget"];
const REMARKS = { guidance: "Guidance", rejection: "Rejected", revert: "Reverted" };

/** @type {Record<string, [State, string] | undefined>} */
const LANDINGS = {
  queued: ["merging", "In the merge queue"],
  moving: ["merging", "Landing"],
  publishing: ["merging", "Opening a pull request"],
  proposed: ["merging", "In a pull request"],
  blocked: ["blocked", "Held up"],
  landed: ["closed", "Landed"],
  sent_back: ["failed", "Sent back"],
  withdrawn: ["cancelled", "Withdrawn"],
};

/** @type {Record<string, [State, string] | undefined>} */
const ENDINGS = {
  question: ["blocked", "Asked a question"],
  gave_up: ["failed", "Gave up"],
  approve: ["closed", "Approves"],
  revise: ["failed", "Asks for changes"],
};

/**
 * @param {string} title
 * @param {Child[]} entries
 */
function section(title, entries) {
  const attributes = { "aria-label": title, "data-key": title };
  return entries.some(Boolean) && h("section", attributes, h("h3", {}, title), h("ul", { class: "list" }, entries));
}

/**
 * Those that are not reviews.
 * @param {Explanation} explanation
 */
export const workAttempts = ({ attempts }) => attempts.filter((attempt) => !attempt.reviewed_commit);

/**
 * @param {Explanation} explanation
 * @param {Attempt} attempt
 */
export function landingOf({ landings }, attempt) {
  return landings.findLast((landing) => landing.task_id === attempt.task_id && landing.attempt === attempt.number);
}

/**
 * @param {Explanation} explanation
 * @param {Attempt} attempt
 */
export function nameOf({ attempts, tasks }, { task_id, number, reviewed_commit }) {
  const several = tasks.length > 1 || attempts.some((other) => other.task_id !== task_id);
  const name = `${reviewed_commit ? "review of " : ""}attempt ${number}`;
  return several ? `${task_id}, ${name}` : capitalize(name);
}

/**
 * @param {Attempt} review
 * @returns {[State, string]}
 */
export function verdictOnReview({ ended_at, failure, ending = "" }) {
  if (ended_at === null) return ["running", "Reviewing"];
  return (!failure && ["approve", "revise"].includes(ending) && ENDINGS[ending]) || ["cancelled", "No verdict"];
}

/**
 * @param {Attempt} attempt
 * @param {Landing | undefined} landing
 * @returns {[State, string]}
 */
function verdictOn(attempt, landing) {
  const { ended_at, failure, ending = "" } = attempt;
  if (attempt.reviewed_commit) return verdictOnReview(attempt);
  if (ended_at === null) return ["running", "Running"];
  if (failure) return NO_FAULT.includes(failure.kind) ? ["cancelled", "Stopped"] : ["failed", "Failed"];
  return LANDINGS[landing?.state ?? ""] ?? ENDINGS[ending] ?? ["queued", "Finished"];
}

/**
 * @param {Explanation} explanation
 * @param {Attempt} attempt
 */
function attemptRow(explanation, attempt) {
  const landing = attempt.reviewed_commit ? undefined : landingOf(explanation, attempt);
  const failure = attempt.failure ?? landing?.failure;
  const took = duration((attempt.ended_at ?? now()) - attempt.started_at);
  return h(
    "li",
    { class: "stack", "data-key": `${attempt.task_id} ${attempt.number} ${attempt.started_at}` },
    h(
      "div",
      { class: "spread" },
      h("span", {}, h("b", {}, nameOf(explanation, attempt)), " ", badge(...verdictOn(attempt, landing))),
      h("span", { class: "figures" }, dotted(attempt.agent, clock(attempt.started_at), took, cost(attempt.usage))),
    ),
    failure && h("p", {}, sentence(failure.summary)),
    failure?.detail && h("details", {}, h("summary", {}, "Details"), h("pre", {}, plain(failure.detail))),
    attempt.answer && h("blockquote", {}, attempt.answer),
  );
}

/** @param {Remark} remark */
function remarkRow({ kind, time, subject, text }) {
  return h(
    "li",
    { class: "stack" },
    h("div", { class: "spread" }, h("b", {}, REMARKS[kind]), h("span", { class: "figures" }, clock(time))),
    subject && h("p", { class: "remark" }, subject),
    text && h("blockquote", {}, text),
  );
}

/**
 * Markdown stays as it was written, but for headings and code. Its first heading may repeat the title.
 * @param {Item} item
 * @param {Description} description
 */
function textOf(item, { body, path }) {
  const parts = body.split(/(^```[^]*?^```$|^#{1,6} .*$)/m).flatMap((part) => {
    const heading = /^#+ (.*)$/.exec(part)?.[1].trim();
    if (heading) return [item.title, `${item.id} ${item.title}`].includes(heading) ? [] : h("h4", {}, prose(heading));
    if (part.startsWith("```")) return h("pre", {}, part.replace(/^```.*\n|\n```$/g, ""));
    return part.trim() ? h("p", {}, prose(part.replace(/^\n+|\s+$/g, "").replace(/^( *)[-*] /gm, "$1• "))) : [];
  });
  return h("li", { class: "stack text", tabindex: 0 }, parts, h("p", { class: "remark" }, path));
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

/** @param {Explanation} explanation */
function taskRows({ tasks }) {
  return tasks.map((task) => {
    const current = task.task_id === place().task && "true";
    const link = h("a", { class: "id", href: linkTo({ task: task.task_id }), "aria-current": current }, task.task_id);
    return h(
      "li",
      { "data-key": task.task_id },
      h("div", { class: "grow" }, link, h("p", { class: "remark" }, sentence(task.reason))),
      badge(stateOfTask(task), capitalize(task.state)),
    );
  });
}

/**
 * @param {Item} item
 * @param {Explanation} explanation
 * @param {Description | undefined} description A task graph has none.
 */
export function summaryOf(item, explanation, description) {
  const attempts = explanation.attempts.toReversed().map((attempt) => attemptRow(explanation, attempt));
  return [
    description && section("What it asks for", [textOf(item, description)]),
    description && section("What people said", description.remarks.toReversed().map(remarkRow)),
    explanation.tasks.length > 1 && section("Tasks", taskRows(explanation)),
    section("Attempts", attempts) || empty("No agent has tried it yet."),
    section("Depends on", relatives(item.depends_on)),
    section("Needed by", relatives(dependantsOf(item.id))),
  ];
}
