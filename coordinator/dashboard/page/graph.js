// The dependency graph, coloured by state.
import { h, update } from "./dom.js";
import { layOut } from "./layout.js";
import { STATES, STATE_NAMES, changed, linkTo, nameOfState, project, since, stateOf } from "./model.js";
import { card, empty } from "./parts.js";
import { Surface, overlap } from "./surface.js";
/** @import { Box, Painter } from "./surface.js" */
/** @import { Item, View } from "./types.js" */

const NODE = { w: 176, h: 46 };
const CELL = { w: 212, h: 56 };
const PADDING = 16;
const SCALES = { least: 0.02, legible: 0.55, comfortable: 0.78, most: 1.5 };
const MOST_CURVES = 1500;

/** @type {Record<string, {name: string, shows: (item: Item, start: number) => boolean}>} */
const SCOPES = {
  recent: { name: "Open and just landed", shows: (item, start) => item.state !== "closed" || (item.landed_at ?? 0) >= start },
  open: { name: "Open items", shows: (item) => item.state !== "closed" },
  all: { name: "All items", shows: () => true },
};

/** @param {Box} box */
const itemOf = (box) => /** @type {Item} */ (project.items.get(box.item));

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
    const [x1, y1, x2, y2] = [from.x + from.w, from.y + from.h / 2, to.x, to.y + to.h / 2];
    const bend = Math.min(Math.abs(x2 - x1) / 2, 60);
    context.beginPath();
    context.moveTo(x1, y1);
    if (crowded) context.lineTo(x2, y2);
    else context.bezierCurveTo(x1 + bend, y1, x2 - bend, y2, x2, y2);
    context.stroke();
  }
  context.globalAlpha = 1;
}

/**
 * @param {boolean} whole It has the page to itself.
 * @returns {View}
 */
export function graphView(whole) {
  let layout = layOut([], 1);
  let laidOutFor = "";
  /** Undefined until the reader zooms. @type {number | undefined} */
  let chosenScale;
  let scale = 1;
  let centred = false;
  /** @type {[Box, Box][]} */
  let edges = [];

  const surface = new Surface({
    name: "Dependency graph",
    kind: "node",
    content: (box) => [
      h("span", { class: "line" }, h("span", { class: "id" }, box.item), h("span", { class: "state" }, nameOfState(itemOf(box)))),
      h("bdi", { class: "title" }, itemOf(box).title),
    ],
    describe: (box) => `${box.item} ${itemOf(box).title}: ${nameOfState(itemOf(box))}`,
    underlay(painter) {
      const visible = edges.filter(([a, b]) => {
        const around = { x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), w: Math.abs(b.x - a.x) + a.w, h: Math.abs(b.y - a.y) + a.h };
        return overlap(around, painter.sight);
      });
      strokeEdges(painter, visible, painter.color("edge"), scale < SCALES.legible ? 1 : 1.4);
      const own = visible.filter(([a, b]) => a === painter.pointed || b === painter.pointed);
      strokeEdges(painter, own, painter.color("accent"), 2);
    },
    zoom(factor) {
      chosenScale = Math.max(SCALES.least, Math.min(factor ? scale * factor : fittingScale(true), SCALES.most));
      draw();
    },
  });
  const scope = h("select", { "aria-label": "Items to show", onchange: changed });
  update(
    scope,
    Object.entries(SCOPES).map(([value, { name }]) => h("option", { value }, name)),
  );
  const legend = h("div", { class: "legend" });
  const note = empty("No item is open, and none has landed in this period.");
  const tools = whole ? [scope, surface.zoomButtons()] : [h("a", { href: linkTo({ view: "graph", item: "", tab: "" }) }, "Open")];
  const element = card("Dependencies", h("div", { class: "plot" }, note, surface.element, whole && legend), ...tools);

  const planeWidth = () => layout.columns * CELL.w - (CELL.w - NODE.w);
  const planeHeight = () => layout.rows * CELL.h - (CELL.h - NODE.h);

  /** @param {boolean} bothWays */
  function fittingScale(bothWays) {
    const { clientWidth, clientHeight } = surface.element;
    return Math.min(1, (clientWidth - 2 * PADDING) / planeWidth(), bothWays ? (clientHeight - 2 * PADDING) / planeHeight() : 1);
  }

  function draw() {
    const start = since();
    const items = [...project.items.values()].filter((item) => SCOPES[scope.value].shows(item, start));
    note.hidden = items.length > 0;
    surface.element.hidden = items.length === 0;
    const fitting = Math.floor((surface.element.offsetWidth - 2 * PADDING + CELL.w - NODE.w) / CELL.w);
    const purpose = `${project.shape} ${fitting} ${items.map(({ id }) => id)}`;
    if (purpose !== laidOutFor) [layout, laidOutFor] = [layOut(items, fitting), purpose];
    scale = chosenScale ?? Math.max(fittingScale(false), SCALES.comfortable);

    /** @type {Map<object, Box>} */
    const boxes = new Map();
    for (const node of layout.nodes) {
      const [x, y] = [PADDING + node.column * CELL.w * scale, PADDING + node.row * CELL.h * scale];
      const tone = stateOf(/** @type {Item} */ (project.items.get(node.id)));
      boxes.set(node, { key: node.id, item: node.id, tone, x, y, w: NODE.w * scale, h: NODE.h * scale });
    }
    edges = layout.nodes.flatMap((node) => node.before.map((from) => /** @type {[Box, Box]} */ ([boxes.get(from), boxes.get(node)])));
    const all = [...boxes.values()];
    surface.element.style.setProperty("--scale", String(scale));
    surface.show(all, planeWidth() * scale + 2 * PADDING, planeHeight() * scale + 2 * PADDING, scale >= SCALES.legible);

    const tones = new Set(all.map(({ tone }) => tone));
    const present = STATES.filter((state) => tones.has(state));
    update(
      legend,
      present.map((state) => h("span", { class: `key ${state}` }, STATE_NAMES[state])),
    );
    // It opens on what matters most.
    const foremost = centred ? undefined : all.find(({ tone }) => tone === present[0]);
    if (foremost) surface.centre(foremost);
    centred ||= Boolean(foremost);
  }

  return { element, draw };
}
