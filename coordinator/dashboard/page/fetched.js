// Something that the page asks the coordinator for, and asks for again when it may have changed.
import { Refusal, explain } from "./api.js";
import { changed } from "./model.js";

const RETRY_MS = 2000;

/** @template Answer */
export class Fetched {
  /** The newest answer, which may be for an earlier occasion. @type {Answer | undefined} */
  latest;
  problem = "";
  /** @type {unknown} */
  #wanted;
  /** @type {unknown} */
  #answered;
  #busy = false;

  /** The answer for the last occasion that `refresh` was given, once it has come. */
  get current() {
    return this.#answered === this.#wanted ? this.latest : undefined;
  }

  /**
   * Makes one call at a time. The page is drawn after each, and so calls this again.
   * @param {unknown} occasion
   * @param {() => Promise<Answer>} ask
   */
  async refresh(occasion, ask) {
    this.#wanted = occasion;
    if (this.#busy || occasion === this.#answered) return;
    this.#busy = true;
    try {
      [this.latest, this.problem, this.#answered] = [await ask(), "", occasion];
    } catch (error) {
      const refused = error instanceof Refusal && error.status < 500;
      [this.latest, this.problem, this.#answered] = [undefined, explain(error), refused ? occasion : undefined];
      changed();
      if (!refused) await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    this.#busy = false;
    changed();
  }
}
