// The browser's copy of `rulewright.ring._ruled_lines`, which explains the method.
import { clamp, computeSum, createRange } from "./numeric.js";
import {
  createPlane,
  dilatePlane,
  erodePlane,
  findMaximum,
  listNonzeroIndices,
  mapPlane,
  transposePlane,
} from "./planes.js";

const MIN_LINE_DARKNESS = 24;
const MAX_SLOPE = 0.15;
const MAX_WIDTH_FRACTION = 1 / 20;
const MIN_MAX_WIDTH = 9;
const MIN_ASPECT_RATIO = 10;
const MIN_PEAK_FRACTION = 0.3;
const MIN_LENGTH_FRACTION = 0.75;
const SPANNING_FRACTION = 0.8;
const MIN_UNDERLINE_RATIO = 1.25;

/**
 * Erases the longest horizontal lines, and the vertical lines of a box or grid.
 * @param {import("./planes.js").Plane} darkness
 * @returns {{darkness: object, lineWidth: number, maxExtent: number} | null} Null if there are none.
 */
export function eraseRuledLines(darkness) {
  const horizontal = findLines(darkness);
  const vertical = findLines(transposePlane(darkness));
  if (horizontal.bands.length === 0 || vertical.bands.length === 0) return null;
  const lineWidth = findMaximum(horizontal.bands.map(({ start, stop }) => stop - start)) - 2;
  if (horizontal.length < MIN_ASPECT_RATIO * lineWidth) return null;

  if (vertical.span < SPANNING_FRACTION * darkness.height) {
    vertical.bands = [vertical.bands[0], vertical.bands.at(-1)];
    const boxWidth = vertical.bands[1].stop - vertical.bands[0].start;
    if (horizontal.bands.length < 2 || boxWidth < MIN_LENGTH_FRACTION * horizontal.length) {
      return { darkness: eraseLines(darkness, horizontal), lineWidth, maxExtent: horizontal.length / MIN_UNDERLINE_RATIO };
    }
  }
  const withoutVerticals = transposePlane(eraseLines(transposePlane(darkness), vertical, { keepOblique: false }));
  const withoutHorizontals = eraseLines(darkness, horizontal, { reference: withoutVerticals });
  const maxExtent = Math.max(horizontal.length, vertical.length);
  return { darkness: transposePlane(eraseLines(transposePlane(withoutHorizontals), vertical)), lineWidth, maxExtent };
}

function findLines(darkness) {
  const { width, height } = darkness;
  const mask = mapPlane(darkness, (value) => value > MIN_LINE_DARKNESS);
  const indices = listNonzeroIndices(dilatePlane(mask, 1, 3));
  const maxRise = Math.floor(MAX_SLOPE * width);

  const profiles = createRange(2 * maxRise + 1).map((riseIndex) => {
    const offsets = createRange(width).map((x) => Math.floor((x * (riseIndex - maxRise)) / width) - maxRise);
    const counts = createPlane(height + 2 * maxRise, 1, () => 0);
    for (const index of indices) counts.values[Math.floor(index / width) - offsets[index % width]]++;
    const sharpness = computeSum(counts.values.subarray(1).map((count, row) => (count - counts.values[row]) ** 2));
    return { offsets, counts, sharpness };
  });
  const { offsets, counts } = profiles.reduce((best, profile) => (profile.sharpness > best.sharpness ? profile : best));

  const maxWidth = Math.max(MIN_MAX_WIDTH, Math.floor(MAX_WIDTH_FRACTION * Math.max(width, height))) | 1;
  const baseline = dilatePlane(erodePlane(counts, maxWidth, 1), maxWidth, 1);
  const peaks = counts.values.map((count, row) => count - baseline.values[row]);
  const length = findMaximum(peaks);
  return { offsets, bands: selectBands(counts.values, peaks), length, span: counts.values[peaks.indexOf(length)] };
}

function selectBands(counts, peaks) {
  const maxPeak = findMaximum(peaks);
  const minCount = MIN_LENGTH_FRACTION * counts[peaks.indexOf(maxPeak)];
  const bands = [];
  for (let start = 0; start < peaks.length; start++) {
    let stop = start;
    while (peaks[stop] > MIN_PEAK_FRACTION * maxPeak) stop++;
    if (findMaximum(counts.subarray(start, stop)) >= minCount) {
      const run = peaks.subarray(start, stop);
      const isInBand = (peak) => 2 * peak > findMaximum(run);
      bands.push({ start: start + run.findIndex(isInBand), stop: start + run.findLastIndex(isInBand) + 1 });
    }
    start = stop;
  }
  return bands;
}

function eraseLines(darkness, { offsets, bands }, { reference = darkness, keepOblique = true } = {}) {
  const { width, height } = darkness;
  const getIndex = (x, row) => clamp(row + offsets[x], 0, height - 1) * width + x;
  const values = darkness.values.slice();
  for (const { start, stop } of bands) {
    const outerRows = createPlane(width, 2, (x, side) => reference.values[getIndex(x, side ? stop : start - 1)]);
    const neighbours = dilatePlane(outerRows, keepOblique ? (stop - start) | 1 : 1, 1).values;
    for (let x = 0; x < width; x++) {
      for (let row = start; row < stop; row++) {
        values[getIndex(x, row)] = Math.min(values[getIndex(x, row)], neighbours[x], neighbours[width + x]);
      }
    }
  }
  return { width, height, values };
}
