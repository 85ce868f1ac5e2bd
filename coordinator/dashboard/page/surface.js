// A scrolling plane of boxes, each of which opens an item. However many there are, only those in
// sight are drawn: as elements, or on a canvas when they are too many or too small to read.
import { h, oncePerFrame, update } from "./dom.js";
import { go } from "./model.js";
/** @import { Child } from "./dom.js" */

const MOST_ELEMENTS = 300;
const MARGIN = 40;
const ZOOM_STEP = 1.5;
const FAINT_TONES = ["queued", "waiting"];
/** @type {Record<string, [number, number] | undefined>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @typedef {{x: number, y: number, w: number, h: number}} Rectangle */

/**
 * @template [Subject=unknown] What it shows.
 * @typedef {Rectangle & {key: string, item: string, tone: string, subject: Subject}} Box
 */

/**
 * @typedef {object} Painter
 * @property {CanvasRenderingContext2D} context
 * @property {Rectangle} sight
 * @property {(name: string) => string} color The value of a colour of base.css.
 * @property {Box | undefined} pointed The box under the pointer, or the keyboard's.
 */

/**
 * @template Subject
 * @typedef {object} Options
 * @property {string} name
 * @property {string} kind The class of its boxes.
 * @property {(box: Box<Subject>) => Child[]} content
 * @property {(subject: Subject) => string} describe
 * @property {boolean} [keepsSelection] It shows the selected box without having the focus.
 * @property {(painter: Painter) => void} [underlay]
 * @property {(factor: number) => void} [zoom] Zero asks to fit. It must call `show`.
 */

/**
 * @param {Rectangle} a
 * @param {Rectangle} b
 */
export function overlap(a, b) {
  return a.x <= b.x + b.w && b.x <= a.x + a.w && a.y <= b.y + b.h && b.y <= a.y + a.h;
}

/**
 * The nearest box in a direction, preferring those in line.
 * @template Subject
 * @param {Box<Subject>[]} boxes
 * @param {Box<Subject>} from
 * @param {[number, number]} direction
 */
function neighbour(boxes, from, [right, down]) {
  let best = from;
  let least = Infinity;
  for (const box of boxes) {
    const [dx, dy] = [box.x - from.x, box.y - from.y];
    const ahead = dx * right + dy * down;
    const distance = ahead + (right ? 8 * Math.abs(dy) : Math.abs(dx) / 2);
    if (ahead > 0 && distance < least) [best, least] = [box, distance];
  }
  return best;
}

let surfaces = 0;

/** @template Subject */
export class Surface {
  /** @type {Box<Subject>[]} */
  #boxes = [];
  #legible = true;
  /** The keys of the keyboard's box and the pointer's. */
  #active = "";
  #hovered = "";
  #activeId = `active-box-${(surfaces += 1)}`;
  #canvas = h("canvas", { "aria-hidden": "true" });
  #layer = h("div");
  /** For labels that the owner places itself. */
  labels = h("div", { class: "labels", "aria-hidden": "true" });
  #plane = h("div", { class: "plane" }, this.#canvas, this.#layer, this.labels);
  #drawSoon = oncePerFrame(() => this.#draw());
  #options;

