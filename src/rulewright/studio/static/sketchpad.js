// The ring classifier's input: a drawing pad, and preprocessing that makes an input resemble the training images.
// An image is a Uint8Array of shape (imageSize, imageSize, channelCount).
import { createDrawingSurface } from "./canvas.js";
import { createElement } from "./dom.js";
import { computeSum } from "./numeric.js";

/**
 * @typedef {object} Preprocessing
 * @property {number} imageSize In pixels.
 * @property {1 | 3} channelCount
 * @property {string} style "whole" keeps the input's position and scale, and "digit" follows MNIST. Any other style
 *   scales the foreground to fill the image.
 */

/** @typedef {{start: import("./canvas.js").Point, end: import("./canvas.js").Point}} Segment */

/** One stroke for each class name, as points "x,y" in percent of the pad. */
const EXAMPLE_STROKES = {
  3: "31,26 39,19 51,17 62,21 66,30 62,40 54,46 45,48 56,50 66,56 70,66 66,76 55,83 41,83 30,77",
  S: "68,25 59,18 46,17 35,23 32,33 38,43 51,49 63,56 69,66 65,77 54,83 41,83 30,75",
};
const PAD_SIZE = 280;
const PAD_LINE_WIDTH = 20;
const IMAGE_LINE_WIDTH = 2.5;
const MNIST_BOX_SIZE = 20;
const MIN_DRAWING_EXTENT = 0.05; // As a fraction of the pad. It limits the magnification of a dot.

/**
 * Creates a pad that the user draws on.
 * @param {Preprocessing} preprocessing
 * @param {object} handlers
 * @param {() => void} handlers.onStrokeStart
 * @param {(segments: Segment[]) => void} handlers.onDrawing Receives the whole drawing after each stroke.
 * @returns {HTMLElement & {showDrawing: Function, showImage: (image: Uint8Array) => void}}
 *   `showDrawing(segments, {isExample})` replaces the drawing. The next stroke erases an example or an image.
 */
export function createSketchpad(preprocessing, { onStrokeStart, onDrawing }) {
  const context = createContext(PAD_SIZE);
  context.canvas.ariaLabel = "Drawing pad";
  let segments = [];

  function renderSegments(visibleSegments) {
    const scaleToPad = (point) => ({ x: point.x * PAD_SIZE, y: point.y * PAD_SIZE });
    drawSegments(context, visibleSegments, PAD_LINE_WIDTH, scaleToPad);
  }

  function addSegment(start, end, isFirstSegment) {
    if (isFirstSegment) onStrokeStart();
    segments.push({ start, end });
    renderSegments(segments);
  }

  function showDrawing(newSegments, { isExample = false } = {}) {
    segments = isExample ? [] : [...newSegments];
    renderSegments(newSegments);
  }

  function showImage(image) {
    const { imageSize, channelCount } = preprocessing;
    const scaleToPad = (coordinate) => Math.ceil((coordinate * PAD_SIZE) / imageSize);
    showDrawing([]);
    for (let pixelIndex = 0; pixelIndex < imageSize ** 2; pixelIndex++) {
      const rgb = [0, 1, 2].map((channel) => image[pixelIndex * channelCount + (channel % channelCount)]);
      const left = scaleToPad(pixelIndex % imageSize);
      const top = scaleToPad(Math.floor(pixelIndex / imageSize));
      context.fillStyle = `rgb(${rgb})`;
      context.fillRect(left, top, scaleToPad(1), scaleToPad(1));
    }
    context.fillStyle = "black";
  }

  const surface = createDrawingSurface(context.canvas, {
    onSegment: addSegment,
    onStrokeEnd: () => onDrawing([...segments]),
    alwaysDrawsOnTouch: true,
  });
  return Object.assign(surface, { showDrawing, showImage });
}

/**
 * Returns a drawing of one of `classes`, or an empty drawing if there is none.
 * @param {string[]} classes
 * @param {Preprocessing} preprocessing
 * @returns {Segment[]}
 */
