// At a glance: what landed, what needs a person, and what it cost.
import { addButton } from "./authoring.js";
import { openDependants } from "./dependencies.js";
import { h, update } from "./dom.js";
import { machines, mergeQueue, spend } from "./fleet.js";
import { abbreviate, clock, cost, count, dotted, duration, number, some, tokens, tokensIn } from "./format.js";
import { graphView } from "./graph.js";
import { importButton } from "./importing.js";
import {
  STATES,
  STATE_NAMES,
  countNeeds,
  itemsByState,
  jobs,
  linkTo,
  project,
  since,
  spansInPeriod,
  stalls,
  total,
} from "./model.js";
import { card, empty, itemLink, periodPicker, pullRequestLink, stateBadge, titleOf } from "./parts.js";
import { runBacklogButton } from "./running.js";
import { buttonsFor } from "./steering.js";
import { timelineView } from "./timeline.js";
import { sentence } from "./words.js";
/** @import { Child } from "./dom.js" */
/** @import { Item, Span, State, View } from "./types.js" */

// Few enough that what needs a person and what has landed share the first screen.
const MOST_ROWS = 5;

/**
 * @param {string} tone
 * @param {string} name
 * @param {string} value
 * @param {string} remark
 */
function tile(tone, name, value, remark) {
  return h(
    "div",
    { class: `card tile ${tone}`, role: "group", "aria-label": name },
    h("span", {}, name),
    h("b", {}, value),
    h("small", {}, remark),
  );
}

/**
 * @param {Record<State, Item[]>} groups
 * @param {Item[]} landed
 * @param {Span[]} spans
 */
function tiles(groups, landed, spans) {
  const { blocked, failed, running, merging, queued, closed } = groups;
  const asking = blocked.filter((item) => item.questions).length;
  const needs = countNeeds(groups);
  const { warnings } = project.summary;
  const usage = total([...spans, ...jobs()]);
  const attempts = spans.filter((span) => span.kind === "attempt").length;
  const any = (/** @type {number} */ size, /** @type {string} */ words) => size > 0 && `${number(size)} ${words}`;
  const kinds = [
    any(asking, "to answer"),
    any(failed.length, "failed"),
    any(needs - asking - failed.length - warnings.length, "held up"),
    any(warnings.length, "to repair"),
  ];
  return [
    tile(
      "closed",
      "Landed",
      number(landed.length),
      `${number(closed.length)} of ${count(project.items.size, "item")} done`,
    ),
    tile(
      needs > 0 ? "blocked urgent" : "waiting",
      "Needs you",
      number(needs),
      dotted(...kinds) || "Nothing waits for you",
    ),
    tile(
      "running",
      "In progress",
      number(running.length + merging.length),
      dotted(any(running.length, "running"), any(merging.length, "merging"), any(queued.length, "queued")) ||
        "No agent is at work",
    ),
    tile(
      "accent",
      "Cost",
      cost(usage) || "–",
      dotted(
        usage.cost_usd > 0 && tokensIn(usage) > 0 && tokens(tokensIn(usage)),
        !cost(usage) && "None reported",
        count(attempts, "attempt"),
      ),
    ),
  ];
}

/** @param {Record<State, Item[]>} groups */
function shares(groups) {
  const states = /** @type {State[]} */ (["closed", "merging", "running", "blocked", "failed"]);
  return [...new Set([...states, ...STATES])]
    .filter((state) => groups[state].length > 0)
    .map((state) => {
      const title = `${STATE_NAMES[state]}: ${number(groups[state].length)}`;
      return h("a", {
        class: state,
        style: `flex-grow:${groups[state].length}`,
        href: linkTo({ view: "items", state }),
        title,
        "aria-label": title,
        tabindex: -1,
      });
    });
}

/**
 * The first few, and a link to the rest.
 * @template Entry
 * @param {Entry[]} entries
 * @param {(entry: Entry) => Child} row
 * @param {string} state
 */
function rows(entries, row, state) {
  const more = entries.length - MOST_ROWS;
  const link = h("a", { href: linkTo({ view: "items", state }) }, `${number(more)} more`);
  return [...entries.slice(0, MOST_ROWS).map(row), more > 0 && h("li", { class: "more" }, link)];
}

/** @param {Item} item */
function needRow(item) {
  const question = item.questions?.[0];
  const tab = question?.scope === "review" ? "diff" : "";
  const verb = question?.scope === "answer" ? "Answer" : "Review";
  const attributes = {
    class: "button primary",
    href: linkTo({ item: item.id, tab }),
    "aria-label": `${verb} ${item.id}`,
  };
  const behind = openDependants(item).map(({ id }) => id);
  return h(
    "li",
    { "data-key": item.id },
    stateBadge(item),
    h(
      "div",
      { class: "grow" },
      itemLink(item.id),
      h("p", { class: "remark" }, question ? titleOf(item, question) : sentence(item.reason)),
      behind.length > 0 && h("p", { class: "remark one-line" }, `Holds up ${some(behind)}`),
    ),
    pullRequestLink(item.pull_request),
    question ? h("a", attributes, verb) : buttonsFor(item).find((button) => button.classList.contains("primary")),
  );
}

