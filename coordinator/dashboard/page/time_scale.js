// An axis of time on which long idle stretches are cut out, so that a night's run and a morning's
// retry can both be seen.

const BREAK_WIDTH = 28;
const LEAST_IDLE_MS = 60_000;
const LEAST_TICK_WIDTH = 120;
const STEPS_MS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400].map(
  (s) => s * 1000,
);

/** @typedef {{start: number, end: number}} Stretch */

/**
 * Joins those that overlap, or are at most `gap` apart.
 * @param {Stretch[]} stretches By their starts.
 * @param {number} gap
 */
function join(stretches, gap) {
  /** @type {Stretch[]} */
  const joined = [];
  for (const { start, end } of stretches) {
    const last = joined.at(-1);
    if (last && start - last.end <= gap) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined;
}

/** @param {Stretch[]} stretches */
const lengthOf = (stretches) => stretches.reduce((sum, { start, end }) => sum + end - start, 0);

/**
 * @param {Stretch[]} busy By their starts. Not empty.
 * @param {number} left
 * @param {number} width
 */
export function timeScale(busy, left, width) {
  const stretches = join(busy, Math.max(LEAST_IDLE_MS, lengthOf(join(busy, 0)) / 10));
  const breakWidth = Math.min(BREAK_WIDTH, width / 4 / stretches.length);
  const perMs = (width - breakWidth * (stretches.length - 1)) / Math.max(lengthOf(stretches), 1000);
  let x = left;
  const placed = stretches.map((stretch) => {
    const start = x;
    x += (stretch.end - stretch.start) * perMs + breakWidth;
    return { ...stretch, x: start };
  });
  /** @param {number} time Within a busy stretch. */
  const at = (time) => {
    const stretch = placed.findLast(({ start }) => start <= time) ?? placed[0];
    return stretch.x + (time - stretch.start) * perMs;
  };

  const step = STEPS_MS.find((ms) => ms * perMs >= LEAST_TICK_WIDTH) ?? STEPS_MS[STEPS_MS.length - 1];
  const zone = new Date().getTimezoneOffset() * 60_000;
  /** @type {{time: number, x: number}[]} */
  const ticks = [];
  for (const { start, end } of placed) {
    const first = Math.ceil((start - zone) / step) * step + zone;
    for (let time = first <= end ? first : start; time <= end; time += step) {
      const last = ticks.at(-1);
      if (!last || at(time) - last.x >= LEAST_TICK_WIDTH - 1) ticks.push({ time, x: at(time) });
    }
  }
  const breaks = placed.slice(1).map((stretch) => stretch.x - breakWidth / 2);
  return { at, ticks, breaks, showsSeconds: step < 60_000 };
}
