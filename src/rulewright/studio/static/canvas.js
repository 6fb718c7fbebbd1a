// Rendering grids on a canvas, and drawing on a canvas with the pointer or the keyboard.
import { createButton, createElement } from "./dom.js";
import { clamp } from "./numeric.js";

/** @typedef {{x: number, y: number}} Point Coordinates in [0, 1), from the top left corner of a canvas. */

const COLOUR_STOPS = [
  { value: -1, colour: [70, 150, 255] },
  { value: 0, colour: [16, 18, 26] },
  { value: 1, colour: [255, 176, 46] },
  { value: 2.5, colour: [255, 250, 235] },
];
const KEY_DIRECTIONS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
const MAX_COORDINATE = 0.9999; // Below 1, so that a point always falls inside a cell.
const DEFAULT_GRID_SIZE = 24;

/**
 * Maps a value to a colour: blue at −1, black at 0, amber at 1 and white from 2.5.
 * @param {number} value
 * @returns {number[]} RGB, each in [0, 255].
 */
export function applyColormap(value) {
  let segmentIndex = 0;
  if (value >= 0) segmentIndex = value < 1 ? 1 : 2;
  const lower = COLOUR_STOPS[segmentIndex];
  const upper = COLOUR_STOPS[segmentIndex + 1];
  const fraction = clamp((value - lower.value) / (upper.value - lower.value), 0, 1);
  return lower.colour.map((component, channel) => component + fraction * (upper.colour[channel] - component));
}

/**
 * Creates a canvas for `paintGrid`.
 * @param {string} label The description for screen readers.
 * @returns {HTMLCanvasElement}
 */
export function createGridCanvas(label) {
  return createElement("canvas.grid", { role: "img", "aria-label": label });
}

/**
 * Creates a key for `applyColormap`, from −1 to 1.
 * @returns {HTMLElement & {setScale: Function}} `setScale(scale, {includesWhite})` multiplies the labels by `scale`,
 *   and optionally extends the key to the colour map's end.
 */
export function createColourKey() {
  const key = createElement("span.legend");

  function setScale(scale, { includesWhite = false } = {}) {
    const stops = includesWhite ? COLOUR_STOPS : COLOUR_STOPS.slice(0, -1);
    const formatValue = (value) => (value * scale).toLocaleString("en", { maximumSignificantDigits: 2 });
    key.replaceChildren(...stops.map(({ value, colour }) => createLegendEntry(colour, formatValue(value))));
  }

  setScale(1);
  return Object.assign(key, { setScale });
}

/**
 * Creates a row of labelled colour swatches.
 * @param {Array<[number[], string]>} entries An RGB colour and its meaning.
 * @returns {HTMLElement}
 */
export function createLegend(entries) {
  const entryElements = entries.map(([colour, text]) => createLegendEntry(colour, text));
  return createElement("span.legend", {}, entryElements);
}

function createLegendEntry(colour, text) {
  const swatch = createElement("span.swatch");
  swatch.style.background = `rgb(${colour})`;
  return createElement("span", {}, swatch, text);
}

/**
 * Creates the line that lists the keys of a drawing surface.
 * @returns {HTMLElement}
 */
export function createKeyboardHint() {
  const createKey = (name) => createElement("kbd", {}, name);
  const parts = [createKey("← ↑ ↓ →"), " move the cursor, ", createKey("Space"), " starts or ends a stroke"];
  return createElement("span.keyboard-hint.note", {}, parts);
}

/**
 * Paints a square grid whose cells are indices into a palette. It is much faster than `paintGrid`.
 * @param {HTMLCanvasElement} canvas
 * @param {number} size In cells.
 * @param {Uint8Array} cells Row-major.
 * @param {number[][]} palette RGB colours.
 */
export function paintIndexedGrid(canvas, size, cells, palette) {
  const packedColours = new Uint32Array(Uint8Array.from(palette.flatMap((colour) => [...colour, 255])).buffer);
  const image = new ImageData(size, size);
  const pixels = new Uint32Array(image.data.buffer);
  for (let cellIndex = 0; cellIndex < cells.length; cellIndex++) pixels[cellIndex] = packedColours[cells[cellIndex]];
  showImageData(canvas, image);
}

/**
 * Resizes a canvas to one pixel per cell and paints every cell.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width In cells.
 * @param {number} height In cells.
 * @param {(cellIndex: number) => number[]} getColour Returns RGB or RGBA for a row-major cell index.
 */
export function paintGrid(canvas, width, height, getColour) {
  const image = new ImageData(width, height);
  image.data.fill(255); // RGB colours are opaque.
  for (let cellIndex = 0; cellIndex < width * height; cellIndex++) {
    image.data.set(getColour(cellIndex), 4 * cellIndex);
  }
  showImageData(canvas, image);
}

