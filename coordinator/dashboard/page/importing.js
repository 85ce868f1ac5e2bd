// Importing a backlog that another tool keeps.
import { button, notify } from "./actions.js";
import { call, explain } from "./api.js";
import { h, update } from "./dom.js";
import { labelled, openForm } from "./form.js";
import { count, number } from "./format.js";
import { project } from "./model.js";
import { sentence } from "./words.js";

const MOST_SKIPPED = 100;

/**
 * @typedef {object} Import
 * @property {string[]} created
 * @property {string[]} updated
 * @property {{source: string, reason: string}[]} skipped
 * @property {string[]} [warnings]
 * @property {{path: string, format: string}[]} [found]
 */

/**
 * @param {object} request
 * @returns {Promise<Import>}
 */
const importBacklog = (request) => call("ImportService.ImportBacklog", request);

/** @param {Import} result */
function totalsOf({ created, updated, skipped }) {
  return `${count(created.length, "new item")}, ${number(updated.length)} updated, ${number(skipped.length)} left out.`;
}

/** @param {Import} result */
function previewOf(result) {
  const { skipped, warnings = [] } = result;
  const lines = skipped.slice(0, MOST_SKIPPED).map(({ source, reason }) => `${source}: ${reason}`);
  if (skipped.length > MOST_SKIPPED) lines.push(`and ${number(skipped.length - MOST_SKIPPED)} more`);
  return [
    h("p", {}, `This gives ${totalsOf(result)}`),
    ...warnings.map((warning) => h("p", { class: "warning" }, sentence(warning))),
    skipped.length > 0 && h("details", {}, h("summary", {}, "What is left out"), h("pre", {}, lines.join("\n"))),
  ];
}

async function askForImport() {
  const { found = [] } = await importBacklog({});
  const path = h("input", { required: true, value: found[0]?.path });
  const preview = h("div", { class: "preview", role: "status" });
  const look = async () => {
    const asked = path.value.trim();
    update(preview);
    if (!asked) return;
    const parts = await importBacklog({ path: asked, dry_run: true }).then(previewOf, (error) => [
      h("p", { class: "problem" }, sentence(explain(error))),
    ]);
    if (path.value.trim() === asked) update(preview, parts);
  };
  path.oninput = () => update(preview);
  path.onchange = look;
  const choices = found.map((source) => {
    const onclick = () => {
      path.value = source.path;
      look();
    };
    return h("button", { type: "button", onclick }, `${source.path} (${source.format})`);
  });
  openForm({
    title: "Import a backlog",
    intro: "Its open work becomes items. The source is not changed, and importing it again makes no copies.",
    fields: [
      labelled("File or folder", path, "In the project"),
      choices.length > 1 && h("div", { class: "facts" }, choices),
      preview,
    ],
    verb: "Import the items",
    async submit() {
      update(preview);
      const result = await importBacklog({ path: path.value.trim() });
      return { text: [`Imported ${totalsOf(result)}`, ...(result.warnings ?? [])].join(" "), done: !result.warnings };
    },
  });
  await look();
}

export function importButton() {
  const ask = () => askForImport().catch((error) => notify({ text: explain(error), done: false }));
  return project.maySteer && button("Import…", "", ask);
}
