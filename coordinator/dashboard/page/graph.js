// The dependency graph, coloured by state.
import { h, update } from "./dom.js";
import { count, number } from "./format.js";
import { layOut } from "./layout.js";
import { STATES, STATE_NAMES, changed, itemsByState, nameOfState, project, since, stateOf } from "./model.js";
import { card, describeItem, empty, openLink } from "./parts.js";
import { Surface, overlap } from "./surface.js";
/** @import { Box, Painter } from "./surface.js" */
/** @import { Item, View } from "./types.js" */

const NODE = { w: 176, h: 46 };
const CELL = { w: 212, h: 56 };
const PADDING = 16;
const SCALES = { least: 0.02, legible: 0.55, comfortable: 0.78, roomy: 1.15, most: 1.5 };
const MOST_STRETCH = 1.3;
const MOST_CURVES = 1500;
// A graph of more opens on the part where something is going on.
const MOST_AT_A_GLANCE = 120;
const MOST_IN_FOCUS = 40;

/** The items that need a person, are at work or could start, with their direct neighbours. */
function aroundTheWork() {
  const { blocked, failed, running, merging, ready, queued, waiting, closed } = itemsByState();
  const busy = [running, merging, blocked, failed].flat();
  const focus = (busy.length > 0 ? busy : [ready, queued, waiting, closed.toReversed()].flat()).slice(0, MOST_IN_FOCUS);
  const ids = new Set(focus.map(({ id }) => id));
  const before = new Set(focus.flatMap((item) => item.depends_on));
  const near = [...project.items.values()].filter(
    (item) => !ids.has(item.id) && (before.has(item.id) || item.depends_on.some((id) => ids.has(id))),
  );
  for (const { id } of near.slice(0, MOST_AT_A_GLANCE - ids.size)) ids.add(id);
  return [...project.items.values()].filter(({ id }) => ids.has(id));
}

/** @param {number} start Those that landed before it are left out. */
const itemsSince = (start) =>
  [...project.items.values()].filter((item) => item.state !== "closed" || (item.landed_at ?? 0) >= start);

/** @type {Record<string, {name: string, items: () => Item[]}>} */
const SCOPES = {
  work: { name: "Around the work", items: aroundTheWork },
  open: { name: "Open items", items: () => itemsSince(Infinity) },
  recent: { name: "Open and just landed", items: () => itemsSince(since()) },
  all: { name: "All items", items: () => itemsSince(0) },
};

/**
 * An edge that skips columns runs between two rows. Behind a box it would look like that box's own.
 * @param {Box} from
 * @param {Box} to
 */
function courseOf(from, to) {
  const start = [from.x + from.w, from.y + from.h / 2];
  const end = [to.x, to.y + to.h / 2];
  const gap = { w: from.w * (CELL.w / NODE.w - 1), h: from.h * (CELL.h / NODE.h - 1) };
  if (end[0] - start[0] < 2 * gap.w) return [start, end];
  const y = to.y < from.y ? from.y - gap.h / 2 : from.y + from.h + gap.h / 2;
  return [start, [start[0] + gap.w, y], [end[0] - gap.w, y], end];
}

/**
 * @param {Painter} painter
 * @param {[Box, Box][]} edges
 * @param {string} color
 * @param {number} width
 */
function strokeEdges({ context }, edges, color, width) {
  const crowded = edges.length > MOST_CURVES;
  Object.assign(context, { strokeStyle: color, lineWidth: crowded ? 1 : width, globalAlpha: crowded ? 0.3 : 1 });
  for (const [from, to] of edges) {
    const [first, ...later] = courseOf(from, to);
    let [x, y] = first;
    context.beginPath();
    context.moveTo(x, y);
    for (const [nextX, nextY] of later) {
      if (crowded) context.lineTo(nextX, nextY);
      else context.bezierCurveTo((x + nextX) / 2, y, (x + nextX) / 2, nextY, nextX, nextY);
      [x, y] = [nextX, nextY];
    }
    context.stroke();
  }
  context.globalAlpha = 1;
}

/**
 * @param {boolean} whole It has the page to itself.
 * @returns {View}
 */
