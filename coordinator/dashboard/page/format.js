// Numbers and times for people.
/** @import { Usage } from "./types.js" */

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const MINUTE = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const SECOND = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {number} value */
export const number = (value) => WHOLE.format(value);
/** @param {number} value */
export const dollars = (value) => (value > 0 && value < 0.005 ? "<$0.01" : DOLLARS.format(value));
/** @param {number} value */
export const tokens = (value) => `${SHORT.format(value)} tokens`;
/** @param {Usage} usage */
export const tokensIn = (usage) => usage.input_tokens + usage.output_tokens;
/** @param {string} commit */
export const abbreviate = (commit) => commit.slice(0, 7);
/**
 * Only a plain first word gets a capital: not a path, a key or an id.
 * @param {string} text
 */
export const capitalize = (text) => text.replace(/^[a-z](?=[a-z']*[,;:.]?(\s|$))/, (letter) => letter.toUpperCase());

/**
 * "A, B, C and 4 more".
 * @param {string[]} names
 */
export function some(names, most = 5) {
  return `${names.slice(0, most).join(", ")}${names.length > most ? ` and ${number(names.length - most)} more` : ""}`;
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * Dollars if there are any, else tokens, else "".
 * @param {Usage | null | undefined} usage
 */
export function cost(usage) {
  if (!usage) return "";
  if (usage.cost_usd > 0) return dollars(usage.cost_usd);
  return tokensIn(usage) > 0 ? tokens(tokensIn(usage)) : "";
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(Math.max(ms, 0) / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 1) return "<1s";
  if (minutes < 1) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/**
 * The time of day, after the date unless that is today.
 * @param {number} ms
 */
export function clock(ms, withSeconds = false) {
  const today = new Date(ms).toDateString() === new Date().toDateString();
  return `${today ? "" : `${DAY.format(ms)}, `}${(withSeconds ? SECOND : MINUTE).format(ms)}`;
}

/**
 * The parts that are not empty, with dots between them.
 * @param {(string | false | null | undefined)[]} parts
 */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/**
 * Output that was meant for a terminal, without its colours and other controls.
 * @param {string} text
 */
export function plain(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f]/g, "");
}
