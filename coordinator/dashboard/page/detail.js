// One item: why it is where it is, its history, and what a person can do about it.
import { adviceOn, answerButtons, buttonsFor, explainItem, say } from "./actions.js";
import { call, explain } from "./api.js";
import { diffOf } from "./diff.js";
import { byId, h, prose, update } from "./dom.js";
import { capitalize, cost } from "./format.js";
import { Log } from "./log.js";
import { changed, go, linkTo, place, project, total } from "./model.js";
import { empty, stateBadge, titleOf } from "./parts.js";
import { checksOf, summaryOf } from "./story.js";
import { onlyAbout, taskAsItem } from "./tasks.js";
/** @import { Diff, Explanation, Item, Question } from "./types.js" */

const TABS = { summary: "Summary", log: "Log", diff: "Diff", checks: "Checks" };
const MOST_DIFF_BYTES = 500_000;

/**
 * The answer to a question that is asked again whenever its occasion changes, one call at a time.
 * @template Answer
 */
class Fetched {
  /** @type {Answer | undefined} */
  answer;
  problem = "";
  /** @type {unknown} */
  #occasion;
  #busy = false;

  /**
   * @param {unknown} occasion
   * @param {() => Promise<Answer>} ask
   */
  async refresh(occasion, ask) {
    if (this.#busy || occasion === this.#occasion) return;
    [this.#busy, this.#occasion] = [true, occasion];
    try {
      [this.answer, this.problem] = [await ask(), ""];
    } catch (error) {
      [this.answer, this.problem] = [undefined, explain(error)];
    }
    this.#busy = false;
    changed();
  }
}

/**
 * @param {Item} item
 * @param {Question} question
 */
function questionBox(item, question) {
  const inputId = `reason-${question.id}`;
  const reason = () => /** @type {HTMLInputElement} */ (byId(inputId)).value;
  const input = h("input", { id: inputId, "aria-label": "Reason for rejecting", placeholder: "Reason, if you reject" });
  return h(
    "div",
    { class: "question", "data-key": question.id },
    h("b", {}, titleOf(item, question)),
    question.scope !== "review" &&
      question.detail &&
      !question.title.endsWith(question.detail) &&
      h("pre", { tabindex: 0 }, question.detail),
    project.maySteer && h("div", { class: "field" }, input, answerButtons(item, question, reason)),
  );
}

/** @param {string} tab */
function tabsOf(tab) {
  return Object.entries(TABS).map(([key, name]) => {
    const attributes = {
      role: "tab",
      "data-key": key,
      "aria-selected": String(key === tab),
      tabindex: key === tab ? 0 : -1,
      onclick: () => location.replace(linkTo({ tab: key })),
    };
    return h("button", attributes, name);
  });
}

export function detailDialog() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  const head = h("header");
  const tabs = h("div", { class: "tabs", role: "tablist" });
  const pane = h("div", { class: "pane", role: "tabpanel", tabindex: 0 });
  const log = new Log();
  const message = h("input", {
    "aria-label": "Message to the agent",
    placeholder: "Message to the agent",
    required: true,
  });
  const composer = h("form", { class: "field composer" }, message, h("button", {}, "Send"));
  dialog.append(h("div", { class: "sheet", tabindex: -1, autofocus: true }, head, tabs, pane, log.element, composer));

  let shown = "";
  let addressee = "";
  /** @type {Fetched<Explanation>} */
  let explanation = new Fetched();
  /** @type {Fetched<Diff>} */
  let diff = new Fetched();
  /** What the pane holds, if that need not be drawn again. @type {unknown} */
  let drawn;

  const close = () => go({ item: "" });
  dialog.onclose = () => {
    if (!dialog.open && place().item === shown) close();
  };
  dialog.onclick = (event) => {
    if (event.target === dialog) close();
  };
  tabs.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const buttons = [...tabs.querySelectorAll("button")];
    const next = step && buttons.at((buttons.findIndex((button) => button === event.target) + step) % buttons.length);
    if (!next) return;
    next.focus();
    next.click();
  };
  composer.onsubmit = async (event) => {
    event.preventDefault();
    const text = message.value;
    if ((await say(addressee, text)) && message.value === text) message.value = "";
  };