  /** @param {Options<Subject>} options */
  constructor(options) {
    this.#options = options;
    this.element = h(
      "div",
      { class: "surface", tabindex: 0, role: "listbox", "aria-label": options.name },
      this.#plane,
    );
    for (const type of ["scroll", "focus", "blur"]) this.element.addEventListener(type, this.#drawSoon);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.element.addEventListener("pointermove", (event) => this.#hover(this.#boxAt(event)));
    this.element.addEventListener("pointerleave", () => this.#hover(undefined));
    this.element.addEventListener("click", (event) => this.#open(this.#boxAt(event)));
    new ResizeObserver(this.#drawSoon).observe(this.element);
  }

  /**
   * @param {Box<Subject>[]} boxes
   * @param {number} width
   * @param {number} height
   */
  show(boxes, width, height, legible = true) {
    this.#boxes = boxes;
    this.#legible = legible;
    this.#plane.style.cssText = `width:${Math.floor(width)}px;height:${Math.floor(height)}px`;
    this.#draw();
  }

  /** Goes back to the first box, as when the boxes have been replaced by others. */
  rewind() {
    this.#active = "";
    this.element.scrollTo(0, 0);
  }

  /** @param {Box<Subject>} box */
  centre(box) {
    const { clientWidth, clientHeight } = this.element;
    this.element.scrollTo(box.x + (box.w - clientWidth) / 2, box.y + (box.h - clientHeight) / 2);
  }

  /**
   * Keeps the middle of what is in sight where it is.
   * @param {number} factor
   */
  zoom(factor) {
    const { x, y, w, h: height } = this.#sight();
    const across = (x + w / 2) / this.element.scrollWidth;
    const down = (y + height / 2) / this.element.scrollHeight;
    this.#options.zoom?.(factor);
    this.element.scrollTo(across * this.element.scrollWidth - w / 2, down * this.element.scrollHeight - height / 2);
  }

  zoomButtons() {
    return h(
      "div",
      { class: "group" },
      h("button", { "aria-label": "Zoom out", onclick: () => this.zoom(1 / ZOOM_STEP) }, "−"),
      h("button", { onclick: () => this.zoom(0) }, "Fit"),
      h("button", { "aria-label": "Zoom in", onclick: () => this.zoom(ZOOM_STEP) }, "+"),
    );
  }

  /** @returns {Rectangle} */
  #sight() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    return { x: scrollLeft, y: scrollTop, w: clientWidth, h: clientHeight };
  }

  /** The box that keys act on: the last one, or else the first in sight. */
  #current() {
    const sight = this.#sight();
    return this.#boxes.find(({ key }) => key === this.#active) ?? this.#boxes.find((box) => overlap(box, sight));
  }

  /** @param {MouseEvent} event */
  #boxAt(event) {
    const { left, top } = this.#plane.getBoundingClientRect();
    const point = { x: event.clientX - left, y: event.clientY - top, w: 0, h: 0 };
    return this.#boxes.findLast((box) => overlap(box, point));
  }

  /** @param {Box<Subject> | undefined} box */
  #hover(box) {
    if (this.#hovered === (box?.key ?? "")) return;
    this.#hovered = box?.key ?? "";
    this.#plane.title = box ? this.#options.describe(box.subject) : "";
    this.element.classList.toggle("pointing", Boolean(box));
    if (this.#options.underlay) this.#drawSoon();
  }

  /** @param {Box<Subject> | undefined} box */
  #open(box) {
    if (!box) return;
    this.#active = box.key;
    go({ item: box.item });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const current = this.#current();
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 }[event.key];
    const target = current && this.#targetOf(event.key, current);
    if (target) this.#moveTo(target);
    else if (event.key === "Enter") this.#open(current);
    else if (factor !== undefined && this.#options.zoom) this.zoom(factor);
    else return;
    event.preventDefault();
  }

  /**
   * @param {string} key
   * @param {Box<Subject>} current
   */
  #targetOf(key, current) {
    const direction = DIRECTIONS[key];
    if (direction) return neighbour(this.#boxes, current, direction);
    if (key === "Home" || key === "End") return this.#boxes.at(key === "Home" ? 0 : -1);
    if (key !== "PageUp" && key !== "PageDown") return undefined;
    const sign = key === "PageUp" ? -1 : 1;
    const y = current.y + sign * this.element.clientHeight;
    return neighbour(this.#boxes, { ...current, y }, [0, -sign]);
  }

  /** @param {Box<Subject>} box */
  #moveTo(box) {
    this.#active = box.key;
    this.#hovered = "";
    const { x, y, w, h: height } = this.#sight();
    this.element.scrollTo(
      Math.min(Math.max(x, box.x + box.w + MARGIN - w), box.x - MARGIN),
      Math.min(Math.max(y, box.y + box.h + MARGIN - height), box.y - MARGIN),
    );
    this.#draw();
  }

  #draw() {
    const sight = this.#sight();
    const near = { x: sight.x - MARGIN, y: sight.y - MARGIN, w: sight.w + 2 * MARGIN, h: sight.h + 2 * MARGIN };
    const visible = this.#boxes.filter((box) => overlap(box, near));
    const active = this.#options.keepsSelection || this.element.matches(":focus-visible") ? this.#current() : undefined;
    const asElements = this.#legible && visible.length <= MOST_ELEMENTS;
    const elements = asElements ? [...visible] : [];
    if (active && !elements.includes(active)) elements.push(active);
    update(
      this.#layer,
      elements.map((box) => this.#elementOf(box, box === active)),
    );
    if (active) this.element.setAttribute("aria-activedescendant", `${this.#activeId}-${this.#boxes.indexOf(active)}`);
    else this.element.removeAttribute("aria-activedescendant");
    this.#paint(sight, asElements ? [] : visible, visible.find(({ key }) => key === this.#hovered) ?? active);
  }

  /**
   * @param {Box<Subject>} box
   * @param {boolean} active
   */
  #elementOf(box, active) {
    const attributes = {
      class: `box ${this.#options.kind} ${box.tone}`,
      id: active && `${this.#activeId}-${this.#boxes.indexOf(box)}`,
      role: "option",
      "aria-selected": String(active),
      "aria-label": this.#options.describe(box.subject),
      "data-key": box.key,
      style: `left:${box.x}px;top:${box.y}px;width:${box.w}px;height:${box.h}px`,
    };
    return h("div", attributes, this.#legible && this.#options.content(box));
  }

  /**
   * @param {Rectangle} sight
   * @param {Box<Subject>[]} boxes
   * @param {Box<Subject> | undefined} pointed
   */
  #paint(sight, boxes, pointed) {
    const used = Boolean(this.#options.underlay) || boxes.length > 0;
    this.#canvas.hidden = !used;
    const context = used ? this.#canvas.getContext("2d") : null;
    if (!context) return;
    const ratio = devicePixelRatio;
    this.#canvas.width = sight.w * ratio;
    this.#canvas.height = sight.h * ratio;
    this.#canvas.style.cssText = `width:${sight.w}px;height:${sight.h}px`;
    context.setTransform(ratio, 0, 0, ratio, -sight.x * ratio, -sight.y * ratio);
    /** @type {Record<string, string>} */
    const colors = {};
    // A custom property holds both themes; only a real one says which applies.
    const color = (/** @type {string} */ name) => {
      if (!colors[name]) this.#canvas.style.color = `var(--${name})`;
      return (colors[name] ??= getComputedStyle(this.#canvas).color);
    };
    this.#options.underlay?.({ context, sight, color, pointed });
    for (const box of boxes) {
      context.fillStyle = color(box.tone);
      context.globalAlpha = FAINT_TONES.includes(box.tone) ? 0.35 : 1;
      context.fillRect(box.x, box.y, box.w, box.h);
    }
  }
}
