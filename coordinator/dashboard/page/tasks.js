// One task of an item that has several, made to look like an item so that the same sheet shows it.
/** @import { Explanation, Item, State, Task } from "./types.js" */

/** @type {Record<string, State | undefined>} */
const AS_ITEM_STATE = { held: "blocked", landed: "closed" };

/** @param {Task} task */
export function stateOfTask({ state }) {
  return AS_ITEM_STATE[state] ?? /** @type {State} */ (state);
}

/**
 * @param {Item} item
 * @param {Task} task
 * @returns {Item}
 */
export function taskAsItem(item, task) {
  const questions = item.questions?.filter(({ title }) => title.startsWith(`${task.task_id} `));
  return {
    ...item,
    id: task.task_id,
    state: task.state === "queued" && !item.in_run ? "ready" : stateOfTask(task),
    reason: task.reason,
    task_state: task.state,
    pause: item.paused_tasks?.find(({ task_id }) => task_id === task.task_id)?.pause,
    questions: questions?.length ? questions : undefined,
  };
}

/**
 * @param {Explanation} explanation
 * @param {Task} task
 * @returns {Explanation}
 */
export function onlyAbout(explanation, task) {
  const own = (/** @type {{task_id: string}} */ { task_id }) => task_id === task.task_id;
  return { ...explanation, attempts: explanation.attempts.filter(own), landings: explanation.landings.filter(own) };
}
