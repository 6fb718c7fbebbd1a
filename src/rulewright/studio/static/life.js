// The view of a Life network, which runs beside the reference rule on a torus.
import {
  createDrawingSurface,
  createGridCanvas,
  createKeyboardHint,
  createLegend,
  paintIndexedGrid,
  rasterizeSegment,
} from "./canvas.js";
import {
  createButton,
  createElement,
  createErrorBanner,
  createFigure,
  createLabel,
  createPlaybackControls,
  createSelect,
  createToolbar,
} from "./dom.js";
import { applyRuleTable, centrePattern, extractPattern, getPatternExtent } from "./life-grid.js";
import { createNeighbourhoodFigure } from "./life-neighbourhoods.js";
import { computeSum, formatCount } from "./numeric.js";

const GRID_SIZES = [16, 32, 64, 128, 256, 512];
const COLOURS = {
  dead: [16, 18, 26],
  model: [255, 176, 46],
  reference: [94, 234, 170],
  falsePositive: [255, 110, 110],
  falseNegative: [110, 170, 255],
};
/** By the model's state plus twice the reference state. */
const DIFFERENCE_PALETTE = [COLOURS.dead, COLOURS.falsePositive, COLOURS.falseNegative, COLOURS.dead];
const GLIDER = { width: 3, cells: [0, 1, 0, 0, 0, 1, 1, 1, 1] };
const DEFAULT_GRID_SIZE = 64;
const MIN_GRID_TO_PATTERN_RATIO = 2;
const SOUP_DENSITY = 0.28;
const STEP_INTERVAL_MS = 40;

/**
 * @typedef {object} LifeModel
 * @property {string} rule The reference rule, such as "B3/S23".
 * @property {string} referenceTable A rule table, as in life-grid.js.
 * @property {number[]} undeterminedNeighbourhoods The indices at which `referenceTable` is only assumed, because the
 *   rule was inferred from frames that do not determine them.
 * @property {?string} modelTable Null if the network's receptive field is larger than 3×3.
 * @property {?(cells: Uint8Array, size: number) => Promise<Uint8Array>} [runLiveStep] Replaces `modelTable` if set.
 */

/**
 * Creates a drop-down list of grid sizes.
 * @param {number[]} sizes
 * @param {object} settings As for `createSelect`.
 * @returns {HTMLSelectElement}
 */
export function createGridSizeSelect(sizes, settings) {
  return createSelect("size", Object.fromEntries(sizes.map((size) => [size, `${size} × ${size}`])), settings);
}

/**
 * Creates the view and starts playback.
 * @param {LifeModel} initialModel
 * @param {object} [previousGrids] The `grids` of an earlier view, to continue from. The default is a random soup.
 * @returns {HTMLElement & {grids: object, panels: HTMLElement, updateModel: Function, loadPattern: Function}}
 *   `updateModel(changes)` replaces properties of the model and restarts from the reference grid.
 *   `loadPattern({width, cells})` centres a pattern on empty grids, enlarged to give it a margin.
 */
