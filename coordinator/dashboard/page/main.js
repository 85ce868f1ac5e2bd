// The frame of the page: its views, its theme and its keys.
import { ignoreSecondClicks } from "./actions.js";
import { adoptToken, keepToken } from "./api.js";
import { connect, connection, reconnect } from "./connection.js";
import { detailDialog } from "./detail.js";
import { byId, h, oncePerFrame, update } from "./dom.js";
import { graphView } from "./graph.js";
import { itemsView } from "./items.js";
import { countNeeds, go, itemsByState, linkTo, place, project } from "./model.js";
import { overviewView } from "./overview.js";
import { timelineView } from "./timeline.js";

const THEME_KEY = "platy-theme";
const LINK_WORDS = { connecting: "Connecting", live: "Live", lost: "Offline", refused: "" };

adoptToken();
ignoreSecondClicks();
const items = itemsView();
const views = [
  { key: "", name: "Overview", ...overviewView() },
  { key: "graph", name: "Graph", ...graphView(true) },
  { key: "timeline", name: "Timeline", ...timelineView(true) },
  { key: "items", name: "Items", ...items },
];
const detail = detailDialog();
const keys = /** @type {HTMLDialogElement} */ (byId("keys"));

function drawFrame() {
  const { name, branch } = project.summary;
  update(byId("project"), name || "Platy");
  update(byId("branch"), branch);
  byId("branch").hidden = !branch;
  byId("role").hidden = !connection.loaded || project.maySteer;
  update(byId("link"), LINK_WORDS[connection.state]);
  byId("link").className = `link ${connection.state}`;
  byId("offline").hidden = connection.state !== "lost";
  byId("sign-in").hidden = connection.state !== "refused";
  update(byId("refusal"), connection.refusal);
}

function draw() {
  drawFrame();
  const open = connection.loaded && connection.state !== "refused";
  const current = views.find(({ key }) => key === place().view) ?? views[0];
  const links = views.map((view) =>
    h("a", { href: linkTo({ view: view.key, state: "" }), "aria-current": view === current && "page" }, view.name),
  );
  update(byId("views"), open && links);
  for (const view of views) view.element.hidden = !open || view !== current;
  if (open) current.draw();
  else if (connection.state === "refused") project.items.clear();
  detail.draw(open, connection.state === "live" && !document.hidden);
}

/** A hidden tab draws no frames, but its title is in sight. */
function entitle() {
  const needs = countNeeds(itemsByState());
  document.title = `${needs > 0 ? `(${needs}) ` : ""}${[project.summary.name, "Platy"].filter(Boolean).join(" · ")}`;
}

/** @param {KeyboardEvent} event */
function press(event) {
  const typing = event.target instanceof Element && event.target.closest("input, select, dialog[open]");
  if (typing || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const view =
    event.key === "/" ? views.find(({ element }) => element === items.element) : views[Number(event.key) - 1];
  if (event.key === "?") keys.showModal();
  if (!view) return;
  event.preventDefault();
  go({ view: view.key, state: "" });
  draw();
  const target = event.key === "/" ? items.search : view.key && view.element.querySelector(".surface");
  if (target instanceof HTMLElement) target.focus();
  if (target instanceof HTMLInputElement) target.select();
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const drawSoon = oncePerFrame(draw);

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
  drawSoon();
}

// Choosing the system's own theme goes back to following the system.
byId("theme").onclick = () => {
  const other = darkSystem.matches ? "light" : "dark";
  if (localStorage.getItem(THEME_KEY) === other) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, other);
  applyTheme();
};
byId("help").onclick = () => keys.showModal();
keys.onclick = () => keys.close();
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("token"));
  keepToken(input.value);
  input.value = "";
  reconnect();
};
for (const type of ["platy-change", "hashchange", "resize"]) addEventListener(type, drawSoon);
addEventListener("platy-change", entitle);
addEventListener("keydown", press);
document.addEventListener("visibilitychange", draw);
darkSystem.addEventListener("change", drawSoon);

byId("main").append(...views.map(({ element }) => element));
applyTheme();
draw();
connect();
