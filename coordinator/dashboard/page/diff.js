// A patch, file by file. Every file is listed and counted; lines are drawn as they are asked for.
import { h, prose } from "./dom.js";
import { count, number } from "./format.js";
import { badge, empty } from "./parts.js";
/** @import { Diff } from "./types.js" */

/** The most that GetDiff gives. */
export const MOST_DIFF_BYTES = 32_000_000;
/** At first, of one file and of all; and each time that more are asked for. */
const LINES = { file: 400, all: 4000, more: 5000 };
/** @type {Record<string, string | undefined>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };
/** @type {Record<string, string | undefined>} */
const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** @typedef {{name: string, facts: string[], body: string[], added: number, removed: number}} File */

/**
 * Git writes an unusual name as C would, with its bytes in octal.
 * @param {string} name
 */
function unquote(name) {
  return name.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, /** @type {string | undefined} */ octal, letter) => {
    if (!octal) return ESCAPES[letter] ?? letter;
    const bytes = octal.split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(bytes, (digits) => parseInt(digits, 8)));
  });
}

/**
 * @param {string} patch Of one file, from the words after `diff --git`.
 * @returns {File}
 */
function parse(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const head = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const body = lines.slice(head.length);
  const named = head
    .map((line) => /^(?:\+\+\+ "?b\/|--- "?a\/|rename to "?)(.*?)"?\t?$/.exec(line)?.[1])
    .findLast(Boolean);
  // An empty or binary file is named only in the first line, twice.
  const name = unquote(named ?? /^"?a\/(.*)"? "?b\/\1"?$/.exec(lines[0])?.[1] ?? lines[0]);
  const facts = head.slice(1).filter((line) => !/^(index |--- |\+\+\+ |new file mode 100644)/.test(line));
  const countOf = (/** @type {string} */ sign) => body.filter((line) => line[0] === sign).length;
  return { name, facts, body, added: countOf("+"), removed: countOf("-") };
}

/** @param {{added: number, removed: number}} counts */
const countsOf = ({ added, removed }) => [
  h("span", { class: "plus" }, `+${number(added)}`),
  " ",
  h("span", { class: "minus" }, `−${number(removed)}`),
];

/**
 * @param {File} file
 * @param {number} first How many lines to draw at once.
 * @param {boolean} isProtected
 * @param {boolean} isCut
 */
function elementOf(file, first, isProtected, isCut) {
  const lines = h(
    "div",
    { class: "lines" },
    file.facts.map((fact) => h("div", { class: "hunk", "data-line": "" }, fact)),
  );
  const more = h("button", { class: "more", onclick: () => draw(LINES.more) });
  let [drawn, at] = [0, 0];
  /** @param {number} size */
  function draw(size) {
    for (const line of file.body.slice(drawn, (drawn += size))) {
      const kind = KINDS[line[0]];
      if (line.startsWith("@@")) at = Number(/ \+(\d+)/.exec(line)?.[1]) - 1;
      const counted = kind !== "removed" && kind !== "hunk";
      if (counted) at += 1;
      lines.append(h("div", { class: kind, "data-line": counted ? at : "" }, line));
    }
    more.hidden = drawn >= file.body.length;
    more.textContent = `Show ${count(Math.min(file.body.length - drawn, LINES.more), "more line")}`;
  }
  draw(first);
  const summary = h("summary", {}, h("bdi", {}, file.name), " ", isCut && "at least ", countsOf(file), " ");
  if (isProtected) summary.append(badge("blocked", "Protected"));
  return h("details", { class: "file", open: true }, summary, h("pre", { tabindex: 0 }, lines), more);
}

/**
 * @param {string} id
 * @param {Diff} diff
 * @param {string[]} protectedFiles
 */
export function diffOf(id, diff, protectedFiles) {
  if (!diff.patch) return [empty(diff.outcome.summary)];
  const files = diff.patch
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map(parse);
  // The list of names has its own limit, so `truncated` alone does not say that the patch is cut.
  const isCut = diff.truncated && new Blob([diff.patch]).size >= MOST_DIFF_BYTES;
  const named = new Set(files.map(({ name }) => name));
  const unread = isCut ? diff.files.filter((name) => !named.has(name)) : [];
  const sum = (/** @type {"added" | "removed"} */ kind) => files.reduce((sum, file) => sum + file[kind], 0);
  let left = LINES.all;
  const elements = files.map((file) => {
    const first = Math.min(file.body.length, LINES.file, left);
    left -= first;
    return elementOf(file, first, protectedFiles.includes(file.name), isCut && file === files.at(-1));
  });
  return [
    isCut
      ? h(
          "p",
          { class: "warning" },
          prose(`This is only the first 32 MB of the change. \`platy why ${id}\` names its commit.`),
        )
      : h(
          "p",
          { class: "totals" },
          `${count(files.length, "file")} `,
          countsOf({ added: sum("added"), removed: sum("removed") }),
        ),
    ...elements,
    ...unread.map((name) => h("p", { class: "file unread" }, h("bdi", {}, name), " was not read")),
  ];
}
