// Ending work on an item, and undoing it. Each asks first.
import { button, perform, steer } from "./actions.js";
import { Refusal, call } from "./api.js";
import { landedDependants } from "./dependencies.js";
import { h } from "./dom.js";
import { labelled, openForm } from "./form.js";
import { some } from "./format.js";
/** @import { Result } from "./actions.js" */
/** @import { Item, Outcome } from "./types.js" */

/**
 * Waits for a run that lands one commit.
 * @param {string} runId
 * @param {string} success
 * @returns {Promise<Result>}
 */
async function awaitLanding(runId, success) {
  for (;;) {
    const { done, failed, blocked } = await call("RunService.WaitRun", { run_id: runId });
    const [problem] = [...failed, ...blocked];
    if (done) return { text: problem ? `Nothing landed: ${problem.reason}` : success, done: !problem };
  }
}

/**
 * Lets the form go once the commit is in the merge queue, and says later what became of it.
 * @param {Item} item
 * @param {{outcome: Outcome, run_id: string | null}} response
 * @param {string} success
 * @returns {Result}
 */
function follow(item, { outcome, run_id }, success) {
  if (!run_id) throw new Refusal(outcome.summary, 0);
  perform(item.id, () => awaitLanding(run_id, success));
  return { text: outcome.summary, done: true };
}

/** @param {Item} item */
export function cancelButton(item) {
  return button("Cancel work…", item.id, () =>
    openForm({
      title: `Cancel the work on ${item.id}?`,
      intro: "Any agent is stopped. The work is saved and does not land, and the item stays open.",
      verb: "Cancel the work",
      submit: () => steer("RunService.CancelItem", { item_id: item.id }),
    }),
  );
}

/** @param {Item} item */
export function closeButton(item) {
  return button("Close without work…", item.id, () => {
    const reason = h("input", { required: true });
    openForm({
      title: `Close ${item.id} without work`,
      intro: "This lands a commit that changes no file. Items that depend on this one can then start.",
      fields: [labelled("Reason", reason, "It goes into the commit")],
      verb: "Close the item",
      submit: async () =>
        follow(
          item,
          await call("SteerService.CloseItem", { item_id: item.id, reason: reason.value }),
          `${item.id} is closed.`,
        ),
    });
  });
}

/** @param {Item} item */
export function revertButton(item) {
  return button("Revert…", item.id, () => {
    const reason = h("input", { required: true });
    const along = h("input", { type: "checkbox" });
    const dependants = landedDependants(item).map(({ id }) => id);
    const offer = h("label", { class: "choice" }, along, `Also revert what landed on top of it: ${some(dependants)}`);
    offer.hidden = dependants.length === 0;
    openForm({
      title: `Revert ${item.id}`,
      intro: "The revert is verified and lands like any change. The item is then open again.",
      fields: [labelled("Reason", reason, "It goes into the commit, and to the item's next agent"), offer],
      verb: "Revert the item",
      async submit() {
        const request = { item_id: item.id, reason: reason.value, with_dependants: along.checked };
        const response = await call("SteerService.RevertItem", request);
        if (!response.run_id && response.dependants.length > 0) {
          offer.replaceChildren(along, `Also revert ${some(response.dependants)}`);
          offer.hidden = false;
          throw new Refusal(`It cannot be reverted without ${some(response.dependants)}.`, 0);
        }
        return follow(item, response, `Reverted ${some(response.reverted)}.`);
      },
    });
  });
}
