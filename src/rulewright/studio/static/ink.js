// The browser's copy of `rulewright.ring._ink`, which explains the method and its constants.
import { computeMean, computeSum, createRange } from "./numeric.js";
import {
  computeBoundingBox,
  computeMedian,
  createMask,
  createPlane,
  cropPlane,
  dilatePlane,
  erodePlane,
  findComponents,
  findMaximum,
  getBorderValues,
  getExtent,
  getPixel,
  listNeighbours,
  mapPlane,
  transposePlane,
} from "./planes.js";
import { eraseRuledLines } from "./ruled-lines.js";

export const DIGIT_THRESHOLD = 0.35;

const MAX_COMPONENT_MASS_RATIO = 20;
const MAX_SIDE = 400;
const MIN_BLURRED_SIDE = 128;
const MIN_SIDE = 33;
const MAX_STROKE_FRACTION = 0.25;
const MAX_FLAT_RANGE = 4;
const MIN_SHEET_FILL = 0.85;
const MIN_PAPER_LEVEL = 32;
const NOISE_DARKNESS = 12;
const MIN_DARKNESS = 24;
const MIN_LOCAL_CONTRAST = 12;
const MIN_EXTENT_FRACTION = 1 / 30;
const MIN_RELATIVE_DARKNESS = 0.2;
const MAX_GAP_FRACTION = 0.5;
const MAX_COVERAGE = 0.35;
const MIN_STROKE_ELONGATION = 40;
const MAX_CROPPED_STROKE_FRACTION = 0.4;
const MAX_BORDER_CONTACT = 0.8;
const MIN_STROKE_DARKNESS = 0.65;
const MIN_EXTENT_IN_LINE_WIDTHS = 4;
const MIN_FRAMED_FRACTION = 0.25;

/**
 * Finds the character in a photo or a form.
 * @param {import("./planes.js").Plane} luminance From 0 to 255.
 * @returns {import("./planes.js").Plane | null} From 0 to 1, or null if no character is found.
 */
export function extractInk(luminance) {
  if (Math.max(luminance.width, luminance.height) < MIN_SIDE) return null;
  const reduced = reducePlane(luminance);
  const ink =
    findTightlyCroppedInk(reduced) ?? findInkOnFlatBackground(reduced) ?? findInkOfEitherPolarity(blurPlane(reduced));
  return ink && mapPlane(ink.darkness, (value) => value / ink.peak);
}

function findTightlyCroppedInk(luminance) {
  const maximum = findMaximum(luminance.values);
  const range = findMaximum(luminance.values.map((value) => maximum - value));
  if (range < MIN_DARKNESS) return null;
  for (const paperLevel of [maximum, maximum - range]) {
    const distances = mapPlane(luminance, (value) => Math.abs(value - paperLevel));
    const offset = Math.floor(computeMedian(distances.values.filter((value) => value <= DIGIT_THRESHOLD * range)));
    const darkness = mapPlane(distances, (value) => Math.max(0, value - offset));
    const mask = mapPlane(darkness, (value) => value > DIGIT_THRESHOLD * (range - offset));
    const strokeDarkness = computeMedian(darkness.values.filter((_, index) => mask.values[index]));
    if (strokeDarkness > MIN_STROKE_DARKNESS * (range - offset) && isSingleStroke(mask)) return measureInk(darkness, findComponents(mask));
  }
  return null;
}

function isSingleStroke(mask) {
  const { width, height } = mask;
  const longerSide = Math.max(width, height);
  const components = findComponents(mask).filter(({ box }) => getExtent(box) >= MIN_EXTENT_FRACTION * longerSide);
  if (components.length !== 1) return false;
  const { left, top, right, bottom } = components[0].box;
  if (right - left < width - 2 || bottom - top < height - 2) return false;
  const strokeWidth = (2 * computeSum(mask.values)) / measurePerimeter(mask);
  if (computeMean(getBorderValues(mask)) > MAX_BORDER_CONTACT || strokeWidth < MIN_EXTENT_FRACTION * longerSide) return false;
  const padded = cropPlane(mask, { left: -1, top: -1, right: width + 1, bottom: height + 1 });
  return !erodePlane(padded, Math.floor(MAX_CROPPED_STROKE_FRACTION * longerSide) | 1).values.includes(1);
}

