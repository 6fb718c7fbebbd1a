// The browser's copy of `rulewright.ring.Preprocessor`, for exported pages, which have no server.
import { createElement } from "./dom.js";
import { DIGIT_THRESHOLD, extractInk, findHeavyComponents } from "./ink.js";
import { clamp, computeMean, computeSum } from "./numeric.js";
import {
  computeBoundingBox,
  computeDistanceTransform,
  computeMedian,
  createMask,
  createPlane,
  cropPlane,
  dilatePlane,
  findMaximum,
  getBorderValues,
  getExtent,
  listNonzeroIndices,
  mapPlane,
  resizePlane,
} from "./planes.js";

const REDUCED_SIDE = 1024;
const DARK_BACKGROUND_THRESHOLD = 0.25;
const MAX_DARK_LUMINANCE = 96;
const MIN_LIGHT_LUMINANCE = 160;
const MIN_CONTRAST = 16;
const OBJECT_THRESHOLD = 0.08;
const SUPERSAMPLING = 8;
const DIGIT_BOX_SIDE = 20;
const DIGIT_WIDTH_SCALE = 0.8;
const MIN_STROKE_WIDTH = 2.0 * SUPERSAMPLING;
const MAX_STROKE_WIDTH = 3.4 * SUPERSAMPLING;

/**
 * Converts an image file to a classifier's input.
 * @param {Blob} file
 * @param {import("./sketchpad.js").Preprocessing} preprocessing
 * @returns {Promise<Uint8Array>} (imageSize, imageSize, channelCount)
 */
export async function preprocessImageFile(file, { imageSize, channelCount, style, background }) {
  if (channelCount !== 1 && channelCount !== 3) {
    throw new Error(`A browser can't read images of ${channelCount} channels. Use rulewright ring classify.`);
  }
  const colours = await decodeColours(file, style === "whole" && background < DARK_BACKGROUND_THRESHOLD);
  let channels;
  if (style === "whole") {
    channels = (channelCount === 1 ? [computeLuminance(colours)] : colours).map((plane) => letterbox(plane, imageSize));
  } else {
    const intensity = (style === "digit" && extractInk(computeLuminance(colours))) || computeForeground(colours);
    const cropped = style === "digit" ? cropDigit(intensity, imageSize) : cropObject(intensity, imageSize);
    channels = Array(channelCount).fill(mapPlane(cropped, (value) => 255 * value));
  }
  const getLevel = (index) => channels[index % channelCount].values[Math.floor(index / channelCount)];
  return Uint8Array.from({ length: imageSize ** 2 * channelCount }, (_, index) => Math.round(getLevel(index)));
}

/** Returns the red, green and blue planes, composited on black or white so that the foreground is visible. */
async function decodeColours(file, prefersBlack) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error("The file is not an image that this browser can decode.");
  });
  const factor = Math.max(1, Math.floor(Math.max(bitmap.width, bitmap.height) / REDUCED_SIDE));
  const width = Math.ceil(bitmap.width / factor);
  const height = Math.ceil(bitmap.height / factor);
  const context = createElement("canvas", { width, height }).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  const rgba = context.getImageData(0, 0, width, height).data;
  const planes = [0, 1, 2, 3].map((channel) =>
    createPlane(width, height, (x, y) => rgba[4 * (y * width + x) + channel]),
  );
  const alpha = planes.pop().values;

  const opaqueLuminance = computeLuminance(planes).values.filter((_, index) => alpha[index] > 127);
  const isLight = opaqueLuminance.every((value) => value > MIN_LIGHT_LUMINANCE);
  const isDark = opaqueLuminance.every((value) => value < MAX_DARK_LUMINANCE);
  const backgroundLevel = (isLight === isDark ? prefersBlack : isLight) ? 0 : 255;
  return planes.map((plane) =>
    mapPlane(plane, (value, index) => backgroundLevel + ((value - backgroundLevel) * alpha[index]) / 255),
  );
}

/** ITU-R 601 luma, as in Pillow. */
function computeLuminance([red, green, blue]) {
  return mapPlane(red, (value, index) =>
    Math.round(0.299 * value + 0.587 * green.values[index] + 0.114 * blue.values[index]),
  );
}

function computeForeground(colours) {
  const borderLevels = colours.map((plane) => computeMedian(getBorderValues(plane)));
  const distances = mapPlane(colours[0], (_, index) =>
    findMaximum(colours.map(({ values }, channel) => Math.abs(values[index] - borderLevels[channel]))),
  );
  const contrast = findMaximum(distances.values);
  if (contrast < MIN_CONTRAST) throw new Error("The image is blank.");
  return mapPlane(distances, (distance) => distance / contrast);
}

