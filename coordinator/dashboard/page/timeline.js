// What each worker did when, and what the merge queue made of it.
import { h, update } from "./dom.js";
import { clock, cost, dotted, duration } from "./format.js";
import { now, project, spansInPeriod } from "./model.js";
import { card, empty, openLink, periodPicker } from "./parts.js";
import { Surface } from "./surface.js";
import { timeScale } from "./time_scale.js";
/** @import { Box } from "./surface.js" */
/** @import { Span, View } from "./types.js" */

const PADDING = 16;
const AXIS_HEIGHT = 26;
const LANE_TITLE_HEIGHT = 26;
const ROW = { pitch: 24, bar: 20 };
const LEAST_BAR_WIDTH = 3;
const LETTER_WIDTH = 7;
const LABEL_WIDTH = 70;
const MOST_ZOOM = 200;

/** The tone and the words of a span, by its kind and its end. */
const LOOKS = {
  attempt: {
    live: ["running", "Working"],
    passed: ["worked", "Finished"],
    failed: ["failed", "Failed"],
    stopped: ["cancelled", "Stopped"],
  },
  review: {
    live: ["running", "Reviewing"],
    passed: ["closed", "Approves"],
    failed: ["failed", "Asks for changes"],
    stopped: ["cancelled", "No verdict"],
  },
  verification: {
    live: ["merging", "Verifying"],
    passed: ["closed", "Passed"],
    failed: ["failed", "Failed"],
    stopped: ["cancelled", "Stopped"],
  },
};

/** @param {Span} span */
const lookOf = (span) => LOOKS[span.kind][span.end ?? "live"];

/** @param {Span} span */
function describe(span) {
  return dotted(
    `${span.item_id} ${project.items.get(span.item_id)?.title ?? ""}`,
    span.kind === "verification"
      ? span.kind
      : `${span.kind === "review" ? "review of " : ""}attempt ${span.attempt} on ${span.worker}`,
    lookOf(span)[1],
    `${clock(span.started_at, true)}, ${duration((span.ended_at ?? now()) - span.started_at)}`,
    cost(span.usage),
  );
}

/**
 * A lane for each worker, by name, and then the merge queue's.
 * @param {Span[]} spans
 * @returns {[string, Span[]][]}
 */
function lanesOf(spans) {
  /** @type {Map<string, Span[]>} */
  const workers = new Map();
  for (const span of spans) {
    if (span.kind === "verification") continue;
    if (!workers.has(span.worker)) workers.set(span.worker, []);
    workers.get(span.worker)?.push(span);
  }
  const lanes = [...workers].sort(([a], [b]) => a.localeCompare(b));
  const verifications = spans.filter((span) => span.kind === "verification");
  return verifications.length > 0 ? [...lanes, ["Merge queue", verifications]] : lanes;
}

/**
 * @param {boolean} whole It has the page to itself.
 * @returns {View}
 */
export function timelineView(whole) {
  let zoom = 1;
  /** @type {{ticks: {x: number}[], breaks: number[]}} */
  let lines = { ticks: [], breaks: [] };

  /** @type {Surface<Span>} */
  const surface = new Surface({
    name: "Timeline",
    kind: "bar",
    content: (box) => [
      [box.item, box.item.replace(/.*-/, "")].find((label) => (label.length + 1) * LETTER_WIDTH < box.w),
    ],
    describe,
    underlay({ context, sight, color }) {
      context.fillStyle = color("line");
      for (const { x } of lines.ticks) context.fillRect(Math.round(x), sight.y, 1, sight.h);
      context.fillStyle = color("edge");
      for (const x of lines.breaks) {
        for (let y = sight.y; y < sight.y + sight.h; y += 8) context.fillRect(Math.round(x), y, 2, 4);
      }
    },
    zoom(factor) {
      zoom = Math.max(1, Math.min(zoom * factor, MOST_ZOOM));
      draw();
    },
  });
  const picker = periodPicker();
  const keys = new Map(
    [...Object.values(LOOKS.attempt), ...Object.values(LOOKS.verification)].map(([tone, name]) => [tone, name]),
  );
  const legend = h(
    "div",
    { class: "legend" },
    [...keys].map(([tone, name]) => h("span", { class: `key ${tone}` }, name)),
  );
  const note = empty("No agent has worked in this period.");
  const tools = whole ? [picker.element, surface.zoomButtons()] : [openLink("timeline")];
  const element = card("Timeline", h("div", { class: "plot" }, note, surface.element, whole && legend), ...tools);

  function draw() {
    picker.draw();
    const spans = spansInPeriod().sort((a, b) => a.started_at - b.started_at);
    note.hidden = spans.length > 0;
    surface.element.hidden = spans.length === 0;
    if (spans.length === 0) return surface.show([], 0, 0);

    const present = now();
    const endOf = (/** @type {Span} */ span) => Math.max(span.ended_at ?? present, span.started_at);
    const width = surface.element.clientWidth * zoom;
    const scale = timeScale(
      spans.map((span) => ({ start: span.started_at, end: endOf(span) })),
      PADDING,
      width - 2 * PADDING,
    );
    /** @type {Box<Span>[]} */
    const boxes = [];
    const titles = [];
    let top = AXIS_HEIGHT;
    for (const [name, members] of lanesOf(spans)) {
      titles.push(h("div", { class: "lane", style: `top:${top}px` }, h("bdi", {}, name)));
      top += LANE_TITLE_HEIGHT;
      /** When each row is free again. @type {number[]} */
      const rows = [];
      for (const span of members) {
        const free = rows.findIndex((end) => end <= span.started_at);
        const row = free < 0 ? rows.length : free;
        rows[row] = endOf(span);
        const x = scale.at(span.started_at);
        const w = Math.max(scale.at(endOf(span)) - x - 1, LEAST_BAR_WIDTH);
        boxes.push({
          key: span.id,
          item: span.item_id,
          tone: lookOf(span)[0],
          subject: span,
          x,
          y: top + row * ROW.pitch,
          w,
          h: ROW.bar,
        });
      }
      top += rows.length * ROW.pitch;
    }
    lines = scale;
    const ticks = scale.ticks
      .filter(({ x }) => x < width - LABEL_WIDTH)
      .map(({ time, x }) => h("span", { style: `left:${x}px` }, clock(time, scale.showsSeconds)));
    update(surface.labels, h("div", { class: "axis" }, ticks), titles);
    surface.show(boxes, width, top + PADDING - (ROW.pitch - ROW.bar));
  }

  return { element, draw };
}
