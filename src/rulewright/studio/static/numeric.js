// Arithmetic, number formatting, and decoding of the arrays in a model's JSON.

/**
 * Limits a value to [min, max].
 * @param {number} value
 * @param {number} min
 * @param {number} max
 * @returns {number}
 */
export function clamp(value, min, max) {
  return Math.min(max, Math.max(min, value));
}

/**
 * Lists the integers from 0 to `length - 1`.
 * @param {number} length
 * @returns {number[]}
 */
export function createRange(length) {
  return [...Array(length).keys()];
}

/**
 * Adds up an array or a typed array.
 * @param {number[]} values
 * @returns {number}
 */
export function computeSum(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

/**
 * Averages a non-empty array or typed array.
 * @param {number[]} values
 * @returns {number}
 */
export function computeMean(values) {
  return computeSum(values) / values.length;
}

/**
 * Formats 12345 as "12,345".
 * @param {number} count
 * @returns {string}
 */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * Formats 0.25 as "25.0%".
 * @param {number} fraction
 * @returns {string}
 */
export function formatPercent(fraction) {
  return `${(100 * fraction).toFixed(1)}%`;
}

/**
 * Decodes a base64 string.
 * @param {string} base64
 * @returns {Uint8Array}
 */
export function decodeBytes(base64) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  // `Uint8Array.from` with a callback is far slower, and a recording has megabytes of cells.
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

/**
 * Decodes a base64 string of little-endian float32 values.
 * @param {string} base64
 * @returns {Float32Array}
 */
export function decodeFloats(base64) {
  return new Float32Array(decodeBytes(base64).buffer);
}