function letterbox(plane, side) {
  const borderLevel = computeMedian(getBorderValues(plane));
  const patch = mapPlane(resizeToFit(plane, side), (value) => value - borderLevel);
  const left = -((side - patch.width) >> 1);
  const top = -((side - patch.height) >> 1);
  const padded = cropPlane(patch, { left, top, right: left + side, bottom: top + side });
  return mapPlane(padded, (value) => value + borderLevel);
}

function cropObject(intensity, side) {
  if (hasSize(intensity, side) && measureExtent(intensity) >= side - 2) return intensity;
  const patch = resizeToFit(extractForeground(intensity, OBJECT_THRESHOLD), side);
  return padAroundCentre(patch, { x: (patch.width - 1) / 2, y: (patch.height - 1) / 2 }, side);
}

function cropDigit(intensity, side) {
  if (hasSize(intensity, side) && isMnistFormat(intensity)) return intensity;
  const foreground = extractForeground(intensity, DIGIT_THRESHOLD);
  const narrowedWidth = Math.max(1, Math.round(foreground.width * DIGIT_WIDTH_SCALE));
  const narrowed = resizePlane(foreground, narrowedWidth, foreground.height);
  const strokes = normaliseStrokeWidth(resizeToFit(narrowed, DIGIT_BOX_SIDE * SUPERSAMPLING));
  const patch = resizeToFit(strokes, DIGIT_BOX_SIDE);
  const { x, y } = computeCentreOfMass(patch);
  return padAroundCentre(patch, { x: x - 0.5, y: y - 0.5 }, side);
}

function hasSize({ width, height }, side) {
  return width === side && height === side;
}

function measureExtent(plane) {
  return getExtent(computeBoundingBox(listNonzeroIndices(plane), plane.width));
}

function isMnistFormat(intensity) {
  const centre = Object.values(computeCentreOfMass(intensity));
  const isCentred = centre.every((coordinate) => Math.abs(coordinate - (intensity.width - 1) / 2) <= 1.5);
  return isCentred && Math.abs(measureExtent(intensity) - DIGIT_BOX_SIDE) <= 1;
}

function computeCentreOfMass({ width, values }) {
  const average = (getCoordinate) =>
    computeSum(values.map((value, index) => value * getCoordinate(index))) / computeSum(values);
  return { x: average((index) => index % width), y: average((index) => Math.floor(index / width)) };
}

function extractForeground(intensity, threshold) {
  const indices = findHeavyComponents(intensity, threshold).flatMap((component) => component.indices);
  const mask = dilatePlane(createMask(intensity, indices), 3);
  const masked = mapPlane(mask, (value, index) => value * intensity.values[index]);
  return cropPlane(masked, computeBoundingBox(indices, intensity.width));
}

function normaliseStrokeWidth(supersampled) {
  const threshold = DIGIT_THRESHOLD * findMaximum(supersampled.values);
  const margin = 2 * SUPERSAMPLING;
  const box = { left: -margin, top: -margin, right: supersampled.width + margin, bottom: supersampled.height + margin };
  const mask = mapPlane(cropPlane(supersampled, box), (value) => value > threshold);
  const edgeDistances = computeDistanceTransform(mask);
  const strokeWidth = 4 * computeMean(edgeDistances.values.filter((distance) => distance > 0));
  const radius = (clamp(strokeWidth, MIN_STROKE_WIDTH, MAX_STROKE_WIDTH) - strokeWidth) / 2;

  const strokes = radius >= 0 ? expandMask(mask, radius) : thinStrokes(edgeDistances, -radius);
  return cropPlane(strokes, computeBoundingBox(listNonzeroIndices(strokes), strokes.width));
}

function expandMask(mask, radius) {
  return mapPlane(computeDistanceTransform(mapPlane(mask, (value) => !value)), (distance) => distance <= radius);
}

function thinStrokes(edgeDistances, radius) {
  const maxima = dilatePlane(edgeDistances, 3).values;
  const medialAxis = mapPlane(edgeDistances, (distance, index) => distance > 2 && distance >= maxima[index] - 0.5);
  const isNearAxis = expandMask(medialAxis, MIN_STROKE_WIDTH / 2).values;
  return mapPlane(edgeDistances, (distance, index) => distance > radius || (distance > 0 && isNearAxis[index]));
}

function resizeToFit(plane, longerSide) {
  const scaleLength = (length) => Math.max(1, Math.round((length * longerSide) / Math.max(plane.width, plane.height)));
  return resizePlane(plane, scaleLength(plane.width), scaleLength(plane.height));
}

function padAroundCentre(patch, centre, side) {
  const left = -clamp(Math.round((side - 1) / 2 - centre.x), 0, side - patch.width);
  const top = -clamp(Math.round((side - 1) / 2 - centre.y), 0, side - patch.height);
  return cropPlane(patch, { left, top, right: left + side, bottom: top + side });
}