export function graphView(whole) {
  /** What the reader has chosen. @type {{scope?: string, scale?: number}} */
  const chosen = {};
  /** What the layout and the boxes were last made for. */
  const madeFor = { shape: "", items: /** @type {Item[]} */ ([]), geometry: "" };
  let layout = layOut([], 1);
  let scale = 1;
  let centred = false;
  /** @type {Box<Item>[]} */
  let boxes = [];
  /** @type {[Box, Box][]} */
  let edges = [];

  /** @type {Surface<Item>} */
  const surface = new Surface({
    name: "Dependency graph",
    kind: "node",
    content: ({ subject: item }) => [
      h(
        "span",
        { class: "line" },
        h("span", { class: "id" }, item.id),
        h("span", { class: "state" }, nameOfState(item)),
      ),
      h("bdi", { class: "title" }, item.title),
    ],
    describe: describeItem,
    underlay(painter) {
      // An edge that only passes through says nothing about what is in sight.
      const visible = edges.filter(([a, b]) => overlap(a, painter.sight) || overlap(b, painter.sight));
      strokeEdges(painter, visible, painter.color("edge"), scale < SCALES.legible ? 1 : 1.4);
      const own = visible.filter(([a, b]) => a === painter.pointed || b === painter.pointed);
      strokeEdges(painter, own, painter.color("accent"), 2);
    },
    zoom(factor) {
      const fitting = Math.min(fittingWidth(), room().h / plane().h);
      chosen.scale = Math.max(SCALES.least, Math.min(factor ? scale * factor : fitting, SCALES.most));
      draw();
    },
  });
  const scope = h(
    "select",
    { "aria-label": "Items to show" },
    Object.entries(SCOPES).map(([value, { name }]) => h("option", { value }, name)),
  );
  scope.onchange = () => {
    [chosen.scope, chosen.scale, centred] = [scope.value, undefined, false];
    changed();
  };
  const tally = h("span", { class: "figures wide-only" });
  const legend = h("div", { class: "legend" });
  const note = empty("No item is open, and none has landed in this period.");
  const tools = whole ? [scope, surface.zoomButtons()] : [openLink("graph")];
  const element = card(
    "Dependencies",
    h("div", { class: "plot" }, note, surface.element, whole && legend),
    tally,
    ...tools,
  );

  const room = () => ({ w: surface.element.clientWidth - 2 * PADDING, h: surface.element.clientHeight - 2 * PADDING });
  const plane = () => ({ w: (layout.columns - 1) * CELL.w + NODE.w, h: (layout.rows - 1) * CELL.h + NODE.h });
  const fittingWidth = () => Math.min(whole ? SCALES.roomy : 1, room().w / plane().w);

  function itemsToShow() {
    const items = SCOPES[chosen.scope ?? "recent"].items();
    const narrowed = !chosen.scope && items.length > MOST_AT_A_GLANCE;
    const shown = chosen.scope ?? (narrowed ? "work" : "recent");
    if (scope.value !== shown) scope.value = shown;
    return narrowed ? aroundTheWork() : items;
  }

  /**
   * A change of state moves nothing.
   * @param {Item[]} items
   */
  function arrange(items) {
    const columns = Math.floor((surface.element.offsetWidth - 2 * PADDING + CELL.w - NODE.w) / CELL.w);
    const shape = `${project.shape} ${columns} ${items.length}`;
    if (shape === madeFor.shape && items.every(({ id }, index) => id === madeFor.items[index].id)) return;
    layout = layOut(items, columns);
    Object.assign(madeFor, { shape, items, geometry: "" });
  }

  /** A small graph is widened, which shows more of its titles. Returns its width. */
  function placeBoxes() {
    scale = chosen.scale ?? Math.max(fittingWidth(), SCALES.comfortable);
    const across = scale * Math.max(1, Math.min(room().w / (plane().w * scale), MOST_STRETCH));
    const left = PADDING + (whole ? Math.max(0, room().w - plane().w * across) / 2 : 0);
    const top = PADDING + (whole ? Math.max(0, room().h - plane().h * scale) / 2 : 0);
    const geometry = `${scale} ${across} ${left} ${top}`;
    if (geometry !== madeFor.geometry) {
      madeFor.geometry = geometry;
      const [w, height] = [NODE.w * across, NODE.h * scale];
      boxes = layout.nodes.map(({ id, column, row }) => {
        const [x, y] = [left + column * CELL.w * across, top + row * CELL.h * scale];
        return { key: id, item: id, tone: "", subject: itemNamed(id), x, y, w, h: height };
      });
      const byNode = new Map(layout.nodes.map((node, index) => [node, boxes[index]]));
      edges = layout.nodes.flatMap((node) =>
        node.before.map((from) => /** @type {[Box, Box]} */ ([byNode.get(from), byNode.get(node)])),
      );
      surface.element.style.setProperty("--scale", String(scale));
    }
    return plane().w * across;
  }

  /** @param {string} id */
  const itemNamed = (id) => /** @type {Item} */ (project.items.get(id));

  function draw() {
    const items = itemsToShow();
    note.hidden = items.length > 0;
    surface.element.hidden = items.length === 0;
    update(
      tally,
      items.length < project.items.size && `${number(items.length)} of ${count(project.items.size, "item")}`,
    );
    arrange(items);
    const width = placeBoxes();
    const tones = new Set();
    for (const box of boxes) {
      box.subject = itemNamed(box.item);
      tones.add((box.tone = stateOf(box.subject)));
    }
    surface.show(boxes, width + 2 * PADDING, plane().h * scale + 2 * PADDING, scale >= SCALES.legible);

    const present = STATES.filter((state) => tones.has(state));
    update(
      legend,
      present.map((state) => h("span", { class: `key ${state}` }, STATE_NAMES[state])),
    );
    // It opens on what matters most.
    const foremost = centred ? undefined : boxes.find(({ tone }) => tone === present[0]);
    if (foremost) surface.centre(foremost);
    centred ||= Boolean(foremost);
  }

  return { element, draw };
}
