// One item: why it is where it is, its history, and what a person can do about it.
import { call } from "./api.js";
import { checksOf } from "./checks.js";
import { heldUpBy } from "./dependencies.js";
import { MOST_DIFF_BYTES, diffOf } from "./diff.js";
import { byId, h, prose, update } from "./dom.js";
import { Fetched } from "./fetched.js";
import { cost } from "./format.js";
import { judgementOf, protectedFilesOf } from "./judgement.js";
import { Log } from "./log.js";
import { findItem, go, linkTo, place, project, total } from "./model.js";
import { empty, itemLink, pullRequestLink, stateBadge } from "./parts.js";
import { questionBox } from "./questions.js";
import { explainItem } from "./running.js";
import { adviceOn, buttonsFor, moreButtonsFor, say } from "./steering.js";
import { summaryOf } from "./story.js";
import { onlyAbout, taskAsItem } from "./tasks.js";
import { sentence } from "./words.js";
/** @import { Description, Diff, Explanation, Item } from "./types.js" */

const TABS = { summary: "Summary", log: "Log", diff: "Diff", checks: "Checks" };
const MOST_LOG_BYTES = 1_000_000;
const MOST_CAUSES = 3;

/** What the sheet asks the coordinator about its item. */
function newFacts() {
  return {
    explanation: /** @type {Fetched<Explanation>} */ (new Fetched()),
    description: /** @type {Fetched<Description>} */ (new Fetched()),
    diff: /** @type {Fetched<Diff>} */ (new Fetched()),
    log: /** @type {Fetched<{text: string}>} */ (new Fetched()),
  };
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

/** @param {Item} item */
function causesOf(item) {
  return heldUpBy(item)
    .slice(0, MOST_CAUSES)
    .map((cause) =>
      h(
        "div",
        { class: "cause", "data-key": cause.id },
        h("span", {}, "Held up by"),
        itemLink(cause.id),
        stateBadge(cause),
      ),
    );
}

/** @param {Item} item */
function actionsOf(item) {
  const [buttons, more, advice] = [buttonsFor(item), moreButtonsFor(item), adviceOn(item)];
  return [
    buttons.length + more.length > 0 &&
      h("div", { class: "actions", "data-key": "actions" }, buttons, h("div", { class: "actions lesser" }, more)),
    advice && h("p", { class: "remark", "data-key": "advice" }, prose(advice)),
  ];
}

export function detailDialog() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  const head = h("header");
  const tabs = h("div", { class: "tabs", role: "tablist" });
  const [findings, content] = [h("div"), h("div")];
  const pane = h("div", { class: "pane", role: "tabpanel", tabindex: 0 }, findings, content);
  const log = new Log();
  const message = h("input", {
    "aria-label": "Message to the agent",
    placeholder: "Message to the agent",
    required: true,
  });
  const composer = h("form", { class: "field composer" }, message, h("button", {}, "Send"));
  dialog.append(h("div", { class: "sheet", tabindex: -1, autofocus: true }, head, tabs, pane, log.element, composer));

  let shown = "";
  /** @type {Item | undefined} */
  let addressee;
  let facts = newFacts();
  /** The diff that the pane holds, which is too large to draw again without need. @type {Diff | undefined} */
  let drawnDiff;
  let drawnMarks = "";

  const close = () => go({ item: "" });
  const closer = () => h("button", { class: "quiet", "aria-label": "Close the sheet", onclick: close }, "×");
  dialog.onclose = () => {
    if (!dialog.open && place().item === shown) close();
  };
  // A selection that is dragged out of the sheet also ends in a click on the backdrop.
  dialog.onpointerdown = (press) => {
    dialog.onclick = (event) => {
      if (press.target === dialog && event.target === dialog) close();
    };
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
    if (addressee && (await say(addressee, text)) && message.value === text) message.value = "";
  };

  /**
   * @param {Item} whole
   * @param {Item} item The whole, or one of its tasks.
   * @param {Explanation | undefined} story
   */
  function drawHead(whole, item, story) {
    const spent = cost(total(story?.attempts ?? []));
    const labels = h(
      "span",
      { class: "facts" },
      item !== whole && h("a", { class: "id", href: linkTo({ task: "" }) }, whole.id, " ›"),
      h("span", { class: "id" }, item.id),
      stateBadge(item),
      spent && h("span", { class: "figures" }, spent),
      pullRequestLink(whole.pull_request),
    );
    update(
      head,
      h("div", { class: "spread" }, labels, closer()),
      h("h2", { id: "detail-title" }, h("bdi", {}, item.title || item.id)),
      !item.questions &&
        h("p", { class: "reason" }, sentence(item.reason || story?.reason || facts.explanation.problem)),
      causesOf(whole),
      actionsOf(item),
      (item.questions ?? []).map((question) => questionBox(item, question, Boolean(facts.diff.current))),
    );
  }

  /**
   * Asks for the diff when it is shown, and when it waits for approval.
   * @param {Item} item
   * @param {Explanation | undefined} story
   * @param {string} tab
   */
  function refreshDiff(item, story, tab) {
    const reviews = (item.questions ?? []).filter(({ scope }) => scope === "review").map(({ id }) => id);
    if (tab !== "diff" && reviews.length === 0) return;
    const ended = story?.attempts.findLast((attempt) => attempt.ended_at !== null && !attempt.reviewed_commit);
    // Each approval is for one commit, so its id says which work the diff must be of.
    const settled = reviews.length > 0 && item.state === "blocked";
    const occasion = `${item.id} ${reviews} ${item.commit} ${settled || ended?.ended_at}`;
    const request = { item_id: item.id, max_bytes: MOST_DIFF_BYTES };
    if (story) facts.diff.refresh(occasion, () => call("InspectService.GetDiff", request));
  }

  /**
   * @param {Item} item
   * @param {Explanation} story
   */
  function drawDiff(item, story) {
    const [diff, marks] = [facts.diff.current, protectedFilesOf(story)];
    if (diff && diff === drawnDiff && String(marks) === drawnMarks) return;
    [drawnDiff, drawnMarks] = [diff, String(marks)];
    const parts = diff ? diffOf(item.id, diff, marks) : [empty(...sentence(facts.diff.problem || "Loading the diff…"))];
    content.replaceChildren();
    for (const part of parts) content.append(part);
  }

  /**
   * @param {Item} whole
   * @param {Item} item
   * @param {Explanation | undefined} story
   * @param {string} tab
   */
  function drawPane(whole, item, story, tab) {
    update(findings, story && tab !== "checks" && judgementOf(story));
    if (story && tab === "diff") return drawDiff(item, story);
    if (drawnDiff) content.replaceChildren();
    drawnDiff = undefined;
    if (!story) return update(content, facts.explanation.problem && empty(...sentence(facts.explanation.problem)));
    if (tab !== "checks") return update(content, summaryOf(whole, story, facts.description.latest));
    const occasion = `${item.id} ${story.attempts.length} ${story.landings.map(({ state, candidate }) => state + candidate)}`;
    facts.log.refresh(occasion, () => call("InspectService.ReadLog", { item_id: item.id, max_bytes: MOST_LOG_BYTES }));
    update(content, checksOf(story, facts.log.latest?.text));
  }

  /**
   * @param {Item} whole
   * @param {boolean} live
   */
  function drawItem(whole, live) {
    const { tab: named = "", task: taskId } = place();
    const tab = Object.hasOwn(TABS, named) ? named : "summary";
    // The summary is a new object after every update.
    facts.explanation.refresh(project.summary, () => explainItem(whole));
    if (!whole.is_graph && tab === "summary")
      facts.description.refresh(project.summary, () => call("DashboardService.DescribeItem", { item_id: whole.id }));
    const explanation = facts.explanation.latest;
    const task = explanation?.tasks.find(({ task_id }) => task_id === taskId);
    const item = (addressee = task ? taskAsItem(whole, task) : whole);
    const story = task && explanation ? onlyAbout(explanation, task) : explanation;
    refreshDiff(item, story, tab);
    drawHead(whole, item, story);
    update(tabs, tabsOf(tab));
    [tabs.hidden, pane.hidden, log.element.hidden] = [false, tab === "log", tab !== "log"];
    const asks = item.questions?.some(({ scope }) => scope === "answer") ?? false;
    composer.hidden =
      !project.maySteer || item.state === "closed" || asks || Boolean(whole.is_graph && !whole.task_state);
    const occasion = `${whole.in_run || whole.task_state === "running"} ${["failed", "cancelled"].includes(item.state)}`;
    if (tab === "log" && live) log.follow(item.id, occasion);
    else log.stop();
    if (tab !== "log") drawPane(whole, item, story, tab);
  }

  /** @param {string} id */
  function drawUnknown(id) {
    log.stop();
    for (const part of [tabs, pane, log.element, composer]) part.hidden = true;
    update(
      head,
      h("div", { class: "spread" }, h("span"), closer()),
      h("h2", { id: "detail-title" }, "There is no item ", h("bdi", {}, id)),
      h("p", { class: "reason" }, "Its file may have been removed or renamed, or be on another branch."),
      h("a", { href: "#view=items" }, "Search all items"),
    );
  }

  /**
   * @param {boolean} loaded The page may show the project.
   * @param {boolean} live It is in sight, and the coordinator answers.
   */
  function draw(loaded, live) {
    const id = (loaded && place().item) || "";
    if (id !== shown) [shown, facts, message.value] = [id, newFacts(), ""];
    if (!id) {
      log.stop();
      if (dialog.open) document.body.append(byId("notice"));
      return dialog.close();
    }
    const item = findItem(id);
    if (item) drawItem(item, live);
    else drawUnknown(id);
    if (dialog.open) return;
    // Nothing outside a modal dialog can be seen or heard properly.
    dialog.append(byId("notice"));
    dialog.showModal();
  }

  return { draw };
}