function findInkOnFlatBackground(luminance) {
  const border = getBorderValues(luminance);
  if (Math.max(...border) - Math.min(...border) > MAX_FLAT_RANGE) return null;
  const paperLevel = Math.round(computeMedian(border));
  const darkness = mapPlane(luminance, (value) => Math.abs(value - paperLevel));
  const ink = selectInkBetweenLines(darkness) ?? selectInk(darkness);
  return ink && ink.indices.length <= MIN_SHEET_FILL * getBoxArea(ink) ? ink : null;
}

function findInkOfEitherPolarity(luminance) {
  const darkInk = findInk(luminance, true);
  if (darkInk?.elongation >= MIN_STROKE_ELONGATION) return darkInk;
  const lightInk = findInk(luminance, false);
  return !darkInk || lightInk?.score > darkInk.score ? lightInk : darkInk;
}

function getBoxArea({ box }) {
  return (box.right - box.left) * (box.bottom - box.top);
}

function reducePlane(plane) {
  const factor = Math.ceil(Math.max(plane.width, plane.height) / MAX_SIDE);
  const offsets = createRange(factor).flatMap((y) => createRange(factor).map((x) => [x, y]));
  return createPlane(Math.ceil(plane.width / factor), Math.ceil(plane.height / factor), (x, y) =>
    Math.round(computeSum(offsets.map(([dx, dy]) => getPixel(plane, x * factor + dx, y * factor + dy))) / factor ** 2),
  );
}

function blurPlane(plane) {
  if (Math.max(plane.width, plane.height) < MIN_BLURRED_SIDE) return plane;
  const blurRows = (source) =>
    createPlane(
      source.width,
      source.height,
      (x, y) => (getPixel(source, x - 1, y) + 2 * getPixel(source, x, y) + getPixel(source, x + 1, y)) / 4,
    );
  return mapPlane(transposePlane(blurRows(transposePlane(blurRows(plane)))), (value) => Math.round(value));
}

function findInk(luminance, isDark) {
  const levels = isDark ? luminance : mapPlane(luminance, (value) => 255 - value);
  const darkness = flattenIllumination(levels, isDark);
  const ink = selectInkBetweenLines(darkness) ?? selectInk(darkness);
  if (!ink) return null;
  const contrast = measurePaperLevel(ink, levels) - computeMedian(ink.indices.map((index) => levels.values[index]));
  return ink.indices.length <= MAX_COVERAGE * levels.values.length && contrast >= MIN_LOCAL_CONTRAST ? ink : null;
}

function measurePaperLevel({ box }, levels) {
  const margin = getExtent(box) >> 1;
  const surroundings = cropPlane(levels, {
    left: Math.max(0, box.left - margin),
    top: Math.max(0, box.top - margin),
    right: Math.min(levels.width, box.right + margin),
    bottom: Math.min(levels.height, box.bottom + margin),
  });
  return computeMedian(surroundings.values);
}

function flattenIllumination(levels, isDark) {
  const side = Math.floor(MAX_STROKE_FRACTION * Math.max(levels.width, levels.height)) | 1;
  const paper = erodePlane(dilatePlane(levels, side), side);
  return mapPlane(paper, (paperLevel, index) => {
    const difference = paperLevel - levels.values[index];
    const darkness = isDark ? Math.floor((255 * difference) / Math.max(paperLevel, MIN_PAPER_LEVEL)) : difference;
    return darkness > NOISE_DARKNESS ? darkness : 0;
  });
}

function selectInkBetweenLines(darkness) {
  const erasure = eraseRuledLines(darkness);
  const ink = erasure && selectInk(erasure.darkness);
  if (!ink) return null;
  const extent = getExtent(ink.box);
  return extent >= MIN_EXTENT_IN_LINE_WIDTHS * erasure.lineWidth && extent <= erasure.maxExtent ? ink : null;
}

