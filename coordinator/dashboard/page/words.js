// The coordinator's sentences, as the page shows them.
import { h, prose } from "./dom.js";
import { capitalize } from "./format.js";
import { canStartRuns, project } from "./model.js";
/** @import { Child } from "./dom.js" */

/** What stands for each command on the page. @type {Record<string, string | undefined>} */
const CONTROLS = {
  approve: "Approve",
  close: "Close without work",
  diff: "Diff",
  interrupt: "Interrupt",
  reject: "Reject",
  resume: "Resume",
  retry: "Retry",
  run: "Run",
  say: "Send",
  status: "Needs you",
  why: "Summary",
};

/**
 * The control that does what the command does, if this reader has one.
 * @param {string} command
 */
function controlFor(command) {
  const verb = /^platy ([a-z]+)(?: [^\s-]\S*)*$/.exec(command)?.[1] ?? "";
  const usable = project.maySteer && (verb !== "run" || canStartRuns());
  return usable && Object.hasOwn(CONTROLS, verb) ? CONTROLS[verb] : undefined;
}

/**
 * The coordinator writes for a terminal, so where it names a command, this names the button.
 * @param {string} text
 * @returns {Child[]}
 */
export function sentence(text) {
  return prose(capitalize(text), (code) => {
    const control = controlFor(code);
    return control ? h("b", { class: "control" }, control) : h("code", {}, code);
  });
}
