// The dialog that asks for more before something is done.
import { notify } from "./actions.js";
import { explain } from "./api.js";
import { h, prose, update } from "./dom.js";
import { sentence } from "./words.js";
/** @import { Result } from "./actions.js" */
/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} [intro]
 * @property {Child[]} [fields]
 * @property {string} verb On the button that submits it.
 * @property {() => Promise<Result | undefined>} submit If it throws or gives nothing, the form stays.
 */

/**
 * @param {string} name
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function labelled(name, control, hint) {
  control.setAttribute("aria-label", name);
  return h("label", {}, h("span", {}, h("b", {}, name), hint && h("small", {}, prose(hint))), control);
}

/**
 * The lines of a field that are not blank.
 * @param {HTMLTextAreaElement} field
 */
export const linesOf = (field) => field.value.split("\n").flatMap((line) => line.trim() || []);

/** @param {Form} form */
export function openForm({ title, intro, fields = [], verb, submit }) {
  const dialog = h("dialog", { class: "card form", "aria-label": title });
  const problem = h("p", { class: "problem", role: "alert" });
  const send = h("button", { class: "primary" }, verb);
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Go back");
  const element = h(
    "form",
    {},
    h("h2", {}, title),
    intro && h("p", { class: "muted" }, prose(intro)),
    fields,
    problem,
    h("footer", {}, back, send),
  );
  dialog.append(element);
  dialog.onclose = () => dialog.remove();
  element.oninput = () => {
    dialog.oncancel = (event) => {
      event.preventDefault();
      dialog.oncancel = null;
      update(problem, "Press Escape again to discard what you have typed.");
    };
  };
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (send.hasAttribute("aria-disabled")) return;
    send.setAttribute("aria-disabled", "true");
    update(problem);
    try {
      const result = await submit();
      if (result) dialog.close();
      if (result) notify(result);
    } catch (error) {
      if (dialog.open) update(problem, sentence(explain(error)));
      else notify({ text: explain(error), done: false });
    }
    send.removeAttribute("aria-disabled");
  };
  document.body.append(dialog);
  dialog.showModal();
}