function selectInk(flattened) {
  const minDarkness = Math.max(MIN_DARKNESS, MIN_RELATIVE_DARKNESS * findMaximum(flattened.values));
  const interior = subtractBorderStructures(flattened);
  const frame = dilatePlane(findFrame(mapPlane(interior, (value) => value > minDarkness)), 3);
  const darkness = mapPlane(interior, (value, index) => (frame.values[index] ? 0 : value));
  if (findMaximum(darkness.values) < minDarkness) return null;

  const ink = measureInk(darkness, selectMainComponents(darkness));
  return getExtent(ink.box) >= MIN_EXTENT_FRACTION * Math.max(darkness.width, darkness.height) ? ink : null;
}

function measureInk(darkness, components) {
  const indices = components.flatMap((component) => component.indices);
  const box = computeBoundingBox(indices, darkness.width);
  const mask = createMask(darkness, indices);
  const inkDarkness = mapPlane(dilatePlane(mask, 3), (value, index) => value * darkness.values[index]);
  const peak = findMaximum(inkDarkness.values);
  const perimeter = measurePerimeter(mask);
  const elongation = perimeter ** 2 / (indices.length * components.length);
  return {
    darkness: inkDarkness,
    indices,
    box,
    peak,
    elongation,
    score: (peak ** 2 * perimeter ** 3) / indices.length,
  };
}

/** Finds the components above `threshold`, without the much lighter ones. The heaviest comes first. */
export function findHeavyComponents(plane, threshold) {
  const components = findComponents(mapPlane(plane, (value) => value > threshold))
    .map((component) => ({ ...component, mass: computeSum(component.indices.map((index) => plane.values[index])) }))
    .sort((first, second) => second.mass - first.mass);
  return components.filter(({ mass }) => mass > components[0].mass / MAX_COMPONENT_MASS_RATIO);
}

function selectMainComponents(darkness) {
  const components = findHeavyComponents(darkness, DIGIT_THRESHOLD * findMaximum(darkness.values));
  const main = components[0].box;
  return components.filter(({ box }) => {
    const gap = Math.max(box.left - main.right, main.left - box.right, box.top - main.bottom, main.top - box.bottom);
    return gap <= MAX_GAP_FRACTION * getExtent(main);
  });
}

function subtractBorderStructures(darkness) {
  const { width, height, values } = darkness;
  const isBorder = (x, y) => x === 0 || y === 0 || x === width - 1 || y === height - 1;
  const reconstruction = createPlane(width, height, (x, y) => isBorder(x, y) * getPixel(darkness, x, y)).values;
  const queue = [...reconstruction.keys()].filter((index) => reconstruction[index]);
  for (const index of queue) {
    for (const neighbour of listNeighbours(index, width, height)) {
      const level = Math.min(reconstruction[index], values[neighbour]);
      if (level <= reconstruction[neighbour]) continue;
      reconstruction[neighbour] = level;
      queue.push(neighbour);
    }
  }
  return mapPlane(darkness, (value, index) => value - reconstruction[index]);
}

function findFrame(mask) {
  const components = findComponents(mask);
  if (components.length < 2) return createMask(mask, []);
  const outer = components.reduce((largest, component) =>
    getBoxArea(component) > getBoxArea(largest) ? component : largest,
  );
  const { left, top, right, bottom } = outer.box;
  const outline = createMask(mask, outer.indices);
  const lineWidth = (2 * outer.indices.length) / measurePerimeter(outline);
  const shorterSide = Math.min(right - left, bottom - top);
  const minExtent = Math.max(MIN_EXTENT_IN_LINE_WIDTHS * lineWidth, MIN_FRAMED_FRACTION * shorterSide);
  const isFramed = ({ box }) =>
    box.left > left && box.top > top && box.right < right && box.bottom < bottom && getExtent(box) >= minExtent;
  return components.some(isFramed) ? outline : createMask(mask, []);
}

function measurePerimeter(mask) {
  const edges = createPlane(mask.width, mask.height, (x, y) => {
    const value = getPixel(mask, x, y);
    return (value !== getPixel(mask, x + 1, y)) + (value !== getPixel(mask, x, y + 1));
  });
  return computeSum(edges.values);
}
