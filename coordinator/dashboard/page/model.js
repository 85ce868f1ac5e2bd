// What the page knows of the project, and where the reader is in it.
import { tokensIn } from "./format.js";
/** @import { Item, Span, State, Summary, Update, Usage } from "./types.js" */

const DAY_MS = 24 * 60 * 60 * 1000;

/** @type {Record<State, string>} */
export const STATE_NAMES = {
  blocked: "Needs you",
  failed: "Failed",
  running: "Running",
  merging: "Merging",
  queued: "Queued",
  ready: "Ready",
  waiting: "Waiting",
  parked: "Parked",
  cancelled: "Cancelled",
  closed: "Closed",
};
export const STATES = /** @type {State[]} */ (Object.keys(STATE_NAMES));

export const PERIODS = { day: "Last 24 hours", week: "Last 7 days", run: "Latest run" };

export const project = {
  /** @type {Map<string, Item>} In the order of their ids. */
  items: new Map(),
  /** @type {Map<string, Span>} */
  spans: new Map(),
  /** @type {Summary} */
  summary: {
    name: "",
    branch: "",
    starts_workers: false,
    runs: [],
    queue: [],
    queue_length: 0,
    workers: [],
    warnings: [],
    agents: [],
    default_agent: "",
    default_workers: 0,
  },
  /** Grows when an item comes or goes, or its dependencies change. */
  shape: 0,
  /** How far the coordinator's clock is ahead. */
  skew: 0,
  maySteer: false,
  /** @type {keyof PERIODS | undefined} Until the reader chooses one, it follows the work. */
  period: undefined,
};

/** Tells the page to draw itself again. */
export function changed() {
  dispatchEvent(new Event("platy-change"));
}

/**
 * @param {Update} update
 * @param {boolean} whole It is the first of its stream.
 */
export function apply(update, whole) {
  if (whole) project.items.clear();
  if (whole) project.spans.clear();
  const added = update.items.some(({ id }) => !project.items.has(id));
  let reshaped = whole || added || update.removed_items.length > 0;
  for (const item of update.items) {
    reshaped ||= String(project.items.get(item.id)?.depends_on) !== String(item.depends_on);
    project.items.set(item.id, item);
  }
  for (const id of update.removed_items) project.items.delete(id);
  if (added) project.items = new Map([...project.items].sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1)));
  if (reshaped) project.shape += 1;
  for (const span of update.spans) project.spans.set(span.id, span);
  project.summary = update.summary;
  project.skew = update.now - Date.now();
  changed();
}

/**
 * By its id in any letter case, or that of one of its tasks.
 * @param {string} id
 */
export function findItem(id) {
  const upper = id.toUpperCase();
  return project.items.get(id) ?? project.items.get(upper) ?? project.items.get(upper.replace(/-T\d+$/, ""));
}

/** Whether a run that is started here would have a worker. */
export function canStartRuns() {
  const { starts_workers, workers } = project.summary;
  return starts_workers || workers.some((worker) => worker.connected && !worker.draining && !worker.run_id);
}

export const now = () => Date.now() + project.skew;

/** The newest run that had an agent. */
const latestRun = () => project.summary.runs.find((run) => !run.lands_only);

export function period() {
  const latest = latestRun();
  return project.period ?? (latest && latest.started_at < now() - DAY_MS ? "run" : "day");
}

/** When the period that is shown began. */
export function since() {
  if (period() === "run") return latestRun()?.started_at ?? now();
  return now() - (period() === "week" ? 7 : 1) * DAY_MS;
}

export function spansInPeriod() {
  const start = since();
  return [...project.spans.values()].filter((span) => (span.ended_at ?? Infinity) >= start);
}

/**
 * An agent that asks a question is running, but what matters is that it needs a person.
 * @param {Item} item
 * @returns {State}
 */
export function stateOf(item) {
  if (item.parked && item.state === "blocked") return "parked";
  return item.questions ? "blocked" : item.state;
}

/** @param {Item} item */
export function nameOfState(item) {
  const state = stateOf(item);
  if (state === "closed" && item.landed_at) return "Landed";
  return state === "blocked" && item.pause === "interrupted" ? "Interrupted" : STATE_NAMES[state];
}

export function itemsByState() {
  const groups = /** @type {Record<State, Item[]>} */ ({});
  for (const state of STATES) groups[state] = [];
  for (const item of project.items.values()) groups[stateOf(item)].push(item);
  return groups;
}

/**
 * Why work does not go on, where no one item is the cause.
 * @param {Record<State, Item[]>} groups
 */
export function stalls({ ready }) {
  const runs = project.summary.runs.filter((run) => !run.lands_only);
  const active = runs.filter((run) => run.progress);
  if (runs.length === 0 || ready.length === 0 || active.length > 0)
    return active.filter((run) => run.blocker).map((run) => `${run.id} stands still: ${run.blocker}`);
  const { id, usage, budget, blocker } = runs[0];
  if (blocker) return [`${id} ended with work left: ${blocker}`];
  const spent =
    (budget.usd > 0 && usage.cost_usd >= budget.usd) || (budget.tokens > 0 && tokensIn(usage) >= budget.tokens);
  return spent ? [`${id} ended with its budget spent, and work is left. \`platy run\` goes on with a new one.`] : [];
}

/** @param {Record<State, Item[]>} groups */
export function countNeeds(groups) {
  return groups.blocked.length + groups.failed.length + stalls(groups).length + project.summary.warnings.length;
}

/** Runs share the jobs of the items that they share. */
export function jobs() {
  const all = project.summary.runs.flatMap((run) => run.progress?.jobs ?? []);
  return [...new Map(all.map((job) => [`${job.kind} ${job.task_id} ${job.worker}`, job])).values()];
}

/**
 * @param {{usage: Usage | null}[]} spenders
 * @returns {Usage}
 */
export function total(spenders) {
  const sum = { input_tokens: 0, output_tokens: 0, cost_usd: 0 };
  for (const { usage } of spenders) {
    sum.input_tokens += usage?.input_tokens ?? 0;
    sum.output_tokens += usage?.output_tokens ?? 0;
    sum.cost_usd += usage?.cost_usd ?? 0;
  }
  return sum;
}

/** @typedef {{view?: string, state?: string, item?: string, task?: string, tab?: string}} Place */

/**
 * It is kept in the address, so that Back and a reload work.
 * @returns {Place}
 */
export function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Place} changes An empty value removes its key. A task and a tab go with their item. */
export function linkTo(changes) {
  const dropped = changes.item === undefined ? {} : { task: "", tab: "" };
  return `#${new URLSearchParams(Object.entries({ ...place(), ...dropped, ...changes }).filter(([, value]) => value))}`;
}

/** @param {Place} changes */
export function go(changes) {
  location.hash = linkTo(changes);
}
