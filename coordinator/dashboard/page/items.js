// Every item, to search through.
import { addButton } from "./authoring.js";
import { heldUpBy } from "./dependencies.js";
import { h, update } from "./dom.js";
import { clock, count, number, some } from "./format.js";
import { STATES, STATE_NAMES, changed, findItem, go, itemsByState, linkTo, place, project, stateOf } from "./model.js";
import { card, describeItem, empty, stateBadge, titleOf } from "./parts.js";
import { Surface } from "./surface.js";
import { sentence } from "./words.js";
/** @import { Item, View } from "./types.js" */

const ROW_HEIGHT = 42;

/** @param {Item} item */
function remarkOn(item) {
  if (item.questions) return titleOf(item, item.questions[0]);
  if (item.landed_at) return `landed ${clock(item.landed_at)}`;
  if (item.reason || item.state === "closed") return item.reason;
  const causes = heldUpBy(item).map(({ id }) => id);
  if (causes.length > 0) return `held up by ${some(causes)}`;
  const open = item.depends_on.filter((id) => project.items.get(id)?.state !== "closed");
  return open.length > 0 ? `depends on ${some(open)}` : "";
}

/**
 * Without letter case and accents.
 * @param {string} text
 */
const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

/** @type {WeakMap<Item, string>} */
const foldedTexts = new WeakMap();

/** @param {Item} item */
function textOf(item) {
  const text = foldedTexts.get(item) ?? fold(`${item.id} ${item.title}`);
  foldedTexts.set(item, text);
  return text;
}

/** @returns {View & {search: HTMLElement}} */
export function itemsView() {
  /** @type {Surface<Item>} */
  const surface = new Surface({
    name: "Items",
    kind: "row",
    keepsSelection: true,
    content: ({ subject: item }) => [
      h("span", { class: "id" }, item.id),
      h("bdi", { class: "title" }, item.title),
      h("span", { class: "remark wide-only" }, sentence(remarkOn(item))),
      stateBadge(item),
    ],
    describe: describeItem,
  });
  const search = h("input", { type: "search", "aria-label": "Find an item", placeholder: "Find by id or title" });
  search.oninput = changed;
  search.onkeydown = (event) => {
    // Safari ends a composition before it sends the Enter that ended it, and marks that by its code.
    const composing = event.isComposing || event.keyCode === 229;
    if (composing || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
    event.preventDefault();
    surface.rewind();
    draw();
    const [first] = rowsOf(matches());
    if (event.key === "ArrowDown") surface.element.focus();
    else if (first) go({ item: first.id });
  };
  const filters = h("nav", { class: "filters", "aria-label": "States" });
  const tally = h("span", { class: "muted wide-only", role: "status" });
  const buttons = h("div", { class: "tools wide-only" });
  const note = empty("No item matches.");
  const element = card("Items", h("div", { class: "plot" }, filters, note, surface.element), tally, search, buttons);
  /** The search and the filter that the rows were last drawn for. */
  let listed = "";

  /** By state, those that have every word of the search. */
  function matches() {
    const words = fold(search.value).split(/\s+/).filter(Boolean);
    const found = (/** @type {Item} */ item) => words.every((word) => textOf(item).includes(word));
    const groups = itemsByState();
    return STATES.map((state) => ({ state, items: groups[state].filter(found) }));
  }

  /**
   * Those of the chosen state. The item whose id was typed comes first, whatever its state.
   * @param {{state: string, items: Item[]}[]} groups
   */
  function rowsOf(groups) {
    const chosen = place().state;
    const named = findItem(search.value.trim());
    const rows = groups.flatMap(({ state, items }) => (!chosen || state === chosen ? items : []));
    return named ? [named, ...rows.filter((item) => item !== named)] : rows;
  }

  function draw() {
    const chosen = place().state ?? "";
    if (listed !== `${chosen} ${search.value}`) surface.rewind();
    listed = `${chosen} ${search.value}`;
    const groups = matches();
    /**
     * @param {string} state
     * @param {string} name
     * @param {number} size
     */
    const filter = (state, name, size) =>
      (size > 0 || !state || state === chosen) &&
      h(
        "a",
        {
          class: state ? `key ${state}` : "",
          href: linkTo({ state }),
          "data-key": state,
          "aria-current": state === chosen && "true",
        },
        name,
        h("b", {}, number(size)),
      );
    update(
      filters,
      filter(
        "",
        "All",
        groups.reduce((sum, { items }) => sum + items.length, 0),
      ),
      groups.map(({ state, items }) => filter(state, STATE_NAMES[state], items.length)),
    );
    const shown = rowsOf(groups);
    update(buttons, addButton());
    update(tally, count(shown.length, "item"));
    note.hidden = shown.length > 0;
    const w = surface.element.clientWidth;
    const boxes = shown.map((subject, row) => ({
      key: subject.id,
      item: subject.id,
      tone: stateOf(subject),
      subject,
      x: 0,
      y: row * ROW_HEIGHT,
      w,
      h: ROW_HEIGHT,
    }));
    surface.show(boxes, w, shown.length * ROW_HEIGHT);
  }

  return { element, draw, search };
}
