// Where the items of a dependency graph go: each to the right of what it depends on, with items
// that have nothing to do with each other kept apart. It takes time in step with the graph's size.

const SWEEPS = 3;

/** @typedef {{id: string, before: Node[], after: Node[], layer: number, column: number, row: number}} Node */

/**
 * @param {{id: string, depends_on: string[]}[]} items Dependencies that are not among them are ignored.
 */
function link(items) {
  /** @type {Map<string, Node>} */
  const nodes = new Map(items.map(({ id }) => [id, { id, before: [], after: [], layer: 0, column: 0, row: 0 }]));
  for (const { id, depends_on } of items) {
    const node = /** @type {Node} */ (nodes.get(id));
    for (const dependency of new Set(depends_on)) {
      const earlier = nodes.get(dependency);
      if (!earlier || earlier === node) continue;
      node.before.push(earlier);
      earlier.after.push(node);
    }
  }
  return [...nodes.values()];
}

/** @param {Node[]} nodes */
function connectedParts(nodes) {
  const left = new Set(nodes);
  const parts = [];
  for (const first of left) {
    // A set's iteration takes in what is added meanwhile.
    const part = new Set([first]);
    for (const node of part) {
      left.delete(node);
      for (const other of node.before) part.add(other);
      for (const other of node.after) part.add(other);
    }
    parts.push([...part]);
  }
  return parts;
}

/**
 * Returns the nodes by layer. A cycle is cut wherever it is met.
 * @param {Node[]} part
 */
function intoLayers(part) {
  const unmet = new Map(part.map((node) => [node, node.before.length]));
  const ready = part.filter((node) => node.before.length === 0);
  for (const node of ready) unmet.delete(node);
  for (let done = 0; done < part.length; done += 1) {
    if (done === ready.length) {
      const [inCycle] = unmet.keys();
      unmet.delete(inCycle);
      ready.push(inCycle);
    }
    for (const later of ready[done].after) {
      const count = unmet.get(later);
      if (count === undefined) continue;
      later.layer = Math.max(later.layer, ready[done].layer + 1);
      unmet.set(later, count - 1);
      if (count === 1 && unmet.delete(later)) ready.push(later);
    }
  }
  /** @type {Node[][]} */
  const layers = [];
  for (const node of part) {
    // What depends on nothing goes just before the first that needs it.
    if (node.before.length === 0 && node.after.length > 0) {
      node.layer = node.after.reduce((least, later) => Math.min(least, later.layer), Infinity) - 1;
    }
    (layers[node.layer] ??= []).push(node);
  }
  return layers.filter(Boolean);
}

/**
 * Puts a column's nodes in line with their neighbours on one side, within `rows` rows.
 * @param {Node[]} column
 * @param {"before" | "after"} side
 * @param {number} rows
 */
function align(column, side, rows) {
  for (const node of column) {
    if (node[side].length > 0) node.row = node[side].reduce((sum, other) => sum + other.row, 0) / node[side].length;
  }
  column.sort((a, b) => a.row - b.row);
  let free = 0;
  column.forEach((node, index) => {
    node.row = Math.min(Math.max(Math.floor(node.row), free), rows - (column.length - index));
    free = node.row + 1;
  });
}

/** @param {Node[]} part */
function arrange(part) {
  // A layer of thousands is folded into several columns.
  const mostRows = Math.max(12, Math.ceil(2 * Math.sqrt(part.length)));
  const columns = intoLayers(part).flatMap((layer) =>
    Array.from({ length: Math.ceil(layer.length / mostRows) }, (_, i) => layer.slice(i * mostRows, (i + 1) * mostRows)),
  );
  const rows = columns.reduce((most, column) => Math.max(most, column.length), 0);
  columns.forEach((nodes, column) => nodes.forEach((node, row) => Object.assign(node, { column, row })));
  for (let sweep = 0; sweep < SWEEPS && rows > 1; sweep += 1) {
    for (const column of columns.toReversed()) align(column, "after", rows);
    for (const column of columns) align(column, "before", rows);
  }
  return { nodes: part, columns: columns.length, rows };
}

/**
 * @param {{id: string, depends_on: string[]}[]} items
 * @param {number} leastColumns How many fit side by side; a large graph takes more.
 */
export function layOut(items, leastColumns) {
  const parts = connectedParts(link(items)).map(arrange);
  parts.sort((a, b) => b.rows - a.rows || b.columns - a.columns);
  const cells = parts.reduce((sum, part) => sum + part.columns * part.rows, 0);
  const width = Math.max(leastColumns, Math.floor(Math.sqrt(cells / 2.5)), 1);
  // Parts are stacked in bays, and bays stand side by side on shelves.
  let [top, bottom, left, right, free, columns] = [0, 0, 0, 0, 0, 0];
  for (const part of parts) {
    if (free + part.rows > bottom) [left, free] = [right, top];
    if (left > 0 && left + part.columns > Math.max(width, right)) [top, free, left, right] = [bottom, bottom, 0, 0];
    for (const node of part.nodes) Object.assign(node, { column: node.column + left, row: node.row + free });
    free += part.rows;
    right = Math.max(right, left + part.columns);
    bottom = Math.max(bottom, free);
    columns = Math.max(columns, right);
  }
  return { nodes: parts.flatMap((part) => part.nodes), columns, rows: bottom };
}
