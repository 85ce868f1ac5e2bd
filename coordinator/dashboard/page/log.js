// An item's log, as it is written.
import { explain, stream } from "./api.js";
import { h, oncePerFrame, prose, update } from "./dom.js";
import { plain } from "./format.js";
import { empty } from "./parts.js";

const MOST_CHARACTERS = 200_000;
const NEAR_END = 40;

export class Log {
  #note = h("div");
  #lines = h("pre", { tabindex: 0, role: "log", "aria-label": "Log", "aria-live": "off" });
  element = h("div", { class: "log" }, this.#note, this.#lines);
  #purpose = "";
  #control = new AbortController();
  #flush = oncePerFrame(() => this.#append());
  #id = "";
  #unshown = "";
  #shownLength = 0;
  #cut = false;

  /**
   * Does nothing if it is following that already.
   * @param {string} id
   * @param {string} occasion Changes when a log that had ended may go on.
   */
  async follow(id, occasion) {
    if (this.#purpose === `${id} ${occasion}`) return;
    this.stop();
    [this.#purpose, this.#id, this.#unshown, this.#shownLength, this.#cut] = [`${id} ${occasion}`, id, "", 0, false];
    const { signal } = (this.#control = new AbortController());
    this.#lines.replaceChildren();
    update(this.#note, empty("Nothing has been printed yet."));
    try {
      let task = "";
      for await (const chunk of stream("InspectService.StreamLog", { item_id: id, follow: true }, signal)) {
        this.#unshown += `${task && task !== chunk.task_id ? `\n── ${chunk.task_id} ──\n` : ""}${chunk.text}`;
        this.#cut ||= this.#unshown.length > MOST_CHARACTERS;
        this.#unshown = this.#unshown.slice(-MOST_CHARACTERS);
        task = chunk.task_id;
        this.#flush();
      }
    } catch (error) {
      if (!signal.aborted) update(this.#note, empty(...prose(explain(error))));
    }
  }

  stop() {
    this.#purpose = "";
    this.#control.abort();
  }

  /** It stays at the end, unless the reader has scrolled away. */
  #append() {
    if (!this.#unshown) return;
    const lines = this.#lines;
    const atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < NEAR_END;
    const text = plain(this.#unshown);
    this.#unshown = "";
    lines.append(text);
    this.#shownLength += text.length;
    while (this.#shownLength > MOST_CHARACTERS && lines.firstChild && lines.firstChild !== lines.lastChild) {
      this.#shownLength -= lines.firstChild.textContent?.length ?? 0;
      lines.firstChild.remove();
      this.#cut = true;
    }
    update(
      this.#note,
      this.#cut &&
        h(
          "p",
          { class: "warning" },
          prose(`This is the end of the log. \`platy logs ${this.#id}\` prints all that is kept.`),
        ),
    );
    if (atEnd) lines.scrollTop = lines.scrollHeight;
  }
}