/** @param {Record<State, Item[]>} groups */
function needs(groups) {
  const { blocked, failed } = groups;
  const problems = [...stalls(groups), ...project.summary.warnings];
  const items = [...blocked.filter((item) => item.questions), ...failed, ...blocked.filter((item) => !item.questions)];
  return [
    ...problems.map((problem) => h("li", { class: "warning" }, h("p", {}, sentence(problem)))),
    ...rows(items, needRow, ""),
  ];
}

function working() {
  const attempts = jobs().filter((job) => job.kind !== "verification" && !project.items.get(job.item_id)?.questions);
  return rows(
    attempts,
    (job) =>
      h(
        "li",
        { "data-key": `${job.kind} ${job.task_id}` },
        h("div", { class: "grow" }, itemLink(job.item_id, "log"), h("p", { class: "remark one-line" }, job.activity)),
        h(
          "span",
          { class: "figures" },
          dotted(
            job.kind === "review" ? "review" : job.attempt > 1 && `attempt ${job.attempt}`,
            cost(job.usage),
            duration(job.elapsed_ms),
          ),
        ),
      ),
    "running",
  );
}

/** @param {Item[]} landed */
function landings(landed) {
  const spans = [...project.spans.values()];
  return rows(
    landed.toSorted((a, b) => (b.landed_at ?? 0) - (a.landed_at ?? 0)),
    (item) => {
      const own = spans.filter((span) => span.item_id === item.id);
      const attempts = own.filter((span) => span.kind === "attempt");
      return h(
        "li",
        { "data-key": item.id },
        h("div", { class: "grow" }, itemLink(item.id, "diff")),
        h(
          "span",
          { class: "figures" },
          dotted(
            attempts.length > 1 && count(attempts.length, "attempt"),
            cost(total(own)),
            clock(item.landed_at ?? 0),
          ),
        ),
        item.commit && h("code", { class: "wide-only" }, abbreviate(item.commit)),
      );
    },
    "closed",
  );
}

function headline() {
  const { runs } = project.summary;
  const active = runs.filter((run) => run.progress);
  if (project.items.size === 0) return "The backlog is empty.";
  if (runs.length === 0) return "No run has been started.";
  if (active.length === 0) return `Idle. The last run ended ${clock(runs[0].started_at + runs[0].elapsed_ms)}.`;
  const awaited = active[0].progress?.waiting_for;
  if (active.length > 1) return `${count(active.length, "run")} are going.`;
  return awaited
    ? `${active[0].id} waits for ${awaited}.`
    : `${active[0].id} ${active[0].state === "stopping" ? "is saving its work and stopping" : `has been running since ${clock(active[0].started_at)}`}.`;
}

/**
 * A card with a list, which says `whenEmpty` if there is nothing, or without that is hidden.
 * @param {string} title
 * @param {string} [whenEmpty]
 */
function listCard(title, whenEmpty) {
  const body = h("div");
  const element = card(title, body);
  /** @param {Child[]} entries */
  const show = (entries) => {
    const any = entries.some(Boolean);
    element.hidden = !any && !whenEmpty;
    update(body, any ? h("ul", { class: "list" }, entries) : empty(whenEmpty));
  };
  return { element, show };
}

/** @returns {View} */
export function overviewView() {
  const picker = periodPicker();
  const status = h("p", { class: "headline" });
  const buttons = h("div", { class: "tools" });
  const figures = h("div", { class: "tiles" });
  const bar = h("div", { class: "shares" });
  const [graph, timeline] = [graphView(false), timelineView(false)];
  const cards = {
    needs: listCard("Needs you"),
    working: listCard("Working now"),
    landed: listCard("Landed", "Nothing has landed in this period."),
    spend: listCard("Runs and spend", "No run has been started."),
    queue: listCard("Merge queue", "Nothing waits to land."),
    machines: listCard("Machines", "No worker has joined. A run starts its own."),
  };
  const element = h(
    "div",
    { class: "overview" },
    h("div", { class: "lead" }, status, picker.element, buttons),
    figures,
    bar,
    h("div", { class: "column" }, cards.needs.element, cards.landed.element, graph.element, timeline.element),
    h(
      "div",
      { class: "column" },
      cards.spend.element,
      cards.working.element,
      cards.queue.element,
      cards.machines.element,
    ),
  );

  function draw() {
    const groups = itemsByState();
    const start = since();
    const landed = groups.closed.filter((item) => (item.landed_at ?? 0) >= start);
    picker.draw();
    update(status, sentence(headline()));
    update(buttons, addButton(), importButton(), runBacklogButton());
    update(figures, tiles(groups, landed, spansInPeriod()));
    update(bar, shares(groups));
    cards.needs.show(needs(groups));
    cards.working.show(working());
    cards.landed.show(landings(landed));
    cards.spend.show(spend());
    cards.queue.show(mergeQueue());
    cards.machines.show(machines());
    graph.draw();
    timeline.draw();
  }

  return { element, draw };
}
