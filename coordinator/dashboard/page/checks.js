// What the checks made of an item's attempts.
import { h } from "./dom.js";
import { abbreviate, plain } from "./format.js";
import { badge, empty } from "./parts.js";
import { landingOf, nameOf, workAttempts } from "./story.js";
import { sentence } from "./words.js";
/** @import { Explanation, Landing } from "./types.js" */

const AFTER_PASSING = ["moving", "landed", "publishing", "proposed"];

/**
 * @param {Explanation} explanation
 * @param {Landing} landing
 */
function hasPassed({ attempts }, { state, obstacle, failure, task_id, attempt }) {
  const reviewed = attempts.some((one) => one.reviewed_commit && one.task_id === task_id && one.number === attempt);
  if (failure) return failure.kind === "revise";
  // An obstacle stays on record when its landing is withdrawn.
  return AFTER_PASSING.includes(state) || obstacle === "review" || obstacle === "checkout" || reviewed;
}

/**
 * What the last verification of the commit printed. A log has a heading before each job and after it.
 * @param {string} log
 * @param {string} commit
 */
function outputOf(log, commit) {
  const start = commit ? log.lastIndexOf(`=== verifying ${abbreviate(commit)}`) : -1;
  if (start < 0) return "";
  const rest = log.slice(log.indexOf("\n", start) + 1);
  const end = rest.search(/^=== done$/m);
  return end < 0 ? "" : rest.slice(0, end);
}

/**
 * @param {string} name
 * @param {boolean | null} passed Null if nothing was checked.
 * @param {string} summary
 * @param {string} output
 */
function row(name, passed, summary, output) {
  const verdict = passed ? badge("closed", "Passed") : badge("failed", "Failed");
  return h(
    "li",
    { class: "stack", "data-key": name },
    h("div", { class: "spread" }, h("b", {}, name), passed === null ? badge("waiting", "Not checked") : verdict),
    summary && h("p", {}, sentence(summary)),
    output && h("pre", { tabindex: 0 }, plain(output)),
  );
}

/**
 * @param {Explanation} explanation
 * @param {Landing} landing
 * @param {string} name
 * @param {string | undefined} log
 */
function queueRows(explanation, landing, name, log) {
  const { state, obstacle, task_id, candidate, altered_failure } = landing;
  if (!hasPassed(explanation, landing)) {
    // A change that the branch itself keeps from passing has its failure on its task.
    const held = state === "blocked" && obstacle === "broken_branch";
    const failure = held ? explanation.tasks.find((task) => task.task_id === task_id)?.failure : landing.failure;
    return [failure && row(`${name}: the merge queue`, false, failure.summary, failure.detail)];
  }
  if (landing.unverified) return [row(`${name}: the merge queue`, null, "Its run had no `run.verify`.", "")];
  const output = outputOf(log ?? "", candidate);
  const facts = [
    state === "landed" && `Landed as \`${abbreviate(candidate)}\`.`,
    log !== undefined && !output && "Its log has no output of `run.verify`. A batch's is in the log of its last item.",
  ];
  return [
    row(`${name}: the merge queue`, true, facts.filter(Boolean).join(" "), output),
    altered_failure &&
      row(`${name}: with the branch's protected files`, false, altered_failure.summary, altered_failure.detail),
  ];
}

/**
 * Newest first.
 * @param {Explanation} explanation
 * @param {string | undefined} log Its end, once that has been read.
 */
export function checksOf(explanation, log) {
  const rows = workAttempts(explanation)
    .toReversed()
    .flatMap((attempt) => {
      const name = nameOf(explanation, attempt);
      const landing = landingOf(explanation, attempt);
      const own = attempt.failure?.kind === "check" ? attempt.failure : null;
      return [
        ...(landing ? queueRows(explanation, landing, name, log) : []),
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