function showImageData(canvas, image) {
  if (canvas.width !== image.width || canvas.height !== image.height) {
    canvas.width = image.width;
    canvas.height = image.height;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/**
 * Wraps a canvas in an element that reports strokes. Arrow keys move a cursor, and space starts or ends a stroke.
 * On a touch screen a swipe scrolls the page, until the user presses the surface's Draw button.
 * @param {HTMLCanvasElement} canvas
 * @param {object} handlers
 * @param {(start: Point, end: Point, isFirstSegment: boolean) => void} handlers.onSegment Called as a stroke extends.
 * @param {() => void} [handlers.onStrokeEnd]
 * @param {() => number} [handlers.getGridSize] Returns the number of arrow key presses that cross the canvas.
 * @param {boolean} [handlers.alwaysDrawsOnTouch] For a small pad that has no other purpose.
 * @returns {HTMLElement}
 */
export function createDrawingSurface(canvas, handlers) {
  const { onSegment, onStrokeEnd, getGridSize = () => DEFAULT_GRID_SIZE, alwaysDrawsOnTouch = false } = handlers;
  const cursor = createElement(".cursor");
  const surface = createElement(".drawing-surface", { tabIndex: 0, role: "application" }, canvas, cursor);
  surface.ariaLabel = `${canvas.ariaLabel}. Arrow keys move the cursor; space starts or ends a stroke.`;
  let position = { x: 0.5, y: 0.5 };
  let isDrawing = false;

  function moveCursor({ x, y }, isPressed) {
    const previousPosition = position;
    position = { x: clamp(x, 0, MAX_COORDINATE), y: clamp(y, 0, MAX_COORDINATE) };
    cursor.style.left = `${100 * position.x}%`;
    cursor.style.top = `${100 * position.y}%`;
    if (isPressed) {
      onSegment(isDrawing ? previousPosition : position, position, !isDrawing);
    } else if (isDrawing) {
      onStrokeEnd?.();
    }
    isDrawing = isPressed;
    cursor.classList.toggle("pressed", isDrawing);
  }

  function drawToPointer(event) {
    const bounds = canvas.getBoundingClientRect();
    const x = (event.clientX - bounds.left) / bounds.width;
    const y = (event.clientY - bounds.top) / bounds.height;
    moveCursor({ x, y }, true);
  }

  const touchToggle = createButton("Draw", () => {
    touchToggle.textContent = surface.classList.toggle("draws-on-touch") ? "Done" : "Draw";
  });
  if (alwaysDrawsOnTouch) surface.classList.add("draws-on-touch");
  else surface.append(touchToggle);

  surface.addEventListener("pointerdown", (event) => {
    const isSwipe = event.pointerType === "touch" && !surface.classList.contains("draws-on-touch");
    if (isSwipe) surface.classList.add("was-touched"); // Some touch screens do not match `any-pointer: coarse`.
    if (isSwipe || event.target === touchToggle || event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    drawToPointer(event);
  });
  surface.addEventListener("pointermove", (event) => {
    if (isDrawing) drawToPointer(event);
  });
  for (const eventType of ["pointerup", "pointercancel", "blur"]) {
    surface.addEventListener(eventType, () => moveCursor(position, false));
  }
  surface.addEventListener("keydown", (event) => {
    if (event.target !== surface) return;
    const direction = KEY_DIRECTIONS[event.key];
    if (direction) {
      event.preventDefault();
      const gridSize = getGridSize();
      moveCursor({ x: position.x + direction.x / gridSize, y: position.y + direction.y / gridSize }, isDrawing);
    } else if (event.key === " ") {
      event.preventDefault();
      moveCursor(position, !isDrawing);
    }
  });
  return surface;
}

/**
 * Lists the cells that a line segment passes through. A cell may appear more than once.
 * @param {Point} start
 * @param {Point} end
 * @param {number} width The grid's width in cells.
 * @param {number} height The grid's height in cells.
 * @returns {Array<{column: number, row: number}>}
 */
export function rasterizeSegment(start, end, width, height) {
  const deltaX = end.x - start.x;
  const deltaY = end.y - start.y;
  const stepCount = Math.ceil(Math.hypot(deltaX * width, deltaY * height)) || 1;
  return Array.from({ length: stepCount + 1 }, (_, step) => ({
    column: Math.floor(width * (start.x + (deltaX * step) / stepCount)),
    row: Math.floor(height * (start.y + (deltaY * step) / stepCount)),
  }));
}
