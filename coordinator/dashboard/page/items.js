// Every item, to search through.
import { h, prose, update } from "./dom.js";
import { capitalize, clock, count, number } from "./format.js";
import { STATES, STATE_NAMES, changed, go, itemsByState, linkTo, place, project } from "./model.js";
import { card, describeItem, empty, stateBadge, titleOf } from "./parts.js";
import { Surface } from "./surface.js";
/** @import { Item, View } from "./types.js" */

const ROW_HEIGHT = 42;

/** @param {Item} item */
function remarkOn(item) {
  if (item.questions) return titleOf(item, item.questions[0]);
  if (item.landed_at) return `landed ${clock(item.landed_at)}`;
  if (item.reason || item.state === "closed") return item.reason;
  const open = item.depends_on.filter((id) => project.items.get(id)?.state !== "closed");
  return open.length > 0 ? `depends on ${open.slice(0, 5).join(", ")}` : "";
}

/** @returns {View & {search: HTMLElement}} */
export function itemsView() {
  /** @type {Surface<Item>} */
  const surface = new Surface({
    name: "Items",
    kind: "row",
    content: ({ subject: item }) => [
      h("span", { class: "id" }, item.id),
      h("bdi", { class: "title" }, item.title),
      h("span", { class: "remark wide-only" }, prose(capitalize(remarkOn(item)))),
      stateBadge(item),
    ],
    describe: describeItem,
  });
  const search = h("input", { type: "search", "aria-label": "Find an item", placeholder: "Find by id or title" });
  search.oninput = () => {
    surface.element.scrollTop = 0;
    changed();
  };
  search.onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    const [first] = matches().flatMap(({ items }) => items);
    if (event.key === "ArrowDown") surface.element.focus();
    else if (first) go({ item: first.id });
  };
  const filters = h("nav", { class: "filters", "aria-label": "States" });
  const tally = h("span", { class: "muted wide-only", role: "status" });
  const note = empty("No item matches.");
  const element = card("Items", h("div", { class: "plot" }, filters, note, surface.element), tally, search);

  /** By state, those that have every word of the search; of all states, or only the chosen one. */
  function matches(ofAllStates = false) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = (/** @type {Item} */ item) =>
      words.every((word) => `${item.id} ${item.title}`.toLowerCase().includes(word));
    const groups = itemsByState();
    const chosen = ofAllStates ? undefined : place().state;
    return STATES.filter((state) => !chosen || state === chosen).map((state) => ({
      state,
      items: groups[state].filter(found),
    }));
  }

  function draw() {
    const chosen = place().state ?? "";
    const groups = matches(true);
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
    const shown = groups.flatMap(({ state, items }) => (!chosen || state === chosen ? items : []));
    update(tally, count(shown.length, "item"));
    note.hidden = shown.length > 0;
    const w = surface.element.clientWidth;
    const boxes = shown.map((subject, row) => ({
      key: subject.id,
      item: subject.id,
      tone: subject.state,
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