export function createView(initialModel, previousGrids) {
  const modelPanel = createPanel("The model's grid");
  const referencePanel = createPanel("The reference rule's grid");
  const differencePanel = createPanel("The cells that differ");
  const neighbourhoodContainer = createElement(".neighbourhoods");
  const errorBanner = createErrorBanner();
  const grids = { size: DEFAULT_GRID_SIZE, generation: 0, model: null, reference: null, isSoup: true };
  let model = initialModel;
  let brushState = 1;

  function renderGrids() {
    const { size, generation, model: modelCells, reference: referenceCells } = grids;
    const comparisons = modelCells.map((state, index) => state + 2 * referenceCells[index]);
    const differenceCount = computeSum(modelCells.map((state, index) => state ^ referenceCells[index]));
    paintIndexedGrid(modelPanel.canvas, size, modelCells, [COLOURS.dead, COLOURS.model]);
    paintIndexedGrid(referencePanel.canvas, size, referenceCells, [COLOURS.dead, COLOURS.reference]);
    paintIndexedGrid(differencePanel.canvas, size, comparisons, DIFFERENCE_PALETTE);
    modelPanel.caption.textContent = `Model: ${formatCount(computeSum(modelCells))} alive. Draw here.`;
    referencePanel.caption.textContent = `Rule ${model.rule}: ${formatCount(computeSum(referenceCells))} alive`;
    const generationText = `Generation ${formatCount(generation)}`;
    differencePanel.caption.textContent = `${generationText}: ${formatCount(differenceCount)} cells differ`;
  }

  function resetGrids(cells, isSoup = false) {
    const size = Math.sqrt(cells.length);
    Object.assign(grids, { size, generation: 0, model: cells.slice(), reference: cells.slice(), isSoup });
    sizeSelect.value = size;
    errorBanner.clear();
    renderGrids();
  }

  function loadSoup(size) {
    resetGrids(
      Uint8Array.from({ length: size ** 2 }, () => Math.random() < SOUP_DENSITY),
      true,
    );
  }

  function loadPattern(pattern) {
    const minSize = Math.max(grids.size, MIN_GRID_TO_PATTERN_RATIO * getPatternExtent(pattern));
    resetGrids(centrePattern(pattern, GRID_SIZES.find((size) => size >= minSize) ?? GRID_SIZES.at(-1)));
  }

  /** Only a soup is replaced, since a smaller or larger one is equivalent. */
  const resizeGrids = errorBanner.catchErrors((sizeText) => {
    const size = Number(sizeText);
    if (grids.isSoup) return loadSoup(size);
    const pattern = extractPattern(grids.reference, grids.size);
    const extent = getPatternExtent(pattern);
    if (extent > size) {
      sizeSelect.value = grids.size;
      throw new Error(`The pattern spans ${extent} cells, so it does not fit in ${size} × ${size}. Press Clear first.`);
    }
    resetGrids(centrePattern(pattern, size));
  });

  function updateModel(changes) {
    model = { ...model, ...changes };
    neighbourhoodContainer.replaceChildren(createNeighbourhoodFigure(model));
    if (model.runLiveStep) playback.setPlaying(false); // A live step takes seconds of the server's time.
    resetGrids(grids.reference, grids.isSoup);
  }

  async function runGeneration() {
    const { size, model: previousCells } = grids;
    const nextCells = model.runLiveStep
      ? await errorBanner.catchErrors(model.runLiveStep)(previousCells, size)
      : applyRuleTable(previousCells, size, model.modelTable);
    if (grids.model !== previousCells) return; // The grids were reset during the request.
    if (!nextCells) return playback.setPlaying(false);
    grids.model = nextCells;
    grids.reference = applyRuleTable(grids.reference, size, model.referenceTable);
    grids.generation++;
    renderGrids();
  }

  /** A stroke erases if it starts on a live cell, and otherwise draws. It pauses playback, which would disperse it. */
  function drawSegment(start, end, isFirstSegment) {
    const { size } = grids;
    const cellIndices = rasterizeSegment(start, end, size, size).map(({ column, row }) => row * size + column);
    if (isFirstSegment) brushState = 1 - grids.model[cellIndices[0]];
    playback.setPlaying(false);
    grids.isSoup = false;
    grids.model = grids.model.slice(); // This discards the result of a live step that is in progress.
    for (const cellIndex of cellIndices) {
      grids.model[cellIndex] = brushState;
      grids.reference[cellIndex] = brushState;
    }
    renderGrids();
  }

  const playback = createPlaybackControls(runGeneration, STEP_INTERVAL_MS);
  const sizeSelect = createGridSizeSelect(GRID_SIZES, { onChange: resizeGrids });
  const toolbar = createToolbar(
    playback.buttons,
    createButton("Random", () => loadSoup(grids.size)),
    createButton("Glider", () => loadPattern(GLIDER)),
    createButton("Clear", () => resetGrids(new Uint8Array(grids.size ** 2))),
    createLabel("Grid size", sizeSelect),
    createElement("span.note", {}, "The edges wrap around."),
  );
  const surface = createDrawingSurface(modelPanel.canvas, { onSegment: drawSegment, getGridSize: () => grids.size });
  const differenceLegend = createLegend([
    [COLOURS.falsePositive, "only the model"],
    [COLOURS.falseNegative, "only the rule"],
  ]);
  const panels = createElement(
    ".panels",
    {},
    createFigure(createElement("span", {}, modelPanel.caption, createKeyboardHint()), surface),
    createFigure(referencePanel.caption, referencePanel.canvas),
    createFigure(createElement("span", {}, differencePanel.caption, differenceLegend), differencePanel.canvas),
  );
  const view = createElement(".life", {}, toolbar, errorBanner, panels, neighbourhoodContainer);

  if (previousGrids) resetGrids(previousGrids.reference, previousGrids.isSoup);
  else loadSoup(DEFAULT_GRID_SIZE);
  updateModel(model);
  if (grids.isSoup && !model.runLiveStep) playback.autoplay();
  return Object.assign(view, { grids, panels, updateModel, loadPattern });
}

function createPanel(label) {
  return { canvas: createGridCanvas(label), caption: createElement("span") };
}