export function getExampleSegments(classes, { style }) {
  const className = Object.keys(EXAMPLE_STROKES).find((name) => classes.includes(name));
  if (style !== "digit" || !className) return [];
  const points = EXAMPLE_STROKES[className].split(" ").map((pair) => {
    const [x, y] = pair.split(",");
    return { x: x / 100, y: y / 100 };
  });
  return points.slice(1).map((end, index) => ({ start: points[index], end }));
}

/**
 * Converts a drawing to a classifier's input.
 * @param {Segment[]} segments At least one.
 * @param {Preprocessing} preprocessing
 * @returns {Uint8Array}
 */
export function preprocessDrawing(segments, preprocessing) {
  const context = createContext(preprocessing.imageSize);
  drawSegments(context, segments, IMAGE_LINE_WIDTH, createPointTransform(segments, preprocessing));
  return readPixels(context, preprocessing);
}

/** Returns the map from pad coordinates to pixels. An MNIST digit fits a 20-pixel box and is centred by its mass. */
function createPointTransform(segments, { imageSize, style }) {
  if (style === "whole") return (point) => ({ x: point.x * imageSize, y: point.y * imageSize });
  const bounds = computeBounds(segments);
  const boxSize = style === "digit" ? MNIST_BOX_SIZE : imageSize;
  const scale = (boxSize - IMAGE_LINE_WIDTH) / Math.max(MIN_DRAWING_EXTENT, bounds.extent);
  const centre = style === "digit" ? computeCentreOfMass(segments) : bounds.centre;
  return (point) => ({
    x: imageSize / 2 + (point.x - centre.x) * scale,
    y: imageSize / 2 + (point.y - centre.y) * scale,
  });
}

/** Returns the centre and the longer side of the bounding box. */
function computeBounds(segments) {
  const xValues = segments.flatMap(({ start, end }) => [start.x, end.x]);
  const yValues = segments.flatMap(({ start, end }) => [start.y, end.y]);
  const left = Math.min(...xValues);
  const right = Math.max(...xValues);
  const top = Math.min(...yValues);
  const bottom = Math.max(...yValues);
  return { centre: { x: (left + right) / 2, y: (top + bottom) / 2 }, extent: Math.max(right - left, bottom - top) };
}

function computeCentreOfMass(segments) {
  // The epsilon gives a single dot a non-zero mass.
  const masses = segments.map(({ start, end }) => Math.hypot(end.x - start.x, end.y - start.y) + 1e-6);

  function averageAxis(axis) {
    const moments = segments.map(({ start, end }, index) => (masses[index] * (start[axis] + end[axis])) / 2);
    return computeSum(moments) / computeSum(masses);
  }

  return { x: averageAxis("x"), y: averageAxis("y") };
}

function createContext(size) {
  const canvas = createElement("canvas", { width: size, height: size });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.lineCap = "round";
  context.lineJoin = "round";
  context.strokeStyle = "white";
  context.imageSmoothingQuality = "high";
  return context;
}

/** Clears the canvas with its fill colour and draws the segments. */
function drawSegments(context, segments, lineWidth, transformPoint) {
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  context.lineWidth = lineWidth;
  context.beginPath();
  for (const segment of segments) {
    const start = transformPoint(segment.start);
    const end = transformPoint(segment.end);
    context.moveTo(start.x, start.y);
    context.lineTo(end.x + 0.01, end.y + 0.01); // A canvas does not draw a segment of zero length.
  }
  context.stroke();
}

function readPixels(context, { imageSize, channelCount }) {
  const rgba = context.getImageData(0, 0, imageSize, imageSize).data;
  const image = new Uint8Array(imageSize ** 2 * channelCount);
  for (let pixelIndex = 0; pixelIndex < imageSize ** 2; pixelIndex++) {
    const rgb = rgba.subarray(4 * pixelIndex, 4 * pixelIndex + 3);
    if (channelCount === 1) {
      const [red, green, blue] = rgb;
      image[pixelIndex] = Math.round(0.299 * red + 0.587 * green + 0.114 * blue); // ITU-R 601 luma, as in Pillow.
    } else {
      image.set(rgb, 3 * pixelIndex);
    }
  }
  return image;
}
