// Image processing on planes. A plane is a greyscale image or a mask of zeros and ones.
import { clamp } from "./numeric.js";

/** @typedef {{width: number, height: number, values: Float32Array}} Plane The values are in row-major order. */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box `right` and `bottom` are exclusive. */

/**
 * Creates a plane from a function of the column and the row.
 * @returns {Plane}
 */
export function createPlane(width, height, getValue) {
  const values = new Float32Array(width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) values[y * width + x] = getValue(x, y);
  }
  return { width, height, values };
}

/** Applies a function of the value and its index to each pixel. */
export function mapPlane({ width, height, values }, transform) {
  return { width, height, values: values.map(transform) };
}

/** Returns a pixel, or the nearest one if (x, y) is outside. */
export function getPixel({ width, height, values }, x, y) {
  return values[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

export function transposePlane(plane) {
  return createPlane(plane.height, plane.width, (x, y) => plane.values[x * plane.width + y]);
}

/** Returns the pixels in `box`. Those outside the plane are 0. */
export function cropPlane(plane, { left, top, right, bottom }) {
  const isInside = (x, y) => x >= 0 && y >= 0 && x < plane.width && y < plane.height;
  return createPlane(
    right - left,
    bottom - top,
    (x, y) => isInside(x + left, y + top) * getPixel(plane, x + left, y + top),
  );
}

export function findMaximum(values) {
  return values.reduce((maximum, value) => Math.max(maximum, value), -Infinity);
}

export function computeMedian(values) {
  const sorted = Float32Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function getBorderValues(plane) {
  const { width, height, values } = plane;
  const columns = transposePlane(plane).values;
  return [...values.slice(0, width), ...values.slice(-width), ...columns.slice(0, height), ...columns.slice(-height)];
}

/** Returns the maximum in a centred window around each pixel. Both sides of the window are odd. */
export function dilatePlane(plane, windowWidth, windowHeight = windowWidth) {
  return transposePlane(dilateRows(transposePlane(dilateRows(plane, windowWidth)), windowHeight));
}

/** Returns the minimum in a centred window around each pixel. */
export function erodePlane(plane, windowWidth, windowHeight = windowWidth) {
  const negate = (value) => -value;
  return mapPlane(dilatePlane(mapPlane(plane, negate), windowWidth, windowHeight), negate);
}

function dilateRows(plane, windowWidth) {
  let result = plane;
  // Each pass nearly doubles the radius that has been covered.
  for (let radius = 0; radius < windowWidth >> 1;) {
    const shift = Math.min(radius + 1, (windowWidth >> 1) - radius);
    const source = result;
    result = createPlane(plane.width, plane.height, (x, y) =>
      Math.max(getPixel(source, x - shift, y), getPixel(source, x, y), getPixel(source, x + shift, y)),
    );
    radius += shift;
  }
  return result;
}

/** Resizes by averaging over each output pixel's area or, when enlarging, by linear interpolation. */
export function resizePlane(plane, width, height) {
  return transposePlane(resizeRows(transposePlane(resizeRows(plane, width)), height));
}

function resizeRows(plane, width) {
  const scale = plane.width / width;
  const radius = Math.max(scale, 1) / 2;
  return createPlane(width, plane.height, (x, y) => {
    const start = (x + 0.5) * scale - radius;
    const stop = start + 2 * radius;
    let sum = 0;
    for (let column = Math.floor(start); column < stop; column++) {
      sum += (Math.min(stop, column + 1) - Math.max(start, column)) * getPixel(plane, column, y);
    }
    return sum / (2 * radius);
  });
}

/**
 * Finds the 8-connected components of a mask.
 * @returns {{indices: number[], box: Box}[]}
 */
export function findComponents({ width, height, values }) {
  const unvisited = values.slice();
  const components = [];
  unvisited.forEach((isUnvisited, firstIndex) => {
    if (!isUnvisited) return;
    const indices = [firstIndex];
    unvisited[firstIndex] = 0;
    for (const index of indices) {
      for (const neighbour of listNeighbours(index, width, height)) {
        if (unvisited[neighbour]) indices.push(neighbour);
        unvisited[neighbour] = 0;
      }
    }
    components.push({ indices, box: computeBoundingBox(indices, width) });
  });
  return components;
}

/** Lists the indices of the 3 × 3 pixels around `index`, with repetitions at the border. */
export function listNeighbours(index, width, height) {
  const x = index % width;
  const y = (index - x) / width;
  const neighbours = [];
  for (let row = y - 1; row <= y + 1; row++) {
    for (let column = x - 1; column <= x + 1; column++) {
      neighbours.push(clamp(row, 0, height - 1) * width + clamp(column, 0, width - 1));
    }
  }
  return neighbours;
}

/** Creates a mask of the size of `plane` that is 1 at `indices`. */
export function createMask(plane, indices) {
  const mask = mapPlane(plane, () => 0);
  for (const index of indices) mask.values[index] = 1;
  return mask;
}

export function listNonzeroIndices({ values }) {
  return [...values.keys()].filter((index) => values[index]);
}

/** @returns {Box} */
export function computeBoundingBox(indices, width) {
  const box = { left: Infinity, top: Infinity, right: 0, bottom: 0 };
  for (const index of indices) {
    const x = index % width;
    const y = (index - x) / width;
    box.left = Math.min(box.left, x);
    box.top = Math.min(box.top, y);
    box.right = Math.max(box.right, x + 1);
    box.bottom = Math.max(box.bottom, y + 1);
  }
  return box;
}

export function getExtent({ left, top, right, bottom }) {
  return Math.max(right - left, bottom - top);
}

/** Returns each pixel's Euclidean distance to the nearest zero of `mask`. */
export function computeDistanceTransform(mask) {
  const minimizeRows = (plane) =>
    createPlane(plane.width, plane.height, (x, y) => {
      let minimum = Infinity;
      for (let column = 0; column < plane.width; column++) {
        minimum = Math.min(minimum, plane.values[y * plane.width + column] + (x - column) ** 2);
      }
      return minimum;
    });
  const initial = mapPlane(mask, (value) => (value ? Infinity : 0));
  return mapPlane(transposePlane(minimizeRows(transposePlane(minimizeRows(initial)))), (value) => Math.sqrt(value));
}
