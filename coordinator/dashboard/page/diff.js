// A patch, file by file.
import { h, prose } from "./dom.js";
import { empty } from "./parts.js";
/** @import { Diff } from "./types.js" */

const MOST_LINES = 4000;
/** @type {Record<string, string | undefined>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** @param {string} patch Of one file, from the words after `diff --git`. */
function fileOf(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const head = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const body = lines.slice(head.length);
  const named = head
    .map((line) => /^(?:\+\+\+ "?b\/|--- "?a\/|rename to "?)(.*?)"?\t?$/.exec(line)?.[1])
    .findLast(Boolean);
  // An empty or binary file is named only in the first line, twice.
  const name = named ?? /^"?a\/(.*)"? "?b\/\1"?$/.exec(lines[0])?.[1] ?? lines[0];
  const facts = head.slice(1).filter((line) => !/^(index |--- |\+\+\+ |new file mode 100644)/.test(line));
  let at = 0;
  const rows = body.map((line) => {
    const kind = KINDS[line[0]];
    if (line.startsWith("@@")) at = Number(/ \+(\d+)/.exec(line)?.[1]) - 1;
    const counted = kind !== "removed" && kind !== "hunk";
    if (counted) at += 1;
    return h("div", { class: kind, "data-line": counted ? at : "" }, line);
  });
  const countOf = (/** @type {string} */ sign) => body.filter((line) => line[0] === sign).length;
  return h(
    "details",
    { class: "file", open: true },
    h(
      "summary",
      {},
      h("bdi", {}, name),
      " ",
      h("span", { class: "plus" }, `+${countOf("+")}`),
      " ",
      h("span", { class: "minus" }, `−${countOf("-")}`),
    ),
    h(
      "pre",
      { tabindex: 0 },
      h(
        "div",
        { class: "lines" },
        facts.map((fact) => h("div", { class: "hunk", "data-line": "" }, fact)),
        rows,
      ),
    ),
  );
}

/**
 * @param {string} id
 * @param {Diff} diff
 */
export function diffOf(id, diff) {
  if (!diff.patch) return [empty(diff.outcome.summary)];
  const lines = diff.patch.split("\n");
  const cut = diff.truncated || lines.length > MOST_LINES;
  const files = lines
    .slice(0, MOST_LINES)
    .join("\n")
    .split(/(?:^|\n)diff --git /)
    .slice(1);
  return [
    cut &&
      h("p", { class: "warning" }, prose(`This is only the start of the change. \`platy diff ${id}\` prints it all.`)),
    ...files.map(fileOf),
  ];
}
