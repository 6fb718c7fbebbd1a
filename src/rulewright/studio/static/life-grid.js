// Square toroidal grids of a two-state automaton, as row-major Uint8Arrays.
// A rule table is a string of 512 characters, "0" or "1": the next state for each 3×3 neighbourhood index.

/** @typedef {{width: number, cells: ArrayLike<number>}} Pattern The cells of a bounding box, in row-major order. */

/** The cell of each bit of a neighbourhood index, from bit 0: NW, N, NE, W, E, SW, S, SE and the centre. */
export const BIT_OFFSETS = [
  { dx: -1, dy: -1 },
  { dx: 0, dy: -1 },
  { dx: 1, dy: -1 },
  { dx: -1, dy: 0 },
  { dx: 1, dy: 0 },
  { dx: -1, dy: 1 },
  { dx: 0, dy: 1 },
  { dx: 1, dy: 1 },
  { dx: 0, dy: 0 },
];

/**
 * Computes the next generation.
 * @param {Uint8Array} cells
 * @param {number} size A power of two.
 * @param {string} table
 * @returns {Uint8Array}
 */
export function applyRuleTable(cells, size, table) {
  const nextStates = Uint8Array.from(table);
  const nextCells = new Uint8Array(cells.length);
  const wrapMask = size - 1;
  for (let row = 0; row < size; row++) {
    const above = ((row - 1) & wrapMask) * size;
    const middle = row * size;
    const below = ((row + 1) & wrapMask) * size;
    for (let column = 0; column < size; column++) {
      const left = (column - 1) & wrapMask;
      const right = (column + 1) & wrapMask;
      const aboveBits = cells[above + left] | (cells[above + column] << 1) | (cells[above + right] << 2);
      const middleBits = (cells[middle + left] << 3) | (cells[middle + right] << 4) | (cells[middle + column] << 8);
      const belowBits = (cells[below + left] << 5) | (cells[below + column] << 6) | (cells[below + right] << 7);
      nextCells[middle + column] = nextStates[aboveBits | middleBits | belowBits];
    }
  }
  return nextCells;
}

/**
 * Places a pattern at the centre of an empty grid.
 * @param {Pattern} pattern It must fit.
 * @param {number} size
 * @returns {Uint8Array}
 */
export function centrePattern({ width, cells }, size) {
  const left = (size - width) >> 1;
  const top = (size - cells.length / width) >> 1;
  const grid = new Uint8Array(size * size);
  cells.forEach((state, index) => {
    grid[(top + Math.floor(index / width)) * size + left + (index % width)] = state;
  });
  return grid;
}

/**
 * Crops a grid to its live cells. A pattern that straddles an edge stays in one piece.
 * @param {Uint8Array} cells
 * @param {number} size
 * @returns {Pattern}
 */
export function extractPattern(cells, size) {
  const isRowOccupied = new Uint8Array(size);
  const isColumnOccupied = new Uint8Array(size);
  cells.forEach((state, index) => {
    isRowOccupied[Math.floor(index / size)] |= state;
    isColumnOccupied[index % size] |= state;
  });
  const rows = listCoveringIndices(isRowOccupied);
  const columns = listCoveringIndices(isColumnOccupied);
  return { width: columns.length, cells: rows.flatMap((row) => columns.map((column) => cells[row * size + column])) };
}

/**
 * Returns the longer side of a pattern, in cells.
 * @param {Pattern} pattern
 * @returns {number}
 */
export function getPatternExtent({ width, cells }) {
  return Math.max(width, cells.length / width);
}

/** Returns the shortest cyclic run of indices that covers every occupied index. It has at least one index. */
function listCoveringIndices(isOccupied) {
  const size = isOccupied.length;
  let start = 0;
  let longestGap = 0;
  let gap = 0;
  for (let index = 0; index < 2 * size; index++) {
    gap = isOccupied[index % size] ? 0 : gap + 1;
    if (gap > longestGap) {
      longestGap = gap;
      start = index + 1;
    }
  }
  return Array.from({ length: Math.max(1, size - longestGap) }, (_, offset) => (start + offset) % size);
}