  /**
   * @param {Item} item
   * @param {Explanation | undefined} story
   */
  function drawHead(item, story) {
    const reason = item.reason || story?.reason || explanation.problem;
    const spent = cost(total(story?.attempts ?? []));
    const advice = adviceOn(item);
    const buttons = buttonsFor(item);
    update(
      head,
      h(
        "div",
        { class: "spread" },
        h(
          "span",
          { class: "facts" },
          item.id !== shown && h("a", { class: "id", href: linkTo({ task: "" }) }, shown, " ›"),
          h("span", { class: "id" }, item.id),
          stateBadge(item),
          spent && h("span", { class: "figures" }, spent),
        ),
        h("button", { class: "quiet", "aria-label": "Close", onclick: close }, "×"),
      ),
      h("h2", { id: "detail-title" }, h("bdi", {}, item.title || item.id)),
      !item.questions && h("p", { class: "reason" }, prose(capitalize(reason))),
      (item.questions ?? []).map((question) => questionBox(item, question)),
      (buttons.length > 0 || advice) &&
        h(
          "div",
          { class: "actions", "data-key": "actions" },
          buttons,
          advice && h("p", { class: "remark" }, prose(advice)),
        ),
    );
  }

  /**
   * @param {Item} item
   * @param {Explanation | undefined} story
   * @param {string} tab
   */
  function drawPane(item, story, tab) {
    const ended = story?.attempts.findLast((attempt) => attempt.ended_at !== null)?.ended_at;
    if (tab === "diff") {
      // What is approved must be what is shown.
      const occasion = `${item.id} ${item.state} ${ended} ${item.questions?.map(({ id }) => id)}`;
      diff.refresh(occasion, () => call("InspectService.GetDiff", { item_id: item.id, max_bytes: MOST_DIFF_BYTES }));
    }
    const { answer, problem } = tab === "diff" ? diff : { answer: story, problem: explanation.problem };
    if (tab === "diff" && answer && answer === drawn) return;
    drawn = answer;
    if (!answer) update(pane, problem && empty(...prose(problem)));
    else if ("patch" in answer) pane.replaceChildren(...diffOf(item.id, answer).filter((part) => part !== false));
    else update(pane, tab === "checks" ? checksOf(answer) : summaryOf(item, answer));
  }

  /** @param {boolean} live The page is in sight, and the coordinator answers. */
  function draw(live) {
    const { item: id = "", tab: named = "" } = place();
    const item = project.items.get(id);
    const tab = Object.hasOwn(TABS, named) ? named : "summary";
    if (!item || tab !== "log" || !live) log.stop();
    if (!item) {
      shown = "";
      if (dialog.open) document.body.append(byId("notice"));
      return dialog.close();
    }
    if (id !== shown) [shown, explanation, diff, message.value] = [id, new Fetched(), new Fetched(), ""];
    // The summary is a new object after every update.
    explanation.refresh(project.summary, () => explainItem(item));
    const task = explanation.answer?.tasks.find(({ task_id }) => task_id === place().task);
    const subject = task ? taskAsItem(item, task) : item;
    const story = task && explanation.answer ? onlyAbout(explanation.answer, task) : explanation.answer;
    addressee = subject.id;
    drawHead(subject, story);
    update(tabs, tabsOf(tab));
    pane.hidden = tab === "log";
    log.element.hidden = tab !== "log";
    composer.hidden = !project.maySteer || !item.task_state;
    if (tab !== "log") drawPane(subject, story, tab);
    else if (live)
      log.follow(
        subject.id,
        `${item.in_run || item.task_state === "running"} ${["failed", "cancelled"].includes(subject.state)}`,
      );
    if (dialog.open) return;
    // Nothing outside a modal dialog can be seen or heard properly.
    dialog.append(byId("notice"));
    dialog.showModal();
  }

  return { draw };
}
