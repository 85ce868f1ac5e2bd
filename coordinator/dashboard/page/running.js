// Starting runs, and seeing to it that work goes on after it has been steered.
import { actionButton, button, steer } from "./actions.js";
import { call, explain } from "./api.js";
import { h } from "./dom.js";
import { labelled, openForm } from "./form.js";
import { capitalize, count } from "./format.js";
import { canStartRuns, project } from "./model.js";
/** @import { Result } from "./actions.js" */
/** @import { Explanation, Item } from "./types.js" */

/**
 * @param {Item} item
 * @returns {Promise<Explanation>}
 */
export function explainItem(item) {
  return call("InspectService.ExplainItem", { item_id: item.id });
}

/**
 * An active run with the same agent takes the items, so that they share its workers and its budget.
 * What depends on them is worked too.
 * @param {object} request
 * @param {string} what
 * @returns {Promise<Result>}
 */
async function startRun(request, what) {
  const { run_id, outcome, agent, warnings } = await call("RunService.StartRun?join=1", request);
  if (!run_id) return { text: outcome.summary, done: false };
  const text = [`${run_id} works ${what}, with ${agent}.`, ...warnings.map(capitalize)];
  return { text: text.join(" "), done: warnings.length === 0 };
}

/**
 * The agent and model of the item's last run, which a person may have chosen, or else those of the
 * active run. An item that waits for others has those of the newest run, which may have had them.
 * Nothing, and so the usual agent, if that agent is gone.
 * @param {Explanation} explanation
 */
function choiceFor({ attempts, state }) {
  const { runs, agents } = project.summary;
  const last = attempts.findLast((attempt) => !attempt.reviewed_commit);
  const run = runs.find((run) =>
    last ? run.id === last.run_id : (run.state === "running" || state === "waiting") && !run.lands_only,
  );
  const agent = run?.agent ?? last?.agent;
  const choice = agents.find(({ name }) => name === agent);
  return choice && { agent, model: choice.takes_model && run?.model_was_chosen ? run.model : undefined };
}

/**
 * If the item has a pull request, the run follows that until it is merged.
 * @param {Item} item
 * @param {Explanation} [explanation]
 */
export async function runItem(item, explanation) {
  const choice = choiceFor(explanation ?? (await explainItem(item)));
  const what = item.state === "waiting" ? `${item.id} and what it depends on` : item.id;
  return startRun({ item_ids: [item.id], wait: Boolean(item.pull_request), ...choice }, what);
}

/**
 * @param {Item} item
 * @returns {Promise<Result>}
 */
async function resumeGraph(item) {
  await call("PlatoService.ResumeTask", { taskId: item.id });
  return { text: `Started a run for ${item.id}.`, done: true };
}

/**
 * Steers, and starts a run if the item could then go on but no run has it.
 * @param {Item} item
 * @param {string} method
 * @param {object} request
 * @returns {Promise<Result>}
 */
export async function steerOn(item, method, request) {
  const result = await steer(method, request);
  if (!result.done) return result;
  // If that is refused, the result already says what lets a task graph go on.
  if (item.is_graph) return item.in_run || !canStartRuns() ? result : resumeGraph(item).catch(() => result);
  const explanation = await explainItem(item);
  if (explanation.state !== "ready") return result;
  if (canStartRuns()) {
    return runItem(item, explanation).catch((error) => ({
      text: `That is on record, and ${item.id} can go on, but no run could be started: ${explain(error)}`,
      done: false,
    }));
  }
  const text = `${item.id} can go on, but no run has it and no worker has joined. ${howToRun(item)}`;
  return { text, done: false };
}

/** @param {Item} item */
export const howToRun = (item) => `In the project, run \`platy run ${item.id}\`, or \`platy ui\`.`;

/**
 * A run tries a failed item again by itself. So if none can start, the item stays failed.
 * @param {Item} item
 */
export function retry(item) {
  const ended = item.task_state === "failed" || item.task_state === "cancelled";
  return ended && !item.in_run && !item.is_graph && canStartRuns()
    ? runItem(item)
    : steerOn(item, "RunService.RetryItem", { item_id: item.id });
}

function askToRunBacklog() {
  const { agents, default_agent, default_workers, starts_workers } = project.summary;
  const open = [...project.items.values()].filter((item) => item.state !== "closed" && !item.parked && !item.is_graph);
  const agent = h(
    "select",
    {},
    agents.map(({ name }) => h("option", { value: name, selected: name === default_agent }, name)),
  );
  const model = h("input", { placeholder: "The agent's own" });
  const workers = h("input", { type: "number", min: 0, value: default_workers, required: true });
  const wait = h("input", { type: "checkbox" });
  const modelRow = labelled("Model", model);
  agent.onchange = () => (modelRow.hidden = !agents.find(({ name }) => name === agent.value)?.takes_model);
  agent.dispatchEvent(new Event("change"));
  openForm({
    title: "Run the backlog",
    intro: `Agents work ${count(open.length, "open item")} for \`${project.summary.branch}\`, failed and cancelled ones too.`,
    fields: [
      agents.length === 0 &&
        h("p", { class: "warning" }, "No agent can be used. Check platy.yaml, and that the agent is installed."),
      labelled("Agent", agent),
      modelRow,
      starts_workers && labelled("Agents at once", workers, "With 0, only machines that have joined work"),
      h("label", { class: "choice" }, wait, "Keep going while items wait for me or for a pull request"),
    ],
    verb: "Start the run",
    async submit() {
      const request = {
        agent: agent.value,
        model: modelRow.hidden ? "" : model.value.trim(),
        wait: wait.checked,
        workers: starts_workers ? Number(workers.value) : undefined,
      };
      return startRun(request, "the backlog");
    },
  });
}

export function runBacklogButton() {
  const any = [...project.items.values()].some((item) => item.state !== "closed" && !item.in_run && !item.parked);
  return project.maySteer && canStartRuns() && any && button("Run backlog…", "", askToRunBacklog, { primary: true });
}

/** @param {string} runId */
export function stopButton(runId) {
  return project.maySteer && actionButton("Stop", runId, () => steer("RunService.StopRun", { run_id: runId }));
}
