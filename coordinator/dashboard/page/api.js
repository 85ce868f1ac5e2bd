// Calls to the coordinator, as the holder of this tab's token.

const TOKEN_KEY = "platy-token";
// The server is never silent for 15 seconds, but a tunnel can die without a word.
const LONGEST_SILENCE_MS = 40_000;

/** The coordinator said no. Any other error means that it was not reached. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} text A token, a join string, or the address that `platy ui` prints. */
export function keepToken(text) {
  // Mail and chat break a long join string, and no token holds what a header cannot.
  const joined = text.replace(/[^!-~]/g, "");
  sessionStorage.setItem(TOKEN_KEY, /^(?:https?:\/\/)?[^/?]+\/\?token=([^&#]+)/.exec(joined)?.[1] ?? joined);
}

export function hasToken() {
  return Boolean(sessionStorage.getItem(TOKEN_KEY));
}

/** Takes the token out of the address bar, where others could see it. */
export function adoptToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/**
 * @param {string} method
 * @param {object} request
 * @param {AbortSignal} [signal]
 */
async function post(method, request, signal) {
  const response = await fetch(`/api/${method}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`, "Content-Type": "application/json" },
    body: JSON.stringify(request),
    signal,
  });
  if (!response.ok) throw new Refusal((await response.text()).trim(), response.status);
  return response;
}

/**
 * @param {string} method Such as "InspectService.ExplainItem".
 * @param {object} [request]
 * @returns {Promise<any>}
 */
export async function call(method, request = {}) {
  return (await post(method, request)).json();
}

/**
 * The messages of a streaming method. EventSource would not do: it cannot send a header.
 * @param {string} method
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<any>}
 */
export async function* stream(method, request, signal) {
  const { body } = await post(method, request, signal);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  let failed = false;
  const read = () => {
    const timer = setTimeout(() => reader.cancel(), LONGEST_SILENCE_MS);
    return reader.read().finally(() => clearTimeout(timer));
  };
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const [first, ...later] = chunk.value.split("\n");
    line += first;
    for (const next of later) {
      signal.throwIfAborted();
      failed ||= line === "event: error";
      if (line.startsWith("data: ")) {
        const data = line.slice("data: ".length);
        if (failed) throw new Refusal(data, 0);
        yield JSON.parse(data);
      }
      line = next;
    }
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? error.message : "The coordinator does not answer; `platy ui` brings it back.";
}
