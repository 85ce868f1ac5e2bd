// What speaks for and against an item's newest work: the reviewer's verdict, and altered tests.
import { h, prose } from "./dom.js";
import { plain } from "./format.js";
import { badge } from "./parts.js";
import { landingOf, verdictOnReview, workAttempts } from "./story.js";
import { sentence } from "./words.js";
/** @import { Attempt, Explanation, Landing } from "./types.js" */

/**
 * The last attempt of each task.
 * @param {Explanation} explanation
 */
function newest(explanation) {
  return [...new Map(workAttempts(explanation).map((attempt) => [attempt.task_id, attempt])).values()];
}

/** @param {Explanation} explanation */
export function protectedFilesOf(explanation) {
  return newest(explanation).flatMap((attempt) => landingOf(explanation, attempt)?.altered ?? []);
}

/** @param {Landing} landing */
function alteration({ task_id, altered = [], altered_failure }) {
  return h(
    "section",
    { class: "finding blocked", "aria-label": "Protected files", "data-key": `altered ${task_id}` },
    h("b", {}, "It passes only with its changes to protected files"),
    h(
      "p",
      { class: "facts" },
      altered.map((path) => h("code", {}, path)),
    ),
    altered_failure && h("p", {}, prose(`With the branch's versions of them, ${altered_failure.summary}.`)),
    altered_failure?.detail &&
      h("details", {}, h("summary", {}, "Output"), h("pre", {}, plain(altered_failure.detail))),
  );
}

/** @param {Attempt} review */
function verdict(review) {
  const [tone, word] = verdictOnReview(review);
  return h(
    "section",
    { class: `finding ${tone}`, "aria-label": "Review", "data-key": `review ${review.task_id}` },
    h("div", { class: "spread" }, h("b", {}, `The reviewer, ${review.agent}`), badge(tone, word)),
    review.failure && h("p", {}, sentence(review.failure.summary)),
    review.answer && h("blockquote", {}, review.answer),
  );
}

/** @param {Explanation} explanation */
export function judgementOf(explanation) {
  return newest(explanation).flatMap((attempt) => {
    const landing = landingOf(explanation, attempt);
    const review = explanation.attempts.findLast(
      (one) => one.reviewed_commit && one.task_id === attempt.task_id && one.number === attempt.number,
    );
    return [landing?.altered && alteration(landing), review && verdict(review)];
  });
}
