// Keeps the model up to date, through restarts of the coordinator.
import { Refusal, call, hasToken, stream } from "./api.js";
import { apply, changed, project } from "./model.js";

const RETRY_MS = { least: 250, most: 3000 };

/** @typedef {"connecting" | "live" | "lost" | "refused"} Link */

export const connection = {
  /** @type {Link} */
  state: "connecting",
  /** Why the token was refused, if there is one. */
  refusal: "",
  /** The model has been filled. */
  loaded: false,
};

/** @type {AbortController | undefined} */
let watching;
// A browser opens only six connections to a server, so of the hidden tabs one at most has one.
let leads = false;

/** @param {Link} state */
function become(state) {
  connection.state = state;
  changed();
}

/** @param {AbortSignal} signal */
async function watch(signal) {
  for (let pause = RETRY_MS.least; !signal.aborted; pause = Math.min(2 * pause, RETRY_MS.most)) {
    try {
      const { credential } = await call("FleetService.WhoAmI");
      project.maySteer = credential.role === "operator";
      let first = true;
      for await (const update of stream("DashboardService.WatchProject", {}, signal)) {
        apply(update, first);
        [first, pause, connection.loaded] = [false, RETRY_MS.least, true];
        become("live");
      }
    } catch (error) {
      if (error instanceof Refusal && (error.status === 401 || error.status === 403)) {
        connection.refusal = error.status === 401 ? "The token is unknown, has expired or was revoked." : error.message;
        return become("refused");
      }
    }
    if (!signal.aborted) become("lost");
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

/** Starts afresh, with the token as it is now. */
export function reconnect() {
  watching?.abort();
  watching = undefined;
  if (!hasToken()) return become("refused");
  if (document.hidden && !leads) return;
  watching = new AbortController();
  watch(watching.signal);
}

export function connect() {
  const reconsider = () => {
    if (Boolean(watching) !== (leads || !document.hidden)) reconnect();
  };
  document.addEventListener("visibilitychange", reconsider);
  navigator.locks?.request("platy-watch", () => {
    leads = true;
    reconsider();
    return new Promise(() => {});
  });
  reconnect();
}
