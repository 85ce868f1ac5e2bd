// Adding items and editing them.
import { button, notify, steer } from "./actions.js";
import { call, explain } from "./api.js";
import { h } from "./dom.js";
import { labelled, linesOf, openForm } from "./form.js";
import { project } from "./model.js";
/** @import { Description, Item } from "./types.js" */

const PRIORITIES = ["P0", "P1", "P2", "P3", "P4"];

function askForItem() {
  const title = h("input", { required: true });
  const goal = h("textarea", { rows: 4 });
  const acceptance = h("textarea", { rows: 3 });
  const dependencies = h("input");
  const surfaces = h("textarea", { rows: 2 });
  const checks = h("textarea", { rows: 1 });
  const priority = h(
    "select",
    {},
    h("option", { value: "" }, "The usual"),
    PRIORITIES.map((name) => h("option", {}, name)),
  );
  openForm({
    title: "Add an item",
    fields: [
      labelled("Title", title),
      labelled("Goal", goal, "What the agent is to do, and why"),
      labelled("Acceptance", acceptance, "One criterion on each line"),
      h(
        "div",
        { class: "pair" },
        labelled("Depends on", dependencies, "Ids of items"),
        labelled("Priority", priority, "P0 goes first"),
      ),
      labelled("May change", surfaces, "One file or folder on each line. With none, it may change any"),
      labelled("Its own checks", checks, "Commands that must pass, one on each line"),
    ],
    verb: "Add the item",
    async submit() {
      const item = {
        title: title.value,
        goal: goal.value,
        acceptance: linesOf(acceptance).map((line) => line.replace(/^[-*] +/, "")),
        area: "general",
        depends_on: dependencies.value.split(/[\s,]+/).filter(Boolean),
        owned_surfaces: linesOf(surfaces),
        verify: checks.value.trim() ? linesOf(checks) : undefined,
        priority: priority.value || undefined,
      };
      const [{ item_id }] = (await call("BacklogService.CreateBacklogItems", { items: [item] })).items;
      return { text: `Added ${item_id}. Its file is not committed.`, done: true };
    },
  });
}

export const addButton = () => project.maySteer && button("Add item…", "", askForItem);

/** @param {Item} item */
async function askForEdit(item) {
  /** @type {Description} */
  const { path, text, version } = await call("DashboardService.DescribeItem", { item_id: item.id });
  const file = h("textarea", { class: "source", rows: 22, required: true, spellcheck: "false" }, text);
  openForm({
    title: `Edit ${item.id}`,
    intro: item.task_state
      ? "If you change what it asks for, work that is done does not land as it is. Its agent goes on with the new text."
      : "",
    fields: [labelled("Text", file, `\`${path}\``)],
    verb: "Save",
    submit: () => steer("DashboardService.SaveItem", { item_id: item.id, text: file.value, version }),
  });
}

/** @param {Item} item */
export function editButton(item) {
  return button("Edit…", item.id, () =>
    askForEdit(item).catch((error) => notify({ text: explain(error), done: false })),
  );
}
